"""Dates that were saved as numbers."""

from datetime import datetime

import polars as pl

SERIALS = (25_569, 58_440)  # 1970 to 2060, as spreadsheets count days
COMPACT = (1970_01_01, 2060_01_01)


def from_serials(numbers: pl.Series) -> pl.Series:
    """The moments that these numbers stand for; null for any that is no plausible date.

    >>> [str(moment) for moment in from_serials(pl.Series([45322.5, 20240131, 2024]))]
    ['2024-01-31 12:00:00', '2024-01-31 00:00:00', 'None']
    """
    number = pl.first().cast(pl.Float64)
    seconds = (pl.when(number.is_between(*SERIALS)).then(number) * 86_400).round().cast(pl.Int64)
    digits = pl.when(number.is_between(*COMPACT) & (number % 1 == 0)).then(number).cast(pl.Int64).cast(pl.String)
    moment = pl.lit(datetime(1899, 12, 30)) + pl.duration(seconds=seconds)
    moment = moment.fill_null(digits.str.to_datetime("%Y%m%d", time_unit="us", strict=False))
    return numbers.to_frame().select(moment).to_series().alias(numbers.name)


def dates_if_serials(column: pl.Series) -> pl.Series:
    """For a column that should hold dates: those that its numbers stand for, if they all do."""
    if not column.dtype.is_numeric() or not column.count():
        return column
    moments = from_serials(column)
    if moments.count() < column.count():
        return column
    return moments.cast(pl.Date) if column.dtype.is_integer() else moments
