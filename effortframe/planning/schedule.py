"""Effort and duration together: how long a project takes, with how many people, and whether it meets both limits."""

from datetime import date
from typing import Literal

import numpy as np
import polars as pl

from effortframe.core.arrays import Floats, ranks
from effortframe.data.encoding import encode_like, positive_column
from effortframe.data.names import ESTIMATED, Columns, Frame, eager, has_own, refuse_overwrite, without_own
from effortframe.data.projects import Projects
from effortframe.data.validation import checked, days
from effortframe.errors import DataError, Option
from effortframe.estimation.figures import budgets
from effortframe.estimation.history import history_for
from effortframe.estimation.learnt import Learnt, batch_order, distribution_of
from effortframe.estimation.notes import notes, thin_history
from effortframe.estimation.pipeline import Pipeline
from effortframe.estimation.rollup import joined
from effortframe.models.auto import Auto
from effortframe.models.base import ModelLike, as_model
from effortframe.planning.calendar import day_number
from effortframe.planning.duration import duration_column, lasting, latest_day, with_durations
from effortframe.registry import check_between, check_choice

DAYS = {"days": 1.0, "weeks": 7.0, "months": 365.25 / 12}
CORRELATION, CORRELATION_WEIGHT = 0.4, 5  # the prior for the two errors, and how many projects it counts for
COMPARABLE, FEWEST_COMPARABLE = 0.5, 5  # past projects with this share of the effort or more; or else the largest few
_FIGURES = ("estimate", "low", "high", "duration", "duration_low", "duration_high", "staff")
_ADDED = {**dict.fromkeys(_FIGURES, pl.Float64()), "notes": pl.String()}


def schedule(
    history: Frame,
    new: Frame,
    features: Columns = None,
    model: ModelLike = "auto",
    *,
    deadline: date | float | str | None = None,
    budget: float | str | None = None,
    start: date | None = None,
    duration: str | None = None,
    duration_unit: Literal["days", "weeks", "months"] = "days",
    hours_per_week: float = 40,
    level: float = 0.8,
) -> pl.DataFrame:
    """`new`, with each project's effort, its `duration` in days from `duration_low` to `duration_high`, and `staff`.

    Past durations come from the two dates, or from the column that `duration` names, in `duration_unit`. `model`
    estimates the effort. `staff` is the mean number of people, each giving `hours_per_week` units of effort.

    `deadline` is a number of days, a date, or a column of either, and adds `p_done`. A date counts from a project's
    `start_date`, or else from `start`, by default today. `budget`, a number or a column, adds `p_within_budget`. With
    both, `p_both` is the chance of meeting the two, which allows for projects that run long also running over.
    """
    check_between("level", level, 0, 1)
    check_between("hours_per_week", hours_per_week, 0)
    check_choice("duration unit", duration_unit, list(DAYS))
    past, frame, chosen = eager(history, "The history"), eager(new, "`new`"), as_model(model)
    column = duration_column(past, duration)
    known = history_for(past, features, [chosen], [column] if column else [])
    timed = with_durations(known, column, DAYS[duration_unit])
    of_effort, of_time = Learnt(chosen, known), Learnt(Auto(seed=chosen.seed), timed)
    carry = [*(name for name in (deadline, budget) if isinstance(name, str)), *chosen.other_columns]
    projects = encode_like(frame, known, require=["size"] * chosen.needs_size, carry=carry)
    today = latest_day(known) if start is None else day_number("start", start)
    # With no hours booked, only the user's own `start` says that the days since its start have passed.
    begun = projects.outcome.at_least | (projects.outcome.unfinished & (start is not None))
    elapsed = np.where(begun, today - projects.start, 0)
    batches, timings = list(of_effort.batches(projects)), list(of_time.batches(lasting(projects, elapsed)))
    effort, time = distribution_of(batches), distribution_of(timings)
    columns = dict(zip(("estimate", "low", "high"), (effort.point, *effort.interval(level)), strict=True))
    columns |= zip(("duration", "duration_low", "duration_high"), (time.point, *time.interval(level)), strict=True)
    columns["staff"] = effort.point / (time.point / 7 * float(hours_per_week))
    asked = {"this range": (1 + level) / 2}
    thin = thin_history(batches[0], asked) or thin_history(timings[0], asked)
    noted = pl.concat(notes(batch, thin) for batch in batches)[batch_order(batches)]
    if deadline is not None:
        allowed = _days_allowed(deadline, projects, day_number("start", date.today() if start is None else start))
        columns["p_done"] = time.cdf(allowed)
        noted = joined(noted, _unprecedented(allowed, effort.point, known, timed))
    if budget is not None:
        columns["p_within_budget"] = effort.cdf(budgets(budget, projects))
    if deadline is not None and budget is not None:
        correlation = error_correlation(of_effort.main, of_time.main)
        columns["p_both"] = both(columns["p_done"], columns["p_within_budget"], correlation)
    frame = without_own(frame, _ADDED, "p_done|p_within_budget|p_both")
    frame = frame.drop(*ESTIMATED) if has_own(frame, ESTIMATED) else frame
    frame = frame.drop("duration", strict=False) if column == "duration" else frame  # as a held-out row has
    refuse_overwrite(frame, [*columns, "notes"], "schedule")
    added = pl.DataFrame({**columns, "notes": noted}, nan_to_null=True)
    return frame.hstack(added[projects.source_order])


