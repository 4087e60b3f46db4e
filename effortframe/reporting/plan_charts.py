"""The charts of plans: a burn-up, a total's S-curve, and effort against duration."""

import re
from datetime import date, timedelta
from statistics import NormalDist

import numpy as np
import polars as pl

from effortframe.data.validation import checked, unfinished
from effortframe.errors import DataError, Option
from effortframe.planning.calendar import as_date, day_number
from effortframe.registry import check_between
from effortframe.reporting.charts import MOST_BARS, MOST_POINTS, names_of, select, showing, thinned
from effortframe.reporting.figure import GREY, INK, ORANGE, PALE, Axis, Figure, Layer
from effortframe.reporting.words import PLAIN, Words

SHORTEST_PAST = timedelta(28)
CURVE = 60  # points on an S-curve


def burn_up(
    frame: pl.DataFrame, history: pl.DataFrame | None = None, deadline: date | None = None, words: Words = PLAIN
) -> Figure:
    plan = select(frame, "done", "done_low", "done_high").cast(pl.Date).with_row_index("items", 1).drop_nulls()
    if not plan.height:
        raise DataError("There is nothing to draw: no row has its dates.")
    first, last = plan["done_low"][0], plan["done"][-1]
    past = _finished_by_day(history, first - max(last - first, SHORTEST_PAST), first)
    plan = _ends_kept(plan)
    plan = plan.with_columns(pl.col("items").cast(pl.Int64) + (past["items"].last() or 0))
    layers = [
        Layer("band", plan, "done_low", "items", x2="done_high", name="Range", colour=PALE),
        Layer("line", past, "day", "items", name="Finished", colour=INK),
        Layer("line", plan, "done", "items", name="Forecast", dashed=True),
    ]
    if deadline is not None:
        due = pl.DataFrame({"deadline": [as_date(day_number("deadline", deadline))]})
        layers.append(Layer("rule", due, "deadline", None, name="Deadline", colour=ORANGE))
    end = plan.row(-1, named=True)
    note = f"All done by {end['done']}, in a range from {end['done_low']} to {end['done_high']}"
    return Figure("Burn-up", Axis("Date"), Axis(f"{words.item.capitalize()}s done"), layers, [note])


def s_curve(frame: pl.DataFrame, budget: float | None = None, level: float = 0.8, words: Words = PLAIN) -> Figure:
    """Between the row's figures, the log of the total is taken to run straight against the normal score."""
    check_between("level", level, 0, 1)
    table, normal = select(frame, "projects", "estimate", "low", "high"), NormalDist()
    if table.height != 1 and (not table.height or 2 * table["projects"][-1] != table["projects"].sum()):
        raise DataError(
            "An S-curve is of one total. Filter to one group, or add the whole with ", Option("total", True), "."
        )
    row = frame.row(-1, named=True)
    given = {float(name[1:]) / 100: row[name] for name in frame.columns if re.fullmatch(r"p[\d.]+", name)}
    ends = {(1 - level) / 2: table["low"][-1], 0.5: table["estimate"][-1], (1 + level) / 2: table["high"][-1]}
    known = sorted((given if len(given) > len(ends) else ends | given).items())
    if any(total is None for _, total in known):
        raise DataError("There is nothing to draw: the total has no range.")
    scores, totals = [normal.inv_cdf(chance) for chance, _ in known], np.sort([total for _, total in known])
    grid = np.linspace(scores[0], scores[-1], CURVE)
    curve = {"total": np.exp(np.interp(grid, scores, np.log(totals))), "chance": list(map(normal.cdf, grid))}
    marked = pl.DataFrame({"total": list(ends.values()), "chance": list(ends)})
    layers = [
        Layer("line", pl.DataFrame(curve), "total", "chance"),
        Layer("points", marked, "total", "chance", name="Low, estimate and high"),
        *_limit("budget", budget, "x"),
    ]
    across = Axis(f"Total {words.heading[0].lower()}{words.heading[1:]}", domain=_span([*totals, budget or totals[0]]))
    up = Axis("Chance that this is enough", percent=True, domain=(0, 1))
    return Figure(f"The total for {words.count(table['projects'][-1])}", across, up, layers)


def effort_by_duration(
    frame: pl.DataFrame, budget: float | None = None, deadline: float | None = None, words: Words = PLAIN
) -> Figure:
    table = select(frame, "estimate", "low", "high", "duration", "duration_low", "duration_high").cast(pl.Float64)
    table = table.with_columns(label=names_of(frame).str.head(40))
    shown = table.sort("estimate", descending=True, maintain_order=True).head(MOST_BARS)
    layers = [
        Layer("ranges", shown, "duration_low", "estimate", x2="duration_high", colour=GREY),
        Layer("ranges", shown, "duration", "low", y2="high", colour=GREY),
        Layer("points", shown, "duration", "estimate"),
        *_limit("deadline", deadline, "x"),
        *_limit("budget", budget, "y"),
    ]
    notes = ["Each cross is the two ranges", *showing(shown.height, table.height, f"{words.item}s")]
    title = f"{words.effort.capitalize()} against duration"
    return Figure(title, Axis("Duration, days", log=True), Axis(words.heading, log=True), layers, notes)


def _finished_by_day(history: pl.DataFrame | None, since: date, until: date) -> pl.DataFrame:
    """A running count."""
    days = pl.Series("day", dtype=pl.Date)
    if history is not None:
        typed = checked(history, require=["finish_date"])
        done = ~unfinished(typed)
        if "finished" in typed:
            done &= typed["finished"].is_not_null()
        days = typed["finish_date"].filter(done).cast(pl.Date).alias("day")
    counts = days.filter(days.is_between(since, until)).value_counts(name="items").sort("day")
    counts = counts.with_columns(pl.col("items").cast(pl.Int64).cum_sum())
    return _ends_kept(counts)


def _ends_kept(table: pl.DataFrame) -> pl.DataFrame:
    return pl.concat([thinned(table.head(-1), MOST_POINTS // 5), table.tail(1)])


def _limit(option: str, value: float | None, side: str) -> list[Layer]:
    if value is None:
        return []
    check_between(option, value, 0)
    x, y = (option, None) if side == "x" else (None, option)
    table, is_budget = pl.DataFrame({option: [float(value)]}), option == "budget"
    return [Layer("rule", table, x, y, name=option.capitalize(), colour=ORANGE if is_budget else INK, dashed=is_budget)]


def _span(values: list[float]) -> tuple[float, float]:
    margin = (max(values) - min(values)) / 10 or max(values) / 10
    return max(min(values) - margin, 0), max(values) + margin
