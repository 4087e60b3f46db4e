"""Talks to DuckDB: connections, the files in `sql/`, quoting, and frames in and out."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from string import Template
from typing import Any

import duckdb
import polars as pl
import pyarrow as pa

from effortframe.errors import DataError, listing
from effortframe.resources import SQL

Connection = duckdb.DuckDBPyConnection


def scratch() -> Connection:
    """An in-memory database that downloads nothing, takes no Python variable for a table, and prints nothing."""
    connection = duckdb.connect(config={"autoinstall_known_extensions": False, "python_enable_replacements": False})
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


def as_frame(table: pa.Table) -> pl.DataFrame:
    """An ENUM becomes an Enum, so that it keeps its order."""
    for field in table.schema:
        if pa.types.is_interval(field.type):
            raise DataError(f"Column {field.name!r} is an INTERVAL, which Polars lacks. Give it as a number of days.")
    try:
        frame = pl.DataFrame(table)
    except pl.exceptions.ComputeError as error:
        raise DataError(f"A column has a type that Polars lacks. Cast it to VARCHAR. ({error})") from None
    return frame.with_columns(
        frame.to_series(index).cast(pl.String).cast(pl.Enum(column.chunk(0).dictionary.to_pylist()))
        for index, column in enumerate(table.columns)
        if pa.types.is_dictionary(column.type) and len(column)
    )


def storable(frame: pl.DataFrame) -> pl.DataFrame:
    """The frame as SQL should see it: NaN is a gap, and a category is text."""
    refuse_twins(frame.columns)
    for name, dtype in frame.schema.items():
        if dtype in (pl.Object, pl.Duration) or not name.strip():
            raise DataError(f"Column {name!r} ({dtype}) cannot be stored. It needs a name, and numbers, dates or text.")
    texts = pl.selectors.by_dtype(pl.Null) | pl.selectors.categorical() | pl.selectors.enum()
    return frame.with_columns(pl.selectors.float().fill_nan(None), texts.cast(pl.String))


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


@cache
def _template(name: str) -> Template:
    return Template((SQL / name).read_text("utf-8"))
