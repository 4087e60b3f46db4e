"""Finds rows that are copies of one project, as in an export with a row for each person on it.

Equal rows can also be separate tickets that are merely alike: three points and eight hours, again and again. The two
differ in how likely that effort was to recur by chance, which the history shows: by how often the same effort, or the
same rate, turns up among unlike projects, and by how coarsely efforts are recorded.
"""

from collections.abc import Iterable, Iterator

import numpy as np

from effortframe.core.arrays import Bools, Floats, Ints
from effortframe.core.threads import product
from effortframe.data.projects import Projects

MOST_COPIES = 50  # more equal rows than this are a routine, not a team
FEWEST_ELSEWHERE = 10  # rows, below which a share is taken as out of this many
TRIED = 1_000  # rows
UNLIKELY = 0.02  # the chance of a coincidence below which equal rows are copies
EXCESS = 2.5  # with this many times the equal pairs that chance would give, an even chance is enough

WIDESPREAD = 0.25  # the share of rows that must be copies before their dates or their words may differ
NEAR = 0.25  # copies with dates of their own are this close, in standard deviations of all the dates


def evidence_groups(projects: Projects) -> Ints:
    """For each row, the position of the first row of which it is a copy; its own, if there is none."""
    group = np.arange(len(projects))
    # Running work is copied too, and each copy would be one more lower bound.
    for known, effort in ((projects.measured, projects.effort), (projects.outcome.at_least, projects.outcome.floor)):
        if len(rows := np.flatnonzero(known)) > 1:
            group[rows] = rows[_groups(projects.take(known), effort[rows])]
    return group


def _groups(projects: Projects, effort: Floats) -> Ints:
    group = alone = np.arange(len(projects))
    by_size = _hashed([projects.size], np.zeros(len(projects), np.intp))
    if _all_differ(by_size, effort):
        return group
    by_roles = _hashed([projects.start, projects.finish], by_size)
    every, others = ~projects.is_size, ~projects.is_plain
    numbers = every & ~projects.is_category & ~others

    def firsts(roles: Ints, *features: Bools) -> Iterator[Ints]:
        for alike_in in {tuple(np.flatnonzero(own)) for own in features}:
            yield _tried_copies(_hashed(projects.values.T[list(alike_in)], roles), effort, projects.size)

    # Copies may differ in what describes the person: a category, or a number too.
    if not _all_differ(by_roles, effort):
        group = np.minimum.reduce([*firsts(by_roles, every, numbers | others, others)])
    # So may their words and their dates. But that also describes tickets booked together, and a routine that recurs.
    count = np.unique(_hashed([effort], by_size), return_counts=True)[1]
    if (count - 1)[count <= MOST_COPIES].sum() - (group != alone).sum() >= WIDESPREAD * len(group):
        none, when = np.zeros_like(every), projects.when
        for first in (*firsts(by_roles, numbers, none), *firsts(by_size, every, others, numbers, none)):
            if (copied := first != alone).mean() >= WIDESPREAD and _near(when[copied], when[first[copied]], when):
                group = np.minimum(group, first)
    return group[group[group]]


def _near(these: Floats, those: Floats, dates: Floats) -> bool:
    apart = np.abs(these - those)[~np.isnan(these + those)]
    return not len(apart) or bool(np.median(apart) <= NEAR * np.nanstd(dates))


def _tried_copies(cell: Ints, effort: Floats, size: Floats) -> Ints:
    """A long history is first tried on a few of its cells, since copies that matter are everywhere."""
    tried = np.flatnonzero(cell.view(np.uint64) < 2.0**64 * TRIED / len(cell))
    can_try = len(cell) > TRIED and len(np.unique(cell[tried])) > FEWEST_ELSEWHERE
    if can_try and (_copies(cell[tried], effort[tried], size[tried]) == np.arange(len(tried))).all():
        return np.arange(len(cell))
    return _copies(cell, effort, size)


def _copies(cell: Ints, effort: Floats, size: Floats) -> Ints:
    """`cell` is the same for rows that are alike in everything but, perhaps, effort."""
    if _all_differ(cell, effort) or not (cell := _labels(cell)).any():
        return np.arange(len(effort))
    _, first, kind, count = np.unique(_hashed([effort], cell), True, True, True)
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
    limit = 0.5 if product(count, count - 1) > EXCESS * product(count * share, rows_in_cell - 1) else UNLIKELY
    copied = (chance < limit) & (count <= MOST_COPIES)
    # Among thousands of rows, a few unlikely coincidences are to be expected.
    copied &= (count - 1)[copied].sum() > EXCESS * chance[copied].sum()
    return np.where(copied[kind], first[kind], np.arange(len(cell)))


def _step(effort: Floats) -> float:
    """The unit in which efforts are recorded, such as an hour; 0 if they lie on no grid."""
    distinct = np.unique(effort)
    step = np.diff(distinct, prepend=0).min()
    return float(step) if np.abs(distinct / step - np.rint(distinct / step)).max() < 1e-4 else 0.0


def _all_differ(cell: Ints, effort: Floats) -> bool:
    return bool(np.diff(np.sort(_hashed([effort], cell))).all())


def _hashed(columns: Iterable[Floats], start: Ints) -> Ints:
    """One number per row, the same for rows that are equal in `start` and in the columns."""
    total = start.view(np.uint64) * np.uint64(0xBF58476D1CE4E5B9)
    for column in columns:
        bits = np.where(np.isnan(column), -np.inf, column + 0.0).view(np.uint64)
        total = (total ^ bits ^ bits >> np.uint64(32)) * np.uint64(0x9E3779B97F4A7C15)
        total ^= total >> np.uint64(29)
    return total.view(np.intp)


def _labels(values: Floats | Ints) -> Ints:
    return np.unique(values, return_inverse=True)[1]
