"""Excel and OpenDocument workbooks."""

import io
import re
import zipfile
import zlib
from dataclasses import replace
from typing import TYPE_CHECKING, Literal
from xml.parsers.expat import ExpatError

import polars as pl

from effortframe.data.names import fold
from effortframe.errors import DataError, listing, unknown
from effortframe.io import limits, xlsx
from effortframe.io.header import SEARCHED_ROWS, looks_like_data
from effortframe.io.numbers import AMBIGUOUS
from effortframe.io.table import Table, numbered, option, trimmed

if TYPE_CHECKING:
    from fastexcel import ExcelReader, ExcelSheet

LEGEND = re.compile(r"(?i)legend|leyenda|légende|read ?me|glossar|dictionary|definitions|codebook|^(notes|about|key)$")
CLOCK = "^(?:1899-12-3[01]|190[0-9]-..-..) "
"""How a duration loads: as a moment soon after the spreadsheet's day 0."""


def read_workbook(raw: bytes, sheet: str | int | None) -> Table:
    """Every row of the sheet that holds the data, as text, with the stored numbers beside it."""
    import fastexcel

    try:
        archive = zipfile.ZipFile(io.BytesIO(raw)) if raw.startswith(b"PK") else zipfile.ZipFile(io.BytesIO(), "w")
        limits.check("bytes when unpacked", sum(part.file_size for part in archive.infolist()))
        parts = xlsx.sheet_parts(archive)
        for part in parts.values():
            xlsx.check_extent(archive, part)
        book = fastexcel.read_excel(raw)
        chosen = _data_sheet(book) if sheet is None else _load(book, sheet_name(book.sheet_names, sheet), "string")
        table = _table(chosen)
        if table.cells.is_empty():
            raise DataError(f"Sheet {chosen.name!r} is empty.")
        failed, merged = xlsx.mentions(archive, parts[chosen.name]) if parts else (True, False)
        cells = _with_clocks(_with_errors(table.cells, chosen) if failed else table.cells, book, chosen.name)
        table = replace(table, cells=cells, stored=_stored(book, chosen.name, cells))
        if not merged:
            return table
        margin = chosen.available_columns()[0].absolute_index
        return xlsx.filled_down(table, sorted(xlsx.merged_down(archive, parts[chosen.name], margin)))
    except BaseException as error:
        unpacking = (zipfile.BadZipFile, zlib.error, EOFError, ExpatError, KeyError)
        damage = (fastexcel.FastExcelError, *unpacking, RuntimeError, ValueError)
        # A cut-off xls makes the Rust reader panic, with an exception class that cannot be imported.
        if isinstance(error, DataError) or not (isinstance(error, damage) or type(error).__name__ == "PanicException"):
            raise
        raise DataError(
            f"It is damaged, has a password, or is not a workbook ({str(error).partition(chr(10))[0]}). "
            "Open it in a spreadsheet and save it again as xlsx or CSV."
        ) from None


def sheet_name(names: list[str], sheet: str | int) -> str:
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
        tops = {sheet.name: _table(sheet).cells.head(5 * SEARCHED_ROWS) for sheet in candidates}
        candidates = [sheet for sheet in candidates if not _is_legend(sheet.name, tops)] or candidates
    if len(candidates) > 1:
        raise several("sheets", [sheet.name for sheet in candidates])
    return candidates[0]


def several(kind: str, names: list[str]) -> DataError:
    found = listing(map(repr, names))
    return DataError(f"Several {kind} could hold the data: {found}. Choose one, as in ", option("sheet", names[0]), ".")


def _is_legend(name: str, tops: dict[str, pl.DataFrame]) -> bool:
    """Whether a sheet is called a legend, or runs down the names that another has across its top."""
    across = [{fold(cell) for cell in row if cell} for other in tops.keys() - {name} for row in tops[other][:5].rows()]
    down = [set(map(fold, column.drop_nulls())) for column in tops[name]]
    listed = any(len(row & column) > max(1, len(column) / 2) for row in across for column in down)
    return listed or bool(LEGEND.search(name))


def _load(book: "ExcelReader", name: str, dtype: Literal["string", "float", "boolean", "duration"]) -> "ExcelSheet":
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


def _with_clocks(cells: pl.DataFrame, book: "ExcelReader", name: str) -> pl.DataFrame:
    """Cells formatted as `[h]:mm` or as a time, written as a CSV would have them: 36:15:00."""
    clocks = {column.name: found for column in cells if (found := column.str.contains(CLOCK)).any()}
    if not clocks:
        return cells
    spans = pl.DataFrame(_load(book, name, "duration"))

    def written(column: str) -> pl.Expr:
        seconds = (pl.lit(spans[column]).dt.total_milliseconds() + 500) // 1000
        parts = (part.cast(pl.String).str.zfill(2) for part in (seconds // 3600, seconds // 60 % 60, seconds % 60))
        return pl.when(clocks[column]).then(pl.concat_str(parts, separator=":"))

    return cells.with_columns(pl.coalesce(written(column), column).alias(column) for column in clocks)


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
