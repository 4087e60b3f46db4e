"""What every format is read into before its cells are given types."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace

import polars as pl

from effortframe.errors import Option, listing


@dataclass(frozen=True)
class Table:
    """Cells, with what the file itself tells about them. Text is trimmed, and a blank is null."""

    cells: pl.DataFrame
    rows: pl.Series
    """Each row's number as a spreadsheet or an editor shows it; with its file's name, if there are several."""
    stored: pl.DataFrame | None = None
    """The cells that a workbook holds as numbers, which need no parsing. Its columns line up with `cells`."""
    fields: pl.Series | None = None
    """How many fields each row of a delimited file has, by row number less one: `filter` leaves it whole."""
    header: int = 0
    """The number of the row that named the columns, if one did."""
    decimal: str | None = None
    """The decimal mark that the format suggests, for when no cell shows it."""
    text: frozenset[str] = frozenset()
    """The columns that the file declares to be text."""
    levels: Mapping[str, Collection[str]] = field(default_factory=dict)
    """The values that the file declares for a column, which are no gaps whatever they look like."""

    @property
    def kind(self) -> tuple[object, ...]:
        """Equal for tables whose cells can be judged together."""
        return self.decimal, self.stored is None, id(self) if self.text else None

    def filter(self, keep: pl.Series) -> "Table":
        if keep.all():
            return self
        return replace(
            self,
            cells=self.cells.filter(keep),
            rows=self.rows.filter(keep),
            stored=None if self.stored is None else self.stored.filter(keep),
        )

    def after(self, row: int) -> "Table":
        start = int((self.rows <= row).sum())
        stored = None if self.stored is None else self.stored[start:]
        return replace(self, cells=self.cells[start:], rows=self.rows[start:], stored=stored)

    def without(self, rows: Iterable[int]) -> "Table":
        return self.filter(~self.rows.is_in(unwanted)) if (unwanted := list(rows)) else self


def option(name: str, value: object = ...) -> Option:
    """An option of `read`, for a message."""
    return Option(name, value, of="read")


def numbered(height: int) -> pl.Series:
    return pl.int_range(1, height + 1, eager=True)


def trimmed(cells: pl.DataFrame) -> pl.DataFrame:
    text = pl.col(pl.String).str.strip_chars()
    return cells.with_columns(text).with_columns(pl.when(pl.col(pl.String) != "").then(pl.col(pl.String)))


def distinct_names(headers: Iterable[str | None]) -> list[str]:
    """Column names on one line each, with blanks named by position and repeats numbered.

    >>> distinct_names(["id", "ID", " Work\\n effort", None, "id", "id_2"])
    ['id', 'ID', 'Work effort', 'column_4', 'id_3', 'id_2']
    """
    names = [" ".join((header or "").split()) or f"column_{place}" for place, header in enumerate(headers, 1)]
    taken, uses = set(names), Counter[str]()
    for place, name in enumerate(names):
        uses[name] += 1
        if uses[name] > 1:
            while f"{name}_{uses[name]}" in taken:
                uses[name] += 1
            names[place] = f"{name}_{uses[name]}"
            taken.add(names[place])
    # Polars takes these for patterns. The space disarms them until `read` trims it off.
    return [name + " " if name == "*" or (name[0], name[-1]) == ("^", "$") else name for name in names]


def shown(value: object) -> str:
    """A cell as a message quotes it."""
    text = str(value)
    return repr(text if len(text) <= 40 else text[:37] + "...")


def located(cells: pl.Series, rows: pl.Series, where: pl.Series) -> str:
    """The first few of the marked cells, each with its row."""
    found = (f"{shown(cells[place])} in row {rows[place]}" for place in where.arg_true())
    return listing(found, total=int(where.sum()), most=3)
