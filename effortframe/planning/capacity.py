"""A team's capacity, as the user gives it or as the history's finish dates show it."""

from dataclasses import dataclass
from datetime import date

import numpy as np
import polars as pl

from effortframe.core.arrays import Floats, Ints
from effortframe.data.marks import dropped_outliers
from effortframe.data.validation import checked, days, unfinished
from effortframe.errors import DataError, Option, counted, warn
from effortframe.planning.calendar import Calendar, as_date, day_number
from effortframe.planning.pace import LONGEST, RUN, Pace

FEWEST_FINISHED = 5
IDLE = 91  # days without a finish, after which the history says nothing of the team's pace
_GIVE_IT = ("give the effort that the team has each week as ", Option("capacity"), ".")


@dataclass(frozen=True)
class Given:
    per_day: float

    def days_for(self, items: Floats, effort: Floats, luck: Floats) -> Floats:
        return effort / self.per_day


def learnt_pace(history: pl.DataFrame, start: int, calendar: Calendar) -> tuple[Pace, str | None]:
    """The pace up to `start`, or up to today for a plan that starts later; and a note on a lull, if there is one."""
    finish, effort = _finished(history)
    # Deleted outliers took the team's time too, though nothing says when.
    weight = 1 if (dropped := dropped_outliers(history)) is None else 1 + len(dropped[0]) / len(finish)
    now = min(start, max(day_number("start", date.today()), int(finish.max()) + 1))
    if later := int((finish > now).sum()):
        warn(f"The pace leaves out {counted(later, 'item')} that finished after ", Option("start"), ".")
    finish, effort = finish[finish < now], effort[finish < now]
    if len(finish) and now - finish.max() > IDLE:
        raise DataError(
            f"Nothing has finished since {as_date(finish.max())}, {now - finish.max():,} days before {as_date(now)}, "
            "so the history does not show the team's pace. Bring it up to date, forecast from an earlier ",
            Option("start"),
            ", or ",
            *_GIVE_IT,
            column="finish_date",
        )
    # A stray date long before the rest, such as 1970, would pass for years of idleness.
    earliest = np.sort(finish)[:FEWEST_FINISHED]
    begun = finish >= earliest[1:][np.diff(earliest) > 365].max(initial=finish.min(initial=now))
    finish, effort = finish[begun], effort[begun]
    # What finished on the first day was worked on before it, for nobody knows how long.
    first = int(finish.min(initial=now)) + 1
    span, counts = int(calendar.between(first, now)), finish >= first
    day = (calendar.between(first, finish[counts] + 1) - 1).clip(0)
    logged = ~np.isnan(effort[counts]) & (day >= span - LONGEST)
    if len(finish) < FEWEST_FINISHED or span < RUN or not logged.any():
        raise DataError(
            f"A pace needs at least {FEWEST_FINISHED} finished items, on more than one date, over {RUN} working days; "
            f"the history has {len(finish):,} over {max(span, 0):,} before {as_date(now)}. Until it has more, ",
            *_GIVE_IT,
            column="finish_date",
        )
    lull, usual = now - finish.max(), np.diff(np.unique(finish[finish > now - 365])).max(initial=7)
    note = f"Nothing has finished for {lull} days, which slows the pace. Is the history up to date?"
    return Pace(day, effort[counts], span, weight), note if lull > max(usual, 7) else None


def _finished(history: pl.DataFrame) -> tuple[Ints, Floats]:
    """The day and the effort of every finished item. One with no logged effort took the team's time too."""
    typed = checked(history, require=["effort"])
    if "finish_date" not in typed or not typed["finish_date"].count():
        raise DataError(
            "The history has no finish dates to learn the team's pace from. Name their column with ",
            Option("finish", ..., of="prepare"),
            ", or ",
            *_GIVE_IT,
            column="finish_date",
        )
    done = ~unfinished(typed)
    if "finished" in typed:  # an empty one with no effort marks a ticket that was dropped
        done &= typed["finished"].is_not_null() | typed["effort"].is_not_null()
    dated = done & typed["finish_date"].is_not_null()
    if not dated.any():
        raise DataError("No finished item in the history has a finish date. Add them, or ", *_GIVE_IT)
    counts = dated | (done & typed["effort"].is_not_null())
    typed = typed.filter(counts)
    finish = days(typed["finish_date"]).to_numpy()
    if "start_date" in typed:
        # An item with no finish date took the team's time too, most likely in the usual span after its start.
        begun = days(typed["start_date"]).to_numpy()
        if len(spans := (finish - begun)[~np.isnan(finish - begun)]):
            finish = np.where(np.isnan(finish), np.minimum(begun + np.median(spans), np.nanmax(finish)), finish)
    if (undated := np.isnan(finish)).any():
        warn(f"The pace leaves out {counted(int(undated.sum()), 'finished item')} with no date.", column="finish_date")
    return np.floor(finish[~undated]).astype(np.intp), typed["effort"].to_numpy()[~undated]
