"""Every verb and method through Polars and SQL, and every command, at each size."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping
from datetime import date
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

import effortframe as ef
from benchmarks.data import NEW
from benchmarks.timing import STATUS, Timing, measure, peak, shown
from effortframe.datasets import FEATURES
from effortframe.imputation import IMPUTERS
from effortframe.imputation.distances import METRICS
from effortframe.models import MODELS
from effortframe.outliers import DETECTORS

ALL, LARGE, MEDIUM = 1_000_000, 100_000, 5_000
START = date(2025, 1, 6)  # the generated histories are moved to end on this day


class Job(NamedTuple):
    """`arguments` follow the frame. The names of `frames` stand for those. `most` is the longest history to try."""

    verb: str
    arguments: tuple[Any, ...] = ()
    most: int = ALL
    source: str = "history"
    options: Mapping[str, Any] = {}


def _model(name: str) -> Any:
    return {"method": name, "column": "manager_estimate"} if name == "column" else name


JOBS = {
    "prepare": Job("prepare"),
    "quality": Job("quality"),
    "missingness": Job("missingness", (FEATURES,)),
    "ampute": Job("ampute", (FEATURES[1:],)),
    **{f"impute {name}": Job("impute", (FEATURES, name)) for name in IMPUTERS if name != "knn"},
    **{
        f"impute knn {name}": Job(
            "impute", (FEATURES, {"method": "knn", "metric": name}), LARGE if metric.mapping else ALL
        )
        for name, metric in METRICS.items()
    },
    "imputed_cells": Job("imputed_cells", (FEATURES, "random")),
    "compare_imputers": Job("compare_imputers", (FEATURES,), MEDIUM),
    **{
        f"flag_outliers {name}": Job("flag_outliers", (FEATURES, name), LARGE if name == "kmeans" else ALL)
        for name in DETECTORS
    },
    "drop_outliers": Job("drop_outliers", (FEATURES,)),
    "mantel_test": Job("mantel_test", (FEATURES,), MEDIUM),
    **{f"estimate {name}": Job("estimate", ("new", FEATURES, _model(name))) for name in MODELS},
    "analogues": Job("analogues", ("new", FEATURES, "analogy")),
    "explain": Job("explain", ("new", FEATURES)),
    "portfolio": Job("portfolio", ("new", FEATURES)),
    "portfolio by": Job("portfolio", ("new", FEATURES), options={"by": "language"}),
    "forecast": Job("forecast", ("new", FEATURES), options={"start": START}),
    "schedule": Job("schedule", ("new", FEATURES), options={"deadline": 180, "budget": 2_500}),
    "what_if": Job("what_if", ("new", FEATURES), options={"vary": {"team_size": [3, 6, 12]}}),
    "rank_features": Job("rank_features", (FEATURES[1:],)),
    "estimate with others": Job("estimate", ("new", FEATURES), LARGE, "five", {"others": "history"}),
    "save": Job("save", ("model.efm", FEATURES)),
    "productivity": Job("productivity", (["language"],)),
    "backtest": Job("backtest", (FEATURES,), LARGE),
    "backtest totals": Job("backtest", (FEATURES,), LARGE, options={"totals": "1q"}),
    "backtest duration": Job("backtest", (FEATURES,), LARGE, options={"outcome": "duration"}),
    "score": Job("score", source="results"),
    "compare": Job("compare", source="results"),
}
_COMMAND_THEN_STATUS = (
    f"import sys; from effortframe.cli import main; assert main() == 0; sys.stderr.write(open('{STATUS}').read())"
)
_WITH_FEATURES = ["--features", ",".join(FEATURES)]
_FILES = ["history.csv", "new.csv", *_WITH_FEATURES]
COMMANDS = {
    "estimate": (["estimate", *_FILES], ALL),
    "estimate with others": (["estimate", "five.csv", *_FILES[1:], "--others", "history.csv"], LARGE),
    "portfolio": (["portfolio", *_FILES, "--by", "language"], ALL),
    "forecast": (["forecast", *_FILES, "--start", str(START)], ALL),
    "schedule": (["schedule", *_FILES, "--deadline", "180", "--budget", "2500"], ALL),
    "what-if": (["what-if", *_FILES, "--vary", "team_size=3,6,12"], ALL),
    "rank-features": (["rank-features", "history.csv", "--candidates", ",".join(FEATURES[1:])], ALL),
    "save": (["save", "history.csv", "--path", "model.efm", *_WITH_FEATURES], ALL),
    "profile": (["profile", "history.csv"], ALL),
    "backtest": (["backtest", "history.csv", *_WITH_FEATURES], MEDIUM),
    "report": (["report", "report.toml"], LARGE),
    "load": (["load", "fresh.duckdb", "history.csv"], ALL),
    "sql": (["sql", "team.duckdb", "FROM quality_funnel"], ALL),
}


def _frames(n: int, seed: int) -> dict[str, pl.DataFrame]:
    frame = ef.datasets.sample(n + NEW, seed)
    history = frame.head(n).with_columns(source=pl.int_range(n) % 20)
    history = history.with_columns(pl.col("start_date", "finish_date") + (START - history["finish_date"].max()))
    new = frame.tail(NEW).drop("effort", "start_date", "finish_date")
    five = ef.datasets.sample(5, seed + 1).with_columns("own-" + pl.col("project_id").cast(pl.String))
    results = pl.concat(
        history.head(n // 2).select("project_id", "effort", model=pl.lit(name), estimate=pl.col(name) * 1.0)
        for name in ("size", "manager_estimate")
    )
    return {"history": history, "new": new, "five": five, "results": results}


def in_polars(name: str, n: int, seed: int) -> Callable[[], Any]:
    job = JOBS[name]
    os.chdir(tempfile.mkdtemp())

    def call(frames: dict[str, pl.DataFrame]) -> None:
        def given(value: Any) -> Any:
            return frames.get(value, value) if isinstance(value, str) else value

        options = {option: given(value) for option, value in job.options.items()}
        getattr(frames[job.source].effort, job.verb)(*map(given, job.arguments), **options)

    call(_frames(150, seed))  # loads the libraries, which would otherwise count as the job's memory
    frames = _frames(n, seed)
    return lambda: call(frames)


def in_sql(name: str, n: int, seed: int) -> Callable[[], Any]:
    """The name "scan" reads the history whole, and calls no macro."""
    job, repo, query = JOBS.get(name, Job(name)), ef.connect(), "FROM history"
    os.chdir(tempfile.mkdtemp())
    if name != "scan":
        options = [
            f'"{option}" := ' + (f"DATE '{value}'" if isinstance(value, date) else repr(value))
            for option, value in job.options.items()
        ]
        query = f"FROM {job.verb}({', '.join([*map(repr, (job.source, *job.arguments)), *options])})"

    def store(frames: dict[str, pl.DataFrame]) -> None:
        for table in {job.source, "new", job.options.get("others", "new")}:
            repo.sql(f'CREATE OR REPLACE TABLE "{table}" AS FROM given', given=frames[table])

    store(_frames(150, seed))
    repo.sql(query)  # loads the libraries, as for Polars
    store(_frames(n, seed))
    return lambda: repo.sql(query).height


def in_shell(name: str, n: int, seed: int) -> Callable[[], Any]:
    folder, frames = Path(tempfile.mkdtemp()), _frames(n, seed)
    for table in ("history", "new", "five"):
        frames[table].write_csv(folder / f"{table}.csv")
    (folder / "report.toml").write_text(f'history = "history.csv"\nnew = "new.csv"\nfeatures = {FEATURES}\n')
    if name == "sql":
        with ef.connect(folder / "team.duckdb", write=True) as repo:
            repo.load(frames["history"])

    def call() -> float:
        (folder / "fresh.duckdb").unlink(missing_ok=True)
        command = [sys.executable, "-c", _COMMAND_THEN_STATUS, *COMMANDS[name][0]]
        return peak(subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stderr)

    return call


def _cell(timing: Timing) -> str:
    """A command runs in a process of its own, and answers with its peak memory."""
    megabytes = timing.answer or timing.megabytes
    return shown(timing) if timing.stopped else f"{shown(timing)}, {megabytes:.0f} MB"


def rows(only: list[str], sizes: list[int], seed: int) -> Iterator[list[str]]:
    """A Polars cell holds the time, the peak memory that the call added, and in brackets the time through SQL."""
    yield ["Job", *(f"{n:,} rows" for n in sizes)]
    for name, job in JOBS.items():
        if not only or name in only or job.verb in only:
            cells = [
                f"{_cell(measure(in_polars, name, n, seed))} ({shown(measure(in_sql, name, n, seed))})"
                if n <= job.most
                else "-"
                for n in sizes
            ]
            yield [name, *cells]
    for name, (_, most) in COMMANDS.items():
        if not only or f"effortframe {name}" in only:
            yield [
                f"effortframe {name}",
                *(_cell(measure(in_shell, name, n, seed)) if n <= most else "-" for n in sizes),
            ]
