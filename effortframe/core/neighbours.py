"""Exact nearest neighbours on numbers and categories, in memory linear in the data.

The distance is the sum of |difference| ** power over the numbers, plus a cost for each category that differs.
A column in which the query has a gap is left out. Ties go to the lower index.

Two routes give the same answer. Small or wide searches screen blocks of pairs in single precision and re-rank the
survivors exactly. Large, narrow ones use k-d trees: first among the points that share every category, then with
more and more categories free to differ, until no mismatch could pay for itself.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from effortframe.core.arrays import TIE, Bools, Floats, Ints, blocks, combine, patterns
from effortframe.core.threads import cores, in_threads
from effortframe.errors import DataError

TREE_DIMENSIONS = 8
ONE_HOT_LEVELS = 24
MOST_PAIRS = 250_000**2


@dataclass(frozen=True)
class Points:
    numbers: Floats  # already scaled; NaN is a gap
    codes: Ints  # -1 is a gap

    def __len__(self) -> int:
        return len(self.numbers)

    def take(self, rows: Ints | slice) -> Self:
        if isinstance(rows, slice):
            return type(self)(self.numbers[rows], self.codes[rows])
        return type(self)(self.numbers.T.take(rows, axis=1).T, self.codes.T.take(rows, axis=1).T)

    def select(self, numbers: Bools, codes: Bools) -> Self:
        return type(self)(self.numbers[:, numbers], self.codes[:, codes])


class Neighbours(NamedTuple):
    row: Ints  # (queries, k), nearest first
    distance: Floats  # raised to `power`

    def of(self, queries: Ints | None) -> "Neighbours":
        return (
            self if queries is None else Neighbours(self.row.take(queries, axis=0), self.distance.take(queries, axis=0))
        )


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
        found.row[pending], found.distance[pending] = _by_blocks(
            reference, queries.take(np.flatnonzero(pending)), k, costs, power
        )
    return found.of(copy)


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
        difference = past.take(index)
        difference -= own[:, None]
        difference[np.isnan(own)] = 0
        total += (np.square if power == 2 else np.abs)(difference, out=difference)
    for past, own, cost in zip(reference.codes.T, queries.codes.T, costs, strict=True):
        total += (past.take(index) != own[:, None]) * (cost * (own >= 0))[:, None]
    return total


def least_of(distance: Floats, k: int) -> Neighbours:
    """The `k` least of each row of distances of about unit size, which carry a matrix product's rounding error."""
    return _best(*_screen(distance, 1e-9, k), k, lambda index: np.take_along_axis(distance, index, 1).round(9))


def refuse_quadratic(pairs: int, job: str) -> None:
    if pairs > MOST_PAIRS:
        raise DataError(
            f"{job} would compare {pairs:,} pairs of projects, past the limit of {MOST_PAIRS:,}. "
            "Use fewer features or fewer projects."
        )


