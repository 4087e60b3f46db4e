"""Formats whose values carry their own types: Parquet and JSON."""

import io
import json
import re
from typing import Any

import polars as pl

from effortframe.errors import DataError
from effortframe.io import limits
from effortframe.io.table import Table, distinct_names, numbered, trimmed
from effortframe.io.workbook import several, sheet_name


def read_parquet(raw: bytes) -> Table:
    try:
        scan = pl.scan_parquet(io.BytesIO(raw))
        limits.check_shape(scan.select(pl.len()).collect().item(), len(scan.collect_schema()))
        cells = _cells(scan.collect().cast({pl.Categorical: pl.String}))
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise DataError(f"It is damaged, or is not Parquet ({error}).") from None
    return Table(cells, numbered(cells.height), text=frozenset(cells.columns))


def read_json(text: str, sheet: str | int | None) -> Table:
    """An array of objects, alone or as a member of one; or an object a line.

    Scalars are read as text, so that a column of mixed values is judged like any other.
    """
    if re.match(r"\s*\{.*\}\s*?\n\s*\S", text):
        limits.check("rows", text.count("\n"))
        lines = enumerate(text.split("\n"), 1)
        records = {number: _parsed(line, number) for number, line in lines if line.strip()}
    else:
        records = dict(enumerate(_array(_parsed(text, 1), sheet), 1))
    if odd := next((number for number, record in records.items() if not isinstance(record, dict)), None):
        raise DataError(f"Row {odd} is not a JSON object, with a name for each value.")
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


def _parsed(text: str, line: int) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise DataError(f"Line {line + error.lineno - 1} is not valid JSON: {error.msg}.") from None
    except (ValueError, RecursionError) as error:
        raise DataError(f"Line {line} is not valid JSON: {error}.") from None


def _array(document: Any, sheet: str | int | None) -> list[Any]:
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    tables = [name for name, value in document.items() if value and isinstance(value, list) and type(value[0]) is dict]
    if document and not tables and all(isinstance(value, list | dict) for value in document.values()):
        raise DataError('It has no array of objects, one for each row. From pandas, save it with orient "records".')
    if sheet is None and len(tables) > 1:
        raise several("arrays", tables)
    return document[sheet_name(tables, sheet or 1)] if tables else [document]


def _as_text(value: object) -> str | None:
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False)
    return None if value is None else str(value)
