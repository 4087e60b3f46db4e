"""How much less sure an estimate is for what a project leaves unknown, as extra variance of its log."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from effortframe.core.arrays import Bools, Floats, ranks, spaced
from effortframe.data.projects import Projects

PROBES = 64  # projects on which a feature's influence is measured
LEAST_SHARE = 0.02  # of the usual variance: even a feature that seems not to matter may
SIZE_EXPONENT = 0.15  # how far the exponent of size may differ outside the sizes seen


class UnknownInputs:
    def __init__(self, history: Projects, log_estimate: Callable[[Projects], Floats], usual: float) -> None:
        """`usual` is the variance of the model's log errors."""
        self._history, self._log_estimate, self._usual = history, log_estimate, usual
        self._influences: dict[int, float] = {}

    def of_cells(self, unknown: Bools) -> Floats:
        columns = np.flatnonzero(unknown.any(axis=0)).tolist()
        if fresh := [column for column in columns if column not in self._influences]:
            self._influences |= zip(fresh, (self._influence(fresh) + LEAST_SHARE * self._usual).tolist(), strict=True)
        return np.asarray(unknown[:, columns] @ np.array([self._influences[column] for column in columns]), dtype=float)

    def of_size(self, new: Projects) -> Floats:
        """For a size outside the history."""
        past = self._history.size
        outside = np.fmax(np.log(np.maximum(past.min() / new.size, new.size / past.max())), 0)
        return np.asarray((SIZE_EXPONENT * outside) ** 2)

    def _influence(self, columns: list[int]) -> Floats:
        """How much the log estimate varies with each feature, less the share that the other numbers give away."""
        rows = spaced(len(self._history), PROBES)
        probes, shuffle = (
            self._history.take(np.tile(rows, 1 + len(columns))),
            np.random.default_rng(0).permutation(len(rows)),
        )
        values = probes.values.reshape(1 + len(columns), len(rows), -1).copy()
        for copy, column in enumerate(columns, 1):
            values[copy, :, column] = values[0, shuffle, column]
        logs = self._log_estimate(probes.with_values(values.reshape(len(probes), -1))).reshape(-1, len(rows))
        return np.asarray(((logs[1:] - logs[0]) ** 2).mean(axis=1) / 2 * self._own_share[columns])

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


def unfamiliar(history: Projects, new: Projects) -> Bools:
    """The cells that the history says little about, such as a category that it lacks."""
    mask = np.zeros(new.values.shape, bool)
    for column, feature in enumerate(new.features):
        mask[:, column] = feature.unfamiliar(new.values[:, column], history.values[:, column])
    return mask
