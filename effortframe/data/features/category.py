"""Categories. Spellings that differ only in case or padding are one level."""

import re
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np
import polars as pl

from effortframe.core.arrays import Bools, Floats
from effortframe.core.design import level_counts
from effortframe.data.features.base import Feature
from effortframe.data.names import as_text, commonest_spellings, fold
from effortframe.errors import DataError, Option, listing

if TYPE_CHECKING:
    from effortframe.data.projects import Projects

MOST_LEVELS = 100_000
_NUMBER = re.compile(r"\s*[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?\s*")


@dataclass(frozen=True)
class Category(Feature):
    """A cell is the index of its level. A subset of projects keeps every level, so count levels from the cells."""

    levels: tuple[str, ...] = ()

    kind = "category"
    discrete = True
    unfamiliar_note = "Unseen category, which the history does not have: {}."

    @classmethod
    def claims(cls, series: pl.Series) -> bool:
        return series.dtype in (pl.String, pl.Categorical, pl.Enum, pl.Boolean)

    def encoded(self, series: pl.Series, projects: "Projects") -> tuple[Self, Floats]:
        levels, codes = coded(as_text(series), self.levels)
        if len(levels) > MOST_LEVELS:
            raise DataError(
                f"Column {self.name!r} has {len(levels):,} categories, past the limit of {MOST_LEVELS:,}. "
                "Group them, or leave the column out of ",
                Option("features"),
                ".",
                column=self.name,
            )
        return replace(self, levels=levels), projects.arranged(codes)

    def decoded(self, cells: Floats) -> pl.Series:
        return pl.Series(self.levels, dtype=pl.String).gather(pl.Series(cells, nan_to_null=True).cast(pl.Int64))

    def label(self, cell: float) -> str:
        return self.levels[int(cell)]

    def check(self, series: pl.Series, cells: Floats, past: Floats, projects: "Projects") -> None:
        """One "about 40" makes a column of measurements text, and it would then pass for a category."""
        if past is not cells or series.dtype != pl.String:
            return
        is_number = np.array([_NUMBER.fullmatch(level) is not None for level in self.levels], dtype=bool)
        if is_number.all() or is_number.sum() < 3:
            return
        seen = ~np.isnan(cells)
        stray = seen & ~is_number[np.where(seen, cells, 0).astype(np.intp)]
        numeric_cells = seen.sum() - stray.sum()
        if numeric_cells >= 0.7 * seen.sum() and is_number.sum() >= min(6, numeric_cells / 2):
            found = listing(repr(level) for level, number in zip(self.levels, is_number, strict=True) if not number)
            raise DataError(
                f"Column {self.name!r} is mostly numbers, but has {found} in {projects.name_rows(stray)}. Correct "
                "these cells or make them null; if the column is a category, say so with ",
                Option("categorical", [self.name], of="prepare"),
                ".",
                column=self.name,
                ids=projects.ids_of(stray),
            )

    def unfamiliar(self, cells: Floats, past: Floats) -> Bools:
        lacks = np.concatenate([[False], level_counts(past) == 0, [True]])  # a gap, each level, and any later code
        return np.asarray(lacks.take(1 + np.fmax(cells, -1).astype(np.intp), mode="clip"))


def coded(text: pl.Series, known: tuple[str, ...] = ()) -> tuple[tuple[str, ...], Floats]:
    """The `known` levels followed by any new ones, and each row's code; NaN for a gap or a blank.

    >>> coded(pl.Series(["java", "Go", "Java ", " "]), ("Java",))
    (('Java', 'Go'), array([ 0.,  1.,  0., nan]))
    """
    counts = [row for row in text.alias("").value_counts().rows() if row[0] is not None]
    commonest, code = commonest_spellings(counts), {fold(level): index for index, level in enumerate(known)}
    fresh = sorted(key for key in commonest if key and key not in code)
    code.update({key: index for index, key in enumerate(fresh, len(known))})
    lookup = np.array([*(code.get(fold(spelling), np.nan) for spelling, _ in counts), np.nan], dtype=float)
    spelt = text.cast(pl.Enum([spelling for spelling, _ in counts])).to_physical().to_numpy()
    of_row = np.fmin(spelt, len(counts)).astype(np.intp) if text.has_nulls() else spelt
    return (*known, *(commonest[key] for key in fresh)), lookup.take(of_row)
