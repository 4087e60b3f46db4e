"""Working days. A date is a number of days since 1970, as it is in `Projects`."""

from collections.abc import Sequence
from datetime import date, datetime, timedelta

import numpy as np
import polars as pl

from effortframe.core.arrays import Floats, Ints
from effortframe.data.validation import LAST_DAY
from effortframe.errors import DataError, Option

WEEK = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_EPOCH = date(1970, 1, 1)


class Calendar:
    def __init__(self, working_days: int | str | Sequence[int | str], holidays: date | Sequence[date]) -> None:
        week = _week(working_days)
        days = [holidays] if isinstance(holidays, date | str) else () if holidays is None else holidays
        off = np.array([day_number("holidays", day) for day in days], "datetime64[D]")
        self.days_per_week, self._days = sum(week), np.busdaycalendar(week, off)

    def between(self, first: int, days: Ints | int) -> Ints:
        """The working days from `first` up to, but not with, each of `days`."""
        ends = np.asarray(days).astype("datetime64[D]")
        return np.asarray(np.busday_count(np.datetime64(first, "D"), ends, busdaycal=self._days))

    def finish(self, first: int, work: Floats) -> pl.Series:
        """The day on which so many working days' work ends, if it begins on the morning of `first`.

        >>> Calendar(5, ()).finish(day_number("start", date(2024, 5, 3)), np.array([1, 1.2])).to_list()
        [datetime.date(2024, 5, 3), datetime.date(2024, 5, 6)]
        """
        later = np.ceil(np.fmin(work, LAST_DAY) - 1 - 1e-9).clip(0).astype(np.intp)
        days = np.busday_offset(np.datetime64(first, "D"), later, "forward", busdaycal=self._days).astype(float)
        return pl.Series(np.where(days > LAST_DAY, np.nan, days), nan_to_null=True).cast(pl.Int32).cast(pl.Date)


def day_number(option: str, day: object) -> int:
    """The date that an option gives, which may be ISO text."""
    try:
        day = datetime.fromisoformat(day) if isinstance(day, str) else day
    except ValueError:
        day = str(day)
    if not isinstance(day, date):
        raise DataError(Option(option), f" takes a date such as 2024-12-31; got {day!r}.")
    return day.toordinal() - _EPOCH.toordinal()


def as_date(day: float) -> date:
    return _EPOCH + timedelta(int(day))


def _week(working_days: int | str | Sequence[int | str]) -> list[bool]:
    """
    >>> _week(4) == _week(["Mon", "tue", "wed", "Thursday"]) == _week("mon,tue,wed,thu")
    True
    """
    listed = working_days.replace(",", " ").split() if isinstance(working_days, str) else working_days
    given = listed if isinstance(listed, Sequence) else [listed]
    if len(given) == 1 and isinstance(count := given[0], int) and 1 <= count <= len(WEEK):
        return [day < count for day in range(len(WEEK))]
    names = [str(name).strip().lower() for name in given]
    matches = [[len(name) > 1 and day.startswith(name) for day in WEEK] for name in names]
    if not matches or not all(map(any, matches)):
        raise DataError(
            Option("working_days"),
            f" takes a number of days from Monday on, or their names, such as mon, tue, thu; got {working_days!r}.",
        )
    return [any(column) for column in zip(*matches, strict=True)]
