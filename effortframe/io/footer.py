"""Rows that are not projects: totals anywhere, and statistics or notes at the foot."""

import math
import re
from dataclasses import replace

import polars as pl

from effortframe.errors import counted, listing, warn
from effortframe.io.dates import DATE
from effortframe.io.gaps import GAPS
from effortframe.io.header import Row, rows_of, value_columns
from effortframe.io.numbers import NUMBER, parse_numbers
from effortframe.io.table import Table, option, shown

SEARCHED_ROWS = 20
TOTAL = (
    r"(?i)^\W*(?:(?:grand|sub)[ -]?)?(?:totals?|totaal|totale|sum|summe|somme|gesamt|gesamtsumme)"
    r"(?:\W*$| ?[:(]| (?:for|of|all|effort|hours|projects|[0-9]+)\b)|\stotals?:?$|^sub-?total"
)
STATISTIC = re.compile(r"(?i)(average|avg|mean|median|min|minimum|max|maximum|count|std ?dev|all( projects)?)\W*")
NOTE = re.compile(r"(?i)(notes?|sources?) ?(:|$)|(exported|generated|printed)(:| (by|on|at|from)\b)")
KEY = re.compile("[A-Z][A-Z0-9_]*-[0-9]+")
NOTE_MARKS = tuple("#*`(©")


def without_footer(table: Table, footer: int | None) -> Table:
    """The rows that are projects. `footer` is how many rows to drop from the end, or None to find out."""
    if footer is not None:
        return table.without(table.rows.tail(footer))
    if table.cells.height < 2:
        return table
    left_out = _labelled_totals(table)
    table = table.without(left_out)
    rows = rows_of(table, -SEARCHED_ROWS, SEARCHED_ROWS)
    while len(rows) > 1:
        last = rows.pop()
        label = next(filter(None, last.cells), "")
        note = _is_note(last, label, rows)
        if not (note or _is_statistic(last, label, table) or _adds_up(last, rows, table)):
            break
        if not (note and (NOTE.match(label) or label.startswith(NOTE_MARKS))):
            left_out[last.number] = label
        table = _without_overhang(table.without([last.number]))
    if left_out:
        found = listing(f"row {number} ({shown(label)})" for number, label in sorted(left_out.items()))
        warn(
            f"Left out {counted(len(left_out), 'row')} of totals or notes: {found}. To keep every row, pass ",
            option("footer", 0),
            ".",
        )
    return table


def _labelled_totals(table: Table) -> dict[int, str]:
    """Rows that start with a word such as "Total" and go on with little but numbers."""
    label = table.cells.to_series()
    if label.has_nulls():
        label = table.cells.select(pl.coalesce(pl.all())).to_series()
    labelled = label.str.contains(TOTAL).fill_null(False)
    if not labelled.any():
        return {}
    # A client called Total has a language and dates, like any other project.
    cell = pl.all()
    words = pl.sum_horizontal((cell.str.contains(r"^\W*\pL") & ~cell.is_in(GAPS)) | cell.str.contains(DATE.pattern))
    counts = table.cells.select(words).to_series()
    usual = counts.filter(~labelled).to_frame().select(pl.first().median()).item() or 0
    totals = labelled & ((counts <= 1) | (counts * 2 <= usual))
    return dict(zip(table.rows.filter(totals), label.filter(totals), strict=True))


def _without_overhang(table: Table) -> Table:
    """A note with many commas makes columns that have no name and, once it is gone, no values."""
    cells = table.cells
    while cells.width > 1 and cells.columns[-1] == f"column_{cells.width}" and not cells.to_series(-1).count():
        cells = cells[:, :-1]
    return replace(table, cells=cells)


def _is_note(row: Row, label: str, above: list[Row]) -> bool:
    if any(KEY.fullmatch(cell or "") for cell in row.cells[1:]) and any(
        KEY.fullmatch(cell or "") for cell in above[-1].cells
    ):
        return False  # a ticket, whose summary comes first and may say anything
    figures = value_columns(above)
    if NOTE.match(label) and figures and len(row.values & figures) < 2:
        return True
    if row.values & figures or not figures:
        return False
    marked_ids = any((other.cells[0] or "").startswith(label[0]) and other.values for other in above)
    if label.startswith(NOTE_MARKS) and not marked_ids:
        return True
    if row.filled > len(row.cells) // 2:
        return False
    # A project that has only a name so far is kept.
    after_blank = row.number > above[-1].number + 1
    return bool(row.words) and (min(row.words) in figures or after_blank or len(label.split()) > 3 or ":" in label)


def _is_statistic(row: Row, label: str, table: Table) -> bool:
    """Whether the row is an average or the like, and not a project whose complexity is "Average"."""
    if len(row.words) != 1 or not STATISTIC.fullmatch(label):
        return False
    labels = table.cells.to_series(min(row.words)).drop_nulls()
    return labels.is_unique().all() or labels.head(-1).str.contains(NUMBER.pattern).all()


def _adds_up(row: Row, above: list[Row], table: Table) -> bool:
    """Whether the row holds the sums of the rows above, whatever it is called."""
    places = [place for place in row.values if NUMBER.match(row.cells[place] or "")]
    if not places or len(row.words) > 1 or len(above) < 2:
        return False
    always = frozenset.intersection(*(other.words | other.values for other in above))
    label = "".join(row.cells[place] or "" for place in row.words)
    lacks_id = min(always, default=None) in always - row.words - row.values or row.words & value_columns(above)
    # 100, 200, 300 add up by chance, so the more a row resembles a project, the more of it must add up.
    if "total" in label.lower() or (lacks_id and len(above) > 2):
        needed = max(1, len(places) // 3)
    elif lacks_id:
        needed = 2
    elif len(label) < 3 or re.search("[0-9]", label) or len(above) < 3:
        needed = max(2, len(places)) if len(above) >= 5 else len(places) + 1
    else:
        needed = 1 if len(above) >= 5 and len(places) == 1 else max(2, len(places) // 2)
    return sum(_is_sum(table.cells.to_series(place)) for place in places) >= needed


def _is_sum(column: pl.Series) -> bool:
    recent = column.tail(SEARCHED_ROWS).cast(pl.Float64, strict=False)
    if recent.null_count() == column.tail(SEARCHED_ROWS).null_count() and recent.arg_max() != len(recent) - 1:
        return False  # spares parsing the whole column
    return any(
        numbers[-1] and (numbers != 0).sum() > 2 and math.isclose(numbers.head(-1).sum(), numbers[-1], rel_tol=1e-3)
        for numbers in parse_numbers(column).values()
    )
