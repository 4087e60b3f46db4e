"""Points, their exact distances, and the one rule that orders neighbours."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from effortframe.core.arrays import TIE, Bools, Floats, Ints, combine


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

    @property
    def numeric(self) -> Self:
        return type(self)(self.numbers, self.codes[:, :0])

    @cached_property
    def cells(self) -> Ints:
        """A label that points share when they agree in every category."""
        return combine(self.codes)

    @cached_property
    def copies(self) -> tuple[Ints, Bools]:
        """An order that brings equal points together, lowest index first, and where each run starts."""
        columns = [self.cells.view(np.uint64), *self.numbers.view(np.uint64).T]
        key = np.zeros(len(self), np.uint64)
        for column in columns:
            key ^= column
            key ^= key >> np.uint64(32)
            key *= np.uint64(0x9E3779B97F4A7C15)
        # With the index in the low bits a plain sort is stable. A collision only splits a run, which is harmless.
        width = np.uint64(len(self).bit_length())
        key = np.sort(key >> width << width | np.arange(len(self), dtype=np.uint64))
        order = (key & ((np.uint64(1) << width) - np.uint64(1))).astype(np.intp)
        starts = np.ones(len(self), bool)
        alike = np.flatnonzero(key[1:] >> width == key[:-1] >> width)
        starts[alike + 1] = np.any([column[order[alike]] != column[order[alike + 1]] for column in columns], axis=0)
        return order, starts


class Neighbours(NamedTuple):
    row: Ints  # (queries, k), nearest first
    distance: Floats  # raised to `power`

    @classmethod
    def empty(cls, queries: int, k: int) -> "Neighbours":
        return cls(np.empty((queries, k), np.intp), np.empty((queries, k)))

    def of(self, queries: Ints | None) -> "Neighbours":
        return (
            self if queries is None else Neighbours(self.row.take(queries, axis=0), self.distance.take(queries, axis=0))
        )


def distances(reference: Points, queries: Points, index: Ints, costs: Floats, power: int, total: Floats) -> Floats:
    """Adds to `total` the exact distance from each query to the reference points in its row of `index`."""
    gaps = np.isnan(queries.numbers)
    gappy = np.asarray(gaps.any(axis=0))
    for past, own, gap, has_gaps in zip(reference.numbers.T, queries.numbers.T, gaps.T, gappy, strict=True):
        difference = past.take(index)
        difference -= own[:, None]
        if has_gaps:
            difference[gap] = 0
        total += (np.square if power == 2 else np.abs)(difference, out=difference)
    for past, own, cost in zip(reference.codes.T, queries.codes.T, costs, strict=True):
        total += (past.take(index) != own[:, None]) * (cost * (own >= 0))[:, None]
    return total


def rank(index: Ints, distance: Floats, k: int) -> Neighbours:
    """The `k` best candidates of each row: by distance, and by index among ties. Reorders its arguments."""
    flat, width = distance.ravel(), distance.shape[1]
    settled = np.ones(len(flat), bool)
    settled[:-1] = apart(flat[:-1], flat[1:])
    settled[width - 1 :: width] = True
    if not settled.all():
        rows = np.flatnonzero(np.bincount(np.flatnonzero(~settled) // width))
        index[rows], distance[rows] = _sorted(index[rows], distance[rows], k)
    return Neighbours(index[:, :k], distance[:, :k])


def _sorted(index: Ints, distance: Floats, k: int) -> tuple[Ints, Floats]:
    # Sorting is twice as fast as argsort, so each position rides in low bits that no tie depends on.
    width = distance.shape[1]
    low = (1 << width.bit_length()) - 1
    order = np.sort(distance.view(np.int64) & ~low | np.arange(width), axis=1) & low
    order += width * np.arange(len(distance))[:, None]
    index, distance = index.take(order), distance.take(order)
    steps = apart(distance[:, :-1], distance[:, 1:])
    if len(tied := np.flatnonzero(~steps[:, :k].all(axis=1))):
        keys = index[tied]
        keys[:, 1:] += np.cumsum(steps[tied], axis=1) << 32
        index[tied] = np.sort(keys, axis=1) & 0xFFFFFFFF
    return index, distance


def apart(nearer: Floats, farther: Floats | float) -> Bools:
    return np.asarray(farther > nearer * (1 + 100 * TIE) + TIE**2)
