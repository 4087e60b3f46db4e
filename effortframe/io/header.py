"""Finding the row of column names among titles, group names and units."""

import re
from dataclasses import dataclass, replace

import polars as pl

from effortframe.errors import DataError, listing, warn
from effortframe.io.dates import looks_like_date
from effortframe.io.gaps import GAPS
from effortframe.io.numbers import NUMBER
from effortframe.io.table import Table, distinct_names, option, shown

SEARCHED_ROWS = 40
UNIT = re.compile(
    r"(?i)[(\[].*[)\]]|[%#$€£]|h|hrs?|[uac]?fps?|k?s?loc|fte|pm|people|persons"
    r"|(in |(person|man|staff|work|function|story)[- ]?)?(hour|day|week|month|year|point)s?"
)


@dataclass(frozen=True)
class Row:
    """A row's cells, and the places of those that are values (numbers or dates) and of those that are words."""

    number: int
    cells: tuple[str | None, ...]
    values: frozenset[int]
    words: frozenset[int]

    @property
    def filled(self) -> int:
        return len(self.cells) - self.cells.count(None)


def rows_of(table: Table, start: int, length: int) -> list[Row]:
    rows = []
    for number, cells in zip(table.rows.slice(start, length), table.cells.slice(start, length).rows(), strict=True):
        present = {place: cell for place, cell in enumerate(cells) if cell is not None and cell not in GAPS}
        values = frozenset(place for place, cell in present.items() if NUMBER.match(cell) or looks_like_date(cell))
        rows.append(Row(number, cells, values, frozenset(present) - values))
    return rows


def value_columns(rows: list[Row], headings: int = 0) -> set[int]:
    """The places that mostly hold numbers or dates, allowing for some `headings` in each."""
    return {
        place
        for place in set[int]().union(*(row.values for row in rows))
        if sum(place in row.values for row in rows) + headings >= sum(place in row.words for row in rows)
    }


def looks_like_data(table: Table) -> bool:
    """Whether a sheet holds a table of figures, rather than notes with a date or a version among them."""
    rows = [row for row in rows_of(_without_blank_rows(table), 0, SEARCHED_ROWS) if row.filled > 1]
    figures = [row for row in rows if any(NUMBER.match(row.cells[place] or "") for place in row.values)]
    return len(rows) > 1 and (len(figures) * 2 >= len(rows) or any(row.filled > 2 for row in figures))


def under_header(table: Table, header: int | None) -> Table:
    """The rows below the header, under its names. `header` is its row number, 0 for none, or None to find it."""
    table = _without_blank_rows(table)
    if table.cells.is_empty():
        raise DataError("It is empty.")
    if header is None:
        heading = _found(rows_of(table, 0, SEARCHED_ROWS))
        header, names = heading.number, heading.cells
    elif header == 0:
        names = (None,) * table.cells.width
    elif header in table.rows:
        names = table.cells.filter(table.rows == header).row(0)
    else:
        raise DataError(option("header", header), " points to a blank row. The first row of the file is 1.")
    body = table.after(header)
    body = body.without(_repeated_headers(body, names) + _units(rows_of(body, 0, SEARCHED_ROWS // 4)))
    # An empty column without a name is a margin or a trailing separator.
    kept = [place for place, column in enumerate(body.cells) if names[place] or column.count()]
    cells = body.cells[:, kept]
    cells.columns = distinct_names(names[place] for place in kept)
    stored = None if body.stored is None else body.stored[:, kept]
    return replace(body, cells=cells, stored=stored, header=header)


def _without_blank_rows(table: Table) -> Table:
    if not all(column.has_nulls() for column in table.cells) or table.cells.is_empty():
        return table
    return table.filter(table.cells.select(pl.any_horizontal(pl.all().is_not_null())).to_series())


def _found(rows: list[Row]) -> Row:
    """The row that best names the columns of values; among equals, the fullest, and then the first."""
    while len(rows) > 2 and not rows[-1].values and sum(bool(row.values) for row in rows) * 2 >= len(rows) - 1:
        rows = rows[:-1]  # a wordy note under the figures is no header
    figures = value_columns(rows, headings=3)
    widest = max(row.filled for row in rows)

    def merit(row: Row) -> tuple[int, int, int]:
        # A row of group names repeats itself, where the row of column names seldom does.
        return len(row.words & figures) - len(row.values), len(row.words), len(set(row.cells)) if figures else 0

    best = max((row for row in rows if row.filled * 2 > widest), key=merit)
    above = rows[: rows.index(best)]
    data_above = [row.number for row in above if row.values & figures and row.filled * 2 > max(widest, 4)]
    if (figures and merit(best)[0] <= 0) or len(data_above) > 2:
        first = next(row for row in rows if row.filled * 2 > widest)
        raise DataError(
            f"It seems to have no header, or more than one: row {first.number} is "
            f"{listing(shown(cell) for cell in first.cells if cell)}. "
            "Pass ",
            option("header", False),
            " if there is none, or the row of the column names, as in ",
            option("header", first.number),
            ".",
        )
    if data_above:
        place = f"row {listing(data_above)}, above the header in row {best.number}"
        warn(f"Left out {place}. If that is wrong, set ", option("header"), ".")
    if above and above[-1].number == best.number - 1 and above[-1].filled > 1:
        # A name merged across both rows of a two-row header is stored in the upper one.
        return replace(best, cells=tuple(own or upper for own, upper in zip(best.cells, above[-1].cells, strict=True)))
    return best


def _repeated_headers(body: Table, names: tuple[str | None, ...]) -> list[int]:
    """Exports that were pasted together carry a header each."""
    named = [(column, name) for column, name in zip(body.cells, names, strict=True) if name]
    if len(named) < 2 or not (named[0][0] == named[0][1]).any():
        return []
    return body.rows.filter(
        pl.select(pl.all_horizontal(column == name for column, name in named)).to_series()
    ).to_list()


def _units(rows: list[Row]) -> list[int]:
    """The first row, if it gives units such as "hours" or "(FP)" over the columns of values."""
    if len(rows) < 2 or re.search("[0-9]", "".join(filter(None, rows[0].cells))):
        return []
    row, figures = rows[0], value_columns(rows[1:])
    words = {place: row.cells[place] or "" for place in row.words if row.cells[place] != "-"}
    units = [UNIT.fullmatch(word) for place, word in words.items() if place in figures]
    return [row.number] if (all(units) if units else row.words and not words) else []
