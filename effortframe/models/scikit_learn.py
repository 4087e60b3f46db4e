"""Any scikit-learn regressor as a model. Its held-out errors give the ranges, as for every other model."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from effortframe.core.arrays import Floats, z_scale
from effortframe.core.design import Design
from effortframe.data.projects import Projects
from effortframe.errors import DataError, Option, unknown
from effortframe.extras import needs_extra
from effortframe.models.base import Model, Prediction, Predictor, Regressor

MOST_LEVELS = 100  # of a category; the rarer ones share the reference
_FARTHEST = 25  # in logs, from the history's values: a runaway fit must still give a finite number


@dataclass(frozen=True, repr=False)
class Sklearn(Model):
    """`regressor` is an instance, or the name of one of scikit-learn's or `"LGBMRegressor"`; `params` are set on it.

    It is cloned, and given an array of z-scores (of the log, for size) and dummies, with no gaps. It learns the log of
    effort, per unit of size where that is a feature, so that trees too can estimate a project larger than any before.
    A `random_state` that is left out is the model's `seed`.
    """

    regressor: Regressor | str = "BayesianRidge"
    params: Mapping[str, Any] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._unfitted()

    @property
    def name(self) -> str:
        return self.regressor if isinstance(self.regressor, str) else type(self.regressor).__name__

    def fit(self, history: Projects) -> Predictor:
        return _Fitted(self.name, self._unfitted(), history)

    def _unfitted(self) -> Any:
        with needs_extra("sklearn", "A scikit-learn model"):
            from sklearn.base import BaseEstimator, clone, is_classifier

        given = _named(self.regressor) if isinstance(self.regressor, str) else self.regressor
        if isinstance(given, type):
            raise DataError(f"Give the model with its brackets: {given.__name__}().")
        if not hasattr(given, "predict") or (isinstance(given, BaseEstimator) and is_classifier(given)):
            raise DataError(f"A model must be a regressor, and {self.name} is not one.")
        try:
            regressor = clone(given).set_params(**(self.params or {}))
        except (TypeError, ValueError) as error:
            raise DataError(f"{self.name} cannot be set up: {error}") from error
        own = regressor.get_params()
        unset = {key: self.seed for key in own if key.endswith("random_state") and own[key] is None}
        if type(regressor).__name__ == "LGBMRegressor" and not {"verbose", "verbosity"} & own.keys():
            unset["verbose"] = -1  # it would log to standard output, among the results
        return regressor.set_params(**unset)


class _Fitted(Predictor):
    def __init__(self, name: str, regressor: Any, history: Projects) -> None:
        self.name, self.regressor = name, regressor
        self.design = Design.learn(history.values, history.is_category, most=MOST_LEVELS)
        centre, factor = z_scale(self.design(history.logged().values)) if len(self.design) else (0, 1)
        self.centre, self.factor = np.where(self.design.is_dummy, 0, centre), np.where(self.design.is_dummy, 1, factor)
        rate = np.log(history.effort) - _offset(history)
        # The target starts at 1: free of the unit, and positive, as a Poisson or gamma loss needs. Rounding keeps the
        # last bits, which do depend on the unit, from breaking a tree's ties.
        self.origin = rate.min() - 1
        target = (rate - self.origin).round(10)
        self.bounds = 1 - _FARTHEST, target.max() + _FARTHEST
        self._call(regressor.fit, history, target)

    def predict(self, new: Projects) -> Prediction:
        target = np.ravel(self._call(self.regressor.predict, new)).astype(float).clip(*self.bounds)
        return Prediction.even(np.exp(target + self.origin + _offset(new)))

    def details(self) -> dict[str, Any]:
        return {"regressor": self.regressor}

    def _call(self, method: Any, projects: Projects, *target: Floats) -> Any:
        matrix = ((self.design(projects.logged().values) - self.centre) * self.factor).round(10)
        try:
            return method(matrix if len(self.design) else np.zeros((len(projects), 1)), *target)
        except ValueError as error:
            raise DataError(f"{self.name} refused these projects: {error}") from error


def _offset(projects: Projects) -> Floats:
    return projects.outcome.offset(projects.size) * projects.is_size.any()


def _named(name: str) -> Any:
    if name == "LGBMRegressor":
        with needs_extra("lightgbm", name):
            from lightgbm import LGBMRegressor

        return LGBMRegressor()
    if name not in (known := _regressors()):
        raise unknown("regressor", name, [*known, "LGBMRegressor"], most=0)
    try:
        return known[name]()
    except TypeError:
        raise DataError(f"{name} wraps other regressors, so ", Option("regressor"), " must be an instance.") from None


@cache
def _regressors() -> dict[str, Any]:
    from sklearn.utils import all_estimators

    return dict(all_estimators("regressor"))
