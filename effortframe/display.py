"""Numbers and users' text, as a reader should see them."""

import math
import re
from decimal import Decimal

import polars as pl

# Control characters, and the marks that reverse the direction of the text around them.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ufffe\uffff]")
GAP = "\N{EN DASH}"


def printable(value: object) -> str:
    r"""On one line, with any character that could command a terminal spelt out.

    >>> print(printable("\x1b[2Jnew\nportal"))
    \x1b[2Jnew portal
    """
    return _UNPRINTABLE.sub(lambda found: " " if found[0] in "\t\n\r" else ascii(found[0])[1:-1], str(value))


def amount(value: float | None, digits: int = 3) -> str:
    """Rounded to significant digits, since more would claim a precision that no estimate has.

    >>> amount(19_274.6), amount(12.04), amount(0.012345)
    ('19,300', '12', '0.0123')
    """
    return GAP if value is None else f"{Decimal(f'{value:.{digits}g}'):,f}"


def figures(column: pl.Series) -> list[str]:
    """A column of a table, with its decimal points in line. Integers may be ids or years, so they stay as they are.

    >>> figures(pl.Series([19_274.6, 269.4, None])) == ["19,275", "269", GAP], figures(pl.Series([0.5, 0.0123456]))
    (True, ['0.500', '0.012'])
    """
    if not column.dtype.is_float():
        return [GAP if value is None else printable(value) for value in column.to_list()]
    powers = [math.floor(math.log10(abs(value))) for value in column if value and math.isfinite(value)] or [2]
    decimals = max(2 - max(powers), min(1 - min(powers), 4), 0)
    style = f",.{decimals}f" if -5 < max(powers) < 15 else ".3g"
    return [GAP if value is None else format(value, style) for value in column]


def percent(share: float | None) -> str:
    """Never rounded to all or nothing.

    >>> percent(0.804), percent(0.001), percent(0.999), percent(0)
    ('80%', '<1%', '>99%', '0%')
    """
    if share is None:
        return GAP
    return "<1%" if 0 < share <= 0.005 else ">99%" if 0.995 <= share < 1 else f"{share:,.0%}"


def shortened(value: object, most: int = 28) -> str:
    text = printable(value)
    return text if len(text) <= most else f"{text[: most - 1]}\N{HORIZONTAL ELLIPSIS}"
