"""Measurements and ratings."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np
import polars as pl

from effortframe.core.arrays import Bools, Floats
from effortframe.data.features.base import Feature
from effortframe.data.names import as_text
from effortframe.errors import DataError, Option, listing

if TYPE_CHECKING:
    from effortframe.data.projects import Projects

GAP_CODES = (-1, -9, -99, -999, -9999)


@dataclass(frozen=True)
class Number(Feature):
    kind = "number"
    unfamiliar_note = "Far outside the history's values: {}."

    @classmethod
    def claims(cls, series: pl.Series) -> bool:
        return series.dtype.is_numeric() or series.dtype == pl.Null

    def encoded(self, series: pl.Series, projects: "Projects") -> tuple[Self, Floats]:
        if self.claims(series):
            cells = projects.arranged(self._numbers(series).to_numpy())
            if max(-np.fmin.reduce(cells, initial=0), np.fmax.reduce(cells, initial=0)) <= self._largest:
                return self, cells
            wrong, series = np.abs(cells) > self._largest, self._numbers(series)
        else:
            text = as_text(series).str.strip_chars()
            cells = projects.arranged(self._parsed(text).to_numpy())
            wrong = ~np.isfinite(cells) & (text != "").fill_null(False).to_numpy()[projects.rows]
        if not wrong.any():
            return self, cells
        found = listing(map(repr, as_text(series).gather(projects.rows[wrong][:3])))
        ranked = (" If they are levels that the history has as ranks, use the same ", Option("ordinal"), " here.")
        raise DataError(
            f"Column {self.name!r} must hold finite {self.kind}s, but has {found} in {projects.name_rows(wrong)}. "
            "Correct these cells, or make them null.",
            *(ranked if type(self) is Number and np.isnan(cells).all() else ()),
            column=self.name,
            ids=projects.ids_of(wrong),
        )

    def decoded(self, cells: Floats) -> pl.Series:
        return pl.Series(cells, nan_to_null=True)

    def label(self, cell: float) -> str:
        return f"{cell:.6g}"

    def check(self, series: pl.Series, cells: Floats, past: Floats, projects: "Projects") -> None:
        """A lone -1 below an otherwise non-negative scale is how many exports write a gap."""
        code = np.fmin.reduce(cells, initial=0)
        if code not in GAP_CODES or (past is not cells and (past < 0).any()):
            return
        others = np.unique(past[past > code])
        # Short scales such as -1, 0, 1, 2 are real ratings.
        if len(others) >= 3 and others[0] >= 0 and others[-1] >= 3:
            raise DataError(
                f"Column {self.name!r} has {code:g} in {projects.name_rows(cells == code)}, and no other negative "
                f"value. If {code:g} marks a gap, read the file with ",
                Option("null_values", [int(code)], of="read"),
                f"; if it is real, add {-code:g} to the whole column.",
                column=self.name,
                ids=projects.ids_of(cells == code),
            )

    def unfamiliar(self, cells: Floats, past: Floats) -> Bools:
        """Past the history's extremes by a quarter of their span, in value or in logs. Size has its own rule."""
        if self.is_size:
            return super().unfamiliar(cells, past)
        low, high = np.fmin.reduce(past), np.fmax.reduce(past)
        below = max(low - (high - low) / 4, low * (low / high) ** 0.25 if low > 0 else -np.inf)
        return np.asarray((cells < below) | (cells > high + (high - low) / 4))

    @property
    def _largest(self) -> float:
        return 1e100

    def _numbers(self, series: pl.Series) -> pl.Series:
        return series.cast(pl.Float64)

    def _parsed(self, text: pl.Series) -> pl.Series:
        return text.cast(pl.Float64, strict=False)
