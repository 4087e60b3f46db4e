"""Exact nearest neighbours on numbers and categories, in memory linear in the data.

The distance is the sum of |difference| ** power over the numbers, plus a cost for each category that differs.
A column in which the query has a gap is left out. Ties go to the lower index.

Two routes give the same answer. Small or wide searches screen blocks of pairs in single precision and re-rank the
survivors exactly. Large, narrow ones use k-d trees: first among the points that share every category, then with
more and more categories free to differ, until no mismatch could pay for itself.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from effortframe.core.arrays import TIE, Bools, Floats, Ints, blocks, combine, patterns
from effortframe.core.threads import CORES, in_threads
from effortframe.errors import DataError

TREE_DIMENSIONS = 8
MOST_PAIRS = 250_000**2


@dataclass(frozen=True)
class Points:
    numbers: Floats  # already scaled; NaN is a gap
    codes: Ints  # -1 is a gap

    def __len__(self) -> int:
        return len(self.numbers)

    def take(self, rows: Ints | Bools | slice) -> Self:
        return type(self)(self.numbers[rows], self.codes[rows])

    def select(self, numbers: Bools, codes: Bools) -> Self:
        return type(self)(self.numbers[:, numbers], self.codes[:, codes])


class Neighbours(NamedTuple):
    row: Ints  # (queries, k), nearest first
    distance: Floats  # raised to `power`


def nearest(reference: Points, queries: Points, k: int, costs: Floats, power: int = 2) -> Neighbours:
    """The `k` nearest reference points to each query. The reference has no gaps, and at least `k` points."""
    first, copy = _distinct(np.column_stack([queries.numbers, queries.codes]))
    queries = queries.take(first)
    found = Neighbours(np.empty((len(first), k), np.intp), np.empty((len(first), k)))
    pending = np.ones(len(first), bool)
    if _tree_pays(len(reference), len(queries), k):
        gaps = np.column_stack([np.isnan(queries.numbers), queries.codes < 0])
        for rows in patterns(gaps):
            numbers, codes = np.split(~gaps[rows[0]], [queries.numbers.shape[1]])
            if numbers.sum() <= TREE_DIMENSIONS and _tree_pays(len(reference), len(rows), k):
                past, own = reference.select(numbers, codes), queries.take(rows).select(numbers, codes)
                (found.row[rows], found.distance[rows]), pending[rows] = _by_cells(past, own, k, costs[codes], power)
    if pending.any():
        found.row[pending], found.distance[pending] = _by_blocks(reference, queries.take(pending), k, costs, power)
    return Neighbours(found.row[copy], found.distance[copy])


def nearest_others(points: Points, k: int, costs: Floats, power: int = 2) -> Neighbours:
    """Each point's `k` nearest, itself excluded. Among duplicates a point need not come first in its own list."""
    index, distance = nearest(points, points, k + 1, costs, power)
    others = index != np.arange(len(points))[:, None]
    others[others.all(axis=1), -1] = False
    return Neighbours(index[others].reshape(-1, k), distance[others].reshape(-1, k))


def distances(reference: Points, queries: Points, index: Ints, costs: Floats, power: int = 2) -> Floats:
    """The exact distance from each query to the reference points in its row of `index`."""
    total = np.zeros(index.shape)
    for past, own in zip(reference.numbers.T, queries.numbers.T, strict=True):
        difference = np.abs(past.take(index) - own[:, None])
        difference[np.isnan(own)] = 0
        total += difference * difference if power == 2 else difference
    for past, own, cost in zip(reference.codes.T, queries.codes.T, costs, strict=True):
        total += (past.take(index) != own[:, None]) * (cost * (own >= 0))[:, None]
    return total


