"""`read`: a file, as somebody saved it, into a typed frame."""

import bz2
import gzip
import io
import lzma
import os
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path
from typing import Any

import polars as pl

from effortframe.data.names import resolve
from effortframe.errors import DataError, Option, listing
from effortframe.io import limits
from effortframe.io.arff import read_arff
from effortframe.io.cells import typed
from effortframe.io.footer import without_footer
from effortframe.io.header import under_header
from effortframe.io.parts import aligned, joined, stacked
from effortframe.io.records import read_json, read_parquet
from effortframe.io.table import Table
from effortframe.io.text import check_fields, decode, read_delimited
from effortframe.io.workbook import read_workbook

File = str | os.PathLike[str]

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
JSON = (".json", ".jsonl", ".ndjson")
UNPACKERS: dict[str, Callable[[io.BytesIO], Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


def read(
    path: File | Sequence[File],
    *,
    sheet: str | int | None = None,
    null_values: str | float | Sequence[str | float] | None = None,
    text: str | Sequence[str] | None = None,
    decimal: str | None = None,
    day_first: bool | None = None,
    year_first: bool = False,
    header: int | None = None,
    footer: int | None = None,
    separator: str | None = None,
    quote: str | None = None,
    encoding: str | None = None,
    locale: str | None = None,
) -> pl.DataFrame:
    """Read a local CSV, workbook, ARFF, Parquet or JSON file, or several as one table, keeping its column names.

    The same data gives the same frame however it was saved. Titles, blank rows, totals and notes are left out.
    `?`, `NA`, `N/A`, `NULL` and blanks are gaps, ids such as `007` stay text, and a category has one spelling.
    Where the file could mean two things, or a stray word sits among numbers, a `DataError` names the option to set.

    Args:
        path: The file, or a list of them, whose rows follow one another and whose columns are matched by name.
            The extension gives the format, also under `.gz`; an unknown one means delimited text.
        sheet: A sheet's name, or its position counting from 1. By default, the only sheet that holds data.
        null_values: More values that mark a gap, such as `[-1, "TBD"]`.
        text: Columns to keep as text.
        decimal: The decimal mark, `"."` or `","`, which settles what `1.200` means.
        day_first: Whether `01/02/2024` is the first of February.
        year_first: Whether `24/03/05` is in 2024.
        header: The row of the column names, counting from 1, or `False` if there is none.
        footer: How many rows to drop from the end, in place of the search for totals and notes. 0 keeps every row.
        separator: The character between the cells of delimited text.
        quote: The character around cells that contain the separator, or `""` for none.
        encoding: Needed for text that is not UTF-8, UTF-16 or Windows-1252.
        locale: The language of month names, such as `"pl"`. Needed only where two languages read them differently.

    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     file = pathlib.Path(folder, "projects.csv")
    ...     _ = file.write_text("Closed projects\\nid;size;effort\\n007;120;1.250,5\\n008;?;980\\n")
    ...     read(file).rows()
    [('007', 120, 1250.5), ('008', None, 980.0)]
    """
    files = list(path) if isinstance(path, list | tuple) else [path]
    if not files or not all(isinstance(file, str | os.PathLike) for file in files):
        raise DataError(f"`read` takes the path of a file, or a list of one or more; got {type(path).__name__}.")
    _check_options(decimal, day_first, year_first, header, footer, separator, quote, locale)
    names, tables = [str(file) for file in map(os.fspath, files)], []  # type: ignore[arg-type]
    for name in names:
        with _reading([name]):
            tables.append(read_table(name, sheet, header, footer, separator, quote, encoding))
    with _reading(names):
        parts = [part for part in zip(names, aligned(tables), strict=True) if not part[1].cells.is_empty()]
        if not parts:
            raise DataError("It has no rows of data.")
        # Parts of one format are typed together, so that what one of them shows settles the others.
        runs = [joined(list(run), len(names) > 1) for _, run in groupby(parts, lambda part: part[1].kind)]
        columns = list(dict.fromkeys(name for table in runs for name in table.cells.columns))
        limits.check_shape(sum(table.cells.height for table in runs), len(columns))
        kept = {resolve(columns, name) for name in as_texts(text)}
        gaps = [value.strip() for value in as_texts(null_values)]
        conventions: dict[str, Any] = {"decimal": decimal, "day_first": day_first, "year_first": year_first}
        frame = stacked(
            runs, lambda table, more: typed(table, null_values=gaps, text=kept | more, locale=locale, **conventions)
        )
    frame.columns = [name.strip() for name in frame.columns]
    return frame


@contextmanager
def _reading(names: list[str]) -> Iterator[None]:
    try:
        yield
    except DataError as error:
        raise DataError(f"Cannot read {listing(names)}. ", error) from None


def read_table(
    name: str,
    sheet: str | int | None,
    header: int | None,
    footer: int | None,
    separator: str | None,
    quote: str | None,
    encoding: str | None,
) -> Table:
    """One file's cells, before they have types."""
    file = Path(os.path.expanduser(name))
    raw, suffix = _bytes(file), file.suffix.lower()
    if suffix in UNPACKERS:
        raw, suffix = _unpacked(raw, suffix), Path(file.stem).suffix.lower()
    if sheet is not None and suffix not in (*WORKBOOKS, ".json"):
        raise DataError("It is not a workbook, so it has no sheets. Leave out ", Option("sheet", of="read"), ".")
    if suffix == ".parquet":
        return read_parquet(raw)
    if suffix == ".arff":
        return read_arff(decode(raw, encoding))
    if suffix in JSON:
        return read_json(decode(raw, encoding), sheet)
    grid = read_workbook(raw, sheet) if suffix in WORKBOOKS else read_delimited(decode(raw, encoding), separator, quote)
    table = without_footer(under_header(grid, None if header is None else int(header)), footer)
    check_fields(table)
    return table


def _unpacked(raw: bytes, suffix: str) -> bytes:
    try:
        with UNPACKERS[suffix](io.BytesIO(raw)) as stream:
            content: bytes = stream.read(limits.LIMITS["bytes"] + 1)
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        raise DataError(f"It is damaged, or is not a {suffix} file ({error}).") from None
    limits.check("bytes", len(content))
    return content


def _bytes(file: Path) -> bytes:
    """The libraries get bytes, never the path, which they would expand as a pattern or fetch as a URL."""
    try:
        if not file.is_file():
            raise DataError("It is a folder or a device, not a file." if file.exists() else "There is no such file.")
        limits.check("bytes", file.stat().st_size)
        raw = file.read_bytes()
    except OSError as error:
        raise DataError(f"{error.strerror}.") from None
    if not raw:
        raise DataError("It is empty.")
    return raw


def as_texts(values: object) -> list[str]:
    """An option that takes one value or several, as a list."""
    if values is None:
        return []
    return [str(value) for value in (values if isinstance(values, list | tuple | set | pl.Series) else [values])]


def _check_options(
    decimal: object,
    day_first: object,
    year_first: object,
    header: object,
    footer: object,
    separator: object,
    quote: object,
    locale: object,
) -> None:
    def is_count(value: object) -> bool:
        return isinstance(value, int) and 0 <= value <= limits.LIMITS["rows"]

    is_character = isinstance(separator, str) and len(separator) == 1 and separator.isascii()
    for name, value, valid, expected in [
        ("decimal", decimal, decimal in (".", ","), '"." or ","'),
        ("day_first", day_first, isinstance(day_first, bool), "True or False"),
        ("year_first", year_first, isinstance(year_first, bool), "True or False"),
        ("header", header, is_count(header), "a row number, or False"),
        ("footer", footer, is_count(footer), "a number of rows"),
        ("separator", separator, is_character and separator not in ("\n", '"', "'"), "one character, such as ';'"),
        ("quote", quote, quote in ('"', "'", ""), 'a single or a double quotation mark, or ""'),
        ("locale", locale, isinstance(locale, str), 'a code such as "de"'),
    ]:
        if value is not None and not valid:
            raise DataError(Option(name, of="read"), f" takes {expected}; got {value!r}.")
