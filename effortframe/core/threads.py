"""Runs independent NumPy work on every core."""

import math
import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

import polars as pl

from effortframe.progress import track

Item = TypeVar("Item")
Result = TypeVar("Result")

_FEW_PAIRS = 1 << 21


@cache
def cores() -> int:
    """One setting, POLARS_MAX_THREADS, caps the whole process. Asking starts Polars' threads, so not on import."""
    return min(pl.thread_pool_size(), os.cpu_count() or 1)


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
