"""Exact nearest neighbours on numbers and categories, in memory linear in the data.

The distance is the sum of |difference| ** power over the numbers, plus a cost for each category that differs.
A column in which the query has a gap is left out. Ties go to the lower index.

Two routes give the same answer: `screening` for small or wide searches, and `trees` for large, narrow ones.
"""

import numpy as np

from effortframe.core.arrays import Floats, patterns
from effortframe.core.neighbours.copies import distinct
from effortframe.core.neighbours.points import Neighbours, Points
from effortframe.core.neighbours.screening import by_blocks
from effortframe.core.neighbours.trees import TREE_DIMENSIONS, by_cells, tree_pays


def nearest(reference: Points, queries: Points, k: int, costs: Floats, power: int = 2) -> Neighbours:
    """The `k` nearest reference points to each query. The reference has no gaps, and at least `k` points."""
    first, copy = distinct(np.column_stack([queries.numbers, queries.codes]))
    queries = queries.take(first)
    found = Neighbours(np.empty((len(first), k), np.intp), np.empty((len(first), k)))
    pending = np.ones(len(first), bool)
    if tree_pays(len(reference), len(queries), k):
        gaps = np.column_stack([np.isnan(queries.numbers), queries.codes < 0])
        for rows in patterns(gaps):
            numbers, codes = np.split(~gaps[rows[0]], [queries.numbers.shape[1]])
            if numbers.sum() <= TREE_DIMENSIONS and tree_pays(len(reference), len(rows), k):
                past, own = reference.select(numbers, codes), queries.take(rows).select(numbers, codes)
                (found.row[rows], found.distance[rows]), pending[rows] = by_cells(past, own, k, costs[codes], power)
    if pending.any():
        found.row[pending], found.distance[pending] = by_blocks(
            reference, queries.take(np.flatnonzero(pending)), k, costs, power
        )
    return found.of(copy)


def nearest_others(points: Points, k: int, costs: Floats, power: int = 2) -> Neighbours:
    """Each point's `k` nearest, itself excluded. Among duplicates a point need not come first in its own list."""
    index, distance = nearest(points, points, k + 1, costs, power)
    others = index != np.arange(len(points))[:, None]
    others[others.all(axis=1), -1] = False
    return Neighbours(index[others].reshape(-1, k), distance[others].reshape(-1, k))
