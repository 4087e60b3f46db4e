"""The simplest baseline: size times the history's median effort per unit of size."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from effortframe.core.arrays import medians_without
from effortframe.data.projects import Projects
from effortframe.models.base import Model, Prediction, Predictor


@dataclass(frozen=True, kw_only=True, repr=False)
class Productivity(Model):
    """Size times the median of effort / size. It reads no other feature."""

    @property
    def needs_size(self) -> bool:
        return True

    @property
    def reads_features(self) -> bool:
        return self.outliers is not None

    def fit(self, history: Projects) -> Predictor:
        return _MedianRate(history)


class _MedianRate(Predictor):
    def __init__(self, history: Projects) -> None:
        self.history, self.rate = history, float(np.median(history.effort / history.size))

    def predict(self, new: Projects) -> Prediction:
        return Prediction.even(new.size * self.rate)

    def held_out(self) -> Prediction:
        return Prediction.even(self.history.size * medians_without(self.history.effort / self.history.size))

    def details(self) -> dict[str, Any]:
        return {"effort_per_size": self.rate}
