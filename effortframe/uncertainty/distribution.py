"""Ranges and means from the errors that a model made on projects that it had not seen.

An error is log(actual / estimate) over the project's spread. The i-th smallest of n errors is taken as the
i / (n + 1) quantile of the next, which is exact for exchangeable projects whatever their distribution.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from effortframe.core.arrays import Floats

BAND, MOST_BANDS = 60, 10
LONE_OVERRUN = 1.5  # in logs
MOST_DOUBT = 1.0  # past this log variance, a mean says more about the assumed tail than about the project


@dataclass(frozen=True)
class Forecast:
    estimate: Floats
    spread: Floats
    errors: Floats  # sorted
    doubt: Floats  # the log variance that the project's own unknowns add, which `spread` includes

    def supports(self, probability: float) -> bool:
        return len(self.errors) >= errors_needed(probability)

    def quantile(self, probability: float) -> Floats:
        """NaN where there are too few errors to place it."""
        if not self.supports(probability):
            return np.full(len(self.estimate), np.nan)
        return np.asarray(self.estimate * np.exp((self.spread * self.error_at(np.array(probability))).clip(-50, 50)))

    def error_at(self, probability: Floats) -> Floats:
        return np.asarray(np.interp(probability, self._positions, self.errors))

    def range(self, level: float) -> tuple[Floats, Floats]:
        low, high = self.quantile((1 - level) / 2), self.quantile((1 + level) / 2)
        return np.minimum(low, self.estimate), np.maximum(high, self.estimate)

    def chance_above(self, budget: Floats) -> Floats:
        """The inverse of `quantile`. Past the extreme errors, the chance decays as an exponential tail would."""
        if not self.supports(0.25):
            return np.full(len(self.estimate), np.nan)
        error, errors = np.log(budget / self.estimate) / self.spread + 1e-9, self.errors
        decay = max(float(np.abs(errors - np.median(errors)).mean()), 1e-12)
        tail = np.exp(-np.maximum(error - errors[-1], errors[0] - error).clip(0) / decay) / (len(errors) + 1)
        inside = 1 - np.interp(error, errors, self._positions)
        return np.asarray(np.select([error > errors[-1], error < errors[0]], [tail, 1 - tail], inside))

    @property
    def _positions(self) -> Floats:
        return np.arange(1, len(self.errors) + 1) / (len(self.errors) + 1)


@dataclass(frozen=True)
class Overruns:
    """Held-out log(actual / estimate), in bands of projects with similar estimates.

    Means and totals use these as they happened. They depend on the far tail, and scaling a small task's hundredfold
    overrun by a large project's spread would make them absurd.
    """

    centres: Floats  # each band's median log estimate
    ratios: list[Floats]

    @classmethod
    def of(cls, estimate: Floats, ratio: Floats) -> Self:
        # One or two mistyped efforts would swamp a mean, so none counts for much more than the next worst do.
        fence = np.sort(ratio)[-1 - min(len(ratio) // 4, 2 + len(ratio) // 500)] + LONE_OVERRUN
        ratio = np.minimum(ratio, fence)
        steps = np.rint(1e7 * np.log(estimate / estimate.max())).astype(np.intp)
        order = np.argsort(steps * len(ratio) + np.arange(len(ratio)))  # stable, and far quicker than asking for that
        bands = np.array_split(order, int(np.clip(len(order) // BAND, 1, MOST_BANDS)))
        return cls(
            np.array([np.log(estimate[rows[len(rows) // 2]]) for rows in bands]), [ratio[rows] for rows in bands]
        )

    def place(self, estimate: Floats) -> Floats:
        """Each estimate's position among the bands, from 0; a fraction between two."""
        # Bands with one centre, where many estimates are equal, count as their middle.
        centres, band, count = np.unique(
            (self.centres - self.centres[0]).round(7), return_index=True, return_counts=True
        )
        return np.asarray(np.interp(np.log(estimate) - self.centres[0], centres, band + (count - 1) / 2))

    def mean(self, estimate: Floats, doubt: Floats) -> Floats:
        """Duan's smearing estimate, raised for any extra log variance."""
        means = [np.exp(band).mean() for band in self.ratios]
        lift = np.interp(self.place(estimate), np.arange(len(means)), means)
        return np.asarray(estimate * lift * np.exp(np.minimum(doubt, MOST_DOUBT) / 2))

    def quantiles(self, probabilities: Floats) -> Floats:
        """A row for each band."""
        return np.array([np.quantile(band, probabilities, method="inverted_cdf") for band in self.ratios])


def errors_needed(probability: float) -> int:
    """
    >>> errors_needed(0.9)
    9
    """
    return int(np.ceil(1 / min(probability, 1 - probability) - 1 - 1e-6))
