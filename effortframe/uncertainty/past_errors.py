"""What a model said of past projects that it had not seen, and what they took."""

from typing import NamedTuple

import numpy as np

from effortframe.core.arrays import Bools, Floats, Ints, ranks

HALF_LIFE = 200  # in later projects, plus an eighth of the history: ways of working and of booking hours change


class Errors(NamedTuple):
    estimate: Floats
    spread: Floats
    actual: Floats
    size: Floats  # NaN where the model uses none
    at_least: Bools  # `actual` is only a lower bound
    when: Floats  # in days; NaN without a date

    def take(self, rows: Ints | Bools) -> "Errors":
        return Errors._make(part[rows] for part in self)

    @property
    def ratio(self) -> Floats:
        return np.log(self.actual / self.estimate)

    @property
    def recency(self) -> Floats:
        """Each error's weight."""
        n = len(self.when)
        return np.ones(n) if np.isnan(self.when).all() else 0.5 ** ((1 - ranks(self.when)) * n / (HALF_LIFE + n / 8))
