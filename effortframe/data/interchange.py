"""Other libraries' tables as Polars frames, through Arrow's C stream."""

import sys
from collections import Counter
from contextlib import suppress
from typing import Any

import polars as pl
import pyarrow as pa

from effortframe.data.names import as_text
from effortframe.errors import DataError, listing, warn

# The years 1 to 9999, in days from 1970; and how many of each unit make a day.
_FIRST_DAY, _LAST_DAY = -719_162, 2_932_896
_PER_DAY = {"ms": 86_400_000, "us": 86_400_000_000, "ns": 86_400_000_000_000}


def imported(table: Any, argument: str) -> pl.DataFrame:
    """Anything with `__arrow_c_stream__`: a pandas frame, an Arrow table or reader, a DuckDB relation."""
    from_duckdb = type(table).__name__ == "DuckDBPyRelation"
    if (pandas := sys.modules.get("pandas")) and isinstance(table, pandas.DataFrame):
        table = _from_pandas(table)
    try:
        table = pa.RecordBatchReader.from_stream(table).read_all()
    except pa.ArrowInvalid as error:
        raise DataError(f"{argument}, a {type(table).__name__}, cannot be read as a table. ({error})") from None
    if repeated := [name for name, count in Counter(table.column_names).items() if count > 1]:
        raise DataError(
            f"{argument} has more than one column named {listing(map(repr, repeated))}. Rename them.",
            column=repeated[0],
        )
    return as_frame(table, ordered=from_duckdb)


def as_frame(table: pa.Table, ordered: bool = True) -> pl.DataFrame:
    """A dictionary becomes an Enum if it has an order, as DuckDB's ENUM does without saying so."""
    for field in table.schema:
        if pa.types.is_interval(field.type):
            raise DataError(f"Column {field.name!r} is an INTERVAL, which Polars lacks. Give it as a number of days.")
    try:
        frame = pl.DataFrame(table)
    except pl.exceptions.ComputeError as error:
        raise DataError(f"A column has a type that Polars lacks. Cast it to VARCHAR. ({error})") from None
    for column in frame:
        if (beyond := beyond_the_calendar(column)) is not None:
            warn(
                f"Column {column.name!r} has infinite dates, which Polars lacks, so they are gaps.", column=column.name
            )
            frame = frame.with_columns(column.scatter(beyond.arg_true(), None))
    return frame.with_columns(
        _categories(frame.to_series(index), column, ordered or column.type.ordered)
        for index, column in enumerate(table.columns)
        if pa.types.is_dictionary(column.type) and len(column)
    )


def beyond_the_calendar(column: pl.Series) -> pl.Series | None:
    """Which rows hold a date that cannot be written down, such as DuckDB's infinity, if any does."""
    if column.dtype not in (pl.Date, pl.Datetime):
        return None
    unit = _PER_DAY[column.dtype.time_unit] if isinstance(column.dtype, pl.Datetime) else 1
    first, last = max(_FIRST_DAY * unit, 2 - 2**63), min((_LAST_DAY + 1) * unit - 1, 2**63 - 2)
    beyond = ~column.to_physical().is_between(first, last)
    return beyond if beyond.any() else None


def _categories(series: pl.Series, column: pa.ChunkedArray, ordered: bool) -> pl.Series:
    """Polars takes a dictionary of numbers for a measurement."""
    if not series.dtype.is_numeric() and series.dtype not in (pl.Categorical, pl.Enum):
        return series
    levels = pl.concat(pl.Series(chunk.dictionary).cast(series.dtype) for chunk in column.chunks)
    kind = pl.Enum(as_text(levels).drop_nulls().unique(maintain_order=True)) if ordered else pl.Categorical
    return as_text(series.alias("")).cast(kind).alias(series.name)


def _from_pandas(frame: Any) -> pa.Table:
    """A named index is a column, and any other only numbers the rows. NaN, None, NA and NaT are all gaps."""
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    columns = [*((name, frame.index.get_level_values(name).to_series()) for name in levels), *frame.items()]
    return pa.table([_from_series(column) for _, column in columns], names=[str(name) for name, _ in columns])


def _from_series(column: Any) -> pa.Array:
    import pandas as pd

    if isinstance(column.dtype, pd.CategoricalDtype) and isinstance(column.cat.categories, pd.IntervalIndex):
        column = column.cat.rename_categories(str)  # the bands of `pd.cut`
    elif isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.to_timestamp()
    elif isinstance(column.dtype, pd.SparseDtype):
        column = column.sparse.to_dense()
    with suppress(pa.ArrowException, OverflowError):
        if not isinstance((array := pa.array(column, from_pandas=True)).type, pa.BaseExtensionType):
            return array
    # Such as numbers with one "n/a" among them, which is then reported as it would be from a file.
    return pa.array(column.astype(object).map(str, na_action="ignore"), pa.string(), from_pandas=True)
