"""The default imputer's models: one multivariate normal on each of the raw, root and log scales.

Exact sums, such as a size and its parts, hold only on the raw scale, while most relations between skewed counts are
straighter on the others. Each model also says how sure it is of a cell, so they can be weighed cell by cell.
"""

from typing import NamedTuple

import numpy as np

from effortframe.core.arrays import Bools, Floats, spaced
from effortframe.core.design import Design
from effortframe.core.normal import expectation_maximisation

MOST_ROWS = 3_000  # more would barely change the moments
MOST_DUMMIES = 48


class Guess(NamedTuple):
    value: Floats  # one column for a number; one per dummy for a category
    doubt: Floats


class ScaledNormal:
    def __init__(self, values: Floats, is_category: Bools, design: Design, power: float, prior: float) -> None:
        self.design, self.power = design, power
        self.least = np.fmin.reduce(values, axis=0)
        self.bent = ~is_category & (self.least >= 0) & (power != 1)
        # A shift in proportion to the column lets zeros be logged, whatever the unit.
        self.shift = np.zeros(len(self.least))
        for column in np.flatnonzero(self.bent & (self.least == 0) & (power == 0)):
            positive = values[values[:, column] > 0, column]
            self.shift[column] = np.median(positive) / 10 if len(positive) else 1
        self.fit = expectation_maximisation(self._matrix(values[spaced(len(values), MOST_ROWS)]), prior, 2e-3, 30)

    def guess(self, values: Floats, column: int, observed: int) -> Guess:
        """A column from the others. A row that has it is a donor, and is corrected for its own pull on the fit."""
        matrix, own = self._matrix(values), self.design.source == column
        truth = matrix[:, own]
        matrix[:, own] = np.nan
        variance = np.zeros(matrix.shape)
        centred, fit = self.fit.centred(matrix, variance), self.fit
        mean = fit.mean[own] + centred[:, own] * fit.unit[own]
        leverage = ((1 + np.vecdot(centred @ fit.precision, centred)) / (observed + fit.prior))[:, None]
        mean = np.where(np.isnan(truth), mean, truth - (truth - mean) / (1 - np.minimum(leverage, 0.8)))
        sd = np.sqrt(variance[:, own] * (1 + leverage)) * fit.unit[own]
        return Guess(
            self._unbend(mean, column), (self._unbend(mean + sd, column) - self._unbend(mean - sd, column)) / 2
        )

    def _matrix(self, values: Floats) -> Floats:
        values = values.copy()
        shifted = np.maximum(values[:, self.bent], self.least[self.bent] / 2) + self.shift[self.bent]
        values[:, self.bent] = np.log(shifted) if self.power == 0 else np.sqrt(shifted)
        return self.design(values)

    def _unbend(self, bent: Floats, column: int) -> Floats:
        if not self.bent[column]:
            return bent
        return np.asarray(np.exp(bent.clip(-300, 300)) - self.shift[column] if self.power == 0 else bent * np.abs(bent))


def scaled_normals(values: Floats, is_category: Bools) -> list[ScaledNormal]:
    """The first has almost no prior, so that exact relations survive. The others have a quarter project per column."""
    design = Design.learn(values, is_category, most=int(np.clip(MOST_DUMMIES // max(is_category.sum(), 1), 2, 8)))
    prior = len(design) / 4
    return [
        ScaledNormal(values, is_category, design, *scale) for scale in ((1, 0.01), (1, prior), (0.5, prior), (0, prior))
    ]


def surest(guesses: Floats, doubts: Floats, actual: Floats) -> Floats:
    """Each cell leans towards the model that is surest of it, after scaling its doubts to its errors on the donors."""
    errors = np.abs(guesses[:, : len(actual)] - actual).mean(axis=1) + 1e-9 * np.ptp(actual)
    doubts = doubts + 1e-9 * np.ptp(actual)
    doubts = doubts * (errors / doubts[:, : len(actual)].mean(axis=1))[:, None]
    weights = (doubts.min(axis=0) / doubts) ** 4
    return np.asarray((weights * guesses).sum(axis=0) / weights.sum(axis=0))
