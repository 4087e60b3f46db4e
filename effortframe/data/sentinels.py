"""Refuses columns that would mislead a method in silence."""

import re

import numpy as np
import polars as pl

from effortframe.core.arrays import Floats
from effortframe.data.names import IMPUTED, has_own
from effortframe.data.projects import Feature, Projects
from effortframe.errors import DataError, listing

GAP_CODES = (-1, -9, -99, -999, -9999)
_NUMBER = re.compile(r"\s*[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?\s*")


def refuse_copies(frame: pl.DataFrame) -> None:
    """A project's copies would pass for other projects that agree with it perfectly."""
    if "imputation" in frame and has_own(frame, IMPUTED) and frame["imputation"].n_unique() > 1:
        raise DataError(
            "This frame stacks several imputed copies, numbered in 'imputation'. Filter it to one, or pool them by "
            'fitting the frame with its gaps: ef.Regression(impute={"method": "pmm", "m": 20}).'
        )


def refuse_empty_columns(projects: Projects) -> None:
    if empty := [name for name, gaps in zip(projects.names, projects.gaps.T, strict=True) if gaps.all()]:
        raise DataError(
            f"There are no values in {listing(map(repr, empty))} to learn from. Leave it out of `features`."
        )


def refuse_gap_code(feature: Feature, column: Floats, past: Floats, projects: Projects) -> None:
    """A lone -1 below an otherwise non-negative scale is how many exports write a gap."""
    code = np.fmin.reduce(column, initial=0)
    if code not in GAP_CODES or (past is not column and (past < 0).any()):
        return
    others = np.unique(past[past > code])
    # Short scales such as -1, 0, 1, 2 are real ratings.
    if len(others) >= 3 and others[0] >= 0 and others[-1] >= 3:
        raise DataError(
            f"Column {feature.name!r} has {code:g} in {projects.name_rows(column == code)}, and no other negative "
            f"value. If {code:g} marks a gap, read the file with null_values=[{code:g}]; if it is real, add {-code:g} "
            "to the whole column."
        )


def refuse_stray_text(feature: Feature, column: Floats, projects: Projects) -> None:
    """One "about 40" makes a column of measurements text, and it would then pass for a category."""
    is_number = np.array([_NUMBER.fullmatch(level) is not None for level in feature.levels], dtype=bool)
    if is_number.all() or is_number.sum() < 3:
        return
    seen = ~np.isnan(column)
    stray = seen & ~is_number[np.where(seen, column, 0).astype(np.intp)]
    numeric_cells = seen.sum() - stray.sum()
    if numeric_cells >= 0.7 * seen.sum() and is_number.sum() >= min(6, numeric_cells / 2):
        found = listing(repr(level) for level, number in zip(feature.levels, is_number, strict=True) if not number)
        raise DataError(
            f"Column {feature.name!r} is mostly numbers, but has {found} in {projects.name_rows(stray)}. Correct "
            "these cells or make them null; if the column is a category, say so with "
            f"prepare(categorical=[{feature.name!r}])."
        )
