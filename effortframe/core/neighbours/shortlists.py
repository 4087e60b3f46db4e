"""Which reference points a query is compared with first. A cell is the points that share every category.

A query's shortlist is the cells that cost least to reach, and as few as hold `k` points. It settles the query if the
k-th distance found there is less than the cost of reaching any other cell.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from effortframe.core.arrays import Floats, Ints, blocks, runs, spans
from effortframe.core.neighbours.points import Points


@dataclass(frozen=True)
class Shortlists:
    """Queries in one cell share a list. List i holds the cells from `edges[i]` to `edges[i + 1]`."""

    of_query: Ints
    length: Ints  # of each list, in points
    beyond: Floats  # the least cost of a cell that the list leaves out
    edges: Ints
    order: Ints  # of the reference, by cell
    start: Ints  # of each cell on a list, in `order`
    count: Ints
    cost: Floats

    @classmethod
    def everything(cls, n: int, queries: int) -> Self:
        whole, first = np.array([n]), np.zeros(1, np.intp)
        return cls(
            np.zeros(queries, np.intp), whole, np.full(1, np.inf), np.arange(2), np.arange(n), first, whole, np.zeros(1)
        )

    @classmethod
    def by_cells(cls, reference: Points, queries: Points, k: int, costs: Floats) -> Self | None:
        """None where the cells are too many, or the queries too few, for lists to save time."""
        if not len(costs):
            return None
        (order, edges), (own_order, own_edges) = runs(reference.cells), runs(queries.cells)
        count, lists = np.diff(edges), len(own_edges) - 1
        if not cells_pay(len(reference), len(queries), lists, len(count) * len(costs)):
            return None
        past, own = reference.codes[order[edges[:-1]]], queries.codes[own_order[own_edges[:-1]]]
        parts, room = [], 100_000 + 10 * (len(reference) + len(queries))
        for part in blocks(lists, len(count), 1 << 17):
            parts.append(_cheapest(past, own[part], count, k, costs))
            if (room := room - len(parts[-1][1])) < 0:  # rare levels, from which every other cell is as far
                return None
        cells, cell, cost, beyond = map(np.concatenate, zip(*parts, strict=True))
        of_query, first = np.empty(len(queries), np.intp), np.r_[0, np.cumsum(cells)]
        of_query[own_order] = np.repeat(np.arange(lists), np.diff(own_edges))
        length = np.add.reduceat(count[cell], first[:-1])
        return cls(of_query, length, beyond, first, order, edges[cell], count[cell], cost)

    def take(self, queries: Ints) -> Self:
        return replace(self, of_query=self.of_query[queries])

    def points(self, lists: Ints) -> tuple[Ints, Floats]:
        """The points of these lists, one list after another, and what each one's categories cost."""
        cells = spans(self.edges[lists], self.edges[lists + 1] - self.edges[lists])
        count = self.count[cells]
        return self.order[spans(self.start[cells], count)], np.repeat(self.cost[cells], count)


def cells_pay(n: int, queries: int, lists: int, comparisons: int) -> bool:
    """In pairs screened. Making the lists must cost well under all pairs, and stay linear in the data."""
    planning = lists * comparisons
    return 250_000 + planning + 3_000 * lists < n * queries // 2 and planning < 400 * (n + queries)


def _cheapest(past: Ints, own: Ints, count: Ints, k: int, costs: Floats) -> tuple[Ints, Ints, Floats, Floats]:
    """For each own cell: how many past cells it needs; those cells and their costs; and the next cost."""
    rough = np.zeros((len(own), len(past)), np.float32)
    for theirs, ours, each in zip(past.T.astype(np.int32), own.T.astype(np.int32), costs, strict=True):
        rough += (ours[:, None] != theirs) * (each * (ours >= 0)).astype(np.float32)[:, None]
    slack = np.float32(1 + 1e-6 * len(costs))
    inside, beyond, short = np.zeros(rough.shape, bool), rough.min(axis=1), np.arange(len(own))
    while len(short):
        inside[short] = reached = (part := rough[short]) <= beyond[short, None] * slack
        part[reached] = np.inf
        beyond[short] = part.min(axis=1)
        short = short[reached.astype(np.float32) @ count.astype(np.float32) < k]
    ours, theirs = np.divmod(np.flatnonzero(inside), len(past))
    return np.bincount(ours), theirs, ((own[ours] != past[theirs]) & (own[ours] >= 0)) @ costs, beyond / float(slack)
