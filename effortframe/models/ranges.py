"""Ranges from the errors that a model made on projects that it had not seen.

An error is log(actual / estimate) over the project's spread. The i-th smallest of n errors is taken as the
i / (n + 1) quantile of the next, which is exact for exchangeable projects whatever their distribution.
"""

from dataclasses import dataclass

import numpy as np

from effortframe.core.arrays import Floats

_GRID = 1.02  # the step between the spreads at which the mean is worked out


@dataclass(frozen=True)
class Forecast:
    estimate: Floats
    spread: Floats
    errors: Floats  # sorted

    def supports(self, probability: float) -> bool:
        return len(self.errors) >= errors_needed(probability)

    def quantile(self, probability: float) -> Floats:
        """NaN where there are too few errors to place it."""
        if not self.supports(probability):
            return np.full(len(self.estimate), np.nan)
        return self.at(float(np.interp(probability, self._positions, self.errors)))

    def range(self, level: float) -> tuple[Floats, Floats]:
        low, high = self.quantile((1 - level) / 2), self.quantile((1 + level) / 2)
        return np.minimum(low, self.estimate), np.maximum(high, self.estimate)

    def at(self, error: Floats | float) -> Floats:
        return self.estimate * np.exp((self.spread * error).clip(-50, 50))

    def mean(self) -> Floats:
        """Duan's smearing estimate. A fixed grid of spreads keeps the cost linear and projects independent."""
        if not len(self.errors):
            return np.full(len(self.estimate), np.nan)
        below, share = np.divmod(np.log(self.spread) / np.log(_GRID), 1)
        steps, place = np.unique(np.r_[below, below + 1], return_inverse=True)
        lift = np.log([np.exp((_GRID**step * self.errors).clip(-50, 50)).mean() for step in steps])[place]
        return np.asarray(self.estimate * np.exp((1 - share) * lift[: len(share)] + share * lift[len(share) :]))

    def chance_above(self, budget: Floats) -> Floats:
        """The inverse of `quantile`. Past the extreme errors, the chance decays as an exponential tail would."""
        if not self.supports(0.25):
            return np.full(len(self.estimate), np.nan)
        error, errors = np.log(budget / self.estimate) / self.spread + 1e-9, self.errors
        decay = max(float(np.abs(errors - np.median(errors)).mean()), 1e-12)
        tail = np.exp(-np.maximum(error - errors[-1], errors[0] - error).clip(0) / decay) / (len(errors) + 1)
        inside = 1 - np.interp(error, errors, self._positions)
        return np.select([error > errors[-1], error < errors[0]], [tail, 1 - tail], inside)

    @property
    def _positions(self) -> Floats:
        return np.arange(1, len(self.errors) + 1) / (len(self.errors) + 1)


def errors_needed(probability: float) -> int:
    """
    >>> errors_needed(0.9)
    9
    """
    return int(np.ceil(1 / min(probability, 1 - probability) - 1 - 1e-6))
