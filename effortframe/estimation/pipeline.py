"""A model with its encoder, imputation, outlier deletion and calibration, all learnt from one history."""

import weakref
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from effortframe.core.arrays import Floats, Ints, spaced
from effortframe.data.encoder import Encoder
from effortframe.data.projects import Projects
from effortframe.errors import DataError, counted
from effortframe.estimation.held_out import held_out
from effortframe.imputation import IMPUTERS
from effortframe.imputation.base import Filler, name_columns
from effortframe.models.base import Model, Prediction, Predictor
from effortframe.outliers import DETECTORS
from effortframe.uncertainty.calibration import Calibration
from effortframe.uncertainty.distribution import Distribution
from effortframe.uncertainty.past_errors import Errors
from effortframe.uncertainty.unknown_inputs import UnknownInputs, unfamiliar

Fills = dict[tuple[str, int, tuple[int, ...], bytes], Floats]  # by imputer, seed, blank levels and rows
FEWEST_RECORDED = 15  # rows with no imputed cell, from which they alone make the range


class HeldOut(NamedTuple):
    rows: Ints  # of `Pipeline.observed`
    errors: Errors


class Pipeline:
    """Every project that it learns from or is asked about has a size, or none has. `Learnt` sees to that."""

    learns_blanks = True

    def __init__(self, model: Model, history: Projects, fills: Fills | None = None) -> None:
        """Models that meet the same projects can share their `fills`."""
        self.model, self._imputer, self._fills = model, IMPUTERS.create(model.impute), fills
        finished = history.take(~np.isnan(history.effort))
        self._running = history.take(history.outcome.at_least)
        self._read = np.full(len(history.features), model.reads_features)
        self.encoder = Encoder(
            finished.select(self._read),
            learn_blanks=self.learns_blanks and model.impute == "auto",
            native=model.native_kinds,
        )
        self.observed = self.encode(finished)
        if self._imputer.drops_rows:
            if not (complete := self.observed.select(self.observed.is_plain).complete).any():
                columns = name_columns(self.observed, self.observed.gaps)
                raise DataError(
                    f"No project is complete in {columns}. Use fewer features, or a method that fills gaps."
                )
            self.observed = self.observed.take(complete)
        self.incomplete = len(finished) - len(self.observed)
        self._filled = self.fill(self.observed)
        self.outlying = np.zeros(len(self.observed), bool)
        if model.outliers is not None:
            judged = self._imputed(self._filled).select(self.observed.is_plain)
            self.outlying = DETECTORS.create(model.outliers).examine(judged, model.seed).flagged
            if self.outlying.all():
                raise DataError(
                    f"All {counted(len(self.outlying), 'project')} were flagged as outliers. Raise the threshold."
                )
        self.history = self._filled.take(~self.outlying)
        self._inputs = self.encoder.expanded(self.history)
        self.predictor = self._fit(self._inputs)

    @property
    def uses_size(self) -> bool:
        return (self.model.uses_size or bool(self.observed.is_size.any())) and not np.isnan(self.observed.size[0])

    def encode(self, projects: Projects) -> Projects:
        """With the features as the model sees them, gaps and all."""
        return self.encoder(projects.select(self._read))

    def fill(self, encoded: Projects) -> Projects:
        return encoded if self.model.reads_gaps else self._imputed(encoded)

    def predict(self, filled: Projects) -> Prediction:
        """The model's own figure, which a linear model can put at zero or less."""
        return self.predictor.predict(self.encoder.expanded(filled)) if len(filled) else Prediction.even(np.empty(0))

    def positive(self, estimate: Floats) -> Floats:
        """A tenth of the least effort stands in for zero or less."""
        return np.where(estimate <= 0, self.history.effort.min() / 10, estimate)

    def log_estimate(self, filled: Projects) -> Floats:
        """Of the `estimate` that a user would be given, before any effort is spent."""
        estimate, spread = self.predict(filled)
        return np.log(self.calibration(self.positive(estimate), spread, self._sizes(filled)).point)

    def distribution(self, encoded: Projects, prediction: Prediction, variance: Floats | float = 0.0) -> Distribution:
        """`variance` is what an uncertain size adds to that of the log outcome."""
        estimate, spread = prediction
        fresh = self.calibration(self.positive(estimate), spread, self._sizes(encoded), self._doubt(encoded), variance)
        return fresh.given_at_least(encoded.outcome.floor)

    @cached_property
    def held_out(self) -> HeldOut:
        """Deleted outliers count too, since the next project may be one. Imputed efforts do not."""
        past = self.observed
        estimate, spread = np.empty((2, len(past)))
        estimate[~self.outlying], spread[~self.outlying] = held_out(self.model, self.predictor, self._inputs)
        estimate[self.outlying], spread[self.outlying] = self.predict(self._filled.take(self.outlying))
        kept = ~np.isnan(estimate)
        # A model may hold out only a sample of a long history; the outliers must then keep their share of it.
        outliers = np.flatnonzero(self.outlying)
        kept[outliers] = False
        kept[outliers[spaced(len(outliers), round(len(outliers) * kept[~self.outlying].mean()))]] = True
        kept &= past.measured
        # `impute` may have read a row's effort to fill its cells, which flatters its error.
        recorded = kept & (past.unrecorded == past.gaps).all(axis=1) if past.origin.filled else kept
        rows, factors = np.flatnonzero(recorded if recorded.sum() >= FEWEST_RECORDED else kept), np.zeros(0)
        if past.origin.dropped is not None:
            place = np.full(past.origin.height, -1)
            place[past.rows[rows]] = rows
            hosts, factors = place[past.origin.dropped[0]], past.origin.dropped[1]
            rows, factors = np.r_[rows, hosts[hosts >= 0]], factors[hosts >= 0]
        actual = past.effort[rows] * np.exp(np.r_[np.zeros(len(rows) - len(factors)), factors])
        sizes, bounds = self._sizes(past)[rows], np.zeros(len(rows), bool)
        return HeldOut(
            rows, Errors(self.positive(estimate[rows]), spread[rows], actual, sizes, bounds, past.when[rows])
        )

    @cached_property
    def calibration(self) -> Calibration:
        rows, errors = self.held_out
        unknown = self._unknown.of_cells(self.observed.unrecorded[rows])
        errors = errors._replace(spread=np.sqrt(errors.spread**2 + unknown / self._unit_variance))
        share = len(np.unique(rows)) / max(int(self.observed.measured.sum()), 1) if len(self._running) else 0
        if count := round(share * len(self._running)):
            running = self.encode(self._running.take(spaced(len(self._running), count)))
            estimate, spread = self.predict(self.fill(running))
            spread = np.sqrt(spread**2 + self._doubt(running) / self._unit_variance)
            bounds = Errors(
                self.positive(estimate), spread, running.outcome.floor, self._sizes(running), estimate > 0, running.when
            )
            errors = Errors._make(map(np.concatenate, zip(errors, bounds.take(bounds.at_least), strict=True)))
        return Calibration(errors, centred=self.model.centred, optimism=self.predictor.optimism)

    def _fit(self, inputs: Projects) -> Predictor:
        return self.model.fit(inputs)

    def _sizes(self, projects: Projects) -> Floats:
        return projects.size if self.uses_size else np.full(len(projects), np.nan)

    def _doubt(self, encoded: Projects) -> Floats:
        """The log variance added by gaps, and by values that the history has not seen."""
        variance = self._unknown.of_cells(encoded.unrecorded | unfamiliar(self.history, encoded))
        return variance + self._unknown.of_size(encoded) if self.uses_size else variance

    @cached_property
    def _unit_variance(self) -> float:
        """Of a log error, at a spread of 1."""
        errors = self.held_out.errors.ratio / self.held_out.errors.spread
        return max(np.pi / 2 * float(np.abs(errors).mean()) ** 2, 1e-6) if len(errors) else 1.0

    @cached_property
    def _unknown(self) -> UnknownInputs:
        # Without a cycle, a backtest frees each fold's model as soon as it is done with it.
        return UnknownInputs(self.history, partial(Pipeline._raw_log, weakref.proxy(self)), self._unit_variance)

    def _raw_log(self, filled: Projects) -> Floats:
        return np.log(self.positive(self.predict(filled).estimate))

    @cached_property
    def _filler(self) -> Filler:
        return self._imputer.filler(self._plain_history, self.model.seed)

    @cached_property
    def _plain_history(self) -> Projects:
        return self.observed.select(self.observed.is_plain)

    def _imputed(self, projects: Projects) -> Projects:
        plain = self._plain_history if projects is self.observed else projects.select(projects.is_plain)
        if not plain.gaps.any():
            return projects
        fills = {} if self._fills is None else self._fills
        key = (repr((self._imputer, plain.names)), self.model.seed, tuple(self.encoder.blanks), plain.rows.tobytes())
        if key not in fills:
            fills[key] = self._filler(plain).values
        values = projects.values.copy(order="K")
        values[:, projects.is_plain] = fills[key]
        return projects.with_values(values)
