"""Mantel's correlation between distances in features and distances in effort.

Only pairs within a cell count. The correlation needs six sums over the pairs, and leaving a project out subtracts its
own row of them, so all n deletions cost one pass.
"""

import numpy as np

from effortframe.core.arrays import Floats, Ints, members
from effortframe.core.pairs import over_pairs


def correlation(points: Floats, effort: Floats, cells: Ints) -> float:
    """NaN where either kind of distance does not vary."""
    return float(_from_sums(_row_sums(points, effort, cells).sum(axis=0) / 2))


def jackknife(points: Floats, effort: Floats, cells: Ints) -> Floats:
    """The correlation without each project in turn."""
    own = _row_sums(points, effort, cells)
    total = own.sum(axis=0) / 2
    without = _from_sums((total - own).T)
    # Where one project is nearly all of a sum, the subtraction leaves only rounding error.
    for row in np.flatnonzero((own[:, 3:5] > 0.9999 * total[3:5]).any(axis=1)):
        rest = np.arange(len(effort)) != row
        without[row] = correlation(points[rest], effort[rest], cells[rest])
    return without


def permuted(points: Floats, effort: Floats, cells: Ints, permutations: int, seed: int) -> Floats:
    """The correlation after each of several shuffles of the efforts within their cells.

    Such a shuffle changes only the sum of products.
    """
    rng = np.random.default_rng(seed)
    sums = np.repeat(_row_sums(points, effort, cells).sum(axis=0)[:, None] / 2, permutations, axis=1)
    sums[5] = 0
    for rows in members(cells):
        if len(rows) > 1:
            sums[5] += _products(points[rows], rng.permuted(np.tile(effort[rows], (permutations, 1)), axis=1)) / 2
    return _from_sums(sums)


def _products(points: Floats, shuffles: Floats) -> Floats:
    def block(rows: slice, distance: Floats) -> list[float]:
        return [float(np.vdot(distance, np.abs(effort[rows, None] - effort))) for effort in shuffles]

    return np.asarray(np.sum(over_pairs(points, block), axis=0))


def _row_sums(points: Floats, effort: Floats, cells: Ints) -> Floats:
    """For each project, over its pairs: the count, and the sums of x, y, x * x, y * y and x * y."""
    sums = np.zeros((len(effort), 6))
    for rows in members(cells):
        if len(rows) > 1:
            sums[rows] = _cell_sums(points[rows], effort[rows])
    return sums


def _cell_sums(points: Floats, effort: Floats) -> Floats:
    def block(rows: slice, x: Floats) -> Floats:
        y = np.subtract(effort[rows, None], effort)
        np.abs(y, out=y)
        count, ones = np.full(len(x), len(effort) - 1), np.ones(len(effort))
        return np.column_stack([count, x @ ones, y @ ones, np.vecdot(x, x), np.vecdot(y, y), np.vecdot(x, y)])

    return np.vstack(over_pairs(points, block))


def _from_sums(sums: Floats) -> Floats:
    count, x, y, xx, yy, xy = sums
    spread_x, spread_y = count * xx - x * x, count * yy - y * y
    varies = (spread_x > 1e-10 * count * xx) & (spread_y > 1e-10 * count * yy) & (count > 1)
    return np.where(varies, (count * xy - x * y) / np.sqrt(np.where(varies, spread_x * spread_y, 1)), np.nan)
