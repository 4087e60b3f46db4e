"""When an ordered backlog will be done, and how much of it fits a deadline or a budget."""

from collections.abc import Sequence
from datetime import date

import numpy as np
import polars as pl

from effortframe.core.arrays import Bools, Floats, Ints, row_quantiles
from effortframe.data.encoding import row_texts
from effortframe.data.names import ESTIMATED, Columns, Frame, eager, has_own, refuse_overwrite, without_own
from effortframe.errors import DataError, Option
from effortframe.estimation.rollup import Work, joined
from effortframe.estimation.totals import Futures
from effortframe.estimation.verbs import fit
from effortframe.models.base import ModelLike
from effortframe.planning.calendar import Calendar, as_date, day_number
from effortframe.planning.capacity import Given, learnt_pace
from effortframe.planning.pace import Pace
from effortframe.registry import check_between

STEP = 0.1  # the backlog is simulated wherever it has grown by this share, and interpolated in between
_ENDS = ("", "_low", "_high")
_ADDED = {
    **{f"cumulative{end}": pl.Float64() for end in _ENDS},
    **{f"done{end}": pl.Date() for end in _ENDS},
    "notes": pl.String(),
}


def forecast(
    history: Frame,
    backlog: Frame,
    features: Columns = None,
    model: ModelLike = "auto",
    *,
    start: date | None = None,
    capacity: float | None = None,
    deadline: date | None = None,
    budget: float | None = None,
    level: float = 0.8,
    working_days: int | Sequence[str] = 5,
    holidays: Sequence[date] = (),
    allowance: float = 0.0,
    others: Frame | None = None,
) -> pl.DataFrame:
    """`backlog`, in its order, with the dates by which each item and all before it are done.

    `done` is the median date, in the range from `done_low` to `done_high`. `cumulative`, with its range, is the effort
    still to spend until then. `deadline` adds `p_done`, and `budget`, an effort still to spend, adds `p_within_budget`.

    Work begins on `start`, by default today. The team's pace is learnt from the history's finish dates, unless
    `capacity` gives the effort that it has each week. `working_days` is a number from Monday on, or their names, and
    nothing is done on `holidays`. `allowance=0.25` adds a quarter for work that is not yet in the backlog.
    """
    check_between("level", level, 0, 1)
    for option, value in (("capacity", capacity), ("budget", budget), ("allowance", allowance or None)):
        if value is not None:
            check_between(option, value, 0)
    past, frame, calendar = eager(history, "The history"), eager(backlog, "`backlog`"), Calendar(working_days, holidays)
    first = day_number("start", date.today() if start is None else start)
    last = None if deadline is None else day_number("deadline", deadline)
    if last is not None and last < first:
        raise DataError(
            "The ", Option("deadline"), f", {as_date(last)}, is in the past: the work starts on {as_date(first)}."
        )
    if not frame.height:
        raise DataError("The backlog is empty: there is nothing to forecast.")
    fitted = fit(past, features, model, others=others)
    past = past.remove(pl.int_range(pl.len()).is_in(fitted.copied_rows)) if len(fitted.copied_rows) else past
    team, lull = (Given(capacity / calendar.days_per_week), None) if capacity else learnt_pace(past, first, calendar)
    work = Work(frame, fitted.encode(frame), fitted.batches)
    if work.futures and not work.futures.known:
        raise DataError(f"{work.thin_history({})} Dates need one.")
    order = work.projects.source_order
    to_do = ~work.finished[order]
    limits = budget, None if last is None else float(calendar.between(first, last + 1))
    figures = np.zeros((2, 4, frame.height))
    figures[:, -1] = 1
    if work.futures and to_do.any():
        rows = np.searchsorted(work.estimated, order[to_do])
        found = _simulated(work.futures, rows, team, 1 + allowance, level, limits)
        # A finished item is done when those before it are.
        figures[..., to_do.argmax() :] = found[..., np.cumsum(to_do)[to_do.argmax() :] - 1]
    effort, days = figures
    columns = {f"cumulative{end}": pl.Series(values) for end, values in zip(_ENDS, effort, strict=False)}
    columns |= {f"done{end}": calendar.finish(first, values) for end, values in zip(_ENDS, days, strict=False)}
    chances = {"p_done": (deadline, days), "p_within_budget": (budget, effort)}
    columns |= {name: pl.Series(own[-1]) for name, (limit, own) in chances.items() if limit is not None}
    said = {
        "It is closed already.": ~to_do,
        "This is further ahead than the history reaches back.": days[0] > getattr(team, "days", np.inf),
        "The range runs past the year 9999.": columns["done_high"].is_null().to_numpy(),
        **dict.fromkeys(filter(None, [lull, work.thin_history({"this range": (1 + level) / 2})]), to_do),
    }
    columns["notes"] = joined(work.notes()[order].set(pl.Series(~to_do), None), _texts(said))
    frame = without_own(frame, _ADDED, "p_done|p_within_budget")
    frame = frame.drop("notes") if has_own(frame, ESTIMATED) else frame
    refuse_overwrite(frame, columns, "forecast")
    return frame.hstack([column.alias(name) for name, column in columns.items()])


def _simulated(
    futures: Futures,
    rows: Ints,
    team: Given | Pace,
    growth: float,
    level: float,
    limits: tuple[float | None, float | None],
) -> Floats:
    """For the effort and then the working days to each of `rows`: median, low, high, and the chance of the limit."""
    each = futures.each.take(rows)
    left = np.maximum(each.point - each.floor, 1e-9 * each.point)
    progress = np.cumsum(left / left.mean() + 0.1)  # small items take time too
    ends = np.flatnonzero(np.diff(np.log(progress / progress[0]).round(7) // STEP, append=np.inf))
    ends = np.union1d(0, ends)
    spent = np.cumsum(each.floor)[ends, None]
    effort = (np.cumsum(futures.sums(rows, np.r_[0, ends + 1]), axis=0) - spent).clip(1e-12) * growth
    luck = (np.arange(futures.count) + 0.5) / futures.count  # the futures are in no order, so this need not be shuffled
    days = team.days_for(np.cumsum(left / each.point)[ends] * growth, effort, luck)
    levels = [0.5, (1 - level) / 2, (1 + level) / 2]
    figures = [
        [
            *(row_quantiles(draws, share) for share in levels),
            (draws <= (np.inf if limit is None else limit)).mean(axis=1),
        ]
        for draws, limit in zip((np.sort(effort), np.sort(days)), limits, strict=True)
    ]
    return np.array([[np.interp(progress, progress[ends], values) for values in own] for own in figures])


def _texts(said: dict[str, Bools]) -> pl.Series:
    def text(row: list[bool]) -> str | None:
        return " ".join(note for note, holds in zip(said, row, strict=True) if holds) or None

    return row_texts(np.column_stack(list(said.values())), text)
