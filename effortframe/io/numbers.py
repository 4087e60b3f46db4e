"""Numbers as people write them: decimal commas, thousands marks, currency signs and percentages."""

import re

import polars as pl

AMBIGUOUS = r"^[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}$"
"""Either a thousands mark or three decimals."""

SIGNS = "[$€£¥%]"
NUMBER = re.compile(r"^[-+−$€£¥ ]*[.,]?[0-9][0-9.,'’\s]*(?:[eE][+-]?[0-9]+)?\s?[$€£¥%]?$")  # noqa: RUF001
"""What looks like a number under some convention."""


def parse_numbers(text: pl.Series) -> dict[str, pl.Series]:
    """For each decimal mark, the numbers that the cells would be; null where a cell would be none.

    >>> readings = parse_numbers(pl.Series(["1.200", "1 234,5", "many"]))
    >>> readings["."].to_list(), readings[","].to_list()
    ([1.2, None, None], [1200.0, 1234.5, None])
    """
    text = text.str.replace("\N{MINUS SIGN}", "-", literal=True)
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
