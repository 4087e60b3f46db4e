"""What every model provides: a frozen description, and the predictor that it learns."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from effortframe.core.arrays import Bools, Floats, Ints
from effortframe.data.projects import Projects
from effortframe.errors import DataError
from effortframe.imputation import IMPUTERS
from effortframe.models import MODELS
from effortframe.outliers import DETECTORS
from effortframe.registry import Spec, check_count


class Prediction(NamedTuple):
    estimate: Floats
    spread: Floats  # how wide the range is, relative to other projects'

    @classmethod
    def even(cls, estimate: Floats) -> "Prediction":
        return cls(estimate, np.ones(len(estimate)))


class Analogues(NamedTuple):
    """One row per new project, with its analogues nearest first."""

    row: Ints  # of the history
    distance: Floats
    adjusted: Floats  # the analogue's effort at the new project's size
    weight: Floats
    kept: Bools


class Predictor(ABC):
    optimism = 1.0  # by what factor real errors exceed the held-out ones

    @abstractmethod
    def predict(self, new: Projects) -> Prediction: ...

    @abstractmethod
    def held_out(self) -> Prediction:
        """Each project of the history as predicted without its own effort; NaN where that cannot be done."""

    def smoothed(self, errors: Floats) -> Floats:
        """The sorted held-out errors, as the ranges should use them."""
        return errors

    def horizon(self, new: Projects) -> Floats:
        """How far each date lies outside the history's period, in lengths of that period; 0 if dates play no part."""
        return np.zeros(len(new))

    def analogues(self, new: Projects, top: int | None) -> Analogues:
        raise DataError("This model has no analogues. Use ef.Auto or ef.Analogy, or ask for `explain` instead.")

    def details(self) -> dict[str, Any]:
        """What was learnt, for the summary."""
        return {}

    def coefficients(self) -> pl.DataFrame:
        raise DataError("This model has no coefficients. ef.Regression, ef.ATLM and ef.LP4EE do.")

    def statsmodels(self) -> Any:
        """The same fit as a statsmodels result, where there is one."""
        return None


@dataclass(frozen=True, kw_only=True, repr=False)
class Model(ABC):
    """`impute` and `outliers` each take a method's name, or a name with options: `{"method": "knn", "k": 3}`.

    Both steps are learnt from the history alone, and again in every fold of a backtest.
    """

    impute: Spec = "auto"
    outliers: Spec | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        check_count("seed", self.seed, least=0)
        IMPUTERS.create(self.impute)
        if self.outliers is not None:
            DETECTORS.create(self.outliers)

    def __repr__(self) -> str:
        options = ", ".join(f"{name}={value!r}" for name, value in changed_options(self).items())
        return f"{type(self).__name__}({options})"

    @abstractmethod
    def learn(self, history: Projects) -> Predictor:
        """Every project has an effort and, if `needs_size`, a size. Features have gaps only if `reads_gaps`."""

    @property
    def name(self) -> str:
        return type(self).__name__.lower()

    @property
    def needs_size(self) -> bool:
        return False

    @property
    def reads_features(self) -> bool:
        return True

    @property
    def reads_gaps(self) -> bool:
        return False


def changed_options(model: Model) -> dict[str, Any]:
    return {own.name: value for own in fields(model) if (value := getattr(model, own.name)) != own.default}


def as_model(model: Model | Spec) -> Model:
    """A model, its name, or its name with options."""
    if isinstance(model, type) and issubclass(model, Model):
        raise DataError(f"Give the model with its brackets: ef.{model.__name__}().")
    return model if isinstance(model, Model) else MODELS.create(model)


def cross_validated(learn: Callable[[Projects], Predictor], history: Projects) -> Prediction:
    """Held-out predictions from ten refits, for models with no shortcut to leave-one-out."""
    estimate, spread = np.full(len(history), np.nan), np.ones(len(history))
    fold = np.arange(len(history)) % 10
    for held in (fold == number for number in np.unique(fold)):
        if (~held).sum() >= 2:
            estimate[held], spread[held] = learn(history.take(~held)).predict(history.take(held))
    return Prediction(estimate, spread)
