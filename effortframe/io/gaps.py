"""The ways in which files say that a value is missing."""

from collections.abc import Sequence

import polars as pl

from effortframe.errors import warn
from effortframe.io.table import Table, located

GAPS = ["?", "NA", "na", "N/A", "n/a", "N/a", "#N/A", "NULL", "null", "Null", "NaN", "nan", "NAN"]
GAPS += [
    "<NA>",
    "NaT",
    "\\N",
    "0000-00-00",
    "0000-00-00 00:00:00",
    "#NV",
    "#N/D",
    "#N/B",
]  # pandas, databases, Excel abroad
FAILED_FORMULAS = ["#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!", "#ERROR!"]
FAILED_FORMULAS += [
    "#WERT!",
    "#BEZUG!",
    "#VALEUR!",
    "#¡DIV/0!",
    "#¡VALOR!",
    "#¡REF!",
    "#VALOR!",
    "#VALORE!",
    "#WAARDE!",
]


def without_markers(table: Table, null_values: Sequence[str]) -> pl.DataFrame:
    """The cells, with null for every text that marks a gap."""
    text = pl.col(pl.String)
    cells = table.cells.with_columns(pl.when(~text.is_in([*GAPS, *FAILED_FORMULAS, *null_values])).then(text))
    for name, levels in table.levels.items():
        # NULL is how a database dump that was turned into ARFF writes its gaps.
        if kept := list(set(levels).intersection(GAPS).difference(["?", "NULL", *null_values])):
            cells = cells.with_columns(cells[name].zip_with(~table.cells[name].is_in(kept), table.cells[name]))
    unexpected = [marker for marker in FAILED_FORMULAS if marker not in null_values]
    failures = [
        f"{before.name!r} has {located(before, table.rows, failed)}"
        for before, after in zip(table.cells, cells, strict=True)
        if after.null_count() > before.null_count() and (failed := before.is_in(unexpected)).any()
    ]
    if failures:
        warn(f"Formulas that failed are read as gaps: {'; '.join(failures)}.")
    return cells


def without_codes(column: pl.Series, null_values: Sequence[str]) -> pl.Series:
    """The column, with null for numbers such as -1 that stand for a gap, however they were spelt."""
    if not null_values or not (column.dtype.is_numeric() or column.dtype == pl.String):
        return column
    codes = pl.Series(null_values).cast(pl.Float64, strict=False).drop_nulls().to_list()
    return column.set(column.cast(pl.Float64, strict=False).is_in(codes).fill_null(False), None) if codes else column
