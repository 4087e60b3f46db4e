"""What every model provides: a frozen description, and the predictor that it learns."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np
import polars as pl

from effortframe.core.arrays import Bools, Floats, Ints
from effortframe.data.names import as_list
from effortframe.data.projects import Projects
from effortframe.errors import DataError, Option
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
    """Only `predict` is required."""

    optimism = 1.0  # by what factor real errors exceed the held-out ones

    @abstractmethod
    def predict(self, new: Projects) -> Prediction: ...

    def held_out(self) -> Prediction | None:
        """A shortcut to predicting each project of the history without its own effort; NaN where that cannot be done.

        Without one, the model is fitted again for each of ten folds.
        """
        return None

    def horizon(self, new: Projects) -> Floats:
        """How far each date lies outside the history's period, in lengths of that period; 0 if dates play no part."""
        return np.zeros(len(new))

    def analogues(self, new: Projects, top: int | None) -> Analogues:
        raise DataError(
            "This model has no analogues. The default one has, and so has ", Option("model", "analogy"), "."
        )

    def past_weights(self, new: Projects) -> Floats:
        """Of every past project in each estimate, in the order of the history."""
        found = self.analogues(new, None)
        weights = np.empty(found.weight.shape)
        np.put_along_axis(weights, found.row, found.weight, 1)
        return weights

    def unrounded(self) -> "Predictor":
        """The same, but without any last step to a value that the history has."""
        return self

    def word_effects(self, new: Projects) -> dict[int, pl.DataFrame]:
        """By column of text: each `word` of the project `at` each position, and its `effect` on the log estimate."""
        return {}

    def remark(self) -> str | None:
        """What to say of every estimate, in place of how long the history is."""
        return None

    def own_weight(self, new: Projects) -> Floats:
        """The weight of the user's own projects, against those of other organisations."""
        return np.ones(len(new))

    def loadings(self, new: Projects) -> Floats | None:
        """The factors that tie new projects' errors together, if the model knows them itself."""
        return None

    def details(self) -> dict[str, Any]:
        """What was learnt, for the summary."""
        return {}

    def coefficients(self) -> pl.DataFrame:
        raise DataError("This model has no coefficients. Use ", Option("model", "regression"), ", atlm or lp4ee.")

    def statsmodels(self) -> Any:
        """The same fit as a statsmodels result, where there is one."""
        return None


@dataclass(frozen=True, kw_only=True, repr=False)
class Model(ABC):
    """`impute` and `outliers` each take a method's name, or a name with options: `{"method": "knn", "k": 3}`.

    Both steps are learnt from the history alone, and again in every fold of a backtest. `known` vouches for columns
    that seem to give the effort away, but really are known before a project starts. `free_text` names features to
    read as text, though they look like categories.
    """

    impute: Spec = "auto"
    outliers: Spec | None = None
    seed: int = 0
    known: str | Sequence[str] = ()
    free_text: str | Sequence[str] = ()

    # It aims at the median, so its estimate is read from its distribution. A published method keeps its own figure.
    centred: ClassVar[bool] = False
    native_kinds: ClassVar[tuple[str, ...]] = ()  # of feature that it reads as they are, though they are not plain

    def __post_init__(self) -> None:
        check_count("seed", self.seed, least=0)
        for option, names in (("known", self.known), ("free_text", self.free_text)):
            if not isinstance(names, Sequence) or not all(isinstance(name, str) for name in names):
                raise DataError(Option(option), f" must name columns; got {names!r}.")
        IMPUTERS.create(self.impute)
        if self.outliers is not None:
            DETECTORS.create(self.outliers)

    def __repr__(self) -> str:
        options = ", ".join(f"{name}={value!r}" for name, value in changed_options(self).items())
        return f"{type(self).__name__}({options})"

    @abstractmethod
    def fit(self, history: Projects) -> Predictor:
        """Every project has an effort. All have a size, or none. Features have gaps only if `reads_gaps`."""

    @property
    def method(self) -> str:
        """Its key in the registry."""
        return type(self).__name__.lower()

    @property
    def name(self) -> str:
        """In results."""
        return self.method

    @property
    def needs_size(self) -> bool:
        return False

    @property
    def uses_size(self) -> bool:
        """Where there is one, even if it is not among the features."""
        return self.needs_size

    @property
    def other_columns(self) -> list[str]:
        """What it reads beside the roles and the features."""
        detector = DETECTORS.create(self.outliers) if self.outliers is not None else None
        return [*IMPUTERS.create(self.impute).other_columns, *as_list(detector.by if detector else None)]

    @property
    def reads_features(self) -> bool:
        return True

    @property
    def reads_gaps(self) -> bool:
        return False


def tilt(rates: Floats, shift: Floats, rows: Ints) -> Floats:
    """The least change of weights, summing to zero, that moves a mean of `rates` by each `shift`; for these `rows`."""
    rates = rates - rates.mean()
    return np.asarray(shift[:, None] * rates[rows] / max(float(rates @ rates), 1e-12))


class Regressor(Protocol):
    """As scikit-learn has them."""

    def fit(self, X: Any, y: Any) -> Any: ...
    def predict(self, X: Any) -> Any: ...


ModelLike = Model | Spec | Regressor


def changed_options(model: Model) -> dict[str, Any]:
    return {own.name: value for own in fields(model) if (value := getattr(model, own.name)) != own.default}


def as_model(model: ModelLike) -> Model:
    """A model, its name, its name with options, or a scikit-learn regressor."""
    if isinstance(model, type) and issubclass(model, Model):
        raise DataError(f"Give the model with its brackets: ef.{model.__name__}().")
    if isinstance(model, Model):
        return model
    return MODELS.create("sklearn", regressor=model) if hasattr(model, "fit") else MODELS.create(model)
