"""What is predicted, and how much is known of it."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from effortframe.core.arrays import Bools, Floats, Ints


@dataclass(frozen=True)
class Outcome:
    """Each row is final, at least something, imputed, or absent. A lower bound is never a `value`."""

    value: Floats  # NaN unless it is final or imputed
    floor: Floats  # what unfinished work has reached so far; 0 otherwise
    unfinished: Bools
    imputed: Bools
    group: Ints  # rows that are one piece of evidence share a number
    name: str = "effort"
    exponent: float = 1.0  # of size, before the data speak

    @classmethod
    def of(cls, value: Floats, name: str = "effort", exponent: float = 1.0) -> Self:
        """Final wherever it is known."""
        no = np.zeros(len(value), bool)
        return cls(value, np.zeros(len(value)), no, no, np.arange(len(value)), name, exponent)

    @property
    def final(self) -> Bools:
        return np.asarray(~np.isnan(self.value) & ~self.imputed)

    @property
    def at_least(self) -> Bools:
        return np.asarray(self.floor > 0)

    def offset(self, size: Floats) -> Floats:
        """The part of the log outcome that size accounts for; none where there is no size."""
        return np.asarray(self.exponent * np.log(np.where(np.isnan(size), 1, size)))

    def take(self, rows: Ints) -> Self:
        arrays = ("value", "floor", "unfinished", "imputed", "group")
        return replace(self, **{name: getattr(self, name).take(rows) for name in arrays})

    def absent(self) -> Self:
        return self.of(np.full(len(self.value), np.nan), self.name, self.exponent)
