"""Neighbours by screening blocks of pairs in single precision, and ranking the survivors exactly."""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from effortframe.core.arrays import Bools, Floats, Ints
from effortframe.core.neighbours.points import Neighbours, Points, distances, rank
from effortframe.core.neighbours.rough import Rough, Singles
from effortframe.core.neighbours.shortlists import Shortlists
from effortframe.core.threads import cores, in_threads
from effortframe.errors import DataError

MOST_PAIRS = 250_000**2
BLOCK = 1 << 20  # pairs screened at once
RANKED = 1 << 14  # neighbours ranked at once
TALL = 32  # queries at least, so that a matrix product is worth its set-up
SHORT = 256  # candidates; a power of two
WORTH_A_THREAD = 1 << 23  # pairs


def by_blocks(reference: Points, queries: Points, k: int, costs: Floats, power: int, lists: Shortlists) -> Neighbours:
    """The nearest in each query's shortlist. `costs` is for any categories that the lists have not priced."""
    if not len(queries):
        return Neighbours.empty(0, k)
    order = np.argsort(lists.length[lists.of_query] * len(lists.length) + lists.of_query)
    of_query, queries = lists.of_query[order], queries.take(order)
    width, starts_list = lists.length[of_query], np.diff(of_query, prepend=-1) != 0
    refuse_quadratic(int(width.sum()), "An exact neighbour search on these features")
    rough = Rough.between(reference, queries, costs, power)
    found = Neighbours.empty(len(queries), k)

    def search(job: slice) -> None:
        first = starts_list[job].copy()
        first[0] = True
        index, cost = lists.points(of_query[job][first])
        offset, to_points = np.cumsum(width[job] * first) - width[job], rough.to(index, cost)
        for block in _blocks_of(width[job], k):
            rows = slice(job.start + block.start, job.start + block.stop)
            pairs = to_points.of(rows, offset[block], width[rows])
            column, padding = _screen(pairs, k, rough.error, rough.reach[rows])
            column += offset[block, None]
            points, priced = index.take(column, mode="clip"), cost.take(column, mode="clip")
            priced[padding] = np.inf
            exact = distances(reference, queries.take(rows), points, costs, power, priced)
            found.row[order[rows]], found.distance[order[rows]] = rank(points, exact, k)

    # In pairs: ranking a neighbour, or fetching a point of a list, costs about as much as screening 30.
    in_threads(search, _shares(width + 30 * (k + width * starts_list), 512 * int(width[-1])), "Finding neighbours")
    return found


def _shares(work: Ints, least: int) -> list[slice]:
    """Runs of rows with equal work: one for each core, or more on a long search, to bound memory and show progress."""
    done = np.cumsum(work)
    shares = max(cores() if done[-1] > WORTH_A_THREAD else 1, int(done[-1]) // max(64 * BLOCK, least))
    edges = np.unique(np.searchsorted(done, np.arange(shares + 1) * done[-1] // shares, side="right"))
    return [slice(*ends) for ends in pairwise(edges.tolist())]


def _blocks_of(width: Ints, k: int) -> Iterator[slice]:
    """Rows of rising width, in blocks that fit the cache and need little padding."""
    start = 0
    while start < len(width):
        least = int(width[start])
        stop = min(
            start + max(TALL, min(BLOCK // least, RANKED // k)), int(np.searchsorted(width, least * 3 // 2 + 32))
        )
        yield slice(start, stop)
        start = stop


def least_of(distance: Floats, k: int) -> Neighbours:
    """The `k` least of each row of distances of about unit size, which carry a matrix product's rounding error."""
    column, padding = _below_bound(distance, k, 1e-9, 1)
    exact = np.take_along_axis(distance, column, 1).round(9)
    exact[padding] = np.inf
    return rank(column, exact, k)


def refuse_quadratic(pairs: int, job: str) -> None:
    if pairs > MOST_PAIRS:
        raise DataError(
            f"{job} would compare {pairs:,} pairs of projects, past the limit of {MOST_PAIRS:,}. "
            "Use fewer features or fewer projects."
        )


def _screen(rough: Singles, k: int, error: float, reach: Floats) -> tuple[Ints, Bools]:
    """The columns that could be among each row's `k` least, and which of them only pad a row. Spoils `rough`."""
    if rough.shape[1] > SHORT:
        return _below_bound(rough, k, error, reach)
    # Short rows are quickest sorted whole, with each column's number in the low bits of its distance.
    keys = rough.view(np.int32)
    keys &= -SHORT
    keys |= np.arange(rough.shape[1], dtype=np.int32)
    keys.sort(axis=1)
    bound = _bound(np.abs(rough[:, k - 1]), error + SHORT * 2.0**-23, reach).astype(np.float32).view(np.int32)
    kept = k
    while kept < rough.shape[1] and (keys[:, kept] <= bound + SHORT).any():
        kept += 1 + (kept - k) // 2
    return (keys[:, :kept] & SHORT - 1).astype(np.intp), keys[:, :kept] >= np.float32(np.inf).view(np.int32)


def _below_bound(rough: NDArray[np.floating[Any]], k: int, error: float, reach: Floats | float) -> tuple[Ints, Bools]:
    """The k-th least of a row's group minima bounds its k-th least value, and only a few groups get under it."""
    rows, n = rough.shape
    groups = min(n, max(5 * k, -(-math.isqrt(n * k) // 64) * 64))
    minima = rough[:, : n - n % groups].reshape(rows, -1, groups).min(axis=1)
    np.minimum(minima[:, : n % groups], rough[:, n - n % groups :], out=minima[:, : n % groups])
    bound = _bound(np.partition(minima, k - 1, axis=1)[:, k - 1], error, reach).astype(rough.dtype)
    row, group = np.divmod(np.flatnonzero(minima <= bound[:, None]), groups)
    cells = (row * n + group)[:, None] + np.arange(0, n, groups)
    below = rough.take(cells, mode="clip") <= bound[row, None]
    below[:, -1] &= group + (below.shape[1] - 1) * groups < n
    cells = cells.take(np.flatnonzero(below))
    row = cells // n
    count = np.bincount(row, minlength=rows)
    padding = np.arange(count.max()) >= count[:, None]
    column = np.zeros(padding.shape, np.intp)
    column[~padding] = cells - row * n
    return column, padding


def _bound(kth: NDArray[np.floating[Any]], error: float, reach: Floats | float) -> Floats:
    """No true neighbour's rough distance is above this, if each is within `error * (reach + distance)` of the truth."""
    return np.asarray(kth + 2 * error * (reach + np.abs(kth)))
