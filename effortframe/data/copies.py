"""Finds rows that are copies of one project, as in an export with a row for each person on it.

Equal rows can also be separate tickets that are merely alike: three points and eight hours, again and again. The two
differ in how likely that effort was to recur by chance, which the history shows: by how often the same effort, or the
same rate, turns up among unlike projects, and by how coarsely efforts are recorded.
"""

import numpy as np

from effortframe.core.arrays import Floats, Ints
from effortframe.data.projects import Projects

MOST_COPIES = 50  # more equal rows than this are a routine, not a team
FEWEST_ELSEWHERE = 10  # rows, below which a share is taken as out of this many
UNLIKELY = 0.02  # the chance of a coincidence below which equal rows are copies
EXCESS = 2.5  # with this many times the equal pairs that chance would give, an even chance is enough


def evidence_groups(projects: Projects) -> Ints:
    """For each row, the position of the first row of which it is a copy; its own, if there is none."""
    group, known = np.arange(len(projects)), np.flatnonzero(projects.measured)
    roles = np.column_stack([projects.size, projects.start, projects.finish])[known]
    effort = projects.effort[known]
    if not len(known) or (np.diff(np.sort(_hashed(np.column_stack([roles, effort])))) != 0).all():
        return group
    every, others = ~projects.is_size, ~projects.is_plain
    # Copies may differ in what describes the person: a category, or a number too.
    for alike_in in np.unique([every, every & ~projects.is_category | others, others], axis=0):
        first = _copies(
            _labels(_hashed(np.column_stack([roles, projects.values[known][:, alike_in]]))), effort, roles[:, 0]
        )
        group[known] = np.minimum(group[known], known[first])
    return group[group[group]]


def _copies(cell: Ints, effort: Floats, size: Floats) -> Ints:
    """`cell` numbers the sets of rows that are alike in everything but, perhaps, effort."""
    amount = _labels(effort)
    _, first, kind, count = np.unique(cell * len(effort) + amount, True, True, True)
    if not cell.any() or len(first) == len(effort):
        return np.arange(len(effort))
    own, effort, size = cell[first], effort[first], np.nan_to_num(size[first], nan=1)
    rate, rows_in_cell = np.log(effort / size), np.bincount(cell)[own]

    def elsewhere(same: Ints, among: Ints) -> Floats:
        """The share of the rows in other cells, `among` some, that are the `same`."""
        matching = np.bincount(both := _labels(among * len(own) + same), count)[both] - count
        return np.asarray(matching / np.maximum(np.bincount(among, count)[among] - rows_in_cell, FEWEST_ELSEWHERE))

    amounts, everywhere = _labels(effort), np.zeros(len(own), np.intp)
    share = np.maximum.reduce(
        [
            elsewhere(amounts, everywhere),
            elsewhere(amounts, _labels(size)),
            elsewhere(_labels((rate - rate[0]).round(7)), everywhere),
            _step(effort) / effort,
        ]
    )
    chance = share * np.bincount(own)[own]
    limit = 0.5 if count @ (count - 1) > EXCESS * (count * share) @ (rows_in_cell - 1) else UNLIKELY
    copied = (chance < limit) & (count <= MOST_COPIES)
    # Among thousands of rows, a few unlikely coincidences are to be expected.
    copied &= (count - 1)[copied].sum() > EXCESS * chance[copied].sum()
    return np.where(copied[kind], first[kind], np.arange(len(cell)))


def _step(effort: Floats) -> float:
    """The unit in which efforts are recorded, such as an hour; 0 if they lie on no grid."""
    distinct = np.unique(effort)
    step = np.diff(distinct, prepend=0).min()
    return float(step) if np.abs(distinct / step - np.rint(distinct / step)).max() < 1e-4 else 0.0


def _hashed(values: Floats) -> Ints:
    """One number per row, the same for equal rows."""
    total = np.zeros(len(values), np.uint64)
    for column in values.T:
        bits = np.where(np.isnan(column), -np.inf, column + 0.0).view(np.uint64)
        total = (total ^ bits ^ bits >> np.uint64(32)) * np.uint64(0x9E3779B97F4A7C15)
        total ^= total >> np.uint64(29)
    return total.view(np.intp)


def _labels(values: Floats | Ints) -> Ints:
    return np.unique(values, return_inverse=True)[1]
