"""Excel and OpenDocument workbooks."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Literal

import polars as pl

from effortframe.errors import DataError, listing, unknown
from effortframe.io import limits
from effortframe.io.header import looks_like_data
from effortframe.io.merged import MERGED_DOWN, filled_down, part_of
from effortframe.io.numbers import AMBIGUOUS
from effortframe.io.table import Table, numbered, trimmed

if TYPE_CHECKING:
    from fastexcel import ExcelReader, ExcelSheet

DIMENSION = re.compile(rb'<dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"')
FILLED_CELL = re.compile(rb'<c r="([A-Z]{1,3})(\d{1,9})"[^>/]*>')

Merges = set[tuple[bytes, bytes, bytes]]  # a column's letters, and the first and last row


def read_workbook(raw: bytes, sheet: str | int | None) -> Table:
    """Every row of the sheet that holds the data, as text, with the stored numbers beside it."""
    import fastexcel

    try:
        may_have_errors, merges = _inspect(raw) if raw.startswith(b"PK") else (True, {})
        book = fastexcel.read_excel(raw)
        chosen = _data_sheet(book) if sheet is None else _load(book, _sheet_name(book.sheet_names, sheet), "string")
        table = _table(chosen)
        if table.cells.is_empty():
            raise DataError(f"Sheet {chosen.name!r} is empty.")
        cells = _with_errors(table.cells, chosen) if may_have_errors else table.cells
        table = replace(table, cells=cells, stored=_stored(book, chosen.name, cells))
        return filled_down(table, _merges_of(raw, chosen, merges)) if merges else table
    except BaseException as error:
        damage = (fastexcel.FastExcelError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError)
        # A cut-off xls makes the Rust reader panic, with an exception class that cannot be imported.
        if isinstance(error, DataError) or not (isinstance(error, damage) or type(error).__name__ == "PanicException"):
            raise
        raise DataError(
            f"It is damaged, has a password, or is not a workbook ({str(error).partition(chr(10))[0]}). "
            "Open it in a spreadsheet and save it again as xlsx or CSV."
        ) from None


def _inspect(raw: bytes) -> tuple[bool, dict[str, Merges]]:
    """Refuse a workbook that is too large to load. Tell whether any formula failed, and which cells are merged down."""
    failed, merges = False, dict[str, Merges]()
    with zipfile.ZipFile(io.BytesIO(raw)) as archive:
        limits.check("bytes when unpacked", sum(part.file_size for part in archive.infolist()))
        for part in archive.namelist():
            if part.startswith("xl/worksheets/") and part.endswith(".xml"):
                _check_extent(archive, part)
                for chunk in _chunks(archive, part):
                    failed = failed or b't="e"' in chunk
                    if found := MERGED_DOWN.findall(chunk):
                        merges.setdefault(part.rpartition("/")[2], set()).update(found)
    return failed, merges


def _merges_of(raw: bytes, sheet: "ExcelSheet", merges: dict[str, Merges]) -> list[tuple[int, int, int]]:
    with zipfile.ZipFile(io.BytesIO(raw)) as archive:
        own = merges.get(part_of(archive, sheet.name), set())
    margin = sheet.available_columns()[0].absolute_index
    return sorted((_column_number(letters) - 1 - margin, int(first) - 1, int(last) - 1) for letters, first, last in own)


def _check_extent(archive: zipfile.ZipFile, part: str) -> None:
    """A sheet is loaded as a full rectangle, so one cell in a far corner could take all the memory."""
    with archive.open(part) as stream:
        declared = DIMENSION.search(stream.read(4096))
    if declared and _column_number(declared[1]) * int(declared[2]) <= limits.LIMITS["cells"]:
        return
    # Formatting alone stretches the declared extent.
    rows = columns = 0
    for chunk in _chunks(archive, part):
        if found := FILLED_CELL.findall(chunk):
            rows = max(rows, int(found[-1][1]))
            columns = max(columns, *map(_column_number, {letters for letters, _ in found}))
    limits.check("cells", rows * columns)


def _chunks(archive: zipfile.ZipFile, part: str) -> Iterator[bytes]:
    with archive.open(part) as stream:
        tail = b""
        while chunk := stream.read(1 << 22):
            yield tail + chunk
            tail = chunk[-100:]  # a tag may straddle two chunks


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(letters)))


def _sheet_name(names: list[str], sheet: str | int) -> str:
    for name in names:
        if isinstance(sheet, str) and name.strip().lower() == sheet.strip().lower():
            return name
    if (name := {str(place): name for place, name in enumerate(names, 1)}.get(str(sheet), "")) == "":
        raise unknown("sheet", sheet, names)
    return name


def _data_sheet(book: "ExcelReader") -> "ExcelSheet":
    filled = [sheet for name in book.sheet_names if (sheet := _load(book, name, "string")).width]
    if not filled:
        raise DataError("Every sheet is empty.")
    with_data = [sheet for sheet in filled if len(filled) == 1 or looks_like_data(_table(sheet))]
    candidates = [sheet for sheet in with_data if sheet.visible == "visible"] or with_data or filled
    if len(candidates) > 1:
        names = [repr(sheet.name) for sheet in candidates]
        raise DataError(f"Several sheets could hold the data: {listing(names)}. Choose one, as in sheet={names[0]}.")
    return candidates[0]


def _load(book: "ExcelReader", name: str, dtype: Literal["string", "float", "boolean"]) -> "ExcelSheet":
    return book.load_sheet(name, header_row=None, skip_rows=0, dtypes=dtype)


def _table(sheet: "ExcelSheet") -> Table:
    limits.check_shape(sheet.height, sheet.width)
    return Table(trimmed(pl.DataFrame(sheet)) if sheet.width else pl.DataFrame(), numbered(sheet.height))


def _with_errors(cells: pl.DataFrame, sheet: "ExcelSheet") -> pl.DataFrame:
    """Failed formulas load as blanks. Mark them, so that they are reported as they are in a CSV."""
    report = sheet.to_arrow_with_errors()[1]
    failed: dict[int, list[int]] = {}
    for error in report.errors if report else []:
        if "Error(NA)" not in error.detail:
            failed.setdefault(error.offset_position[1], []).append(error.offset_position[0])
    return cells.with_columns(cells.to_series(column).scatter(rows, "#ERROR!") for column, rows in failed.items())


def _stored(book: "ExcelReader", name: str, cells: pl.DataFrame) -> pl.DataFrame:
    """The numbers in full: as text they are cut to nine decimals."""
    numbers = pl.DataFrame(_load(book, name, "float"))
    doubtful = cells.select(pl.all().str.contains(AMBIGUOUS).fill_null(False))
    if any(column.any() for column in doubtful):
        # The text "1.200" loads as the float 1.2, but only a true number loads as a Boolean.
        typed = pl.DataFrame(_load(book, name, "boolean"))
        doubtful = pl.DataFrame([column & typed[column.name].is_null() for column in doubtful])
    return pl.select(
        pl.when(cells[column.name].cast(pl.Float64, strict=False).is_finite() & ~doubtful[column.name])
        .then(column)
        .alias(column.name)
        for column in numbers
    )
