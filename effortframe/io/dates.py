"""Dates as people write them."""

import re

import polars as pl

MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
YEAR = "(?:[0-9]{4}|[0-9]{2})"
DAY = "[0-9]{1,2}(?:st|nd|rd|th)?"
SPELLINGS = "|".join(
    [
        "[0-9]{4}[-/.][0-9]{1,2}[-/.][0-9]{1,2}",
        f"[0-9]{{1,2}}[-/][0-9]{{1,2}}[-/]{YEAR}",
        r"[0-9]{1,2}\.[0-9]{1,2}\.[0-9]{4}|[0-9]{2}\.[0-9]{2}\.[0-9]{2}",  # but not a version such as 1.2.10
        rf"{DAY}[-/. ]+{MONTH}[-/., ]+{YEAR}",
        rf"{MONTH}[-/. ]+{DAY}[-/, ]+{YEAR}",
    ]
)
TIME = r"[0-9]{1,2}:[0-9]{2}(?::[0-9]{2}(?:\.[0-9]+)?)?(?: ?[ap]m)?"
ZONE = "z|utc|[+-][0-9]{2}:?[0-9]{2}"
DATE = re.compile(rf"(?i)^(?P<date>{SPELLINGS})(?:(?:t|,? +)(?P<time>{TIME}) ?(?:{ZONE})?)?$")
SHORT_YEAR = "^[0-9]{2}[-/][0-9]{1,2}[-/][0-9]{2}(?:$|[^0-9])"
"""As in 24/03/05, where the year could be at either end."""

TELLING_YEARS = 10


def parse_dates(text: pl.Series, year_first: bool = False) -> dict[bool, pl.Series]:
    """The moments that the cells would be with the day first (True) and with the month first (False).

    A time stays as written: converting its zone could move a project to another day.

    >>> readings = parse_dates(pl.Series(["1/2/2024", "13/Mar/24 3:45 PM"]))
    >>> [str(moment) for moment in readings[True]], str(readings[False][0])
    (['2024-02-01 00:00:00', '2024-03-13 15:45:00'], '2024-01-02 00:00:00')
    """
    distinct = text.drop_nulls().unique()
    parts = distinct.str.to_lowercase().str.extract_groups(DATE.pattern).struct.unnest()
    date, time = pl.col("date"), pl.col("time")
    parts = parts.select(
        date.str.replace(r"([0-9])(?:st|nd|rd|th)", "$1")
        .str.replace("([a-z]{3})[a-z]*", "$1")
        .str.replace_all("[-/., ]+", "-"),
        time.fill_null("0:00").str.replace_all(" ", "").str.replace("^([0-9]+:[0-9]+)([ap]m)?$", "${1}:00${2}"),
        dotted=date.str.contains(".", literal=True),
    )

    def ending_in_year(start: str) -> pl.Expr:
        # %Y would take "24" for the year 24.
        return pl.coalesce(date.str.to_date(f"{start}-{year}", strict=False) for year in ("%y", "%Y"))

    clock = pl.coalesce(time.str.to_time(form, strict=False) for form in ("%H:%M:%S%.f", "%I:%M:%S%.f%p"))
    short = date.str.to_date("%y-%m-%d", strict=False) if year_first else None
    leading = pl.when(date.str.contains("^[0-9]{4}")).then(date.str.to_date("%Y-%m-%d", strict=False)).otherwise(short)
    plain = pl.coalesce(
        leading, ending_in_year("%d-%b"), ending_in_year("%b-%d"), pl.when("dotted").then(ending_in_year("%d-%m"))
    )
    readings = parts.select(
        pl.coalesce(plain, ending_in_year(order)).dt.combine(clock, "us").alias(order) for order in ("%d-%m", "%m-%d")
    )
    return {
        day_first: text.replace_strict(distinct, reading, default=None)
        for day_first, reading in zip((True, False), readings, strict=True)
    }


def could_begin_with_year(text: pl.Series) -> bool:
    """Whether cells such as 24/03/05 fail to show that their year comes last.

    A day that is taken for a year is impossible, or scatters the dates over many more years.

    >>> [could_begin_with_year(pl.Series(["24/03/05", cell])) for cell in ("23/11/28", "03/11/06", "24/13/05")]
    [True, False, False]
    """
    parts = text.filter(text.str.contains(SHORT_YEAR)).unique().str.extract_all("[0-9]+")
    first, month, last = (parts.list.get(place).cast(pl.Int64).to_list() for place in range(3))
    return bool(first) and max(month) <= 12 and max(last) <= 31 and _spread(first) < _spread(last) + TELLING_YEARS


def _spread(numbers: list[int]) -> int:
    return max(numbers) - min(numbers)


def date_if_possible(moments: pl.Series) -> pl.Series:
    """Date where no cell has a time of day, because a spreadsheet stores every date with one."""
    dates = moments.cast(pl.Date)
    return dates if dates.cast(moments.dtype).equals(moments) else moments.dt.cast_time_unit("us")
