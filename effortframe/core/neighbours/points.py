"""Points, their exact distances, and the one rule that orders neighbours."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from effortframe.core.arrays import TIE, Bools, Floats, Ints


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


def rank(index: Ints, distance: Floats, k: int, ordered: bool = False) -> Neighbours:
    """The `k` best candidates of each row: by distance, and by index among ties."""
    if not ordered:
        order = np.argsort(distance, axis=1) + distance.shape[1] * np.arange(len(distance))[:, None]
        index, distance = index.take(order), distance.take(order)
    steps = apart(distance[:, :-1], distance[:, 1:])
    if len(tied := np.flatnonzero(~steps[:, :k].all(axis=1))):
        keys = index[tied]
        keys[:, 1:] += np.cumsum(steps[tied], axis=1) << 32
        keys.sort(axis=1)
        index[tied] = keys & 0xFFFFFFFF
    return Neighbours(index[:, :k], distance[:, :k])


def apart(nearer: Floats, farther: Floats | float) -> Bools:
    return np.asarray(farther > nearer * (1 + 100 * TIE) + TIE**2)
