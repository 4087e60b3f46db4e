"""What a job costs beside a simpler one of effortframe's own, or beside the least that it could cost."""

import itertools
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

import effortframe as ef
from benchmarks.timing import Timing, measure, shown
from benchmarks.verbs import in_polars, in_shell, in_sql
from effortframe.datasets import FEATURES


def _python(*arguments: str) -> Callable[[], Any]:
    return lambda: subprocess.run([sys.executable, *arguments], check=True, capture_output=True).returncode


def _loading(ours: bool, n: int, seed: int) -> Callable[[], Any]:
    import duckdb

    frame, folder, runs = ef.datasets.sample(n, seed), Path(tempfile.mkdtemp()), itertools.count()

    def call() -> None:
        path = folder / f"{next(runs)}.duckdb"
        if ours:
            with ef.connect(path, write=True) as repo:
                repo.load(frame)
        else:
            with duckdb.connect(path) as connection:
                connection.register("frame", frame).execute("CREATE TABLE projects AS FROM frame")

    return call


def _backtesting(on_dask: bool, n: int, seed: int) -> Callable[[], Any]:
    """Starting the two workers, and their imports, are not timed."""
    import dask
    import joblib
    from distributed import Client, LocalCluster

    frame = ef.datasets.sample(n, seed)
    if on_dask:
        dask.config.set({"distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None})
        Client(LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"))

    def call(frame: Any = frame) -> Any:
        with joblib.parallel_config(backend="dask" if on_dask else "sequential"):
            return frame.effort.backtest(FEATURES, folds=10, repeats=4)["estimate"].to_list()

    call(frame.head(500))
    return call


def rows(only: list[str], sizes: list[int], seed: int) -> Iterator[list[str]]:
    """`sizes` are those of a short, a medium, a long and a very long history."""
    short, medium, long, longest = (sorted(sizes) + [max(sizes)] * 3)[:4]
    estimate = (in_polars, "estimate auto", medium, seed)
    jobs: list[
        tuple[Any, ...]
    ] = [  # a name, its rows, its call, what it stands beside, and the calls that make that up
        *(
            (f"{name}, with gaps", medium, (in_polars, f"estimate {name}", medium, seed), "estimate", estimate)
            for name in ("analogy", "regression")
        ),
        *(
            (name, medium, (in_polars, name, medium, seed), "estimate", estimate)
            for name in ("backtest", "portfolio by", "forecast")
        ),
        ("five projects and others", 2 * medium, (in_polars, "estimate with others", 2 * medium, seed), "-"),
        *(("compare_imputers", n, (in_polars, "compare_imputers", n, seed), "-") for n in (short, medium)),
        ("effortframe report", medium, (in_shell, "report", medium, seed), "-"),
        (
            "40 folds on two Dask workers",
            medium,
            (_backtesting, True, medium, seed),
            "serially",
            (_backtesting, False, medium, seed),
        ),
        *(
            (name, longest, (in_polars, name, longest, seed), f"{long:,} rows", (in_polars, name, long, seed))
            for name in ("estimate auto", "impute knn euclidean", "flag_outliers mantel")
        ),
        *(
            (
                f"{name} in SQL",
                longest,
                (in_sql, name, longest, seed),
                "Polars and one scan",
                (in_polars, name, longest, seed),
                (in_sql, "scan", longest, seed),
            )
            for name in ("prepare", "quality", "impute median", "flag_outliers cooks")
        ),
        ("load", longest, (_loading, True, longest, seed), "CREATE TABLE AS", (_loading, False, longest, seed)),
        ("import", 0, (_python, "-c", "import effortframe"), "import polars", (_python, "-c", "import polars")),
    ]
    timed = cache(measure)
    yield ["Job", "Rows", "Time", "Beside", "Its time", "Times as long"]
    for name, n, call, beside, *calls in jobs:
        if not only or name in only:
            own, other = timed(*call), Timing(sum(timed(*each).seconds for each in calls))
            figures = [shown(other), f"{own.seconds / other.seconds:.1f}"] if calls else ["-", "-"]
            yield [name, f"{n:,}" if n else "-", shown(own), beside, *figures]
