"""How much less sure an estimate is for what a project leaves unknown, as extra variance of its log."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from effortframe.core.arrays import Bools, Floats, ranks, spaced
from effortframe.core.design import level_counts
from effortframe.data.projects import Projects

PROBES = 64  # projects on which a feature's influence is measured
LEAST_SHARE = 0.02  # of the usual variance: even a feature that seems not to matter may
SIZE_EXPONENT = 0.15  # how far the exponent of size may differ outside the sizes seen


class Doubt:
    def __init__(self, history: Projects, log_estimate: Callable[[Projects], Floats], usual: float) -> None:
        """`usual` is the variance of the model's log errors."""
        self._history, self._log_estimate, self._usual = history, log_estimate, usual
        self._influences: dict[int, float] = {}

    def of_cells(self, unknown: Bools) -> Floats:
        columns = np.flatnonzero(unknown.any(axis=0)).tolist()
        for column in columns:
            if column not in self._influences:
                self._influences[column] = self._influence(column) + LEAST_SHARE * self._usual
        return np.asarray(unknown[:, columns] @ np.array([self._influences[column] for column in columns]), dtype=float)

    def of_size(self, new: Projects) -> Floats:
        """For a size outside the history, or a missing one that is not a feature."""
        past = self._history.size
        outside = np.fmax(np.log(np.maximum(past.min() / new.size, new.size / past.max())), 0)
        unknown = np.isnan(new.size) & ~new.is_size.any()
        return np.asarray((SIZE_EXPONENT * outside) ** 2 + unknown * np.log(past).var())

    def _influence(self, column: int) -> float:
        """How much the log estimate varies with a feature, less the share that the other numbers give away."""
        probes, baseline = self._probes
        values = probes.values.copy()
        values[:, column] = values[np.random.default_rng(0).permutation(len(values)), column]
        moved = self._log_estimate(probes.with_values(values))
        return float(((moved - baseline) ** 2).mean() / 2 * self._own_share[column])

    @cached_property
    def _probes(self) -> tuple[Projects, Floats]:
        probes = self._history.take(spaced(len(self._history), PROBES))
        return probes, self._log_estimate(probes)

    @cached_property
    def _own_share(self) -> Floats:
        """1 - R-squared of each number on the others, by ranks. Never near zero, as those may be missing too."""
        history = self._history
        share, numbers = np.ones(len(history.features)), history.numbers[spaced(len(history), 2000)]
        if numbers.shape[1] > 1:
            scores = np.column_stack([ranks(column) - 0.5 for column in numbers.T])
            products = scores.T @ scores + np.eye(scores.shape[1]) * scores.shape[1] / 12
            share[~history.is_category] = 1 / np.diagonal(products) / np.diagonal(np.linalg.inv(products))
        # A category's gap takes one level, which misses by more than their mean would.
        return np.where(history.is_category, 1.6, np.maximum(share, 0.25))


def unseen(history: Projects, new: Projects) -> Bools:
    """The cells that hold a category that the history lacks."""
    mask = np.zeros(new.values.shape, bool)
    for column in np.flatnonzero(new.is_category):
        count = level_counts(history.values[:, column])
        lacks = np.concatenate([[False], count == 0, [True]])  # a gap, each level, and any later code
        mask[:, column] = lacks.take(1 + np.fmax(new.values[:, column], -1).astype(np.intp), mode="clip")
    return mask


def far_outside(history: Projects, new: Projects) -> Bools:
    """The numbers, size apart, that pass the history's extremes by a quarter of their span, in value or in logs."""
    low, high = np.fmin.reduce(history.values), np.fmax.reduce(history.values)
    below = low - (high - low) / 4
    below[low > 0] = np.maximum(below[low > 0], low[low > 0] * (low[low > 0] / high[low > 0]) ** 0.25)
    outside = (new.values < below) | (new.values > high + (high - low) / 4)
    return np.asarray(outside & ~new.is_category & ~new.is_size)
