"""Equal points, which a search need not tell apart."""

import numpy as np

from effortframe.core.arrays import Ints
from effortframe.core.neighbours.points import Points


def distinct(points: Points) -> tuple[Ints, Ints | None]:
    """One point of each kind, and for every point the kind that it is; None where too few repeat to be worth it."""
    order, starts = points.copies
    if starts.sum() >= 0.9 * len(points):
        return np.arange(len(points)), None
    copy = np.empty(len(points), np.intp)
    copy[order] = np.cumsum(starts) - 1
    return order[starts], copy


def candidates(points: Points, k: int) -> Ints | None:
    """Only the first `k` copies of a point can ever be neighbours. None where that is all of them."""
    (order, starts), position = points.copies, np.arange(len(points))
    early = position - np.maximum.accumulate(position * starts) < k
    return None if early.all() else np.sort(order[early])
