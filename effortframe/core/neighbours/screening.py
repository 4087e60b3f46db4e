"""Neighbours by screening blocks of all pairs in single precision, and ranking the survivors exactly."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from effortframe.core.arrays import Floats, Ints, blocks
from effortframe.core.neighbours.copies import candidates
from effortframe.core.neighbours.points import Neighbours, Points, distances, rank
from effortframe.core.threads import cores, in_threads
from effortframe.errors import DataError

ONE_HOT_LEVELS = 24
MOST_PAIRS = 250_000**2


def by_blocks(reference: Points, queries: Points, k: int, costs: Floats, power: int) -> Neighbours:
    eligible = candidates(np.column_stack([reference.numbers, reference.codes]), k)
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


def least_of(distance: Floats, k: int) -> Neighbours:
    """The `k` least of each row of distances of about unit size, which carry a matrix product's rounding error."""
    return _best(*_screen(distance, 1e-9, k), k, lambda index: np.take_along_axis(distance, index, 1).round(9))


def refuse_quadratic(pairs: int, job: str) -> None:
    if pairs > MOST_PAIRS:
        raise DataError(
            f"{job} would compare {pairs:,} pairs of projects, past the limit of {MOST_PAIRS:,}. "
            "Use fewer features or fewer projects."
        )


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
    return rank(index, distance, k)
