"""A model with its imputation, outlier deletion and ranges, all learnt from one history."""

import weakref
from dataclasses import replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from effortframe.core.arrays import Bools, Floats, Ints
from effortframe.data.projects import Projects
from effortframe.errors import DataError, counted
from effortframe.imputation import IMPUTERS
from effortframe.imputation.base import Filler, name_columns
from effortframe.models.base import Model, Prediction
from effortframe.outliers import DETECTORS
from effortframe.uncertainty.distribution import Forecast, Overruns
from effortframe.uncertainty.unknown_inputs import Doubt, far_outside, unseen

Fills = dict[tuple[str, int, bytes], Floats]  # by imputer, seed and rows


def usable(history: Projects, model: Model) -> Bools:
    """The rows that a model can learn from."""
    needs_size = model.needs_size or (model.reads_features and bool(history.is_size.any()))
    return np.asarray(~np.isnan(history.effort) & ~(np.isnan(history.size) & needs_size))


class HeldOut(NamedTuple):
    rows: Ints  # of `Pipeline.observed`
    estimate: Floats
    spread: Floats
    ratio: Floats  # log(actual / estimate)


class Pipeline:
    def __init__(self, model: Model, history: Projects, fills: Fills | None = None) -> None:
        """Every row of `history` must be `usable`. Models that meet the same projects can share their `fills`."""
        if not len(history):
            raise DataError("The history has no project with both an effort and a size to learn from.")
        self.model, self._imputer = model, IMPUTERS.create(model.impute)
        self._fills = fills
        self._used = np.asarray(~history.gaps.all(axis=0) & model.reads_features)
        self.observed = self.narrow(history)
        if self._imputer.drops_rows:
            if not (complete := self.observed.complete).any():
                columns = name_columns(self.observed, self.observed.gaps)
                raise DataError(
                    f"No project is complete in {columns}. Use fewer features, or a method that fills gaps."
                )
            self.observed = self.observed.take(complete)
        self.incomplete = len(history) - len(self.observed)
        self._filled = self._fill(self.observed)
        self.outlying = np.zeros(len(self.observed), bool)
        if model.outliers is not None:
            self.outlying = DETECTORS.create(model.outliers).examine(self._imputed(self._filled), model.seed).flagged
            if self.outlying.all():
                raise DataError(
                    f"All {counted(len(self.outlying), 'project')} were flagged as outliers. Raise the threshold."
                )
        self.history = self._filled.take(~self.outlying) if self.outlying.any() else self._filled
        self.predictor = model.learn(self.history)

    def narrow(self, projects: Projects) -> Projects:
        """Only the features that the model uses."""
        return projects if self._used.all() else projects.select(self._used)

    def complete(self, new: Projects) -> Projects:
        """New projects as the predictor takes them."""
        new = self._fill(self.narrow(new))
        if self.model.needs_size and np.isnan(new.size).any():
            new = replace(new, size=np.where(np.isnan(new.size), np.median(self.observed.size), new.size))
        return new

    def positive(self, estimate: Floats) -> Floats:
        """A linear model can estimate zero or less; a tenth of the least effort then stands in."""
        return np.where(estimate <= 0, self.history.effort.min() / 10, estimate)

    def predict(self, new: Projects) -> Prediction:
        return self.predictor.predict(self.complete(new)) if len(new) else Prediction.even(np.empty(0))

    def log_estimate(self, completed: Projects) -> Floats:
        return np.log(self.positive(self.predictor.predict(completed).estimate)) if len(completed) else np.empty(0)

    def forecast(self, new: Projects, prediction: Prediction | None = None) -> Forecast:
        estimate, spread = self.predict(new) if prediction is None else prediction
        doubt = self._doubt_of(new)
        return Forecast(self.positive(estimate), np.sqrt(spread**2 + doubt / self._scale), self._errors, doubt)

    def expected(self, forecast: Forecast) -> Floats:
        """The mean effort; NaN for a history with no held-out error."""
        if not len(forecast.errors):
            return np.full(len(forecast.estimate), np.nan)
        return self.overruns.mean(forecast.estimate, forecast.doubt)

    def _doubt_of(self, new: Projects) -> Floats:
        """The log variance added by gaps, and by values that the history has not seen."""
        new = self.narrow(new)
        cells = self._doubt.of_cells(new.unrecorded | unseen(self.history, new) | far_outside(self.history, new))
        return cells + self._doubt.of_size(new) if self.uses_size else cells

    @property
    def uses_size(self) -> bool:
        return self.model.needs_size or bool(self.observed.is_size.any())

    @cached_property
    def held_out(self) -> HeldOut:
        """Deleted outliers count too, since the next project may be one. Imputed efforts do not."""
        estimate, spread = np.empty((2, len(self.observed)))
        estimate[~self.outlying], spread[~self.outlying] = self.predictor.held_out()
        if self.outlying.any():
            estimate[self.outlying], spread[self.outlying] = self.predictor.predict(self._filled.take(self.outlying))
        rows = np.flatnonzero(self.observed.measured & ~np.isnan(estimate))
        estimate = self.positive(estimate[rows])
        return HeldOut(
            rows, estimate, spread[rows], np.log(self.observed.effort[rows] / estimate) * self.predictor.optimism
        )

    @cached_property
    def overruns(self) -> Overruns:
        return Overruns.of(self.held_out.estimate, self.held_out.ratio)

    @cached_property
    def _scale(self) -> float:
        """The variance of a log ratio at unit spread."""
        errors = self.held_out.ratio / self.held_out.spread
        return max(np.pi / 2 * float(np.abs(errors).mean()) ** 2, 1e-6) if len(errors) else 1.0

    @cached_property
    def _doubt(self) -> Doubt:
        # Without a cycle, a backtest frees each fold's model as soon as it is done with it.
        return Doubt(self.history, partial(Pipeline.log_estimate, weakref.proxy(self)), self._scale)

    @cached_property
    def _errors(self) -> Floats:
        rows, _, spread, ratio = self.held_out
        spread = np.sqrt(spread**2 + self._doubt.of_cells(self.observed.unrecorded[rows]) / self._scale)
        return self.predictor.smoothed(np.sort(ratio / spread))

    @cached_property
    def _filler(self) -> Filler:
        return self._imputer.filler(self.observed, self.model.seed)

    def _fill(self, projects: Projects) -> Projects:
        return projects if self.model.reads_gaps else self._imputed(projects)

    def _imputed(self, projects: Projects) -> Projects:
        if not projects.gaps.any():
            return projects
        fills, key = (
            {} if self._fills is None else self._fills,
            (repr(self._imputer), self.model.seed, projects.rows.tobytes()),
        )
        if key not in fills:
            fills[key] = self._filler(projects).values
        return projects.with_values(fills[key])
