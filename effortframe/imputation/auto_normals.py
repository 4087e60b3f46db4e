"""The default imputer's models: one multivariate normal on each of the raw, root and log scales.

Exact sums, such as a size and its parts, hold only on the raw scale, while most relations between skewed counts are
straighter on the others. Each model also says how sure it is of a cell, so they can be weighed cell by cell.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from effortframe.core.arrays import Bools, Floats, Ints, blocks, pattern_labels, spaced
from effortframe.core.design import Design
from effortframe.core.normal import Gaps, expectation_maximisation
from effortframe.core.threads import product

MOST_ROWS = 2_000  # more would barely change the moments
MOST_DUMMIES = 48


class Guess(NamedTuple):
    value: Floats  # one column for a number; one per dummy for a category
    doubt: Floats
    fitted: Floats  # the value before a donor's own pull is taken out, so equal for rows that are otherwise equal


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
        self.fit = expectation_maximisation(self.bend(design(values[spaced(len(values), MOST_ROWS)])), prior, 2e-3, 30)

    def bend(self, matrix: Floats) -> Floats:
        """A design matrix on this scale."""
        matrix, own = matrix.copy(order="K"), self.bent[self.design.source]
        shifted = np.maximum(matrix[:, own], self.least[self.bent] / 2) + self.shift[self.bent]
        matrix[:, own] = np.log(shifted) if self.power == 0 else np.sqrt(shifted)
        return matrix

    def unbend(self, bent: Floats, column: int) -> Floats:
        if not self.bent[column]:
            return bent
        return np.asarray(np.exp(bent.clip(-300, 300)) - self.shift[column] if self.power == 0 else bent * np.abs(bent))


def scaled_normals(values: Floats, is_category: Bools) -> list[ScaledNormal]:
    """The first has almost no prior, so that exact relations survive. The others have a quarter project per column."""
    design = Design.learn(values, is_category, most=int(np.clip(MOST_DUMMIES // max(is_category.sum(), 1), 2, 8)))
    prior = len(design) / 4
    return [ScaledNormal(values, is_category, design, *scale) for scale in ((1, 0.01), (0.5, prior), (0, prior))]


class Conditionals:
    """Some rows under one model. One E step serves every column: those that a row lacks, and those that it has."""

    def __init__(self, normal: ScaledNormal, matrix: Floats, gaps: Gaps, labels: Ints) -> None:
        self.normal, self.labels, self.mask, self.variance = normal, labels, np.isnan(matrix), np.zeros(matrix.shape)
        self.centred = normal.fit.centred(normal.bend(matrix), self.variance, gaps)
        self.pull = product(self.centred, normal.fit.precision)
        self.distance = np.vecdot(self.pull, self.centred)  # Mahalanobis, squared

    def of_gaps(self, rows: Ints, column: int, observed: int) -> Guess:
        """For rows that lack the column."""
        cells = np.ix_(rows, self.normal.design.source == column)
        return self._guess(column, observed, self.centred[cells], self.variance[cells], self.distance[rows], 0.0)

    def left_out(self, rows: Ints, column: int, observed: int) -> Guess:
        """For donors, as if they lacked it. With K their marginal precision, the residual is inv(K[own]) (K z)[own]."""
        own, (pattern, precisions, source) = np.flatnonzero(self.normal.design.source == column), self._precisions
        present, pattern = np.unique(pattern[rows], return_inverse=True)
        square = precisions[np.ix_(present, source == column)].reshape(-1, len(own), len(own))
        covariance = (1 / square if len(own) == 1 else np.linalg.inv(square)).take(pattern, axis=0)
        cells = rows[:, None] * self.pull.shape[1] + own
        pull = self.pull.take(cells)
        residual = np.einsum("rij,rj->ri", covariance, pull)
        distance = (self.distance[rows] - np.einsum("ri,ri->r", pull, residual)).clip(0)
        variance = np.diagonal(covariance, axis1=1, axis2=2)
        return self._guess(column, observed, self.centred.take(cells) - residual, variance, distance, residual)

    def _guess(
        self, column: int, observed: int, centred: Floats, variance: Floats, distance: Floats, residual: Floats | float
    ) -> Guess:
        """A donor's residual is corrected for its own pull on the fit."""
        fit, own, unbend = self.normal.fit, self.normal.design.source == column, self.normal.unbend
        leverage = ((1 + distance) / (observed + fit.prior))[:, None]
        fitted = fit.mean[own] + centred * fit.unit[own]
        mean = fitted - residual * (1 / (1 - np.minimum(leverage, 0.8)) - 1) * fit.unit[own]
        sd = np.sqrt(variance * (1 + leverage)) * fit.unit[own]
        doubt = (unbend(mean + sd, column) - unbend(mean - sd, column)) / 2
        return Guess(unbend(mean, column), doubt, unbend(fitted, column))

    @cached_property
    def _precisions(self) -> tuple[Ints, Floats, Ints]:
        """Each row's pattern; the entries of each pattern's marginal precision within a feature; and their features."""
        source, (_, first, pattern) = self.normal.design.source, np.unique(self.labels, True, True)
        within, parts = source[:, None] == source, blocks(len(first), len(source) ** 2, 1 << 16)
        entries = [self.normal.fit.marginal_precisions(self.mask[first[part]])[:, within] for part in parts]
        return pattern, np.vstack(entries), source[np.nonzero(within)[0]]


def conditionals(normals: list[ScaledNormal], values: Floats) -> list[Conditionals]:
    matrix = normals[0].design(values)
    gaps, labels = Gaps(np.isnan(matrix)), pattern_labels(np.isnan(values))
    return [Conditionals(normal, matrix, gaps, labels) for normal in normals]
