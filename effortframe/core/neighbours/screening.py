"""Neighbours by screening blocks of pairs in single precision, and ranking the survivors exactly."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from effortframe.core.arrays import Floats, Ints
from effortframe.core.neighbours.points import Neighbours, Points, distances, rank
from effortframe.core.neighbours.shortlists import Shortlists
from effortframe.core.neighbours.single_precision import Rough
from effortframe.core.neighbours.top_k import survivors
from effortframe.core.threads import cores, in_threads
from effortframe.errors import DataError

MOST_PAIRS = 250_000**2
BLOCK = 1 << 20  # pairs screened at once
RANKED = 1 << 14  # neighbours ranked at once
TALL = 32  # queries at least, so that a matrix product is worth its set-up
WORTH_A_THREAD = 1 << 23  # pairs


def by_blocks(reference: Points, queries: Points, k: int, costs: Floats, power: int, lists: Shortlists) -> Neighbours:
    """The nearest in each query's shortlist. `costs` is for any categories that the lists have not priced."""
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
        parts = list(_blocks_of(width[job], k))
        # One buffer for all blocks: fresh pages for each would cost as much as the product that fills them.
        room = np.empty(max((part.stop - part.start) * width[job][part.stop - 1] for part in parts), np.float32)
        for block in parts:
            rows = slice(job.start + block.start, job.start + block.stop)
            pairs = to_points.of(rows, offset[block], width[rows], room)
            column, padding = survivors(pairs, k, rough.error, rough.reach[rows])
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
        rows = max(TALL, min(BLOCK // least, RANKED // k))
        stop = min(start + rows, int(np.searchsorted(width, least * 3 // 2 + 32)))
        yield slice(start, stop)
        start = stop


def refuse_quadratic(pairs: int, job: str) -> None:
    if pairs > MOST_PAIRS:
        raise DataError(
            f"{job} would compare {pairs:,} pairs of projects, past the limit of {MOST_PAIRS:,}. "
            "Use fewer features or fewer projects."
        )
