"""Distances in single precision, mostly from one matrix product."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from effortframe.core.arrays import Floats, Ints, blocks
from effortframe.core.neighbours.points import Points
from effortframe.core.threads import product

ONE_HOT_LEVELS = 24
_CACHED = 1 << 17  # pairs
Singles = NDArray[np.float32]


@dataclass(frozen=True)
class Rough:
    """Each distance is within `error * (reach + distance)` of the truth; `reach` grows with the query's length."""

    left: Singles  # a row for each query
    right: Singles  # a column for each point; the first row meets a column of ones
    differences: list[tuple[Singles, Singles]]  # the queries' and the points' values, for Manhattan distance
    matches: list[tuple[NDArray[Any], NDArray[Any], np.float32]]  # categories with too many levels for the product
    error: float
    reach: Floats

    @classmethod
    def between(cls, reference: Points, queries: Points, costs: Floats, power: int) -> Self:
        centre = reference.numbers.mean(axis=0)  # products lose everything on a column with a large offset
        seen, past = ~np.isnan(queries.numbers.T), (reference.numbers - centre).T.astype(np.float32)
        # Beyond the clip a query is equally far from everything, and single precision would overflow.
        own = np.where(seen, (queries.numbers - centre).T, 0).clip(-1e15, 1e15).astype(np.float32)
        length, unmatched = (np.abs(own, dtype=float) ** power).sum(axis=0), costs @ (queries.codes.T >= 0)
        left: list[NDArray[Any]] = [np.ones(len(queries)), unmatched + length * (power == 2)]
        right: list[NDArray[Any]] = [np.zeros(len(reference)), np.ones(len(reference))]
        differences, matches = [], []
        if power == 2:
            gappy, squares = ~seen.all(axis=1), past * past
            left += [-2 * own, seen[gappy]]
            right = [squares[~gappy].sum(axis=0), right[1], past, squares[gappy]]
        else:
            differences = list(zip(np.where(seen, own, np.nan), past, strict=True))
        for theirs, ours, cost in zip(reference.codes.T, queries.codes.T, costs, strict=True):
            if (beyond := int(theirs.max()) + 1) <= ONE_HOT_LEVELS:
                left.append((ours == np.arange(beyond)[:, None]) * -cost)
                right.append(theirs == np.arange(beyond)[:, None])
            else:
                small = np.min_scalar_type(-beyond - 1)
                matches.append((np.minimum(ours, beyond).astype(small), theirs.astype(small), np.float32(cost)))
        factors = np.vstack(left, dtype=np.float32).T.copy(), np.vstack(right, dtype=np.float32)
        return cls(
            *factors, differences, matches, 2.5e-7 * (2 * len(past) + len(costs) + 8), 4 * length + 2 * unmatched
        )

    def to(self, points: Ints, cost: Floats) -> Self:
        """The distances to these points, each with a further cost."""
        right = self.right.take(points, axis=1)
        right[0] += cost
        return replace(
            self,
            right=right,
            differences=[(ours, theirs[points]) for ours, theirs in self.differences],
            matches=[(ours, theirs[points], each) for ours, theirs, each in self.matches],
        )

    def of(self, queries: slice, start: Ints, width: Ints, room: Singles) -> Singles:
        """A row for each query, of the distances to `width` points from `start`, written over `room`.

        Widths rise; infinity pads them.
        """
        block = room[: len(start) * width[-1]].reshape(len(start), -1)
        if width[0] < width[-1]:
            block.fill(np.inf)
        firsts = np.concatenate([[0], 1 + np.flatnonzero(start[1:] != start[:-1])])
        spans = zip(
            pairwise([*firsts.tolist(), len(start)]), start[firsts].tolist(), width[firsts].tolist(), strict=True
        )
        for (first, last), at, count in spans:
            rows, columns = slice(queries.start + first, queries.start + last), slice(at, at + count)
            out = product(self.left[rows], self.right[:, columns], out=block[first:last, :count])
            if self.differences or self.matches:
                for part in blocks(len(out), count, _CACHED):
                    self._add_the_rest(out[part], slice(rows.start + part.start, rows.start + part.stop), columns)
        return block

    def _add_the_rest(self, out: Singles, rows: slice, columns: slice) -> None:
        for ours, theirs in self.differences:
            step = ours[rows, None] - theirs[columns]
            step[np.isnan(ours[rows])] = 0
            out += np.abs(step, out=step)
        for ours, theirs, each in self.matches:
            out -= (ours[rows, None] == theirs[columns]) * each
