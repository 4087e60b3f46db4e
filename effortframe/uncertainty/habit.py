"""Many teams book exactly what was estimated for much of their work. No smooth distribution can say that."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from effortframe.core.arrays import Bools, Floats, spaced
from effortframe.uncertainty.past_errors import Errors

LEAST_SHARE, FEWEST = 0.1, 5  # of the projects on one rate, and off it
SAMPLE = 5_000


@dataclass(frozen=True)
class Habit:
    """One effort per unit of size that keeps recurring, and a logistic regression for the chance of it."""

    rate: float
    typical_size: float
    coefficients: Floats

    @classmethod
    def learn(cls, errors: Errors, weights: Floats) -> Self | None:
        sample = spaced(len(weights), SAMPLE)
        errors, weights = errors.take(sample), weights[sample]
        rates = np.log(errors.actual / errors.size)
        if len(rates) < 2 * FEWEST or np.isnan(rates).any():
            return None
        _, first, counts = np.unique((rates - rates[0]).round(6), return_index=True, return_counts=True)
        if not max(FEWEST, LEAST_SHARE * len(rates)) <= counts.max() <= len(rates) - FEWEST:
            return None
        habit = cls(
            float((errors.actual / errors.size)[first[counts.argmax()]]), float(np.median(errors.size)), np.zeros(4)
        )
        terms, usual = habit._terms(errors.estimate, errors.size), habit.holds(errors.actual, errors.size)
        ridge, coefficients = np.diag([0.1, 3, 1, 1]), habit.coefficients
        for _ in range(6):
            chance = 1 / (1 + np.exp(-terms @ coefficients))
            information = (terms.T * (weights * chance * (1 - chance))) @ terms + ridge
            coefficients = coefficients + np.linalg.solve(
                information, terms.T @ (weights * (usual - chance)) - ridge @ coefficients
            )
        return replace(habit, coefficients=coefficients)

    def amount(self, size: Floats) -> Floats:
        return size * self.rate

    def holds(self, actual: Floats, size: Floats) -> Bools:
        return np.asarray(np.abs(np.log(actual / self.amount(size))) < 2e-6)

    def chance(self, estimate: Floats, size: Floats) -> Floats:
        return np.asarray(1 / (1 + np.exp(-(self._terms(estimate, size) @ self.coefficients).clip(-9, 5))))

    def _terms(self, estimate: Floats, size: Floats) -> Floats:
        """The habit weakens or grows with size, and as the model sees reasons for more or less than usual."""
        away = np.log(estimate / self.amount(size)).clip(-2, 2)
        scale = np.log(size / self.typical_size).clip(-4, 4)
        return np.column_stack([np.ones(len(size)), scale, away.clip(0), (-away).clip(0)])
