"""Finds rows that are copies of one project, as in an export with a row for each person on it.

Equal rows can also be separate tickets that are merely alike: three points and eight hours, again and again. The two
differ in how likely that effort was to recur by chance, which the history shows: by how often the same effort, or the
same rate, turns up among unlike projects, and by how coarsely efforts are recorded.
"""

import numpy as np

from effortframe.core.arrays import Floats, Ints
from effortframe.data.projects import Projects

MOST_COPIES = 50  # more equal rows than this are a routine, not a team
UNLIKELY = 0.02  # the chance of a coincidence below which equal rows are copies
EXCESS = 2.0  # with this many times the equal rows that chance would give, an even chance is enough


def evidence_groups(projects: Projects) -> Ints:
    """For each row, the position of the first row of which it is a copy; its own, if there is none."""
    group, known = np.arange(len(projects)), np.flatnonzero(projects.measured)
    roles = np.column_stack([projects.size, projects.start, projects.finish])[known]
    effort = projects.effort[known]
    if not len(known) or (np.diff(np.sort(_hashed(np.column_stack([roles, effort])))) != 0).all():
        return group
    values = projects.values[known]
    numbers = values[:, ~(projects.is_category & projects.is_plain)]
    # The second pass lets copies differ in a category, such as the person.
    for described in (values, numbers)[: 1 + (numbers.shape != values.shape)]:
        first = _copies(_labels(_hashed(np.column_stack([roles, described]))), effort, roles[:, 0])
        group[known] = np.minimum(group[known], group[known[first]])
    return group


def _copies(cell: Ints, effort: Floats, size: Floats) -> Ints:
    """`cell` numbers the sets of rows that are alike in everything but, perhaps, effort."""
    amount = _labels(effort)
    _, first, kind, count = np.unique(cell * len(effort) + amount, True, True, True)
    if not cell.any() or len(first) == len(effort):
        return np.arange(len(effort))
    rate = np.log(effort[first] / np.nan_to_num(size[first], nan=1))
    efforts_in_cell = np.bincount(cell[first])[cell[first]]
    elsewhere = (
        np.maximum(*(np.bincount(same)[same] for same in (amount[first], _labels((rate - rate[0]).round(7))))) - 1
    )
    share = np.maximum(elsewhere / (len(first) - efforts_in_cell), _step(effort[first]) / effort[first])
    chance = share * efforts_in_cell
    rows_in_cell = np.bincount(cell)[cell[first]]
    by_chance = (count * -np.expm1(-share * (rows_in_cell - 1))).sum()
    limit = 0.5 if count[count > 1].sum() > EXCESS * by_chance else UNLIKELY
    copied = (chance < limit) & (count <= MOST_COPIES)
    # Among thousands of rows, a few unlikely coincidences are to be expected.
    copied &= (count - 1)[copied].sum() > EXCESS * chance[copied].sum()
    return np.where(copied[kind], first[kind], np.arange(len(effort)))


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
