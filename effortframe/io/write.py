"""Tables into files: never half written, never over an input, and with text that stays text in a spreadsheet."""

import io
import json
import os
import re
import shutil
import uuid
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any

import polars as pl

from effortframe.errors import DataError, listing, warn

FORMATS = (".csv", ".xlsx", ".parquet", ".json")
SHEET_ROWS = 1_048_575
CELL_CHARACTERS = 32_767
EXACT_IN_A_CELL = 10**15

# A sign before nothing but digits is a number, or a dash for "none", and a spreadsheet runs neither.
_FORMULA = r"^\s*(?:[=@]|[-+][\d.,]*[^\d.,])"


def check_outputs(outputs: Iterable[Path], inputs: Collection[Path], formats: Collection[str] = FORMATS) -> None:
    for path in outputs:
        if path.exists() and any(source.exists() and path.samefile(source) for source in inputs):
            raise DataError(f"The output {path} is also an input, and would be overwritten. Choose another name.")
        if path.suffix.lower() not in formats:
            raise DataError(f"Cannot tell the format of the output {path}. End its name in one of {listing(formats)}.")
        if path.exists() and not path.is_file():
            raise DataError(f"The output {path} is a folder or a device. Name a file.")


def encoded(tables: Mapping[str, pl.DataFrame], path: Path) -> dict[Path, bytes]:
    """The files that hold the tables. A workbook or a JSON file holds them all.

    As CSV or Parquet the first table takes `path`, and the others lie beside it:

    >>> table = pl.DataFrame({"name": ["=1+1"], "change": [-2]})
    >>> {file.name: data for file, data in encoded({"first": table, "next": table[:0]}, Path("a.csv")).items()}
    {'a.csv': b"name,change\\n'=1+1,-2\\n", 'a-next.csv': b'name,change\\n'}
    """
    suffix = path.suffix.lower()
    if suffix == ".json":
        members = ",\n".join(f"{json.dumps(name)}:{_json(table)}" for name, table in tables.items() if len(tables) > 1)
        return {path: (f"{{{members}}}\n" if members else f"{_json(*tables.values())}\n").encode()}
    tables = _briefly_named(tables)
    if suffix == ".xlsx":
        return {path: _workbook(tables)}
    paths = [path, *(path.with_stem(f"{path.stem}-{name}") for name in list(tables)[1:])]
    return dict(zip(paths, map(_csv if suffix == ".csv" else _parquet, tables.values()), strict=True))


def save(files: Mapping[Path, bytes], inputs: Collection[Path] = ()) -> None:
    """Replace the files only once every one of them is whole on the disk."""
    check_outputs(files, inputs, formats={path.suffix.lower() for path in files})
    drafts: dict[Path, Path] = {}
    try:
        for path, data in files.items():
            target = path.resolve()
            target.parent.mkdir(parents=True, exist_ok=True)
            drafts[target] = target.with_name(f".{uuid.uuid4().hex}.tmp")
            with drafts[target].open("xb") as draft:
                if target.exists():
                    shutil.copymode(target, draft.name)
                draft.write(data)
                draft.flush()
                os.fsync(draft.fileno())
        for path, finished in drafts.items():
            finished.replace(path)
    except OSError as error:
        raise DataError(f"Cannot write {path}. {error.strerror}.") from None
    finally:
        for leftover in drafts.values():
            leftover.unlink(missing_ok=True)


def flat(table: pl.DataFrame) -> pl.DataFrame:
    """With text in place of the values that one cell cannot hold.

    >>> flat(pl.DataFrame({"imputed": [["size", "team"], None]}))["imputed"].to_list()
    ['["size", "team"]', None]
    """

    def text(value: object) -> str:
        return json.dumps(value, default=str, ensure_ascii=False) if isinstance(value, list | dict) else str(value)

    return table.with_columns(
        pl.Series(column.name, [None if value is None else text(value) for value in column.to_list()], pl.String)
        for column in table
        if column.dtype.is_nested() or column.dtype in (pl.Duration, pl.Binary, pl.Object)
    )


