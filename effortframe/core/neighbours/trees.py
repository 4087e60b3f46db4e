"""Neighbours by k-d trees: first among the points that share every category, and then with more and more categories
free to differ, until no mismatch could pay for itself.
"""

import numpy as np

from effortframe.core.arrays import Bools, Floats, Ints, blocks, combine
from effortframe.core.neighbours.copies import candidates, distinct
from effortframe.core.neighbours.points import Neighbours, Points, apart, distances, rank
from effortframe.core.threads import cores, in_threads

TREE_DIMENSIONS = 8


def tree_pays(n: int, queries: int, k: int, pairs: int) -> bool:
    """Whether a tree beats screening that many pairs."""
    return pairs > _tree_cost(n, queries, k) + 2_000_000


def by_trees(reference: Points, queries: Points, k: int, costs: Floats, power: int) -> tuple[Neighbours, Bools]:
    """Search with ever more categories free to differ. Also returns the queries that blocks had better finish.

    A true neighbour is among the `k` best of the search that frees exactly the categories in which it differs.
    """
    n, codes = len(reference), np.vstack([reference.codes, queries.codes])
    best = Neighbours(np.zeros((len(queries), k), np.intp), np.full((len(queries), k), np.inf))
    waiting: list[tuple[float, tuple[int, ...]]] = [(0.0, ())]
    spent = 0
    while waiting:
        waiting.sort()
        cost, free = waiting.pop(0)
        pending = ~apart(best.distance[:, -1], cost) if free else np.ones(len(queries), bool)
        rows = np.flatnonzero(pending)
        if free and not tree_pays(n, len(rows), k, n * len(rows) - spent):
            return best, pending
        if not len(rows):
            break
        spent += _tree_cost(n, len(rows), k)
        cells = combine(np.delete(codes, free, axis=1))
        found = _within_cells(reference.numbers, cells[:n], queries.numbers[rows], cells[n + rows], k, power)
        if free:
            exact = distances(reference, queries.take(rows), found.row, costs, power, np.zeros(found.row.shape))
            found = _merge(
                best.row[rows], best.distance[rows], found.row, np.where(np.isinf(found.distance), np.inf, exact)
            )
            best.row[rows], best.distance[rows] = found
        else:
            best = found
        waiting += [(cost + costs[column], (*free, column)) for column in range(max(free, default=-1) + 1, len(costs))]
    return best, np.zeros(len(queries), bool)


def _tree_cost(n: int, queries: int, k: int) -> int:
    """In pairs screened: a tree takes about 500 per point to build, and 120 per neighbour found."""
    return 500 * n + 120 * (k + 1) * queries


def _merge(index: Ints, distance: Floats, more_index: Ints, more_distance: Floats) -> Neighbours:
    known = np.where(np.isinf(distance), -1, index)
    for column in known.T:
        more_distance[more_index == column[:, None]] = np.inf
    return rank(np.hstack([index, more_index]), np.hstack([distance, more_distance]), index.shape[1])


def _within_cells(past: Floats, past_cells: Ints, own: Floats, own_cells: Ints, k: int, power: int) -> Neighbours:
    """The `k` nearest in the query's own cell, by numbers alone. A cell that runs out gives infinite distances."""
    from scipy.spatial import KDTree

    # One more axis puts the cells so far apart that a single tree serves them all.
    reach = 2.0 ** np.ceil(
        np.log2(2 + 4 * past.shape[1] * max(np.abs(past).max(initial=0), np.abs(own).max(initial=0)))
    )
    past, own = np.column_stack([past, past_cells * (2 * reach)]), np.column_stack([own, own_cells * (2 * reach)])
    eligible = candidates(Points(past, np.empty((len(past), 0), np.intp)), k)
    eligible = _by_locality(past) if eligible is None else eligible[_by_locality(past[eligible])]
    axes = past.shape[1] - (past.shape[1] > 1 and np.ptp(np.r_[past_cells, own_cells]) == 0)  # one cell needs none
    tree = KDTree(past[eligible, :axes], leafsize=40, balanced_tree=False)
    eligible = np.append(eligible, 0)  # the tree marks "no neighbour" with an index past its end
    own = np.ascontiguousarray(own)
    first, copy = distinct(Points(own, np.empty((len(own), 0), np.intp)))
    found = Neighbours.empty(len(first), k)

    def search(rows: Ints) -> None:
        width = k + 1
        while len(rows):
            unsettled = []
            for part in (rows[block] for block in blocks(len(rows), width)):
                length, index = tree.query(own[first[part], :axes], width, p=power, distance_upper_bound=reach)
                distance = np.asarray(length) ** power
                found.row[part], found.distance[part] = rank(eligible.take(index), distance, k)
                # A tie that runs to the last candidate may hide a lower index.
                unsettled.append(part[np.isfinite(distance[:, -1]) & ~apart(distance[:, k - 1], distance[:, -1])])
            rows, width = np.concatenate(unsettled), 2 * width + 4

    order = _by_locality(own[first])
    in_threads(search, np.array_split(order, max(cores(), len(order) // 4096)), "Finding neighbours")
    return found.of(copy)


def _by_locality(points: Floats) -> Ints:
    """An order in which near points lie together, in memory and in the cache. The last axis leads."""
    key, side = np.unique(points[:, -1], return_inverse=True)[1], int(2 * len(points) ** (1 / points.shape[1]))
    for column in points.T[:-1]:
        key = key * (side + 1) + ((column - column.min()) * side / (np.ptp(column) or 1)).astype(np.intp)
    return np.argsort(key)
