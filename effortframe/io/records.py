"""Formats whose values carry their own types: Parquet and JSON Lines."""

import io
import json

import polars as pl

from effortframe.errors import DataError
from effortframe.io import limits
from effortframe.io.table import Table, distinct_names, numbered, trimmed


def read_parquet(raw: bytes) -> Table:
    try:
        scan = pl.scan_parquet(io.BytesIO(raw))
        limits.check_shape(scan.select(pl.len()).collect().item(), len(scan.collect_schema()))
        cells = _cells(scan.collect().cast({pl.Categorical: pl.String}))
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise DataError(f"It is damaged, or is not Parquet ({error}).") from None
    return Table(cells, numbered(cells.height), text=frozenset(cells.columns))


def read_json_lines(text: str) -> Table:
    """One object a line. Scalars are read as text, so that a column of mixed values is judged like any other."""
    limits.check("rows", text.count("\n"))
    lines = text.split("\n")
    records = {number: _record(number, line) for number, line in enumerate(lines, 1) if line.strip()}
    names = list(dict.fromkeys(name for record in records.values() for name in record))
    limits.check_shape(len(records), len(names))
    columns = [[_as_text(record.get(name)) for record in records.values()] for name in names]
    try:
        cells = pl.DataFrame(
            [pl.Series(*column, pl.String) for column in zip(distinct_names(names), columns, strict=True)]
        )
    except UnicodeError as error:
        raise DataError(f"It holds an escape that is not a character ({error}).") from None
    return Table(trimmed(cells), pl.Series(list(records), dtype=pl.Int64), decimal=".")


def _cells(frame: pl.DataFrame) -> pl.DataFrame:
    frame.columns = distinct_names(frame.columns)
    return trimmed(frame)


def _record(number: int, line: str) -> dict[str, object]:
    try:
        record = json.loads(line)
    except (ValueError, RecursionError):
        record = None
    if not isinstance(record, dict):
        raise DataError(f"Line {number} is not a JSON object. JSON Lines has one whole object on each line.")
    return record


def _as_text(value: object) -> str | None:
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False)
    return None if value is None else str(value)
