"""Learning from a history and from other organisations together.

With few projects of the user's own, a multilevel model gives the estimate and its range. With more, it is stacked with
the user's own model, and the range comes from their held-out errors as usual. With plenty, the others add nothing.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
import polars as pl

from effortframe.core.arrays import Floats
from effortframe.data.encoding import encode_history
from effortframe.data.names import Columns, Frame, as_list, eager, find
from effortframe.data.projects import Origin, Projects
from effortframe.errors import DataError, Option, warn
from effortframe.estimation.held_out import held_out
from effortframe.estimation.history import history_for
from effortframe.estimation.learnt import Learnt
from effortframe.estimation.multilevel import Multilevel, Stacked
from effortframe.estimation.others import Others, without_ids
from effortframe.estimation.pipeline import Fills, HeldOut, Pipeline
from effortframe.models.auto import Auto
from effortframe.models.base import Model, Predictor
from effortframe.uncertainty.calibration import Calibration
from effortframe.uncertainty.distribution import LOGITS, NORMAL, Distribution
from effortframe.uncertainty.past_errors import Errors

FEW, PLENTY = 20, 200  # finished projects of the user's own


def histories(
    frame: pl.DataFrame, others: Frame | None, features: Columns, models: Sequence[Model], carry: Sequence[str] = ()
) -> tuple[Projects, Others | None]:
    """`history_for`, and the others' projects encoded alike. With those, the history may be empty."""
    if others is None:
        return history_for(frame, features, models, carry), None
    theirs = eager(others, "`others`")
    if not any(isinstance(model, Auto) for model in models):
        raise DataError("Only the default model can borrow. Leave out ", Option("others"), " or ", Option("model"), ".")
    if not theirs.height:
        raise DataError(Option("others"), " is empty: there is no project to borrow from.")
    if frame.height and not ((effort := find(frame.columns, "effort")) and not frame[effort].count()):
        history = history_for(frame, features, models, carry)
    else:
        try:
            history = encode_history(without_ids(theirs), features, text=[]).take(np.arange(0))
        except DataError as error:
            raise DataError("In ", Option("others"), ": ", error.without("invalid")) from None
        history = replace(history, origin=Origin(frame.height, None))
    lenders = Others(theirs, history, [name for model in models for name in as_list(model.known)])
    return lenders.history, lenders


def learn(model: Model, history: Projects, others: Others | None, fills: Fills | None = None) -> Learnt:
    """A model other than the default one is a published method or a baseline, and stays as it is."""
    if others is None or not isinstance(model, Auto):
        return Learnt(model, history, fills)
    return Borrowed(model, history, fills, others)


class Borrowed(Learnt):
    borrows = True

    def __init__(self, model: Model, history: Projects, fills: Fills | None, others: Others) -> None:
        self._others = others
        super().__init__(model, history, fills)
        if others.has_sizes and not self.has_sizes:
            warn(
                "Too few of your own projects have a size to compare with the others', so no size is used.",
                column="size",
            )
        predictor = self.main.predictor
        borrowed = predictor.borrowed if isinstance(predictor, Stacked) else predictor
        if isinstance(borrowed, Multilevel) and borrowed.mismatch:
            warn(borrowed.mismatch, column="effort")

    def _reads_sizes(self) -> bool:
        return self._others.has_sizes and bool(np.isnan(self.history.effort).all() or super()._reads_sizes())

    def _pipeline(self, history: Projects, sized: bool) -> Pipeline:
        count = (~np.isnan(history.effort)).sum()
        if count >= PLENTY:
            return super()._pipeline(history, sized)
        if count >= FEW:
            return StackedPipeline(self.model, history, self._fills, self._others, sized)
        own = history.take(np.argsort(history.outcome.at_least, kind="stable")[:PLENTY])
        return ShortPipeline(Auto(seed=self.model.seed), own, self._others, sized)


class StackedPipeline(Pipeline):
    def __init__(self, model: Model, history: Projects, fills: Fills | None, others: Others, sized: bool) -> None:
        self._others, self._sized = others, sized
        super().__init__(model, history, fills)

    def _fit(self, inputs: Projects) -> Predictor:
        own, borrowed = self.model.fit(inputs), Multilevel(self._others, inputs, self._sized)
        return Stacked(own, borrowed, inputs, held_out(self.model, own, inputs))


class ShortPipeline(Pipeline):
    """Its history is the user's projects and then the others'. The ranges are the multilevel model's own."""

    learns_blanks = False  # they would only tell the sources apart

    def __init__(self, model: Model, own: Projects, others: Others, sized: bool) -> None:
        self._borrowed = Multilevel(others, own, sized)
        super().__init__(model, others.pooled(own, sized))

    def _fit(self, inputs: Projects) -> Predictor:
        return self._borrowed

    @cached_property
    def held_out(self) -> HeldOut:
        none = np.zeros(0)
        return HeldOut(np.arange(0), Errors(none, none, none, none, none.astype(bool), none))

    @cached_property
    def calibration(self) -> Calibration:
        # Through the model's own deciles: normal for the level, and logistic for the noise, since Student's t in logs
        # has no mean and `expected` would run wild.
        posterior = self._borrowed.posterior
        noisy = posterior.noise**2 / (posterior.noise**2 + posterior.covariance[0, 0])
        return _Shaped(posterior.ninth_decile * (noisy * LOGITS / np.log(9) + (1 - noisy) * NORMAL / 1.2816))

    @cached_property
    def _unit_variance(self) -> float:
        return (self._borrowed.posterior.ninth_decile / 1.2816) ** 2


class _Shaped(Calibration):
    """The shape is given, and nothing is learnt from errors."""

    def __init__(self, shape: Floats) -> None:
        self.count, self.habit, self._shapes = 0, None, shape[None]

    def __call__(
        self, estimate: Floats, spread: Floats, size: Floats, unknown: Floats | float = 0, of_size: Floats | float = 0
    ) -> Distribution:
        return Distribution.of(self._shapes, estimate, spread, np.zeros(len(estimate))).blurred(unknown + of_size)
