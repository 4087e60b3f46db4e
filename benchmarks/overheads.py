"""Start-up and loading, each beside the least that it could cost."""

import itertools
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import effortframe as ef
from benchmarks.timing import measure, shown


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


def rows(only: list[str], sizes: list[int], seed: int) -> Iterator[list[str]]:
    yield ["Job", "effortframe", "Floor", "Its time"]
    polars = shown(measure(_python, "-c", "import polars").seconds)
    yield ["import effortframe", shown(measure(_python, "-c", "import effortframe").seconds), "import polars", polars]
    yield [
        "effortframe --help",
        shown(measure(_python, "-m", "effortframe", "--help").seconds),
        "import polars",
        polars,
    ]
    ours, floor = (shown(measure(_loading, own, max(sizes), seed).seconds) for own in (True, False))
    yield [f"load {max(sizes):,} projects", ours, "CREATE TABLE AS", floor]
