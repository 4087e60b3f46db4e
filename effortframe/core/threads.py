"""Runs independent NumPy work on every core, and keeps small matrix products on the thread that asks for them."""

import math
import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from effortframe.progress import track

Item = TypeVar("Item")
Result = TypeVar("Result")

_FEW_PAIRS = 1 << 21
# OpenBLAS keeps a matrix product, or a dot product, of up to this many multiplications on the caller's thread.
_QUIET_PRODUCT, _QUIET_DOT = 400_000, 10_000
_THINNEST = 8  # rows in a slab


@cache
def cores() -> int:
    """One setting, POLARS_MAX_THREADS, caps the whole process. Asking starts Polars' threads, so not on import."""
    return min(pl.thread_pool_size(), os.cpu_count() or 1)


def stacked_product(left: NDArray[Any], right: NDArray[Any]) -> NDArray[Any]:
    """`left @ right` for a stack of matrices, a few rows of each at a time, for the same reason as `product`."""
    rows, step = left.shape[-2], _QUIET_PRODUCT // max(right.shape[-2] * right.shape[-1], 1)
    out = np.empty((*left.shape[:-1], right.shape[-1]))
    step = rows if step < 2 * _THINNEST else step - step % _THINNEST
    for start in range(0, rows, max(step, 1)):
        np.matmul(left[..., start : start + step, :], right, out=out[..., start : start + step, :])
    return out


def in_threads(
    work: Callable[[Item], Result], items: Iterable[Item], description: str, pairs: float = math.inf
) -> list[Result]:
    """`work` applied to each item, in order. `description` labels the progress bar of a long run.

    `pairs` is how many pairs of projects the work compares, where that may be too few to be worth threads.
    """
    jobs = list(items)
    if len(jobs) < 2 or cores() == 1 or pairs < _FEW_PAIRS:
        return [work(job) for job in track(jobs, len(jobs), description)]
    with ThreadPoolExecutor(cores()) as pool:
        return list(track(pool.map(work, jobs), len(jobs), description))


def product(left: NDArray[Any], right: NDArray[Any], out: NDArray[Any] | None = None) -> NDArray[Any]:
    """`left @ right` for matrices and vectors, as a batch of slabs along the longest axis.

    A long product wakes OpenBLAS's threads, which gain nothing on a thin one and then spin in the way of ours and
    Polars'. Their number is the host's to set, so each slab is too small to wake them. A product that is large along
    every axis is worth their while, and stays whole.

    >>> product(np.ones((3, 100_000)), np.ones((100_000, 2))).tolist()
    [[100000.0, 100000.0], [100000.0, 100000.0], [100000.0, 100000.0]]
    """
    m, k, n = len(left) if left.ndim > 1 else 1, len(right), right.shape[1] if right.ndim > 1 else 1
    work, longest, quiet = m * k * n, max(m, k, n), _QUIET_PRODUCT if m * n > 1 else _QUIET_DOT
    if work <= quiet or (step := quiet * longest // work) < _THINNEST:
        whole: NDArray[Any] = np.matmul(left, right, out=out)
        return whole
    if out is None:
        out = np.empty(left.shape[:-1] + right.shape[1:], np.result_type(left, right))
    left, right, into = left.reshape(m, k), right.reshape(k, n), out.reshape(m, n)
    step -= step % (16 if step > 16 else _THINNEST)  # whole SIMD registers
    edge = longest - longest % step

    def slabs(matrix: NDArray[Any]) -> NDArray[Any]:
        return matrix[:edge].reshape(-1, step, matrix.shape[1])

    if longest == k:
        np.add((slabs(left.T).mT @ slabs(right)).sum(axis=0), left[:, edge:] @ right[edge:], out=into)
    else:
        if longest == n:
            left, right, into = right.T, left.T, into.T
        np.matmul(slabs(left), right, out=slabs(into))
        np.matmul(left[edge:], right, out=into[edge:])
    return out
