"""Estimation by analogy (Tsunoda et al. 2011, sections 2 and 3.6).

Scale the features, find the k nearest projects, adjust their efforts for size, drop those far from the rest, and
average. One neighbour search gives the leave-one-out error of every k, and the ranges.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np

from effortframe.core import mantel
from effortframe.core.arrays import Bools, Floats, blocks, first_minimum, spaced, within
from effortframe.core.neighbours import nearest, nearest_others
from effortframe.core.neighbours.points import Neighbours
from effortframe.core.threads import product
from effortframe.data.projects import Projects
from effortframe.data.similarity import Space
from effortframe.errors import DataError, Option, counted
from effortframe.models.base import Analogues, Model, Prediction, Predictor
from effortframe.outliers.mantel import inputs as mantel_inputs
from effortframe.registry import check_between, check_choice, check_count

SELECTION_SAMPLE = 1_000
CACHED = 1 << 14  # neighbours averaged at once


@dataclass(frozen=True, kw_only=True, repr=False)
class Analogy(Model):
    """The mean of the nearest projects' efforts.

    - `k`: the number of neighbours, or `"auto"` for the least leave-one-out squared error from 1 to `max_k`.
    - `adjust`: `"size"` scales each neighbour's effort by the ratio of sizes (equation 3); `"none"` does not.
    - `trim`: neighbours whose robust z-score passes this are dropped (equations 7 and 8); `None` keeps all.
    - `aggregate`: `"mean"`, `"median"`, or `"distance"` for weights of one over the distance.
    - `weights`: by feature name; each multiplies that feature's squared difference. The default is 1.
    - `coding`: `"onehot"`, or `"dummy"` for the paper's n - 1 columns per category.
    - `select`: add features one by one while they lower the leave-one-out error (`"forward"`), or while they raise
      Mantel's correlation (`"mantel"`).
    """

    k: int | Literal["auto"] = "auto"
    max_k: int = 20
    adjust: Literal["size", "none"] = "size"
    trim: float | None = 1.65
    aggregate: Literal["mean", "median", "distance"] = "mean"
    weights: Mapping[str, float] | None = None
    coding: Literal["onehot", "dummy"] = "onehot"
    select: Literal["forward", "mantel"] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.k != "auto":
            check_count("k", self.k)
        check_count("max_k", self.max_k)
        if self.trim is not None:
            check_between("trim", self.trim, 0)
        check_choice("adjustment", self.adjust, ("size", "none"))
        check_choice("aggregate", self.aggregate, ("mean", "median", "distance"))
        check_choice("coding", self.coding, ("onehot", "dummy"))
        check_choice("selection", self.select, (None, "forward", "mantel"))
        if not isinstance(self.weights, Mapping | None):
            raise DataError(
                Option("weights"), f" maps feature names to numbers, such as {{'size': 2}}; got {self.weights!r}."
            )
        for name, weight in (self.weights or {}).items():
            if weight != 0:
                check_between(f"weights[{name!r}]", weight, 0, 1e9)

    @property
    def needs_size(self) -> bool:
        return self.adjust == "size"

    def fit(self, history: Projects) -> Predictor:
        if self.k != "auto" and self.k > len(history):
            raise DataError(
                Option("k", self.k), f" is more than the {counted(len(history), 'project')} to learn from. Lower it."
            )
        weights, given = np.ones(len(history.features)), self.weights or {}
        weights[history.columns(list(given))] = list(given.values())
        if self.select and len(history) > 3:
            weights *= self._selected(history.take(spaced(len(history), SELECTION_SAMPLE)), weights)
        return _Neighbourhoods(self, history, weights)

    def _selected(self, history: Projects, weights: Floats) -> Bools:
        def loss(chosen: Bools) -> float:
            if self.select == "mantel":
                return float(np.nan_to_num(-mantel.correlation(*mantel_inputs(history.select(chosen))), nan=np.inf))
            estimate = _Neighbourhoods(replace(self, trim=None), history, weights * chosen).held_out().estimate
            return float(np.abs(np.log(estimate / history.effort)).mean())

        chosen, least, each = np.zeros(len(weights), bool), np.inf, np.eye(len(weights), dtype=bool)
        while len(left := np.flatnonzero(~chosen & (weights > 0))):
            losses = np.array([loss(chosen | each[column]) for column in left])
            if not losses.min() < least - 1e-9:
                break
            chosen, least = chosen | each[left[first_minimum(losses)]], losses.min()
        return chosen if chosen.any() else ~chosen


class _Neighbourhoods(Predictor):
    def __init__(self, model: Analogy, history: Projects, weights: Floats) -> None:
        self.model, self.history, self.weights = model, history, weights
        self.space = Space.learn(history, weights, dummies=model.coding == "dummy")
        self.points = self.space(history)
        self.rate = history.effort / self._scale(history)
        self.k = self._best_k() if model.k == "auto" else int(model.k)

    def predict(self, new: Projects) -> Prediction:
        return self._average(new, self._nearest(new))

    def held_out(self) -> Prediction:
        if len(self.history) < 2:
            return Prediction.even(np.full(1, np.nan))
        row, distance = self._own_neighbours
        return self._average(self.history, Neighbours(row[:, : self.k], distance[:, : self.k]))

    def analogues(self, new: Projects, top: int | None) -> Analogues:
        row, squared = self._nearest(new)
        rates = self.rate[row]
        kept, adjusted = self._kept(rates), rates * self._scale(new)[:, None]
        found = Analogues(row, np.sqrt(squared), adjusted, self._shares(rates, squared, kept), kept)
        return Analogues._make(part[:, :top] for part in found)

    def details(self) -> dict[str, Any]:
        return {
            "k": self.k,
            "selected": [name for name, weight in zip(self.history.names, self.weights, strict=True) if weight],
        }

    def _scale(self, projects: Projects) -> Floats:
        return projects.size if self.model.needs_size else np.ones(len(projects))

    def _nearest(self, new: Projects) -> Neighbours:
        points, costs = self.space(new), self.space.costs
        row, squared = nearest(self.points, points, self.k, costs)
        # An unseen level differs from every other in one one-hot column, where two known ones differ in two.
        return Neighbours(row, squared + ((points.codes < 0) @ costs / 2)[:, None])

    @cached_property
    def _own_neighbours(self) -> Neighbours:
        most = self.model.max_k if self.model.k == "auto" else int(self.model.k)
        return nearest_others(self.points, min(most, len(self.history) - 1), self.space.costs)

    def _best_k(self) -> int:
        if len(self.history) < 3:
            return 1
        index, distance = self._own_neighbours
        errors, scale = np.zeros(index.shape[1]), self._scale(self.history) ** 2
        for rows in blocks(len(index), len(errors), CACHED):
            misses = self._averages(self.rate.take(index[rows]), distance[rows]) - self.rate[rows, None]
            errors += scale[rows] @ (misses * misses)
        # Errors that are only rounding all count as zero.
        return 1 + first_minimum(errors + 1e-14 * product(self.history.effort, self.history.effort))

    def _averages(self, rates: Floats, squared: Floats) -> Floats:
        """The unfiltered estimate of the rate, with each k in turn."""
        ks = np.arange(1, rates.shape[1] + 1)
        if self.model.aggregate == "mean":
            return np.asarray(rates @ ((ks[:, None] <= ks) / ks))
        kept = np.ones(rates.shape, bool)
        return np.column_stack(
            [np.vecdot(self._shares(rates[:, :k], squared[:, :k], kept[:, :k]), rates[:, :k]) for k in ks]
        )

    def _average(self, projects: Projects, found: Neighbours) -> Prediction:
        rate = np.empty(len(projects))
        for rows in blocks(len(rate), self.k, CACHED):
            rates = self.rate.take(found.row[rows])
            rate[rows] = np.vecdot(self._shares(rates, found.distance[rows], self._kept(rates)), rates)
        return Prediction.even(rate * self._scale(projects))

    def _kept(self, rates: Floats) -> Bools:
        return np.ones(rates.shape, bool) if self.model.trim is None else within(rates, self.model.trim)

    def _shares(self, rates: Floats, squared: Floats, kept: Bools) -> Floats:
        weight = kept.astype(float)
        if self.model.aggregate == "median":
            place = np.where(kept, rates, np.inf).argsort(axis=1, kind="stable").argsort(axis=1)
            weight = (np.abs(place - (kept.sum(axis=1, keepdims=True) - 1) / 2) < 1).astype(float)
        elif self.model.aggregate == "distance":
            same = kept & (squared < 1e-24)  # identical projects share all the weight
            weight = np.where(same.any(axis=1, keepdims=True), same, kept / np.sqrt(np.maximum(squared, 1e-24)))
        return np.asarray(weight / weight.sum(axis=1, keepdims=True))