def _screen(rough: NDArray[np.floating[Any]], slack: Floats | float, k: int) -> tuple[Ints, Ints]:
    """How many columns could be among each row's `k` least, and all those columns, row after row.

    `rough` is within `slack` of the truth, give or take a constant per row. The k-th least of a row's group minima
    bounds its k-th least value, and takes one vectorised pass to find.
    """
    rows, n = rough.shape
    depth = max(1, n // max(8 * k, 256))
    minima = rough[:, : n - n % depth].reshape(rows, depth, -1).min(axis=1)
    minima.partition(k - 1, axis=1)
    cells = np.flatnonzero(rough <= (minima[:, k - 1] + 2 * slack).astype(rough.dtype)[:, None])
    row = cells // n
    return np.bincount(row, minlength=rows), cells - row * n


def _best(count: Ints, columns: Ints, k: int, exact: Callable[[Ints], Floats]) -> Neighbours:
    padding = np.arange(count.max()) >= count[:, None]
    index = np.zeros(padding.shape, np.intp)
    index[~padding] = columns
    distance = exact(index)
    distance[padding] = np.inf
    return _rank(index, distance, k)


def _rank(index: Ints, distance: Floats, k: int, ordered: bool = False) -> Neighbours:
    """The `k` best candidates of each row: by distance, and by index among ties."""
    if not ordered:
        order = np.argsort(distance, axis=1) + distance.shape[1] * np.arange(len(distance))[:, None]
        index, distance = index.take(order), distance.take(order)
    apart = _apart(distance[:, :-1], distance[:, 1:])
    if len(tied := np.flatnonzero(~apart[:, :k].all(axis=1))):
        keys = index[tied]
        keys[:, 1:] += np.cumsum(apart[tied], axis=1) << 32
        keys.sort(axis=1)
        index[tied] = keys & 0xFFFFFFFF
    return Neighbours(index[:, :k], distance[:, :k])


def _apart(nearer: Floats, farther: Floats | float) -> Bools:
    return np.asarray(farther > nearer * (1 + 100 * TIE) + TIE**2)


def _tree_cost(n: int, queries: int, k: int) -> int:
    """In pairs screened: a tree takes about 500 per point to build, and 120 per neighbour found."""
    return 500 * n + 120 * (k + 1) * queries


def _tree_pays(n: int, queries: int, k: int) -> bool:
    return n * queries > _tree_cost(n, queries, k) + 2_000_000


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


def _distinct(rows: Floats) -> tuple[Ints, Ints | None]:
    """One row of each kind, and for every row the kind that it is; None where too few repeat to be worth it."""
    order, starts = _copies(rows)
    if starts.sum() >= 0.9 * len(rows):
        return np.arange(len(rows)), None
    copy = np.empty(len(rows), np.intp)
    copy[order] = np.cumsum(starts) - 1
    return order[starts], copy


def _eligible(rows: Floats, k: int) -> Ints:
    """Only the first `k` copies of a point can ever be neighbours."""
    order, starts = _copies(rows)
    position = np.arange(len(rows))
    return np.sort(order[position - np.maximum.accumulate(position * starts) < k])


class _Rough:
    """Distances in single precision, less a constant for each query, and mostly from one matrix product."""

    def __init__(self, reference: Points, queries: Points, costs: Floats, power: int) -> None:
        centre = reference.numbers.mean(axis=0)  # products lose everything on a column with a large offset
        self.seen, self.power, self.costs = ~np.isnan(queries.numbers), power, costs
        self.past = np.ascontiguousarray((reference.numbers - centre).T, np.float32)
        # Beyond the clip a query is equally far from everything, and single precision would overflow.
        self.own = np.where(self.seen, queries.numbers - centre, 0).clip(-1e15, 1e15).astype(np.float32)
        left: list[NDArray[Any]] = [np.empty((len(queries), 0))]
        right: list[NDArray[Any]] = [np.empty((0, len(reference)))]
        if power == 2:
            gappy, squares = ~self.seen.all(axis=0), self.past * self.past
            left += [-2 * self.own, self.seen[:, gappy], np.ones((len(queries), 1))]
            right += [self.past, squares[gappy], squares[~gappy].sum(axis=0)]
        self.compared = []
        for past, own, cost in zip(reference.codes.T, queries.codes.T, costs, strict=True):
            if (beyond := int(past.max()) + 1) <= ONE_HOT_LEVELS:
                left.append((own[:, None] == np.arange(beyond)) * -cost)
                right.append(past == np.arange(beyond)[:, None])
            else:
                small = np.min_scalar_type(-beyond - 1)
                self.compared.append((past.astype(small), np.minimum(own, beyond).astype(small), np.float32(cost)))
        self.left, self.right = np.hstack(left, dtype=np.float32), np.vstack(right, dtype=np.float32)
        self.reach = 4 * (np.abs(self.own, dtype=float) ** power).sum(axis=1) + 2 * costs.sum()

    def fill(self, rows: slice, out: NDArray[np.float32], k: int) -> Floats:
        """Returns the rounding error's bound. It grows with the query's length and with its k-th distance."""
        np.matmul(self.left[rows], self.right, out=out)
        if self.power == 1:
            step = np.empty_like(out)
            for values, own, seen in zip(self.past, self.own[rows].T, self.seen[rows].T, strict=True):
                np.abs(np.subtract(own[:, None], values, out=step), out=step)
                step[~seen] = 0
                out += step
        for past, own, cost in self.compared:
            out -= (own[rows, None] == past) * cost
        terms = 2 * len(self.past) + len(self.costs) + 8
        return np.asarray(2.5e-7 * terms * (self.reach[rows] + np.abs(out[:, :k]).max(axis=1)))


def _by_blocks(reference: Points, queries: Points, k: int, costs: Floats, power: int) -> Neighbours:
    eligible = _eligible(np.column_stack([reference.numbers, reference.codes]), k)
    n = len(eligible)
    refuse_quadratic(n * len(queries), "An exact neighbour search on these features")
    reference = reference.take(eligible)
    rough = _Rough(reference, queries, costs, power)
    found = Neighbours(np.empty((len(queries), k), np.intp), np.empty((len(queries), k)))
    step = max(16, (1 << 19) // n)

    def search(share: slice) -> None:
        """Screens blocks that fit the cache, and ranks the survivors of several at once."""
        buffer, screened, first = np.empty((min(step, share.stop - share.start), n), np.float32), [], share.start
        for start in range(share.start, share.stop, step):
            rows = slice(start, min(start + step, share.stop))
            block = buffer[: rows.stop - start]
            screened.append(_screen(block, rough.fill(rows, block, k), k))
            if rows.stop == share.stop or (rows.stop - first) * max(count.max() for count, _ in screened) > 1 << 14:
                done, (count, columns) = slice(first, rows.stop), map(np.concatenate, zip(*screened, strict=True))
                exact = partial(distances, reference, queries.take(done), costs=costs, power=power)
                index, found.distance[done] = _best(count, columns, k, exact)
                found.row[done], screened, first = eligible[index], [], rows.stop

    shares = max(cores() if n * len(queries) > 1 << 20 else 1, n * len(queries) >> 26)
    in_threads(search, blocks(len(queries), 1, -(-len(queries) // shares)), "Finding neighbours")
    return found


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
        if not len(rows):
            break
        spent += _tree_cost(n, len(rows), k)
        cells = combine(np.delete(codes, free, axis=1))
        found = _within_cells(reference.numbers, cells[:n], queries.numbers[rows], cells[n + rows], k, power)
        if free:
            exact = distances(reference, queries.take(rows), found.row, costs, power)
            found = _merge(
                best.row[rows], best.distance[rows], found.row, np.where(np.isinf(found.distance), np.inf, exact)
            )
            best.row[rows], best.distance[rows] = found
        else:
            best = found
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
    eligible = eligible[_by_locality(past[eligible])]
    tree = KDTree(past[eligible], leafsize=24, balanced_tree=False)
    eligible = np.append(eligible, 0)  # the tree marks "no neighbour" with an index past its end
    own = np.ascontiguousarray(own)
    first, copy = _distinct(own)
    found = Neighbours(np.empty((len(first), k), np.intp), np.empty((len(first), k)))

    def search(rows: Ints) -> None:
        width = k + 1
        while len(rows):
            unsettled = []
            for part in (rows[block] for block in blocks(len(rows), width)):
                length, index = tree.query(own.take(first[part], axis=0), width, p=power, distance_upper_bound=reach)
                distance = np.asarray(length) ** power
                found.row[part], found.distance[part] = _rank(eligible.take(index), distance, k, ordered=True)
                # A tie that runs to the last candidate may hide a lower index.
                unsettled.append(part[np.isfinite(distance[:, -1]) & ~_apart(distance[:, k - 1], distance[:, -1])])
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
