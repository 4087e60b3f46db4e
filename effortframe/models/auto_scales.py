"""Puts size and the numeric features on the scales that `Auto` works in."""

from functools import cached_property

import numpy as np

from effortframe.core.arrays import Floats, skewness, spaced, z_scale
from effortframe.core.auto_constants import REACH, SCALE_SAMPLE
from effortframe.core.normal import Normal, expectation_maximisation
from effortframe.data.projects import Projects

MOST_JOINT = 60  # with more numbers than this, a gap takes its plain mean


class Scales:
    """Size and the numeric features as z-scores, logged where that makes them less skewed, with gaps filled."""

    def __init__(self, history: Projects) -> None:
        numbers = self._numbers(history)
        self.varying = (z_scale(numbers)[1] > 0) | (np.arange(numbers.shape[1]) == 0)
        numbers = numbers[:, self.varying]
        self.least, most = np.fmin.reduce(numbers), np.fmax.reduce(numbers)
        self.shift, self.logged = np.zeros(len(most)), np.arange(len(most)) == 0
        for index, column in list(enumerate(numbers[spaced(len(numbers), SCALE_SAMPLE)].T))[1:]:
            column = column[~np.isnan(column)]
            if self.least[index] >= 0 and len(column) and np.ptp(column) > 0:
                self.shift[index] = 0 if self.least[index] > 0 else np.median(column[column > 0]) / 10
                self.logged[index] = skewness(np.log(column + self.shift[index])) < skewness(column) - 1e-6
        self.floor = np.where(np.arange(len(most)) == 0, 0, self.least / 2)
        self.centre, self.factor = z_scale(self._bend(numbers))
        self.factor[0] = self.factor[0] or 1
        self.scores = (self._bend(numbers) - self.centre) * self.factor
        low, high = np.minimum(np.fmin.reduce(self.scores), -1) - 1, np.maximum(np.fmax.reduce(self.scores), 1) + 1
        self.low, self.high = np.r_[-np.inf, np.maximum(low[1:], -REACH)], np.r_[np.inf, np.minimum(high[1:], REACH)]
        # An amount on a log scale, such as an expert's estimate, goes on mattering as size does.
        amounts = self.logged & (self.least > 0) & (np.arange(len(most)) > 0)
        self.low[amounts], self.high[amounts], self.floor[amounts] = -2 * REACH, 2 * REACH, self.least[amounts] / 1e3

    def __call__(self, projects: Projects) -> Floats:
        """A gap takes its conditional mean, which is the right stand-in for a model that is mostly linear."""
        bent = self._bend(self._numbers(projects)[:, self.varying])
        scores = ((bent - self.centre) * self.factor).clip(self.low, self.high)
        if np.isnan(scores).any():
            scores = self._joint.complete(scores) if scores.shape[1] <= MOST_JOINT else np.nan_to_num(scores)
        return np.asarray(scores)

    def log_size(self, scores: Floats) -> Floats:
        return np.asarray(self.centre[0] + scores[:, 0] / self.factor[0])

    @cached_property
    def _joint(self) -> Normal:
        scores = self.scores[spaced(len(self.scores), SCALE_SAMPLE)]
        return expectation_maximisation(scores, scores.shape[1] / 4, 2e-3, 30)

    def _bend(self, numbers: Floats) -> Floats:
        bent, logged = numbers.copy(), self.logged
        bent[:, logged] = np.log(np.maximum(numbers[:, logged], self.floor[logged]) + self.shift[logged])
        return bent

    @staticmethod
    def _numbers(projects: Projects) -> Floats:
        size = np.where(np.isnan(projects.size), 1, projects.size)  # a history with no size has one size
        return np.column_stack([size, projects.values[:, ~projects.is_category & ~projects.is_size]])