def _briefly_named(tables: Mapping[str, pl.DataFrame]) -> dict[str, pl.DataFrame]:
    """Under names that both a sheet and a file can bear."""
    named: dict[str, pl.DataFrame] = {}
    for place, (title, table) in enumerate(tables.items(), 1):
        name = re.sub(r"\W+", "-", title.lower())[:28].strip("-")
        named[f"{name}-{place}" if name in named else name] = table
    return named


def _csv(table: pl.DataFrame) -> bytes:
    def inert(column: pl.Series) -> pl.Series:
        return column.cast(pl.String).str.replace(_FORMULA, "'$0")

    table = flat(table)
    table = table.with_columns(inert(text) for text in table if text.dtype in (pl.String, pl.Categorical, pl.Enum))
    table.columns = inert(pl.Series(table.columns)).to_list()
    return table.write_csv().encode()


def _json(table: pl.DataFrame) -> str:
    """JSON has no bytes, and no keys but text, so a column with either is written as it would be in a cell."""
    unwritable = [column for column in table if re.search(r"\bBinary\b|\bMap\((?!String)", repr(column.dtype))]
    return table.with_columns(*flat(pl.DataFrame(unwritable))).write_json()


def _parquet(table: pl.DataFrame) -> bytes:
    table.write_parquet(buffer := io.BytesIO())
    return buffer.getvalue()


def _workbook(tables: Mapping[str, pl.DataFrame]) -> bytes:
    """Cell by cell, because Polars' writer makes a formula of `{=1+1}`, and fails on `Size` beside `size`."""
    import xlsxwriter

    def as_text(sheet: Any, *cell: Any) -> int:
        sheet.write_string(*cell)
        return 0

    options = {"in_memory": True, "nan_inf_to_errors": True, "remove_timezone": True}
    with xlsxwriter.Workbook(buffer := io.BytesIO(), options) as book:
        for name, table in tables.items():
            if table.height > SHEET_ROWS:
                raise DataError(f"The table {name!r} has {table.height:,} rows, too many for a sheet. Use .parquet.")
            columns = [part for column in flat(table) for part in _in_cells(column)]
            sheet = book.add_worksheet(name)
            sheet.add_write_handler(str, as_text)
            sheet.write_row(0, 0, [column.name for column in columns], book.add_format({"bold": True, "bottom": 1}))
            for place, column in enumerate(columns):
                sheet.write_column(1, place, column.to_list(), book.add_format({"num_format": _cell_format(column)}))
            sheet.freeze_panes(1, 1)
            sheet.autofit(400)
    return buffer.getvalue()


def _in_cells(column: pl.Series) -> list[pl.Series]:
    """A cell holds 15 digits and 32,767 characters. Longer numbers become text, and longer text runs on."""
    if column.dtype.is_integer() or (isinstance(column.dtype, pl.Decimal) and not column.dtype.scale):
        return [column.cast(pl.String) if (column.cast(pl.Float64).abs() >= EXACT_IN_A_CELL).any() else column]
    if column.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return [column]
    text = column.cast(pl.String)
    longest = max(text.str.len_chars().drop_nulls(), default=0)
    if longest <= CELL_CHARACTERS:
        return [column]
    warn(f"Column {column.name!r} has text too long for a cell, which goes on in the columns to its right.")
    return [
        text.str.slice(start, CELL_CHARACTERS).alias(f"{column.name} (continued)" if start else column.name)
        for start in range(0, longest, CELL_CHARACTERS)
    ]


def _cell_format(column: pl.Series) -> str:
    if column.dtype.is_float():
        return "[>=100]#,##0;General" if (column.abs() < 0.01).any() else "[>=100]#,##0;0.00"
    formats: dict[object, str] = {pl.Date: "yyyy-mm-dd", pl.Datetime: "yyyy-mm-dd hh:mm", pl.Time: "hh:mm:ss"}
    return formats.get(column.dtype.base_type(), "General")
