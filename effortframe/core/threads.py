"""Runs independent NumPy work on every core."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache
from typing import TypeVar

import polars as pl
from threadpoolctl import ThreadpoolController

from effortframe.progress import track

Item = TypeVar("Item")
Result = TypeVar("Result")

# One setting, POLARS_MAX_THREADS, then caps the whole process.
CORES = min(pl.thread_pool_size(), os.cpu_count() or 1)


@cache
def _controller() -> ThreadpoolController:
    return ThreadpoolController()


def one_blas_thread() -> AbstractContextManager[object]:
    """BLAS threads only get in the way of small matrices, and of threads of our own."""
    limit: AbstractContextManager[object] = _controller().limit(limits=1, user_api="blas")
    return limit


def in_threads(work: Callable[[Item], Result], items: Iterable[Item], description: str = "Working") -> list[Result]:
    """`work` applied to each item, in order. `description` labels the progress bar of a long run."""
    jobs = list(items)
    if len(jobs) < 2 or CORES == 1:
        return [work(job) for job in track(jobs, len(jobs), description)]
    with one_blas_thread(), ThreadPoolExecutor(CORES) as pool:
        return list(track(pool.map(work, jobs), len(jobs), description))
