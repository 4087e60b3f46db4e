"""Mantel's correlation between distances in features and distances in effort.

Only pairs within a cell count. The correlation needs six sums over the pairs, and leaving a project out subtracts its
own row of them, so all n deletions cost one pass.
"""

import numpy as np

from effortframe.core.arrays import Floats, Ints, blocks, members, runs, stable_order
from effortframe.core.pairs import either_side, over_pairs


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
    def block(rows: slice, x: Floats) -> Floats:
        products = np.empty(len(shuffles))
        for some in blocks(len(shuffles), x.size, 1 << 16):
            y = shuffles[some, rows, None] - shuffles[some, None, :]
            products[some] = np.abs(y, out=y).reshape(len(y), -1) @ x.ravel()
        return products

    return np.asarray(np.sum(over_pairs(points, block), axis=0))


def _row_sums(points: Floats, effort: Floats, cells: Ints) -> Floats:
    """For each project, over its pairs: the count, and the sums of x, y, x * x, y * y and x * y.

    In order of effort, y needs no absolute value, and only the sums of x and x * y need to visit the pairs.
    """
    by_effort = stable_order(effort)
    by_cell, edges = runs(cells[by_effort])
    order, sizes = by_effort[by_cell], np.diff(edges)
    first, n = np.repeat(edges[:-1], sizes), np.repeat(sizes, sizes)

    def over_cell(rows: Floats) -> Floats:
        return np.repeat(np.add.reduceat(rows, edges[:-1], axis=1), sizes, axis=1)

    table = np.vstack([points.T, effort]).take(order, axis=1)
    table -= table.take(first, axis=1)  # so that equal values become exactly zero
    table -= over_cell(table) / n
    squares, own = np.vstack([(table[:-1] ** 2).sum(axis=0), table[-1] ** 2]), table[-1]
    xx, yy = n * squares + over_cell(squares)
    # A centred cell adds up to zero, so the running sum starts afresh in each.
    y = own * (2 * (np.arange(len(own)) - first + 1) - n) - 2 * np.cumsum(own)
    weights, (earlier, later) = np.vstack([np.ones(len(own)), own]), np.zeros((2, 2, len(own)))
    for cell in map(slice, edges[:-1][sizes > 1], edges[1:][sizes > 1]):
        earlier[:, cell], later[:, cell] = either_side(table[:-1, cell].T, weights[:, cell])
    xy = own * (earlier[0] - later[0]) - (earlier[1] - later[1])
    sums = np.empty((len(own), 6))
    sums[order] = np.column_stack([n - 1, earlier[0] + later[0], y, xx, yy, xy])
    return sums


def _from_sums(sums: Floats) -> Floats:
    count, x, y, xx, yy, xy = sums
    spread_x, spread_y = count * xx - x * x, count * yy - y * y
    varies = (spread_x > 1e-10 * count * xx) & (spread_y > 1e-10 * count * yy) & (count > 1)
    return np.where(varies, (count * xy - x * y) / np.sqrt(np.where(varies, spread_x * spread_y, 1)), np.nan)
