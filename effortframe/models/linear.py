"""What the regression models share: terms from features, and a predictor from coefficients."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl

from effortframe.core.arrays import Bools, Floats, Ints
from effortframe.core.design import Design, level_counts
from effortframe.core.least_squares import LinearFit, least_squares
from effortframe.core.threads import product
from effortframe.data.projects import Projects
from effortframe.models.base import Prediction, Predictor

WILD = 10  # how far past the history's extremes an effort per unit of size may go

# By name: the transformation, and its inverse.
SCALES: dict[str, tuple[Any, Any]] = {
    "none": (lambda x: x, lambda x: x),
    "sqrt": (np.sqrt, lambda x: np.maximum(x, 0) ** 2),
    "log": (np.log, lambda x: np.exp(np.clip(x, -300, 300))),
}


@dataclass(frozen=True)
class Regressors:
    """Features on their chosen scales, with a dummy for each level but the first."""

    history: Projects
    scales: list[str]
    design: Design

    @classmethod
    def learn(cls, history: Projects, scales: list[str]) -> Self:
        return cls(history, scales, Design.learn(history.values, history.is_category, drop_first=True))

    @property
    def names(self) -> list[str]:
        terms = zip((self.history.features[source] for source in self.design.source), self.design.level, strict=True)
        return [
            feature.name if np.isnan(level) else f"{feature.name}={feature.label(level)}" for feature, level in terms
        ]

    def only(self, features: Ints | list[int]) -> Self:
        kept = np.isin(self.design.source, features)
        return type(self)(self.history, self.scales, Design(self.design.source[kept], self.design.level[kept]))

    def __call__(self, projects: Projects) -> Floats:
        """A level that the history lacks takes the history's mix of levels."""
        matrix = self.design(projects.values)
        changed = (np.array(self.scales) != "none") | (projects.is_category & (projects is not self.history))
        for source in np.unique(self.design.source[changed[self.design.source]]):
            own, values, past = self.design.source == source, projects.values[:, source], self.history.values[:, source]
            if self.scales[source] != "none":
                outside = values < 0 if self.scales[source] == "sqrt" else values <= 0
                transform = SCALES[self.scales[source]][0]
                matrix[:, own.argmax()] = transform(np.where(outside, np.fmin.reduce(past), values))
            else:
                count = level_counts(past)
                unseen: Bools = (values >= 0) & ~np.isin(values, np.flatnonzero(count))
                matrix[np.ix_(unseen, own)] = count[self.design.level[own].astype(np.intp)] / count.sum()
        return matrix

    def table(self, estimated: Ints, coefficients: Floats, errors: Floats, freedom: Floats | float) -> pl.DataFrame:
        """The intercept and then the terms, as the user listed them. A term that others determine has nulls."""
        from scipy.special import stdtr, stdtrit

        names, positions = self.names, [self.history.features[source].position for source in self.design.source]
        margin = stdtrit(freedom, 0.975) * errors
        ratio = np.abs(coefficients) / np.maximum(errors, 1e-300)
        columns = np.full((5, 1 + len(names)), np.nan)
        columns[:, np.r_[0, 1 + estimated]] = [
            coefficients,
            errors,
            2 * stdtr(freedom, -ratio),
            coefficients - margin,
            coefficients + margin,
        ]
        order = np.argsort([-1, *positions], kind="stable")
        terms, scales = ["intercept", *names], ["none", *(self.scales[source] for source in self.design.source)]
        figures = zip(("coefficient", "std_error", "p_value", "low", "high"), columns.take(order, axis=1), strict=True)
        return pl.DataFrame(
            [
                pl.Series("term", [terms[at] for at in order]),
                *(pl.Series(name, values, nan_to_null=True) for name, values in figures),
                pl.Series("scale", [scales[at] for at in order]),
            ]
        )


class Linear(Predictor):
    """Ordinary least squares of effort, on the scale `response`."""

    def __init__(self, terms: Regressors, response: str) -> None:
        self.terms, self.response = terms, response
        self.y: Floats = SCALES[response][0](terms.history.effort)

    def matrix(self, projects: Projects) -> Floats:
        return self.terms(projects)

    @cached_property
    def fit(self) -> LinearFit:
        return least_squares(self.matrix(self.terms.history), self.y)

    def linear(self, projects: Projects) -> tuple[Floats, Floats]:
        """The prediction on the response's scale, and the leverage."""
        return self.fit.predict(self.matrix(projects))

    def predict(self, new: Projects) -> Prediction:
        value, leverage = self.linear(new)
        return Prediction(self._effort(value, new), np.sqrt(1 + leverage))

    def held_out(self) -> Prediction | None:
        residuals = self.y - self.linear(self.terms.history)[0]
        return Prediction(self._effort(self.y - residuals / self.fit.slack, self.terms.history), self.fit.slack**-0.5)

    def _effort(self, value: Floats, projects: Projects) -> Floats:
        """With nearly as many terms as projects, a fit on logs can be out by many powers of ten; this stops it."""
        effort, past = SCALES[self.response][1](value), self.terms.history
        if self.response == "log" and past.is_size.any():
            rates = past.effort / past.size
            least, most = projects.size * rates.min() / WILD, projects.size * rates.max() * WILD
            effort = effort.clip(np.fmax(least, 0), np.fmin(most, np.inf))  # no size, no bound
        elif self.response == "log" and np.isnan(past.size).all():
            effort = effort.clip(past.effort.min() / WILD, past.effort.max() * WILD)
        return np.asarray(effort)

    def coefficients(self) -> pl.DataFrame:
        return self.terms.table(self.fit.basis.kept, self.fit.coefficients, self.fit.standard_errors, self.fit.freedom)

    def explained(self) -> tuple[float, float]:
        """The residual variance, and the share of the variance that is explained."""
        total = self.y.var() * len(self.y)
        return self.fit.variance, float(
            1 - product(self.fit.residuals, self.fit.residuals) / total
        ) if total > 0 else np.nan

    def details(self) -> dict[str, Any]:
        (variance, r_squared), n, freedom = self.explained(), len(self.y), self.fit.freedom
        adjusted = 1 - (1 - r_squared) * (n - 1) / freedom if freedom else np.nan
        figures = {"r_squared": r_squared, "adjusted_r_squared": adjusted, "residual_variance": variance}
        return {
            "effort_scale": self.response,
            **{name: None if np.isnan(value) else value for name, value in figures.items()},
        }

    def statsmodels(self) -> Any:
        from statsmodels.regression.linear_model import OLS

        kept = self.fit.basis.kept
        if self.fit.freedom < 1:
            return None
        model = OLS(self.y, np.column_stack([np.ones(len(self.y)), self.matrix(self.terms.history)[:, kept]]))
        model.data.xnames = ["intercept", *(self.terms.names[column] for column in kept)]
        model.data.ynames = "effort" if self.response == "none" else f"{self.response}(effort)"
        return model.fit()
