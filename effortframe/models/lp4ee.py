"""LP4EE (Sarro and Petrozziello 2018): least absolute error, with weights of zero or more and no intercept."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from effortframe.core.arrays import Floats, spaced
from effortframe.data.projects import Projects
from effortframe.errors import DataError, Option
from effortframe.models.base import Model, Prediction, Predictor

DIRECT = 3_000  # rows that the solver takes at once


@dataclass(frozen=True, kw_only=True, repr=False)
class LP4EE(Model):
    """A weighted sum of the numeric features, by linear programming. As published, it does not use categories."""

    def fit(self, history: Projects) -> Predictor:
        if history.is_category.all():
            raise DataError("LP4EE needs a numeric feature, such as size. Add one to ", Option("features"), ".")
        return _WeightedSum(history)


class _WeightedSum(Predictor):
    def __init__(self, history: Projects) -> None:
        self.history = history
        x, unit = history.numbers, history.effort.mean()
        scale = np.abs(x).mean(axis=0) + 1e-300
        # Rounded, because ties leave several solutions, among which the unit must not choose.
        self.weights = least_absolute((x / scale).round(10), (history.effort / unit).round(10)) * unit / scale

    def predict(self, new: Projects) -> Prediction:
        return Prediction.even(new.numbers @ self.weights)

    def held_out(self) -> Prediction | None:
        # With a hundred projects per weight, no one of them moves the fit enough to be worth ten refits.
        return self.predict(self.history) if len(self.history) > 100 * len(self.weights) else None

    def coefficients(self) -> pl.DataFrame:
        numeric = self.history.select(~self.history.is_category)
        return pl.DataFrame({"term": numeric.names, "coefficient": self.weights})[numeric.listed]

    def details(self) -> dict[str, Any]:
        return {"unused": self.history.select(self.history.is_category).names}


def least_absolute(x: Floats, y: Floats) -> Floats:
    """Solves the dual, which has one constraint per feature.

    On a long history, rows far from a sample's fit enter only through their sum, for as long as the solution leaves
    them on the same side (Portnoy and Koenker 1997). The result is still exact.
    """
    from scipy.optimize import linprog

    side = np.zeros(len(y))
    if len(y) > DIRECT:
        sample = spaced(len(y), max(DIRECT, len(y) // 8))
        residuals = y - x @ least_absolute(x[sample], y[sample])
        nearness = np.abs(residuals) / (np.abs(x).sum(axis=1) + 1e-300)
        kept = min(1, 4 * np.sqrt(x.shape[1] / len(sample)))
        side = np.sign(residuals) * (nearness > np.quantile(nearness, kept))
    while True:
        pooled = np.array([side > 0, side < 0], dtype=float)
        rows, target = np.vstack([x[side == 0], pooled @ x]), np.r_[y[side == 0], pooled @ y]
        solution = linprog(-target, A_ub=rows.T, b_ub=np.zeros(x.shape[1]), bounds=(-1, 1))
        if not solution.success:
            raise DataError(f"LP4EE found no solution ({solution.message}). Rescale features of extreme magnitude.")
        weights = np.abs(solution.ineqlin.marginals)
        crossed = side * (y - x @ weights) < -1e-9
        if not crossed.any():
            return np.asarray(weights)
        side[crossed] = 0
