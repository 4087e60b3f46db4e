"""Turns the errors that a model made on projects that it had not seen into the distribution of its next ones.

An error is log(actual / estimate), over the project's spread. Few errors place the tails badly, so they lean on a
logistic shape, with a prior on its width. Many are weighed by how near their estimates are to the new one, since small
and large work go wrong differently, and by how recent they are. Unfinished work counts as Kaplan and Meier count a
lower bound.
"""

from dataclasses import replace

import numpy as np

from effortframe.core.arrays import Bools, Floats, spaced, stable_order
from effortframe.uncertainty.distribution import LOGITS, Distribution, tabulated
from effortframe.uncertainty.habit import Habit
from effortframe.uncertainty.past_errors import Errors

FEWEST = 3  # errors, below which there is no range
SMOOTHING = 80  # the logistic shape counts for this many errors; for an eighth of that beside a habit, which skews them
USUAL_ERROR, USUAL_WEIGHT = 0.5, 1.5  # the prior's mean absolute log error, and how many errors it counts for
FEW = 1.3  # a logistic width from n errors is too narrow by about 1 + FEW / n
MOST_BANDS, BAND = 7, 80  # errors to a band, at least
POOLED = 10  # all the errors together count for this many in each band, and hold its trend back as much
LONE_ERROR = 1.5  # how far, in logs, the worst error may pass the next worst ones: it may be a typing mistake
MOST_ERRORS, MOST_POINTS = 10_000, 2_000  # that are used, and that a shape is drawn through
_MIDDLE = len(LOGITS) // 2


