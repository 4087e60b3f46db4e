"""Turns the errors that a model made on projects that it had not seen into the distribution of its next ones.

An error is log(actual / estimate) over the project's spread. The i-th smallest of n is taken as the i / (n + 1)
quantile, which is exact for exchangeable projects. Few errors place the tails badly, so they lean on a logistic shape,
with a prior on its width. Many errors are weighed by how near their estimates are to the new one, since small and large
work go wrong differently. Unfinished work counts as Kaplan and Meier count a lower bound.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from effortframe.core.arrays import Bools, Floats, Ints
from effortframe.uncertainty.distribution import LOGITS, Distribution, tabulated
from effortframe.uncertainty.habit import Habit

FEWEST = 3  # errors, below which there is no range
SMOOTHING = 80  # the logistic shape counts for this many errors, and so do the errors of unlike projects
USUAL_ERROR, USUAL_WEIGHT = 0.5, 1.5  # the prior's mean absolute log error, and how many errors it counts for
FEW = 1.0  # a logistic width from n errors is too narrow by about 1 + FEW / n
MOST_BANDS, BAND = 7, 80  # errors to a band, at least
LONE_ERROR = 1.5  # how far, in logs, the worst error may pass the next worst ones: it may be a typing mistake


class Errors(NamedTuple):
    """What a model said of past projects that it had not seen, and what they took."""

    estimate: Floats
    spread: Floats
    actual: Floats
    size: Floats  # NaN where the model uses none
    at_least: Bools  # `actual` is only a lower bound

    def take(self, rows: Ints | Bools) -> "Errors":
        return Errors._make(part[rows] for part in self)

    @property
    def ratio(self) -> Floats:
        return np.log(self.actual / self.estimate)


class Calibration:
    def __init__(self, errors: Errors, *, centred: bool = False, optimism: float = 1.0) -> None:
        """`centred` says that the model aims at the median, so the estimate is to be read from the distribution.

        `optimism` is the factor by which real errors exceed the held-out ones.
        """
        self.count, self._centred = int((~errors.at_least).sum()), centred
        self.habit = Habit.learn(errors.take(~errors.at_least))
        self._keys, self._shapes = np.zeros(1), np.full((1, len(LOGITS)), np.nan)
        if self.count < FEWEST:
            return
        if self.habit:
            errors = errors.take(errors.at_least | ~self.habit.holds(errors.actual, errors.size))
        ratio, final = errors.ratio * optimism, ~errors.at_least
        fence = np.sort(ratio[final])[-1 - min(final.sum() // 4, 2 + final.sum() // 500)] + LONE_ERROR
        scaled = np.minimum(ratio, fence) / errors.spread
        order = np.lexsort([errors.at_least, scaled]) if errors.at_least.any() else np.argsort(scaled)
        scaled, final, key = scaled[order], final[order], np.log(errors.estimate[order])
        self._keys, weights = _bands(key, float(np.abs(ratio).mean()))
        usual = USUAL_ERROR / float(np.median(errors.spread))
        self._shapes = np.array([self._shape(scaled, final, own, usual) for own in weights])

    def __call__(self, estimate: Floats, spread: Floats, size: Floats) -> Distribution:
        band = np.interp(np.log(estimate), self._keys, np.arange(len(self._keys)))
        result = Distribution.of(self._shapes, estimate, spread, np.nan_to_num(band))
        if self.count < FEWEST:
            return result
        if self.habit:
            result = replace(result, habit=self.habit.amount(size), habit_chance=self.habit.chance(estimate, size))
        return replace(result, point=result.quantile(0.5)) if self._centred else result

    def _shape(self, errors: Floats, final: Bools, weights: Floats, usual: float) -> Floats:
        """`errors` are sorted."""
        middle, own = len(LOGITS) // 2, weights[final]
        count, unit = own.sum() ** 2 / (own @ own), own @ own / own.sum()
        shape = finished = _quantiles(errors[final], own, unit)
        if not final.all():
            mass = kaplan_meier(weights, final)
            shape = _quantiles(errors[mass > 0], mass[mass > 0], unit)
        lean = 0.0 if self.habit else SMOOTHING / (SMOOTHING + count)
        # A model that aims at the median keeps its aim, unless many errors or unfinished work say otherwise.
        centre = shape[middle] - finished[middle] * (self._centred and not self.habit)
        around = finished[middle] * (not self._centred)
        width = np.average(np.abs(errors[final] - around), weights=own) * (count / (count - 1)) ** (not self._centred)
        width = max(width, 1e-9) ** (1 - (prior := USUAL_WEIGHT / (USUAL_WEIGHT + count))) * usual**prior
        logistic = centre + LOGITS / np.log(4) * width * (1 + FEW / count)
        shape = lean * logistic + (1 - lean) * shape
        if self._centred and not self.habit:
            shape -= (shape[middle] - centre) * (1 - np.abs(LOGITS) / np.log(9)).clip(0)
            shape = np.r_[np.minimum.accumulate(shape[middle::-1])[:0:-1], np.maximum.accumulate(shape[middle:])]
        return np.asarray(shape)


def kaplan_meier(weights: Floats, final: Bools) -> Floats:
    """Each sorted value's share, once every lower bound has passed its own on to the values above it.

    >>> kaplan_meier(np.ones(4), np.array([True, False, True, True])).tolist()
    [1.0, 0.0, 1.5, 1.5]
    """
    at_risk, ends = np.cumsum(weights[::-1])[::-1], np.r_[final[:-1], True]
    hazard = np.where(ends, weights / at_risk, 0)
    return np.asarray(at_risk[0] * hazard * np.r_[1, np.cumprod(1 - hazard)[:-1]])


def _quantiles(errors: Floats, weights: Floats, unit: float) -> Floats:
    """`unit` is the weight of a typical error. With equal weights the levels are i / (n + 1)."""
    return tabulated(errors, (np.cumsum(weights) - weights / 2 + unit / 2) / (weights.sum() + unit))


def _bands(key: Floats, error: float) -> tuple[Floats, Floats]:
    """Log estimates at which to tabulate errors, and every error's weight at each.

    Tied projects' held-out estimates differ only through their own outcomes, and by far less than an error. A kernel
    at least that wide therefore cannot sort them by outcome, as bands of equal counts would.
    """
    count = min(len(key) // BAND, MOST_BANDS)
    low, high = np.quantile(key, [0.02, 0.98])
    width = max(error, float(key.std()) * 1.5 * len(key) ** -0.2, 1e-6)
    if count < 2 or high - low < width:
        return np.zeros(1), np.ones((1, len(key)))
    centres = np.linspace(low, high, count)
    return centres, np.exp(-0.5 * ((key - centres[:, None]) / width) ** 2) + SMOOTHING / len(key)
