"""The automatically transformed linear model (Whigham, Owen and MacDonell 2015)."""

from dataclasses import dataclass

import numpy as np

from effortframe.core.arrays import Floats, skewness
from effortframe.data.projects import Projects
from effortframe.models.base import Model, Predictor
from effortframe.models.linear import SCALES, Linear, Regressors


@dataclass(frozen=True, kw_only=True, repr=False)
class ATLM(Model):
    """Least squares, with the effort and each number as it is, rooted or logged: whichever is least skewed."""

    def fit(self, history: Projects) -> Predictor:
        columns = zip(history.values.T, history.is_category, strict=True)
        scales = ["none" if categorical else least_skewed(values) for values, categorical in columns]
        return Linear(Regressors.learn(history, scales), least_skewed(history.effort))


def least_skewed(values: Floats) -> str:
    """
    >>> least_skewed(np.array([1.0, 10, 100]))
    'log'
    """
    if np.ptp(values) <= 1e-12 * np.abs(values).max():
        return "none"
    possible = list(SCALES)[: 1 + int(values.min() >= 0) + int(values.min() > 0)]
    return min(possible, key=lambda scale: round(skewness(SCALES[scale][0](values)), 9))
