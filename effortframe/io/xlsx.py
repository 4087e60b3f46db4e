"""What fastexcel does not tell about an xlsx sheet: how far it reaches, and which cells are merged."""

import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import replace
from xml.parsers import expat

import polars as pl

from effortframe.errors import listing, warn
from effortframe.io import limits
from effortframe.io.table import Table

Element = tuple[str, dict[str, str]]


def sheet_parts(archive: zipfile.ZipFile) -> dict[str, str]:
    """For each sheet's name, the file that holds it."""
    if "xl/workbook.xml" not in archive.namelist():
        return {}
    links = {link.get("Id"): link.get("Target", "") for _, link in _elements(archive, "xl/_rels/workbook.xml.rels")}
    return {
        sheet["name"]: "xl/" + links[link].removeprefix("/").removeprefix("xl/")
        for tag, sheet in _elements(archive, "xl/workbook.xml")
        for key, link in sheet.items()
        if tag == "sheet" and key.endswith(" id")
    }


def check_extent(archive: zipfile.ZipFile, part: str) -> None:
    """A sheet is loaded as a full rectangle, so one cell in a far corner could take all the memory."""
    from xlsxwriter.utility import xl_cell_to_rowcol

    rows, columns, cell = 0, 0, (0, 0)
    for tag, attributes in _elements(archive, part):
        if tag == "dimension":
            row, column = xl_cell_to_rowcol(attributes["ref"].rpartition(":")[2])
            if (row + 1) * (column + 1) <= limits.LIMITS["cells"]:
                return
        elif tag == "c" and "r" in attributes:
            cell = xl_cell_to_rowcol(attributes["r"])
        elif tag in ("v", "is"):  # formatting alone stretches the declared extent
            rows, columns = max(rows, cell[0]), max(columns, cell[1])
    limits.check("cells", (rows + 1) * (columns + 1))


def mentions(archive: zipfile.ZipFile, part: str) -> tuple[bool, bool]:
    """Whether a sheet may have failed formulas, and merged cells. Parsing it to find none would double a read."""
    xml = archive.read(part)
    return b'"e"' in xml or b"'e'" in xml, b"mergeCell" in xml


def merged_down(archive: zipfile.ZipFile, part: str, margin: int) -> Iterator[tuple[int, int, int]]:
    """Each merge over several rows: its column's place after the `margin`, and its first and last row, from 0."""
    from xlsxwriter.utility import xl_cell_to_rowcol

    for tag, attributes in _elements(archive, part):
        if tag == "mergeCell" and ":" in attributes["ref"]:
            (first, column), (last, _) = map(xl_cell_to_rowcol, attributes["ref"].split(":"))
            if last > first:
                yield column - margin, first, last


def _elements(archive: zipfile.ZipFile, part: str) -> Iterator[Element]:
    """Each element's name, without its namespace, and its attributes. No tree is built."""
    parser, found = expat.ParserCreate(namespace_separator=" "), list[Element]()
    parser.StartElementHandler = lambda tag, attributes: found.append((tag.rpartition(" ")[2], attributes))
    with archive.open(part) as stream:
        while chunk := stream.read(1 << 14):
            parser.Parse(chunk)
            yield from found
            found.clear()


def filled_down(table: Table, merges: Iterable[tuple[int, int, int]]) -> Table:
    """Each merge is a column's place, and its first and last row, from 0.

    Words hold for every row. A number may be a total for them all, so it stays in the first.
    """
    assert table.stored is not None
    cells, has_any = table.cells, pl.any_horizontal(pl.all().is_not_null())
    used, figures = cells.select(has_any).to_series(), table.stored.select(has_any).to_series()
    start, sources, numbers = figures.arg_max() or 0, dict[int, dict[int, int]](), []
    for place, first, last in merges:
        if start <= first < cells.height and 0 <= place < cells.width:  # any higher is part of the header
            rows = [row for row in range(first + 1, min(last + 1, cells.height)) if used[row]]
            if table.stored[first, place] is None:
                sources.setdefault(place, {}).update(dict.fromkeys(rows, first))
            elif rows:
                numbers.append(f"{cells[first, place]} in row {first + 1}")
    if numbers:
        warn(f"A number that is merged over several rows is read in the first alone: {listing(numbers)}.")
    columns = ((cells.to_series(place), rows) for place, rows in sources.items() if rows)
    filled = (column.clone().scatter(list(rows), column[list(rows.values())]) for column, rows in columns)
    return replace(table, cells=cells.with_columns(filled))
