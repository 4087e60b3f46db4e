"""Dates, as days since 1970."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from effortframe.core.arrays import Floats
from effortframe.data.features.number import Number
from effortframe.data.validation import LAST_DAY, days


@dataclass(frozen=True)
class Date(Number):
    kind = "date"

    @classmethod
    def claims(cls, series: pl.Series) -> bool:
        return series.dtype in (pl.Date, pl.Datetime)

    def decoded(self, cells: Floats) -> pl.Series:
        return super().decoded(cells).round().cast(pl.Int32).cast(pl.Date)

    def label(self, cell: float) -> str:
        return str(np.datetime64(int(cell), "D"))

    @property
    def _largest(self) -> float:
        return LAST_DAY

    def _numbers(self, series: pl.Series) -> pl.Series:
        return days(series)

    def _parsed(self, text: pl.Series) -> pl.Series:
        return days(text.str.to_date("%Y-%m-%d", strict=False))
