"""Splits points into equal blocks of near neighbours, and sends other points to the block that they fall in."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from effortframe.core.arrays import Bools, Floats, Ints, spaced


@dataclass(frozen=True)
class Partition:
    """A balanced k-d tree. A few rows appear twice, to make the blocks equal; `real` marks their first appearance."""

    rows: Ints  # (blocks, size)
    real: Bools
    cuts: list[tuple[Ints, Floats]]  # at each depth, every node's axis and threshold

    @classmethod
    def of(cls, points: Floats, most: int) -> Self:
        """Blocks of at most `most` rows, by halving each node along its widest axis."""
        n = len(points)
        depth = (-(-n // most) - 1).bit_length()
        source = np.r_[:n, spaced(n, -n % 2**depth)]
        keys, slots, cuts = np.ascontiguousarray(_keys(points)[source].T), np.arange(len(source))[None], []
        for _ in range(depth):
            half = slots.shape[1] // 2
            axis = keys.take(slots[:, spaced(2 * half, 48)], axis=1).var(axis=2).argmax(axis=0)
            along = keys.take(slots + len(source) * axis[:, None])
            threshold = np.partition(along, half, axis=1)[:, half, None]
            # Ties go in order of row, where the order that `argpartition` leaves would vary by processor.
            below, tied = along < threshold, along == threshold
            if (short := half - below.sum(axis=1, keepdims=True)).any():
                below |= tied & (tied.cumsum(axis=1, dtype=np.int32) <= short)
            cuts.append((axis, threshold[:, 0]))
            slots = np.hstack([slots.take(np.flatnonzero(side)).reshape(-1, half) for side in (below, ~below)]).reshape(
                -1, half
            )
        return cls(source[slots], slots < n, cuts)

    def locate(self, points: Floats) -> Ints:
        keys, node = _keys(points), np.zeros(len(points), np.intp)
        for axis, threshold in self.cuts:
            node = 2 * node + (keys[np.arange(len(keys)), axis[node]] >= threshold[node])
        return node


def _keys(points: Floats) -> Floats:
    """A trace of the other axes decides among ties, the same way for the points that come later."""
    trace = np.vecdot(points, np.sqrt(np.arange(2, points.shape[1] + 2)))
    return np.asarray((points + 1e-4 * trace[:, None]).round(9))
