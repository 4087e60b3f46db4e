"""Equal rows, which a search need not tell apart."""

import numpy as np

from effortframe.core.arrays import Bools, Floats, Ints


def distinct(rows: Floats) -> tuple[Ints, Ints | None]:
    """One row of each kind, and for every row the kind that it is; None where too few repeat to be worth it."""
    order, starts = _copies(rows)
    if starts.sum() >= 0.9 * len(rows):
        return np.arange(len(rows)), None
    copy = np.empty(len(rows), np.intp)
    copy[order] = np.cumsum(starts) - 1
    return order[starts], copy


def candidates(rows: Floats, k: int) -> Ints:
    """Only the first `k` copies of a point can ever be neighbours."""
    order, starts = _copies(rows)
    position = np.arange(len(rows))
    return np.sort(order[position - np.maximum.accumulate(position * starts) < k])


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
