"""Array types, and the few operations that most kernels share."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from effortframe.core.threads import product

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Bools = NDArray[np.bool_]

# Values this close, relatively, count as tied, so that rounding after a change of unit decides nothing.
TIE = 1e-11
GOLDEN = 0.6180339887498949


def blocks(rows: int, width: int, cells: int = 1 << 20) -> Iterator[slice]:
    """Slices of rows such that a (rows x width) temporary stays small."""
    step = max(1, cells // max(width, 1))
    return (slice(start, min(start + step, rows)) for start in range(0, rows, step))


def first_minimum(values: Floats) -> int:
    """The position of the least value; the first one among ties."""
    least = values.min()
    return int(np.argmax(values <= least + TIE * abs(least)))


def members(labels: Ints) -> list[Ints]:
    """The rows that carry each distinct label, in order of label.

    >>> [rows.tolist() for rows in members(np.array([5, 2, 5]))]
    [[1], [0, 2]]
    """
    order, edges = runs(labels)
    return [order[start:end] for start, end in pairwise(edges.tolist()) if end]


def runs(labels: Ints) -> tuple[Ints, Ints]:
    """The rows in order of label, and the edges between one label's rows and the next's."""
    small = labels.min(initial=0) >= 0 and labels.max(initial=0) < 1 << 16  # then NumPy sorts in linear time
    order = np.argsort(labels.astype(np.uint16) if small else labels, kind="stable")
    return order, np.concatenate([[0], np.flatnonzero(np.diff(labels[order])) + 1, [len(labels)]])


def stable_order(values: Floats) -> Ints:
    """A stable `argsort`, from two of NumPy's unstable sorts, which are several times as quick. No value is NaN.

    >>> stable_order(np.array([2.0, 1, 2, 1])).tolist()
    [1, 3, 0, 2]
    """
    order = np.argsort(values)
    rises = np.diff(values[order], prepend=-np.inf) > 0
    return order if rises.all() else np.sort(np.cumsum(rises) * len(order) + order) % len(order)


def summed(labels: Ints, values: Floats, count: int = 0) -> Floats:
    """The sum of the values with each label, from 0 to the last, or to at least `count`."""
    return np.asarray(np.bincount(labels, values, count), dtype=float)


def spans(start: Ints, count: Ints) -> Ints:
    """`count[i]` positions from each `start[i]`.

    >>> spans(np.array([7, 2]), np.array([2, 3])).tolist()
    [7, 8, 2, 3, 4]
    """
    return np.repeat(start - np.cumsum(count) + count, count) + np.arange(count.sum())


def combine(codes: Ints) -> Ints:
    """One label per row, the same for rows that agree in every column. Codes start at -1."""
    labels, count = np.zeros(len(codes), np.intp), 1
    for column in codes.T:
        levels = int(column.max(initial=0)) + 2
        if count * levels > 1 << 52:  # labels must stay exact as floats
            labels, count = np.unique(labels, return_inverse=True)[1], len(codes)
        labels, count = labels * levels + column + 1, count * levels
    return labels


def pattern_labels(mask: Bools) -> Ints:
    """One label per row, the same for equal rows of a mask."""
    if mask.shape[1] > 16:
        return combine(np.packbits(mask, axis=1).astype(np.intp))
    labels = np.zeros(len(mask), np.uint16)
    for column in mask.T:
        labels += labels + column
    return labels.astype(np.intp)


def patterns(mask: Bools) -> list[Ints]:
    """The rows that share each distinct row of a mask."""
    return members(pattern_labels(mask))


def spaced(n: int, most: int) -> Ints:
    """Up to `most` positions spread over range(n), in golden-ratio steps that no periodic ordering can alias."""
    if not 0 < most < n:
        return np.arange(min(n, most))
    edges = np.arange(most + 1) * n // most
    return np.asarray(edges[:-1] + (np.arange(most) * GOLDEN % 1 * np.diff(edges)).astype(np.intp))


def min_max(values: Floats) -> tuple[Floats, Floats]:
    """Each column's minimum and the factor that maps it onto [0, 1]; zero for a constant column."""
    low, high = np.fmin.reduce(values, axis=0), np.fmax.reduce(values, axis=0)
    return low, _reciprocal(high - low, np.abs(low))


def z_scale(values: Floats) -> tuple[Floats, Floats]:
    """Each column's mean and the factor that gives it unit variance; zero for a constant column. Skips gaps."""
    mean, sd = np.zeros((2, values.shape[1]))
    for index, column in enumerate(values.T):
        if len(seen := column[~np.isnan(column)]):
            mean[index] = seen.sum() / len(seen)
            seen -= mean[index]
            sd[index] = np.sqrt(product(seen, seen) / max(len(seen) - 1, 1))
    return mean, _reciprocal(sd, np.abs(mean))


def _reciprocal(spread: Floats, level: Floats) -> Floats:
    return np.asarray(np.divide(1, spread, out=np.zeros_like(spread), where=spread > 1e-14 * level))


def row_quantiles(ordered: Floats, share: float) -> Floats:
    """A linearly interpolated quantile of each row of a matrix whose rows are sorted."""
    position = share * (ordered.shape[1] - 1)
    below = int(position)
    above = min(below + 1, ordered.shape[1] - 1)
    return np.asarray(ordered[:, below] + (position - below) * (ordered[:, above] - ordered[:, below]))


def robust_z(values: Floats) -> Floats:
    """Tsunoda et al.'s equation 7, along each row: (y - median) / (0.7413 IQR). Zero where the IQR is zero.

    >>> robust_z(np.array([[90.0, 100, 110, 120, 500]])).round(2).tolist()
    [[-1.35, -0.67, 0.0, 0.67, 26.31]]
    """
    ordered = np.sort(values, axis=1)
    first, median, third = (row_quantiles(ordered, share)[:, None] for share in (0.25, 0.5, 0.75))
    spread = np.where(third - first > TIE * np.abs(median), 0.7413 * (third - first), np.inf)
    return (values - median) / spread


def within(values: Floats, trim: float) -> Bools:
    """The neighbourhood filter, along each row. A very tight threshold still keeps the most central."""
    score = np.abs(robust_z(values))
    return np.asarray(score <= np.maximum(trim, score.min(axis=1, keepdims=True)) + 1e-9)


def ranks(values: Floats) -> Floats:
    """Mid-ranks scaled into (0, 1), with 0.5 for a gap.

    >>> ranks(np.array([30, 10, np.nan, 30, 20])).tolist()
    [0.75, 0.125, 0.5, 0.75, 0.375]
    """
    seen = ~np.isnan(values)
    _, level, count = np.unique(values[seen], return_inverse=True, return_counts=True)
    result = np.full(len(values), 0.5)
    result[seen] = (np.cumsum(count) - count / 2)[level] / len(level)
    return result


def medians_without(values: Floats) -> Floats:
    """The median of the others, for each value in turn.

    >>> medians_without(np.array([1.0, 2, 4, 8])).tolist()
    [4.0, 4.0, 2.0, 2.0]
    """
    n, ordered = len(values), np.sort(values)
    if n < 2:
        return np.full(n, np.nan)
    lower, upper = (np.where(values > ordered[at], ordered[at], ordered[at + 1]) for at in ((n - 2) // 2, (n - 1) // 2))
    return np.asarray((lower + upper) / 2)


def skewness(values: Floats) -> float:
    """Without its sign."""
    centred = values - values.mean()
    return abs(float((centred * centred * centred).mean() / centred.var() ** 1.5))
