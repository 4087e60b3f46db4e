"""Cells of an xlsx sheet that are merged down several rows, of which the file holds only the first."""

import re
import zipfile
from collections.abc import Iterable
from dataclasses import replace
from xml.etree import ElementTree

import polars as pl

from effortframe.errors import listing, warn
from effortframe.io.table import Table

MERGED_DOWN = re.compile(rb'<mergeCell ref="([A-Z]{1,3})(\d{1,9}):[A-Z]{1,3}(?!\2")(\d{1,9})"')


def part_of(archive: zipfile.ZipFile, sheet: str) -> str:
    """The name of the file that holds a sheet, without its folder."""
    book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    entries = (entry for entry in book.iterfind(".//{*}sheet") if entry.get("name") == sheet)
    own = {value for entry in entries for key, value in entry.items() if key.endswith("}id")}
    return next((link.get("Target", "") for link in links if link.get("Id") in own), "").rpartition("/")[2]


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
