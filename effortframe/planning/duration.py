"""Duration as an outcome, which models learn as they learn effort."""

from dataclasses import replace

import numpy as np
import polars as pl

from effortframe.core.arrays import Floats
from effortframe.data.encoding import positive_column
from effortframe.data.names import find, resolve
from effortframe.data.outcome import Outcome
from effortframe.data.projects import Projects
from effortframe.errors import DataError, Option, counted, warn

EXPONENT = 0.5  # before the data speak, duration grows as the square root of size


def duration_column(frame: pl.DataFrame, named: str | None) -> str | None:
    """The column that was named; or else none, if there are both dates; or else `duration`."""
    if named is not None:
        return resolve(frame.columns, named)
    dates = [find(frame.columns, role) for role in ("start_date", "finish_date")]
    if all(name and frame[name].count() for name in dates):
        return None
    if (column := find(frame.columns, "duration")) is None:
        raise DataError(
            "The history has no durations: it needs both dates, or a column 'duration'. Name the dates with ",
            Option("start", ..., of="prepare"),
            " and ",
            Option("finish", ..., of="prepare"),
            ".",
            column="duration",
        )
    return column


def with_durations(history: Projects, column: str | None, days_per_unit: float = 1.0) -> Projects:
    """The projects whose duration is known, or at least something. `column` must have been carried."""
    running = history.outcome.unfinished
    if column is None:
        days = np.maximum(np.where(running, latest_day(history), history.finish) - history.start, 1)
    elif column in history.names:
        raise DataError(
            f"{column!r} cannot be a feature: it is what is being estimated. Leave it out of ",
            Option("features"),
            ".",
            column=column,
        )
    else:
        days = _amounts(history, column) * days_per_unit
    if not (known := ~np.isnan(days))[~running].any():
        raise DataError("No finished project has both an effort and a duration to learn from.", column=column)
    if (lost := ~known & ~running).any():
        warn(
            f"Left out {counted(int(lost.sum()), 'past project')} with no duration: {history.name_rows(lost)}.",
            ids=history.ids_of(lost),
        )
    timed = lasting(history, np.where(running, days, 0), np.where(running, np.nan, days))
    return replace(timed, origin=replace(timed.origin, dropped=None)).take(known)


def lasting(projects: Projects, at_least: Floats, days: Floats | float = np.nan) -> Projects:
    """The same projects, with durations for their outcome."""
    outcome = Outcome.of(np.full(len(projects), days), "duration", EXPONENT)
    known = replace(outcome, floor=np.fmax(at_least, 0), unfinished=projects.outcome.unfinished)
    return replace(projects, outcome=replace(known, group=projects.outcome.group))


def latest_day(history: Projects) -> float:
    """The day on which the history was taken, as near as its dates say."""
    return float(np.fmax.reduce(np.r_[history.start, history.finish]))


def _amounts(history: Projects, column: str) -> Floats:
    if (raw := history.column(column)).dtype == pl.Duration:
        raise DataError(f"Column {column!r} holds {raw.dtype}. Give it as a number of days.", column=column)
    return positive_column(history, column, gaps=True)
