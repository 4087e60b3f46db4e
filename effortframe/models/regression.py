"""Regression as Yenduri and Iyengar use it: ordinary, stepwise (3.3) or by FIML; and pooled over imputations."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
import polars as pl

from effortframe.core import moment_regression
from effortframe.core.arrays import Floats, Ints
from effortframe.core.least_squares import Step, least_squares, stepwise
from effortframe.core.normal import Normal, maximum_likelihood
from effortframe.core.threads import product
from effortframe.data.features import Number
from effortframe.data.projects import Projects
from effortframe.errors import DataError, counted
from effortframe.imputation import IMPUTERS
from effortframe.imputation.fiml import stated_fit
from effortframe.imputation.impute import copy_seeds
from effortframe.models.base import Model, Prediction, Predictor
from effortframe.models.linear import Linear, Regressors
from effortframe.registry import check_between, check_choice


@dataclass(frozen=True, kw_only=True, repr=False)
class Regression(Model):
    """Least squares of effort on the features.

    - `log`: take logs of effort and size, and of nothing else.
    - `select="stepwise"`: a feature enters at p < `enter` and leaves at p > `remove`; a category moves as one block.
    - `missing="fiml"`: fit to the data with its gaps, instead of imputing first.
    - `impute={"method": "pmm", "m": 20}`: fit to that many imputations, and pool by Rubin's rules.
    """

    select: Literal["stepwise"] | None = None
    missing: Literal["impute", "fiml"] = "impute"
    log: bool = True
    enter: float = 0.05
    remove: float = 0.10

    def __post_init__(self) -> None:
        super().__post_init__()
        check_choice("selection", self.select, (None, "stepwise"))
        check_choice("value of missing", self.missing, ("impute", "fiml"))
        check_between("enter", self.enter, 0, 1)
        check_between("remove", self.remove, self.enter - 1e-12, 1)

    @property
    def copies(self) -> int:
        return IMPUTERS.create(self.impute).copies or 1

    @property
    def reads_gaps(self) -> bool:
        return self.missing == "fiml" or self.copies > 1

    def fit(self, history: Projects) -> Predictor:
        if len(history) < 2:
            raise DataError(f"A regression needs at least 2 projects; there is {counted(len(history), 'project')}.")
        kind = _FullInformation if self.missing == "fiml" else _Pooled if self.copies > 1 else _Ordinary
        return kind(self, history)


class _Ordinary(Linear):
    def __init__(self, model: Regression, history: Projects) -> None:
        scale = "log" if model.log else "none"
        super().__init__(
            Regressors.learn(history, [scale if is_size else "none" for is_size in history.is_size]), scale
        )
        self.model, self.history = model, history
        self.steps: list[Step] = []
        if model.select:
            matrix = self.terms(history)
            matrix = maximum_likelihood(matrix).complete(matrix) if history.gaps.any() else matrix
            kept, self.steps = stepwise(matrix, self.y, self.terms.design.source, model.enter, model.remove)
            self.terms = self.terms.only(kept)

    def held_out(self) -> Prediction | None:
        # Selection sees every effort, which flatters leave-one-out unless there are many projects per candidate.
        if self.model.select and not self.model.reads_gaps and len(self.y) < 100 * len(self.history.features):
            return None
        return super().held_out()

    def details(self) -> dict[str, Any]:
        if not self.model.select:
            return super().details()
        names = self.history.names
        steps = [
            (number, "enter" if s.entered else "remove", names[s.block], s.p_value)
            for number, s in enumerate(self.steps, 1)
        ]
        schema = {"step": pl.Int64, "action": pl.String, "feature": pl.String, "p_value": pl.Float64}
        selected = [names[source] for source in np.unique(self.terms.design.source)]
        return {**super().details(), "selected": selected, "steps": pl.DataFrame(steps, schema=schema, orient="row")}


class _WithGaps(_Ordinary):
    """Coefficients that were fitted some other way. A gap in a predictor takes its conditional mean."""

    slopes: Floats  # the intercept, and one for every term

    @cached_property
    def predictors(self) -> Normal:
        return maximum_likelihood(self.terms(self.history))

    def matrix(self, projects: Projects) -> Floats:
        matrix = self.terms(projects)
        return self.predictors.complete(matrix) if np.isnan(matrix).any() else matrix

    def linear(self, projects: Projects) -> tuple[Floats, Floats]:
        matrix = self.matrix(projects)
        return self.slopes[0] + product(matrix, self.slopes[1:]), self.fit.predict(matrix)[1]

    def statsmodels(self) -> None:
        return None


class _FullInformation(_WithGaps):
    def __init__(self, model: Regression, history: Projects) -> None:
        super().__init__(model, history)
        if len(self.terms.design) > moment_regression.MOST_TERMS:
            raise DataError(
                f"The features make {len(self.terms.design):,} terms, past FIML's limit of "
                f"{moment_regression.MOST_TERMS}. Group rare categories, or use fewer features."
            )
        self.joint = stated_fit(maximum_likelihood(np.vstack([self.terms(history).T, self.y]).T))
        self.slopes, self.variance, self.r_squared = moment_regression.regression(self.joint)

    @cached_property
    def predictors(self) -> Normal:
        joint = self.joint
        return Normal(joint.centre[:-1], joint.factor[:-1], joint.offset[:-1], joint.scatter[:-1, :-1])

    def coefficients(self) -> pl.DataFrame:
        varying = np.flatnonzero(self.joint.factor[:-1])
        errors, shown = moment_regression.standard_errors(self.joint), np.r_[0, 1 + varying]
        return self.terms.table(varying, self.slopes[shown], errors[shown], np.inf)

    def explained(self) -> tuple[float, float]:
        return self.variance, self.r_squared

    def details(self) -> dict[str, Any]:
        return {**super().details(), "ridge_prior": self.joint.prior}


class _Pooled(_WithGaps):
    """Effort helps to impute the history's gaps here: leaving it out would bias every slope towards zero."""

    def __init__(self, model: Regression, history: Projects) -> None:
        super().__init__(model, history)
        scaled = history.logged() if model.log else history
        outcome = Number("effort", len(history.features))
        joined = replace(
            history, features=(*history.features, outcome), values=np.column_stack([scaled.values, self.y])
        )
        imputer = IMPUTERS.create(model.impute)
        self.fits = []
        for seed in copy_seeds(model.seed, model.copies):
            fills = imputer.filler(joined, seed)(joined).values[:, :-1]
            self.fits.append(
                least_squares(self.terms(history.with_values(np.where(history.gaps, fills, history.values))), self.y)
            )
        each = np.zeros((2, len(self.fits), 1 + len(self.terms.design)))
        for copy, fit in enumerate(self.fits):
            each[:, copy, np.r_[0, 1 + fit.basis.kept]] = fit.coefficients, fit.standard_errors
        self.estimated: Ints = np.unique(np.concatenate([fit.basis.kept for fit in self.fits]))
        self.each, self.slopes = each[:, :, np.r_[0, 1 + self.estimated]], each[0].mean(axis=0)

    def coefficients(self) -> pl.DataFrame:
        return self.terms.table(self.estimated, *rubin(self.each[0], self.each[1], self.fits[0].freedom))

    def explained(self) -> tuple[float, float]:
        variance, total = float(np.mean([fit.variance for fit in self.fits])), self.y.var() * len(self.y)
        return variance, float(1 - variance * self.fits[0].freedom / total) if total > 0 else np.nan

    def details(self) -> dict[str, Any]:
        return {**super().details(), "imputations": len(self.fits)}


def rubin(estimates: Floats, errors: Floats, freedom: int) -> tuple[Floats, Floats, Floats]:
    """Pooled estimates, standard errors, and Barnard and Rubin's (1999) degrees of freedom. One row per imputation."""
    m = len(estimates)
    between = (1 + 1 / m) * estimates.var(axis=0, ddof=1)
    total = (errors**2).mean(axis=0) + between
    lost = (between / np.maximum(total, 1e-300)).clip(0, 1 - 1e-9)
    observed = (freedom + 1) / (freedom + 3) * max(freedom, 1) * (1 - lost)
    return estimates.mean(axis=0), np.sqrt(total), 1 / (lost**2 / (m - 1) + 1 / observed)
