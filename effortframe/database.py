"""Talks to DuckDB: connections, the files in `sql/`, quoting, and frames in and out."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from string import Template
from typing import Any

import duckdb
import polars as pl

from effortframe.data.interchange import as_frame, beyond_the_calendar
from effortframe.errors import DataError, listing, warn
from effortframe.resources import SQL

Connection = duckdb.DuckDBPyConnection


def scratch() -> Connection:
    """An in-memory database that downloads nothing, takes no Python variable for a table, and prints nothing."""
    connection = duckdb.connect(config={"autoinstall_known_extensions": False, "python_enable_replacements": False})
    connection.execute("SET GLOBAL TimeZone = 'UTC'; SET GLOBAL Calendar = 'gregorian'")  # not the machine's
    return connection.execute("SET enable_progress_bar = false")  # its bar goes to standard output, even in a pipe


def script(name: str, /, **parts: object) -> str:
    """A file of `sql/`, with each $part filled in. The parts are SQL: quote users' text first."""
    return _template(name).substitute(parts)


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(value: str | Iterable[str]) -> str:
    """
    >>> print(literal(["it's", "x"]))
    ['it''s', 'x']
    """
    if isinstance(value, str):
        return "'" + value.replace("'", "''") + "'"
    return f"[{', '.join(map(literal, value))}]"


def fetch(connection: Connection, query: str, params: object = None) -> pl.DataFrame:
    """The result of a query; an empty frame for a statement that has none."""
    relation = connection.sql(query, params=params)
    if relation is None:
        return pl.DataFrame()
    if len(set(relation.columns)) < len(relation.columns):
        relation = relation.select("*")  # which numbers the repeats, as Polars needs
    return as_frame(relation.to_arrow_table())


def single(connection: Connection, query: str) -> Any:
    return connection.execute(query).fetchall()[0][0]


def column_types(connection: Connection, table: str) -> dict[str, str]:
    relation = connection.sql(f"FROM {table}")
    return dict(zip(relation.columns, map(str, relation.types), strict=True))


def storable(frame: pl.DataFrame) -> pl.DataFrame:
    """The frame in types that DuckDB has had since 1.4: NaN is a gap, and a category is text."""
    refuse_twins(frame.columns)
    columns = []
    for column in frame:
        name = column.name
        if not name.strip() or "\0" in name:
            raise DataError(f"Column {name!r} cannot be stored. It needs a name, with no NUL in it.", column=name)
        if beyond_the_calendar(column) is not None:
            raise DataError(f"Column {name!r} has an infinite date, or one after 9999. Make it null.", column=name)
        try:
            if (dtype := _portable(column.dtype)) != column.dtype:
                columns.append(_converted(column, dtype))
        except (TypeError, pl.exceptions.PolarsError) as error:
            raise DataError(
                f"Column {name!r} ({column.dtype}) cannot be stored. Give it as numbers of up to 38 digits, dates or "
                "text.",
                column=name,
            ) from error
    return frame.with_columns(columns).with_columns(pl.selectors.float().fill_nan(None))


def _portable(dtype: Any) -> Any:
    match dtype:
        case pl.List():
            return pl.List(_portable(dtype.inner))
        case pl.Array() if dtype.size:
            return pl.Array(_portable(dtype.inner), dtype.size)
        case pl.Map():
            return pl.Map(_portable(dtype.key), _portable(dtype.value))
        case pl.Struct() if dtype.fields and all(field.name and "\0" not in field.name for field in dtype.fields):
            return pl.Struct({field.name: _portable(field.dtype) for field in dtype.fields})
        case pl.Null() | pl.Categorical() | pl.Enum():
            return pl.String()
        case pl.Int128() | pl.UInt128():
            return pl.Decimal(38, 0)
        case pl.Float16():
            return pl.Float32()
        case pl.Datetime() if dtype.time_zone:
            return pl.Datetime("us", "UTC")
        case pl.Object() | pl.Duration() | pl.Array() | pl.Struct() | pl.BaseExtension():
            raise TypeError(dtype)
    return dtype


def _converted(column: pl.Series, dtype: pl.DataType) -> pl.Series:
    converted = column.cast(dtype)
    if "time_unit='ns'" in repr(column.dtype) and not converted.cast(column.dtype).equals(column):
        warn(f"Column {column.name!r} has a time zone, so it is kept only to the microsecond.", column=column.name)
    return converted


def refuse_twins(names: Sequence[str]) -> None:
    lowered = [name.lower() for name in names]
    if twins := [name for name in names if lowered.count(name.lower()) > 1]:
        raise DataError(f"SQL ignores case, so it cannot tell {listing(map(repr, twins))} apart. Rename one of them.")


@contextmanager
def transaction(connection: Connection) -> Iterator[None]:
    connection.begin()
    try:
        yield
        connection.commit()
    except BaseException:
        with suppress(duckdb.Error):  # a failed commit has rolled back already
            connection.rollback()
        raise


@contextmanager
def plain_errors(prefix: str = "") -> Iterator[None]:
    try:
        yield
    except duckdb.Error as error:
        raise DataError(f"{prefix}{error}") from error
    except RuntimeError as error:
        if str(error) == "Query interrupted":  # what DuckDB makes of Ctrl-C
            raise KeyboardInterrupt from None
        raise


@cache
def _template(name: str) -> Template:
    return Template((SQL / name).read_text("utf-8"))
