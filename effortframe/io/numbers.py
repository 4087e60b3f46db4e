"""Numbers as people write them: decimal commas, thousands marks, currency signs and percentages."""

import re
from collections.abc import Mapping

import polars as pl

from effortframe.errors import warn
from effortframe.io.labels import is_named_as_id
from effortframe.io.table import Table, located, option

AMBIGUOUS = r"^[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}$"
"""Either a thousands mark or three decimals."""

SIGNS = "[$€£¥%]"
NUMBER = re.compile(r"^[-+−$€£¥ ]*[.,]?\d[\d.,．'’\s]*(?:[eE][+-]?[0-9]+)?\s?[$€£¥%]?$")  # noqa: RUF001
"""What looks like a number under some convention."""
LIST = "^[1-9][0-9]*(?:[,;|] ?[1-9][0-9]*)*$"
LIST_NAME = re.compile(r"(?i)(?:sprints?|it[eé]rations?|\bids|versions|releases|depends on|predecessors)\W*$")


def lists_among(numbers: Mapping[str, Mapping[str, pl.Series]], table: Table, decimal: str | None) -> list[str]:
    """The columns in which `11,12` is two numbers, such as the sprints of a ticket."""
    points = [name for name, readings in numbers.items() if readings["."].count() > readings[","].count()]
    points = [name for name in points if not is_named_as_id(table.cells[name])]
    commas = {name for name, readings in numbers.items() if readings["."].count() < readings[","].count()}
    lists = []
    for name, readings in numbers.items():
        cells = table.cells[name]
        named = LIST_NAME.search(name)
        if (readings["."].null_count() == cells.null_count() and not named) or not cells.str.contains(LIST).all():
            continue
        members = cells.filter(cells.str.contains("[,;|]")).str.extract_all("[0-9]+")
        steps = members.list.eval(pl.element().cast(pl.Float64).diff().drop_nulls().abs().max()).list.first()
        no_decimals = max(reading.count() for reading in readings.values()) < cells.count()
        uses_points = decimal == "." or (decimal is None and set(points) - {name})
        # 4,5 could be a decimal in any file, but hardly 11,12 in one that has no other decimal comma.
        alone = decimal is None and table.decimal == "." and commas <= {name} and cells.str.contains(",[0-9]{2}").any()
        if len(members) and (named or no_decimals or ((uses_points or alone) and (steps == 1).all())):
            lists.append(name)
        elif uses_points and table.decimal == ".":
            found = located(cells, table.rows, cells.str.contains(","))
            warn(
                f"Column {name!r} has {found}, in a file with decimal points. It is read as text. ",
                "If these are decimals, pass ",
                option("decimal", ","),
                ".",
                column=name,
            )
            lists.append(name)
    return lists


def parse_numbers(text: pl.Series) -> dict[str, pl.Series]:
    """For each decimal mark, the numbers that the cells would be; null where a cell would be none.

    >>> readings = parse_numbers(pl.Series(["1.200", "1 234,5", "many"]))
    >>> readings["."].to_list(), readings[","].to_list()
    ([1.2, None, None], [1200.0, 1234.5, None])
    """
    text = text.str.normalize("NFKC").str.replace("\N{MINUS SIGN}", "-", literal=True)
    signs = text.str.extract(f"({SIGNS})").drop_nulls()
    exponent = ""
    if len(signs) * 2 > text.count():
        # One sign for the whole column: a euro among dollars, or 5 among percentages, is no number of the same kind.
        sign = signs.mode().sort()[0]
        bare = text.str.replace(rf"\s?[{sign}]\s?", "")
        text, exponent = (bare.set(bare == text, None), "e-2") if sign == "%" else (bare, "")
    return {mark: _parse(text, mark, exponent) for mark in ".,"}


def _parse(text: pl.Series, mark: str, exponent: str) -> pl.Series:
    thousands = "[{}'\N{RIGHT SINGLE QUOTATION MARK}\\s]".format("," if mark == "." else ".")
    grouped = f"[1-9][0-9]{{0,2}}(?:{thousands}[0-9]{{3}})+|[1-9][0-9]?(?:{thousands}[0-9]{{2}})+{thousands}[0-9]{{3}}"
    pattern = f"^[+-]?(?:{grouped}|[0-9]*)(?:[{mark}][0-9]*)?(?:[eE][+-]?[0-9]+)?$"
    cell = pl.first()
    plain = cell.str.replace_all(thousands, "").str.replace(",", ".", literal=True) + exponent
    number = pl.when(cell.str.contains(pattern)).then(plain).cast(pl.Float64, strict=False)
    return text.to_frame().select(pl.when(number.is_finite()).then(number)).to_series()


def whole_if_possible(numbers: pl.Series) -> pl.Series:
    """Int64 where that loses nothing, because a spreadsheet does not tell 12 from 12.0."""
    whole = numbers.cast(pl.Int64, strict=False)
    return whole if numbers.count() and whole.eq_missing(numbers).all() else numbers
