"""Euclidean distances between all pairs of rows, a block at a time, for the methods that are quadratic by nature."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from effortframe.core.arrays import Floats, blocks
from effortframe.core.threads import in_threads
from effortframe.errors import DataError

Result = TypeVar("Result")

MOST_ROWS = 200_000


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
    centred = points - points.mean(axis=0)
    squares, ones = (centred**2).sum(axis=1), np.ones(len(points))
    left = np.column_stack([-2 * centred, squares, ones]).astype(dtype)
    right = np.vstack([centred.T, ones, squares]).astype(dtype)
    # Below this a squared distance is rounding error, which the root would magnify.
    noise = 8 * np.finfo(dtype).eps * 2 * squares.astype(dtype)

    def block(rows: slice) -> Result:
        distance = left[rows] @ right
        np.multiply(distance, distance > noise[rows, None], out=distance)
        return reduce(rows, np.sqrt(distance, out=distance))

    return in_threads(block, blocks(len(points), len(points), max(1 << 18, 32 * len(points))), "Comparing all pairs")
