"""Exact nearest neighbours on numbers and categories, in memory linear in the data.

The distance is the sum of |difference| ** power over the numbers, plus a cost for each category that differs.
A column in which the query has a gap is left out. Ties go to the lower index.

Three routes give the same answer, and each query takes the cheapest: screening a shortlist of cells, k-d trees where
the lists are long and the numbers few, and screening everything for what those two leave unsettled.
"""

import numpy as np

from effortframe.core.arrays import Floats, Ints, patterns
from effortframe.core.neighbours.copies import candidates, distinct
from effortframe.core.neighbours.points import Neighbours, Points, apart, distances, rank
from effortframe.core.neighbours.screening import by_blocks
from effortframe.core.neighbours.shortlists import Shortlists
from effortframe.core.neighbours.trees import TREE_DIMENSIONS, by_trees, tree_pays

# Up to these, it is quickest to rank every pair exactly, or else to screen every pair.
VERY_FEW_PAIRS, FEW_PAIRS = 4_000, 200_000


def nearest(reference: Points, queries: Points, k: int, costs: Floats, power: int = 2) -> Neighbours:
    """The `k` nearest reference points to each query. The reference has no gaps, and at least `k` points."""
    pairs = len(reference) * len(queries)
    if pairs <= VERY_FEW_PAIRS:
        index = np.tile(np.arange(len(reference)), (len(queries), 1))
        return rank(index, distances(reference, queries, index, costs, power, np.zeros(index.shape)), k)
    if pairs <= FEW_PAIRS:
        return by_blocks(reference, queries, k, costs, power, Shortlists.everything(len(reference), len(queries)))
    eligible, (first, copy) = candidates(reference, k), distinct(queries)
    reference = reference if eligible is None else reference.take(eligible)
    found = _by_cheapest_route(reference, queries if copy is None else queries.take(first), k, costs, power)
    return (found if eligible is None else Neighbours(eligible.take(found.row), found.distance)).of(copy)


def nearest_others(points: Points, k: int, costs: Floats, power: int = 2) -> Neighbours:
    """Each point's `k` nearest, itself excluded. Among duplicates a point need not come first in its own list."""
    index, distance = nearest(points, points, k + 1, costs, power)
    rows = np.flatnonzero(index[:, 0] != np.arange(len(points)))
    others = index[rows] != rows[:, None]
    others[others.all(axis=1), -1] = False
    for part in (index, distance):
        part[rows, 1:] = part[rows][others].reshape(-1, k)
    return Neighbours(index[:, 1:], distance[:, 1:])


def _by_cheapest_route(reference: Points, queries: Points, k: int, costs: Floats, power: int) -> Neighbours:
    n, everything = len(reference), Shortlists.everything(len(reference), len(queries))
    found = Neighbours.empty(len(queries), k)
    pending, lists = np.ones(len(queries), bool), Shortlists.by_cells(reference, queries, k, costs)

    def trees(rows: Ints, length: Ints) -> None:
        """Settles the gap patterns whose trees cost less than screening `length` points for each query."""
        if not tree_pays(n, len(rows), k, int(length.sum())):
            return
        gaps = np.column_stack([np.isnan(queries.numbers), queries.codes < 0])[rows]
        for part in patterns(gaps):
            numbers, codes = np.split(~gaps[part[0]], [queries.numbers.shape[1]])
            if numbers.sum() <= TREE_DIMENSIONS and tree_pays(n, len(part), k, int(length[part].sum())):
                own = rows[part]
                (found.row[own], found.distance[own]), pending[own] = by_trees(
                    reference.select(numbers, codes), queries.take(own).select(numbers, codes), k, costs[codes], power
                )

    if lists:
        trees(np.arange(len(queries)), lists.length[lists.of_query])
        if len(rows := np.flatnonzero(pending)):
            near = by_blocks(reference.numeric, queries.numeric.take(rows), k, costs[:0], power, lists.take(rows))
            pending[rows] = ~apart(near.distance[:, -1], lists.beyond[lists.of_query[rows]])
            if len(rows) == len(queries):  # the usual case, spared a copy
                found = near
            else:
                found.row[rows], found.distance[rows] = near
    trees(rows := np.flatnonzero(pending), np.full(len(rows), n))
    if len(rows := np.flatnonzero(pending)):
        found.row[rows], found.distance[rows] = by_blocks(
            reference, queries.take(rows), k, costs, power, everything.take(rows)
        )
    return found
