"""Euclidean distances between all pairs of rows, a block at a time, for the methods that are quadratic by nature."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from effortframe.core.arrays import Floats, blocks
from effortframe.core.threads import in_threads, product
from effortframe.errors import DataError

Result = TypeVar("Result")

MOST_ROWS = 200_000
_PROGRESS = "Comparing all pairs"
_TALLEST = 96  # rows in a block of `either_side`, which wastes the part below the diagonal
_ABOVE = 1 - np.tri(_TALLEST)


def refuse_too_many(n: int, job: str) -> None:
    if n > MOST_ROWS:
        raise DataError(
            f"{job} compares every pair of projects, so its limit is {MOST_ROWS:,} projects; there are {n:,}. "
            "Work within groups, or on a sample."
        )


def over_pairs(
    points: Floats, reduce: Callable[[slice, NDArray[Any]], Result], dtype: type[np.floating[Any]] = np.float64
) -> list[Result]:
    """`reduce(rows, distances from those rows to all)` for each block of rows."""
    distances, parts = _distances(points, dtype), blocks(len(points), len(points), max(1 << 18, 32 * len(points)))
    return in_threads(lambda rows: reduce(rows, distances(rows, slice(None))), parts, _PROGRESS)


def either_side(points: Floats, weights: Floats) -> Floats:
    """For each row of `weights` and each point, the sum of weight times distance: over earlier points, then later ones.

    >>> either_side(np.array([[0.0], [3], [6]]), np.array([[1.0, 10, 100]])).tolist()
    [[[0.0, 3.0, 36.0]], [[630.0, 300.0, 0.0]]]
    """
    n, distances = len(points), _distances(points, np.float64)
    parts = list(blocks(n, n, min(_TALLEST * n, max(1 << 17, 16 * n))))
    shares = min(16, 1 + n * n // (1 << 21))  # not by the cores, so that every machine adds in the same order

    def share(first: int) -> Floats:
        sums = np.zeros((2, *weights.shape))
        for rows in parts[first::shares]:
            distance = distances(rows, onward := slice(rows.start, n))
            distance[:, : len(distance)] *= _ABOVE[: len(distance), : len(distance)]
            sums[0, :, onward] += product(weights[:, rows], distance)
            sums[1, :, rows] = product(weights[:, onward], distance.T)
        return sums

    return np.asarray(sum(in_threads(share, range(shares), _PROGRESS)))


def _distances(points: Floats, dtype: type[np.floating[Any]]) -> Callable[[slice, slice], NDArray[Any]]:
    centred = points - points.sum(axis=0) / len(points)
    squares, ones = np.vecdot(centred, centred), np.ones(len(points))
    left = np.vstack([-2 * centred.T, squares, ones], dtype=dtype).T
    right = np.vstack([centred.T, ones, squares], dtype=dtype)
    # Below this a squared distance is rounding error, which the root would magnify.
    noise = 8 * np.finfo(dtype).eps * 2 * right[-1]

    def between(rows: slice, columns: slice) -> NDArray[Any]:
        distance = product(left[rows], right[:, columns])
        np.copyto(distance, 0, where=distance <= noise[rows, None])
        np.sqrt(distance, out=distance)
        return distance

    return between
