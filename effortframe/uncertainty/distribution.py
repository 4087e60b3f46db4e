"""The distributions of a batch of outcomes. Every column of a result, every total and every date is read from one.

A row's log outcome is its `location`, plus its `scale` times an error. The error's quantiles are tabulated against the
logit of the probability and go on in a straight line, which gives the outcome a power-law tail: work that has already
run far over is then expected to need a share of that again. Two things can change a row: a habit, which is a chance of
taking exactly one amount, and a floor that the outcome has already reached.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from statistics import NormalDist
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from effortframe.core.arrays import Bools, Floats, Ints, blocks

STEP = 0.1
LOGITS: Floats = np.arange(-70, 71, dtype=np.float64) * STEP  # where errors are tabulated
LEVELS = 1 / (1 + np.exp(-LOGITS))
NORMAL = np.array([NormalDist().inv_cdf(level) for level in LEVELS])
RAREST = 5e-4  # means and draws stop at this tail, past which the history has nothing to say
_SAME = 1e-9  # amounts this close, in logs, are equal


@dataclass(frozen=True)
class Distribution:
    """Methods take one value for all rows, one per row, or a matrix with a row each. NaN shapes give NaN answers."""

    shapes: Floats  # a table of error quantiles, one row per shape
    point: Floats  # the estimate, which for some models is not the median
    location: Floats
    scale: Floats
    shape: Floats  # a row of `shapes`; a fraction blends two
    blur: Floats  # this many standard normal quantiles are added to the error's, for what is unknown of the project
    habit: Floats  # the habitual amount
    habit_chance: Floats
    floor: Floats

    @classmethod
    def of(cls, shapes: Floats, point: Floats, scale: Floats, shape: Floats) -> Self:
        nothing = np.zeros(len(point))
        return cls(shapes, point, np.log(point), scale, shape, nothing, point, nothing, nothing)

    @classmethod
    def of_draws(cls, draws: Floats) -> Self:
        """From a row of simulated outcomes for each."""
        ordered, count = np.sort(np.log(draws), axis=1), draws.shape[1]
        shapes = tabulated(ordered, np.arange(1, count + 1) / (count + 1))
        middle = shapes[:, len(LOGITS) // 2]
        return cls.of(shapes - middle[:, None], np.exp(middle), np.ones(len(draws)), np.arange(len(draws), dtype=float))

    @classmethod
    def concat(cls, parts: Sequence[Self]) -> Self:
        first = np.cumsum([0, *(len(part.shapes) for part in parts)])
        parts = [replace(part, shape=part.shape + shift) for part, shift in zip(parts, first, strict=False)]
        return cls(*(np.concatenate([getattr(part, own.name) for part in parts]) for own in fields(cls)))

    def __len__(self) -> int:
        return len(self.point)

    def take(self, rows: Ints | Bools | slice) -> Self:
        return replace(self, **{own.name: getattr(self, own.name)[rows] for own in fields(self)[1:]})

    @property
    def known(self) -> Bools:
        """The rows whose history was long enough to say anything of their errors."""
        return np.asarray(~np.isnan(self.shapes[self.shape.astype(np.intp), 0] + self.point))

    def deviation(self) -> Floats:
        """The sd of a normal log outcome with the same 80% range, habit and floor apart."""
        ends = len(LOGITS) // 2 + np.array([[-22, 22]])
        return np.asarray(np.diff(self._error_at(ends))[:, 0] / np.diff(NORMAL[ends])[0])

    def blurred(self, variance: Floats | float) -> Self:
        """With more variance of the log outcome, and the same median."""
        deviation = self.deviation()
        return replace(self, blur=self.blur + np.sqrt(deviation**2 + variance) - deviation)

    def given_at_least(self, floor: Floats) -> Self:
        """The same outcomes, once they have reached `floor`. The estimate of such a row is its new median."""
        if not (floor > 0).any():
            return self
        result = replace(self, floor=np.fmax(self.floor, floor))
        median = np.fmax(np.where(self.known, result.quantile(0.5), self.point), floor)
        return replace(result, point=np.where(floor > 0, median, self.point))

    def quantile(self, probability: float | Floats) -> Floats:
        level = _by_row(probability)
        beyond = (1 - level) * self._reaching_floor() if self.floor.any() else 1 - level
        if self.habit_chance.any():
            chance, habit = self.habit_chance[:, None], self.habit[:, None]
            above = (1 - chance) * self._smooth_survival(np.log(habit))
            amounts = self._smooth_inverse(np.where(beyond < above, beyond, beyond - chance) / (1 - chance))
            amounts = np.where((above <= beyond) & (beyond < above + chance), habit, amounts)
        else:
            amounts = self._smooth_inverse(beyond)
        amounts = np.maximum(amounts, self.floor[:, None])
        return np.asarray(amounts if np.ndim(probability) == 2 else amounts[:, 0])

    def survival(self, amount: float | Floats) -> Floats:
        """The chance of more than `amount`."""
        chance = self._survival(np.log(np.maximum(_by_row(amount), 1e-300)) + _SAME)
        if self.floor.any():
            chance = np.where(_by_row(amount) < self.floor[:, None], 1, np.minimum(chance / self._reaching_floor(), 1))
        return np.asarray(chance if np.ndim(amount) == 2 else chance[:, 0])

    def cdf(self, amount: float | Floats) -> Floats:
        return 1 - self.survival(amount)

    def interval(self, level: float) -> tuple[Floats, Floats]:
        """The central range, stretched if need be to hold the estimate."""
        low, high = self.quantile(np.array([[1 - level, 1 + level]]) / 2).T
        return np.minimum(low, self.point), np.maximum(high, self.point)

    def mean(self) -> Floats:
        levels = np.r_[RAREST, LEVELS[2:-2:2], 1 - RAREST]
        weights = np.diff(np.r_[0, (levels[1:] + levels[:-1]) / 2, 1])
        parts = (self.take(rows).quantile(levels[None]) @ weights for rows in blocks(len(self), len(levels), 1 << 15))
        return np.concatenate([np.empty(0), *parts])

    def sample(self, scores: Floats) -> Floats:
        """Outcomes from standard normal scores, a row of them for each. Correlated scores give correlated outcomes."""
        from scipy.special import ndtr

        return self.quantile(ndtr(scores).clip(RAREST, 1 - RAREST))

    def _reaching_floor(self) -> Floats:
        floor = self.floor[:, None]
        return np.where(floor > 0, self._survival(np.log(np.maximum(floor, 1e-300)) - _SAME), 1)

    def _survival(self, logs: Floats) -> Floats:
        chance = self.habit_chance[:, None]
        return np.asarray((1 - chance) * self._smooth_survival(logs) + chance * (logs < np.log(self.habit)[:, None]))

    def _error_at(self, knot: Ints) -> Floats:
        lower = self.shape.astype(np.intp)[:, None]
        place, flat, blend = lower * len(LOGITS) + knot, self.shapes.ravel(), self.shape[:, None] - lower
        errors = flat.take(place)
        if blend.any():
            errors += blend * (flat.take(place + len(LOGITS), mode="clip") - errors)
        return np.asarray(self.scale[:, None] * errors + self.blur[:, None] * NORMAL.take(knot))

    def _smooth_inverse(self, beyond: Floats) -> Floats:
        beyond = beyond.clip(1e-280, 1 - 1e-16)
        place = (np.log((1 - beyond) / beyond) - LOGITS[0]) / STEP
        knot = np.fmax(place, 0).astype(np.intp).clip(0, len(LOGITS) - 2)
        below = self._error_at(knot)
        error = below + (place - knot) * (self._error_at(knot + 1) - below)
        return np.asarray(np.exp((self.location[:, None] + error).clip(-600, 600)))

    def _smooth_survival(self, logs: Floats) -> Floats:
        error = logs - self.location[:, None]
        knot = np.zeros(error.shape, np.intp)
        for stride in 2 ** np.arange(len(LOGITS).bit_length())[::-1]:
            further = np.minimum(knot + stride, len(LOGITS) - 2)
            knot = np.where(self._error_at(further) <= error, further, knot)
        below = self._error_at(knot)
        logit = LOGITS[knot] + STEP * (error - below) / np.maximum(self._error_at(knot + 1) - below, 1e-14)
        return np.asarray(1 / (1 + np.exp(logit.clip(-600, 600))))


def tabulated(errors: Floats, levels: Floats) -> Floats:
    """A shape through sorted errors at their probabilities. Past them, each tail goes on as its outer fifth falls off.

    >>> tabulated(np.array([-1.0, 0, 3]), np.array([0.25, 0.5, 0.75]))[[70, 75]].round(3).tolist()
    [0.0, 1.365]
    """
    logits = np.log(levels / (1 - levels))

    def at(points: ArrayLike) -> Floats:  # `errors` may have several rows
        below, part = np.divmod(np.interp(np.asarray(points), logits, np.arange(len(logits))), 1)
        low, high = (errors.take(below.astype(np.intp) + step, axis=-1, mode="clip") for step in (0, 1))
        return np.asarray(low + part * (high - low))

    shape = at(LOGITS)
    for side, end in ((-1, 0), (1, -1)):
        edge = side * min(1.4, 0.5 * abs(logits[end]))
        outer = side * logits > side * edge
        rise, run = (
            (errors[..., outer] - at(np.array([edge]))).sum(axis=-1, keepdims=True),
            (logits[outer] - edge).sum(),
        )
        shape += side * (rise / run if run else 0) * np.maximum(side * (LOGITS - logits[end]), 0)
    return np.asarray(shape)


def _by_row(values: float | Floats) -> Floats:
    array = np.asarray(values, dtype=float)
    return array if array.ndim == 2 else array.reshape(-1, 1)