class Calibration:
    def __init__(self, errors: Errors, *, centred: bool = False, optimism: float = 1.0) -> None:
        """`centred` says that the model aims at the median, so the estimate is to be read from the distribution.

        `optimism` is the factor by which real errors exceed the held-out ones.
        """
        self.count, self._centred = int((~errors.at_least).sum()), centred
        self._keys, self._spreads, self._shapes = np.zeros(1), np.ones(1), np.full((1, len(LOGITS)), np.nan)
        errors = errors.take(spaced(len(errors.actual), MOST_ERRORS))
        recency = errors.recency
        self.habit = Habit.learn(errors.take(~errors.at_least), recency[~errors.at_least])
        if self.count < FEWEST:
            return
        if self.habit:
            # A bound below the habitual amount may yet end on it, so it says nothing of the other outcomes.
            beyond = errors.actual > self.habit.amount(errors.size)
            off = ~self.habit.holds(errors.actual, errors.size) & (~errors.at_least | beyond)
            errors, recency = errors.take(off), recency[off]
        ratio, final, key = errors.ratio * optimism, ~errors.at_least, np.log(errors.estimate)
        fence = np.sort(ratio[final])[-1 - min(final.sum() // 4, 2 + final.sum() // 500)] + LONE_ERROR
        self._keys, nearness = _bands(key, float(np.abs(ratio[final]).mean()))
        self._spreads = np.exp(nearness @ np.log(errors.spread) / nearness.sum(axis=1))
        scaled, shapes = np.minimum(ratio, fence) / self._relative(key, errors.spread), []
        for centre, weights in zip(self._keys, nearness * recency, strict=True):
            level = scaled - (
                _trend(key, scaled, weights * final) * (key - centre).clip(-2, 2) if len(nearness) > 1 else 0
            )
            order = stable_order(level)
            shapes.append(self._shape(level[order], final[order], weights[order]))
        self._shapes = np.array(shapes)

    def __call__(
        self, estimate: Floats, spread: Floats, size: Floats, unknown: Floats | float = 0, of_size: Floats | float = 0
    ) -> Distribution:
        """`unknown` and `of_size` are log variances to add, for unknown features and for an uncertain size."""
        key = np.log(estimate)
        band, spread = (
            np.nan_to_num(np.interp(key, self._keys, np.arange(len(self._keys)))),
            self._relative(key, spread),
        )
        result = Distribution.of(self._shapes, estimate, np.minimum(spread, 1), band)
        if self.count < FEWEST:
            return result
        # Doubt beyond the usual is taken as normal: scaling up a long tail would make the mean absurd.
        result = result.blurred(result.deviation() ** 2 * (np.maximum(spread, 1) ** 2 - 1) + unknown + of_size)
        if self.habit:
            sharp = np.exp(-np.asarray(of_size) / 0.02)  # a habit of an uncertain size is no one amount
            result = replace(
                result, habit=self.habit.amount(size), habit_chance=self.habit.chance(estimate, size) * sharp
            )
        return replace(result, point=result.quantile(0.5)) if self._centred else result

    def _relative(self, key: Floats, spread: Floats) -> Floats:
        """A band has its own width, so only what sets a project apart within it counts. A habit misleads a model's own
        idea of that."""
        return np.ones(len(key)) if self.habit else spread / np.interp(key, self._keys, self._spreads)

    def _shape(self, errors: Floats, final: Bools, weights: Floats) -> Floats:
        """`errors` are sorted."""
        own = weights[final]
        count = max(float(own.sum() ** 2 / (own @ own)), 2.0)
        finished = _quantiles(errors[final], own, count)
        shape = finished if final.all() else _quantiles(errors, kaplan_meier(weights, final), count)
        # A model that aims at the median keeps its aim, as far as few errors go; only unfinished work can move it.
        aims = self._centred and not self.habit
        around = 0.0 if aims else finished[_MIDDLE]
        centre = around + shape[_MIDDLE] - finished[_MIDDLE]
        width = np.average(np.abs(errors[final] - around), weights=own) * (1 if aims else count / (count - 1))
        prior = USUAL_WEIGHT / (USUAL_WEIGHT + count)
        # A few efforts can agree by chance, and a width near zero would leave the prior no say.
        width = max(width, USUAL_ERROR * prior / 2) ** (1 - prior) * USUAL_ERROR**prior * (1 + FEW / count)
        smoothing = SMOOTHING / 8 if self.habit else SMOOTHING
        shape = shape + smoothing / (smoothing + count) * (centre + LOGITS / np.log(4) * width - shape)
        shape -= (shape[_MIDDLE] - centre) * (1 - np.abs(LOGITS) / np.log(9)).clip(0)
        return np.asarray(
            np.r_[np.minimum.accumulate(shape[_MIDDLE::-1])[:0:-1], np.maximum.accumulate(shape[_MIDDLE:])]
        )


def kaplan_meier(weights: Floats, final: Bools) -> Floats:
    """Each sorted value's share, once every lower bound has passed its own on to the values above it.

    >>> kaplan_meier(np.ones(4), np.array([True, False, True, True])).tolist()
    [1.0, 0.0, 1.5, 1.5]
    """
    at_risk, ends = np.cumsum(weights[::-1])[::-1], np.r_[final[:-1], True]
    hazard = np.where(ends, weights / at_risk, 0)
    return np.asarray(at_risk[0] * hazard * np.r_[1, np.cumprod(1 - hazard)[:-1]])


def _quantiles(errors: Floats, weights: Floats, count: float) -> Floats:
    """The weighted errors as `count` equal ones, so that a far error of little weight stays as rare as it is."""
    points = min(round(count), MOST_POINTS)
    levels = (np.arange(points) + 0.5) / points
    return tabulated(errors[np.searchsorted(np.cumsum(weights) / weights.sum(), levels + 1e-9)], levels)


def _trend(key: Floats, errors: Floats, weights: Floats) -> float:
    """A local slope. Without it, the band of the largest projects would take after the many smaller ones."""
    away = key - np.average(key, weights=weights)
    return float((weights * away) @ errors.clip(-2, 2) / ((weights * away) @ away + POOLED))


def _bands(key: Floats, error: float) -> tuple[Floats, Floats]:
    """Log estimates at which to tabulate errors, and every error's weight at each.

    Tied projects' held-out estimates differ only through their own outcomes, and by far less than an error. A kernel
    at least that wide therefore cannot sort them by outcome, as bands of equal counts would.
    """
    count = min(len(key) // BAND, MOST_BANDS)
    width = max(error, float(key.std()) * 1.5 * len(key) ** -0.2, 1e-6)
    if count < 2 or np.ptp(ends := np.quantile(key, [0.02, 0.998])) < width:
        return np.zeros(1), np.ones((1, len(key)))
    centres = np.linspace(ends[0], ends[1], count)
    return centres, np.exp(-0.5 * ((key - centres[:, None]) / width) ** 2) + POOLED / len(key)