def shortlist(
    rough: NDArray[np.floating[Any]], slack: Floats | float, k: int, exact: Callable[[Ints], Floats]
) -> Neighbours:
    """The `k` least of each row, where `rough` is within `slack` of the true distances, give or take a row constant.

    The k-th least of a row's group minima bounds its k-th least value, and takes one vectorised pass to find.
    """
    rows, n = rough.shape
    depth = max(1, n // max(8 * k, 256))
    minima = rough[:, : n - n % depth].reshape(rows, depth, -1).min(axis=1)
    bound = np.partition(minima, k - 1, axis=1)[:, k - 1] + 2 * slack
    row, column = np.divmod(np.flatnonzero(rough <= bound.astype(rough.dtype)[:, None]), n)
    count = np.bincount(row, minlength=rows)
    filled = np.arange(count.max()) < count[:, None]
    index = np.zeros(filled.shape, np.intp)
    index[filled] = column
    return _rank(index, np.where(filled, exact(index), np.inf), k)


def least_of(distance: Floats, k: int) -> Neighbours:
    """The `k` least of each row of distances of about unit size, which carry a matrix product's rounding error."""
    return shortlist(distance, 1e-9, k, lambda index: np.take_along_axis(distance, index, 1).round(9))


def refuse_quadratic(pairs: int, job: str) -> None:
    if pairs > MOST_PAIRS:
        raise DataError(
            f"{job} would compare {pairs:,} pairs of projects, past the limit of {MOST_PAIRS:,}. "
            "Use fewer features or fewer projects."
        )


def _rank(index: Ints, distance: Floats, k: int, ordered: bool = False) -> Neighbours:
    """The `k` best candidates of each row: by distance, and by index among ties."""
    if not ordered:
        order = np.argsort(distance, axis=1)
        index, distance = np.take_along_axis(index, order, 1), np.take_along_axis(distance, order, 1)
    apart = _apart(distance[:, :-1], distance[:, 1:])
    if len(tied := np.flatnonzero(~apart[:, :k].all(axis=1))):
        keys = index[tied]
        keys[:, 1:] += np.cumsum(apart[tied], axis=1) << 32
        keys.sort(axis=1)
        index[tied] = keys & 0xFFFFFFFF
    return Neighbours(index[:, :k], distance[:, :k])


def _apart(nearer: Floats, farther: Floats | float) -> Bools:
    return np.asarray(farther > nearer * (1 + 100 * TIE) + TIE**2)


def _tree_pays(n: int, queries: int, k: int) -> bool:
    """A tree costs about as much as screening 400 pairs per point to build, and 100 per neighbour found."""
    return n * queries > 400 * n + 100 * k * queries + 2_000_000


def _copies(rows: Floats) -> tuple[Ints, Bools]:
    """An order that brings equal rows together, lowest index first, and where each run starts."""
    bits = np.ascontiguousarray(rows).view(np.uint64)
    key = np.zeros(len(rows), np.uint64)
    for column in bits.T:
        key = (key ^ column ^ (column >> np.uint64(29))) * np.uint64(0x9E3779B97F4A7C15)
        key ^= key >> np.uint64(32)
    # With the index in the low bits a plain sort is stable. A collision only splits a run, which is harmless.
    width = np.uint64(len(rows).bit_length())
    key = np.sort(key >> width << width | np.arange(len(rows), dtype=np.uint64))
    order = (key & ((np.uint64(1) << width) - np.uint64(1))).astype(np.intp)
    starts = np.ones(len(rows), bool)
    alike = np.flatnonzero(key[1:] >> width == key[:-1] >> width)
    starts[alike + 1] = (bits[order[alike]] != bits[order[alike + 1]]).any(axis=1)
    return order, starts


def _distinct(rows: Floats) -> tuple[Ints, Ints]:
    """One row of each kind, and for every row the kind that it is."""
    order, starts = _copies(rows)
    copy = np.empty(len(rows), np.intp)
    copy[order] = np.cumsum(starts) - 1
    return order[starts], copy


def _eligible(rows: Floats, k: int) -> Ints:
    """Only the first `k` copies of a point can ever be neighbours."""
    order, starts = _copies(rows)
    position = np.arange(len(rows))
    return np.sort(order[position - np.maximum.accumulate(position * starts) < k])


def _by_blocks(reference: Points, queries: Points, k: int, costs: Floats, power: int) -> Neighbours:
    eligible = _eligible(np.column_stack([reference.numbers, reference.codes]), k)
    refuse_quadratic(len(eligible) * len(queries), "An exact neighbour search on these features")
    reference = Points(np.asfortranarray(reference.numbers[eligible]), np.asfortranarray(reference.codes[eligible]))
    centre = reference.numbers.mean(axis=0)  # products lose everything on a column with a large offset
    past = np.ascontiguousarray((reference.numbers - centre).T, np.float32)
    terms = np.vstack([past, past * past])
    beyond = int(reference.codes.max(initial=0)) + 1  # stands for every level that the reference lacks
    past_codes = reference.codes.T.astype(np.min_scalar_type(-beyond - 1))
    rounding = 2.5e-7 * (len(terms) + len(costs) + 8)

    def search(rows: slice) -> Neighbours:
        block = queries.take(rows)
        seen = ~np.isnan(block.numbers)
        own = np.where(seen, block.numbers - centre, 0)
        # Beyond this a query is equally far from everything, and single precision would overflow.
        own = own.clip(-1e15, 1e15).astype(np.float32)
        if power == 2:
            rough = np.hstack([-2 * own, seen], dtype=np.float32) @ terms
        else:
            rough = np.zeros((len(block), len(reference)), np.float32)
            step = np.empty_like(rough)
            for column, values in enumerate(past):
                np.abs(np.subtract(own[:, column, None], values, out=step), out=step)
                step[~seen[:, column]] = 0
                rough += step
        own_codes = np.minimum(block.codes, beyond).astype(past_codes.dtype)
        for cost in np.unique(costs):
            differing = np.zeros(rough.shape, np.uint8 if len(costs) < 256 else np.uint16)
            for column in np.flatnonzero(costs == cost).tolist():
                differing += (own_codes[:, column, None] != past_codes[column]).view(np.uint8)
            rough += differing * np.float32(cost)
        # Rounding grows with the query's length and with the k-th distance, which any k points bound.
        length = (np.abs(own, dtype=float) ** power).sum(axis=1)
        slack = rounding * (4 * length + np.abs(rough[:, :k]).max(axis=1) + costs.sum())
        return shortlist(rough, slack, k, lambda index: distances(reference, block, index, costs, power))

    found = in_threads(search, blocks(len(queries), len(reference)), "Finding neighbours")
    return Neighbours(eligible[np.vstack([part.row for part in found])], np.vstack([part.distance for part in found]))


def _by_cells(reference: Points, queries: Points, k: int, costs: Floats, power: int) -> tuple[Neighbours, Bools]:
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
        pending = ~_apart(best.distance[:, -1], cost) if free else np.ones(len(queries), bool)
        rows = np.flatnonzero(pending)
        if free and not _tree_pays(n, max(0, len(rows) - spent // n), k):
            return best, pending
        spent += 400 * n + 100 * k * len(rows)
        cells = combine(np.delete(codes, free, axis=1))
        found = _within_cells(reference.numbers, cells[:n], queries.numbers[rows], cells[n + rows], k, power)
        if free:
            exact = distances(reference, queries.take(rows), found.row, costs, power)
            found = _merge(
                best.row[rows], best.distance[rows], found.row, np.where(np.isinf(found.distance), np.inf, exact)
            )
        best.row[rows], best.distance[rows] = found
        waiting += [(cost + costs[column], (*free, column)) for column in range(max(free, default=-1) + 1, len(costs))]
    return best, np.zeros(len(queries), bool)


def _merge(index: Ints, distance: Floats, more_index: Ints, more_distance: Floats) -> Neighbours:
    known = np.where(np.isinf(distance), -1, index)
    for column in known.T:
        more_distance[more_index == column[:, None]] = np.inf
    return _rank(np.hstack([index, more_index]), np.hstack([distance, more_distance]), index.shape[1])


def _within_cells(past: Floats, past_cells: Ints, own: Floats, own_cells: Ints, k: int, power: int) -> Neighbours:
    """The `k` nearest in the query's own cell, by numbers alone. A cell that runs out gives infinite distances."""
    from scipy.spatial import KDTree

    # One more axis puts the cells so far apart that a single tree serves them all.
    reach = 2.0 ** np.ceil(
        np.log2(2 + 4 * past.shape[1] * max(np.abs(past).max(initial=0), np.abs(own).max(initial=0)))
    )
    past, own = np.column_stack([past, past_cells * (2 * reach)]), np.column_stack([own, own_cells * (2 * reach)])
    eligible = _eligible(past, k)
    tree = KDTree(past[eligible], leafsize=24, balanced_tree=False)
    eligible = np.append(eligible, 0)  # the tree marks "no neighbour" with an index past its end
    first, copy = _distinct(own)
    found = Neighbours(np.empty((len(first), k), np.intp), np.empty((len(first), k)))

    def search(rows: Ints) -> None:
        width = k + 1
        while len(rows):
            unsettled = []
            for part in (rows[block] for block in blocks(len(rows), width)):
                length, index = tree.query(own[first[part]], width, p=power, distance_upper_bound=reach)
                distance = np.asarray(length) ** power
                found.row[part], found.distance[part] = _rank(eligible[index], distance, k, ordered=True)
                # A tie that runs to the last candidate may hide a lower index.
                unsettled.append(part[np.isfinite(distance[:, -1]) & ~_apart(distance[:, k - 1], distance[:, -1])])
            rows, width = np.concatenate(unsettled), 2 * width + 4

    # Queries that lie together share the tree's nodes in the cache.
    order = np.argsort(own[first, 0] + own[first, -1])
    in_threads(search, np.array_split(order, max(CORES, len(order) // 4096)), "Finding neighbours")
    return Neighbours(found.row[copy], found.distance[copy])
