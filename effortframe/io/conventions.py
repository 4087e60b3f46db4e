"""Choosing between two readings of a column: which mark is the decimal, and whether the day comes first."""

from collections import Counter
from collections.abc import Mapping
from typing import TypeVar

import polars as pl

from effortframe.errors import DataError, Message
from effortframe.io.table import Table, located

Convention = TypeVar("Convention", str, bool)

CELLS_PER_WITNESS = 20
"""One mistyped "12,00" must not turn a whole column of "1,200" into decimals."""


def settled(
    columns: Mapping[str, Mapping[Convention, pl.Series]],
    table: Table,
    *,
    asked: Convention | None,
    usual: Convention | None,
    doubt: Message,
) -> dict[str, pl.Series]:
    """One reading of each column.

    Where two readings give different values, the choice goes to the option that was `asked` for, then to the column's
    cells that only one reading accepts, then to such cells in the whole file together with what is `usual` for its
    format. Evidence that is absent, thin or divided raises an error that ends in `doubt`.
    """
    witnesses: dict[str, Counter[Convention]] = {name: _witnesses(readings) for name, readings in columns.items()}
    in_file: Counter[Convention] = sum(witnesses.values(), Counter())
    if usual is not None:
        in_file[usual] += table.cells.height
    chosen = {}
    for name, readings in columns.items():
        one, other = readings.values()
        disputed = one != other
        if not disputed.any():
            chosen[name] = max(one, other, key=pl.Series.count)
            continue
        verdicts = (
            next(iter(votes))
            for votes in (witnesses[name], in_file)
            if len(votes) == 1 and votes.total() * CELLS_PER_WITNESS >= disputed.sum()
        )
        convention = next(verdicts, None) if asked is None else asked
        if convention is None:
            raise DataError(
                f"Column {name!r} has {located(table.cells[name], table.rows, disputed)}, ", doubt, column=name
            )
        chosen[name] = readings[convention]
    return chosen


def _witnesses(readings: Mapping[Convention, pl.Series]) -> Counter[Convention]:
    """For each convention, how many cells make sense under it alone."""
    one, other = readings.values()
    in_both = int((one.is_not_null() & other.is_not_null()).sum())
    return +Counter({convention: values.count() - in_both for convention, values in readings.items()})