def error_correlation(effort: Pipeline, duration: Pipeline) -> float:
    """Between the normal scores of the two held-out errors, on the projects that have both."""
    from scipy.special import ndtri

    pair = [(own.observed.rows[own.held_out.rows], own.held_out.errors) for own in (effort, duration)]
    shared, *places = np.intersect1d(pair[0][0], pair[1][0], return_indices=True)
    x, y = (
        ndtri(ranks((errors.ratio / errors.spread)[place].round(7)))
        for (_, errors), place in zip(pair, places, strict=True)
    )
    seen = float(x @ y) / max(float(np.sqrt((x @ x) * (y @ y))), 1e-12)
    return (len(shared) * seen + CORRELATION_WEIGHT * CORRELATION) / (len(shared) + CORRELATION_WEIGHT)


def both(first: Floats, second: Floats, correlation: float) -> Floats:
    """The chance of two events under a normal copula: the product, plus the density integrated over the correlation.

    >>> both(np.array([0.5]), np.array([0.5]), 0.5).round(4).tolist()
    [0.3333]
    """
    from scipy.special import ndtri

    h, k = (ndtri(chance.clip(1e-12, 1 - 1e-12))[:, None] for chance in (first, second))
    nodes, weights = np.polynomial.legendre.leggauss(20)
    angle = np.arcsin(correlation) * (nodes + 1) / 2
    density = np.exp(-(h**2 + k**2 - 2 * h * k * np.sin(angle)) / (2 * np.cos(angle) ** 2))
    chance = first * second + np.arcsin(correlation) / (4 * np.pi) * (density @ weights)
    return np.asarray(chance.clip(0, np.minimum(first, second)))


def _days_allowed(deadline: date | float | str, projects: Projects, start: int) -> Floats:
    if not isinstance(deadline, date | str):
        check_between("deadline", deadline, 0)
        return np.full(len(projects), float(deadline))
    if isinstance(deadline, date):
        due = np.full(len(projects), float(day_number("deadline", deadline)))
    elif (given := projects.column(deadline)).dtype.is_numeric():
        return positive_column(projects, deadline, gaps=True)
    else:
        due = days(checked(given.to_frame("finish_date"), "new_projects")["finish_date"]).to_numpy()
    allowed = np.floor(due) - np.floor(np.where(np.isnan(projects.start), start, projects.start))
    if (late := allowed < 0).any():
        raise DataError(
            "The ",
            Option("deadline"),
            f" is in the past: it is before the start of {projects.name_rows(late)}.",
            ids=projects.ids_of(late),
        )
    return np.asarray(np.maximum(allowed, 1))


def _unprecedented(allowed: Floats, effort: Floats, known: Projects, timed: Projects) -> pl.Series:
    """A note where no past project of comparable effort was done in the time allowed."""
    efforts = known.effort[np.isin(known.rows, timed.rows)][timed.measured]
    order = np.argsort(efforts)
    quickest = np.minimum.accumulate(timed.effort[timed.measured][order][::-1])[::-1]
    peers = np.minimum(np.searchsorted(efforts[order], COMPARABLE * effort), max(len(order) - FEWEST_COMPARABLE, 0))
    text = pl.format(
        "The deadline is shorter than any comparable past project achieved: the quickest took {} days.",
        pl.lit(pl.Series(quickest[peers])).round().cast(pl.Int64),
    )
    return pl.select(pl.when(pl.Series(allowed < quickest[peers])).then(text)).to_series()
