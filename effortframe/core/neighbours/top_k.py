"""Picks, from rows of rough distances, the few columns that deserve an exact look."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from effortframe.core.arrays import Bools, Floats, Ints
from effortframe.core.neighbours.points import Neighbours, rank
from effortframe.core.neighbours.single_precision import Singles

SHORT = 256  # columns; a power of two


def least_of(distance: Floats, k: int) -> Neighbours:
    """The `k` least of each row of distances of about unit size, which carry a matrix product's rounding error."""
    column, padding = _below_bound(distance, k, 1e-9, 1)
    exact = np.take_along_axis(distance, column, 1).round(9)
    exact[padding] = np.inf
    return rank(column, exact, k)


def survivors(rough: Singles, k: int, error: float, reach: Floats) -> tuple[Ints, Bools]:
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
