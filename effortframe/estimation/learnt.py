"""Everything that a model learns from one history, and the way from any new project to its distribution."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from effortframe.core.arrays import Bools, Floats, Ints
from effortframe.data.outcome import Outcome
from effortframe.data.projects import Projects
from effortframe.errors import DataError
from effortframe.estimation.guessed_size import size_effects, widened
from effortframe.estimation.pipeline import Fills, Pipeline
from effortframe.estimation.stand_in import stand_in_for_size, with_stand_in
from effortframe.models.auto import Auto
from effortframe.models.base import Model, Prediction
from effortframe.uncertainty.calibration import FEWEST
from effortframe.uncertainty.distribution import Distribution

FEW_SIZED = 100


class Batch(NamedTuple):
    """New projects that one pipeline estimates."""

    rows: Ints  # among the new projects
    pipeline: Pipeline
    encoded: Projects
    filled: Projects
    sizeless: Bools  # the history has sizes, and this project has none
    size_variance: Floats  # of the log outcome, for a size that was inferred
    prediction: Prediction

    def distribution(self, *, counted: bool = False) -> Distribution:
        """`counted` takes every guessed size as certain."""
        guess = None if counted else size_effects(self.pipeline, self.filled)
        if guess is None:
            return self.pipeline.distribution(self.encoded, self.prediction, self.size_variance)
        fresh = self.pipeline.distribution(self.encoded.unstarted(), self.prediction, self.size_variance)
        return widened(fresh, *guess).given_at_least(self.encoded.outcome.floor)


def requires_size(history: Projects, model: Model) -> bool:
    """Auto can learn from a project with no size. Other models cannot, if they use it."""
    return model.needs_size or (not model.centred and model.reads_features and bool(history.is_size.any()))


def usable(history: Projects, model: Model) -> Bools:
    """The rows that a model can learn from: their effort is known, or at least something."""
    known = ~np.isnan(history.effort) | history.outcome.at_least
    return np.asarray(known & ~(np.isnan(history.size) & requires_size(history, model)))


class Learnt:
    """Copies count once. A project with no size goes to a second fit, which reads no size and so has every project to
    learn from; for a model that needs one, the size is inferred from the other features."""

    borrows = False

    def __init__(self, model: Model, history: Projects, fills: Fills | None = None) -> None:
        """Every row of `history` must be `usable`."""
        self.model, self._fills = model, fills
        self.history = history.take(np.sort(np.unique(history.outcome.group, return_index=True)[1]))
        self.has_sizes = self._reads_sizes()
        open_to_one = (
            model.centred and np.isnan(history.size).all() and not self.borrows and history.outcome.name != "size"
        )
        self.stand_in = stand_in_for_size(self.history) if open_to_one else None
        self._past, self._by_size = (
            with_stand_in(self.history, self.stand_in),
            self.has_sizes or self.stand_in is not None,
        )
        sized = self._past.take(~np.isnan(self._past.size))
        self.main = self._pipeline(sized, sized=True) if self._by_size else self._sizeless
        if (
            self._by_size
            and not self.borrows
            and len(sized) < min(FEW_SIZED, len(self._past) / 2)
            and self._better_without()
        ):
            self.main, self._by_size = self._sizeless, False

    @property
    def second_fit_only(self) -> int:
        """How many finished projects have no size, and so teach only the fit that reads none."""
        return int((np.isnan(self._past.size) & ~np.isnan(self._past.effort)).sum()) * self._by_size

    def batches(self, new: Projects) -> Iterator[Batch]:
        new = with_stand_in(new, self.stand_in)
        sizeless = np.isnan(new.size) & self._by_size
        apart = sizeless & (not requires_size(self.history, self.model)) | (not self._by_size)
        for rows, second in ((np.flatnonzero(~apart), False), (np.flatnonzero(apart), True)):
            if len(rows) or (not len(new) and second != self._by_size):
                pipeline, own, variance = self._sizeless if second else self.main, new.take(rows), np.zeros(len(rows))
                if second:
                    own = own.without_size()
                elif (lacking := sizeless[rows]).any():
                    own, variance[lacking] = self._with_sizes(own, lacking)
                filled = pipeline.fill(encoded := pipeline.encode(own))
                yield Batch(
                    rows, pipeline, encoded, filled, sizeless[rows] & self.has_sizes, variance, pipeline.predict(filled)
                )

    def distribution(self, new: Projects) -> Distribution:
        return distribution_of(list(self.batches(new)))

    def _reads_sizes(self) -> bool:
        model, history = self.model, self.history
        finished, sized = ~np.isnan(history.effort), ~np.isnan(history.size)
        if not finished.any():
            lacking = "both an effort and a size" if requires_size(history, model) else "an effort"
            raise DataError(f"The history has no finished project with {lacking} to learn from.")
        reads_size = model.uses_size or (model.reads_features and bool(history.is_size.any()))
        return bool(reads_size and (sized & finished).sum() >= min(FEWEST, finished.sum()))

    def _better_without(self) -> bool:
        """A handful of projects with a size can say less than the many without, even of those very projects."""
        (rows, sized), (others, plain) = self.main.held_out, self._sizeless.held_out
        same = np.isin(self._sizeless.observed.rows[others], self.main.observed.rows[rows])
        return bool(same.any() and np.abs(plain.ratio[same]).mean() < np.abs(sized.ratio).mean())

    def _pipeline(self, history: Projects, sized: bool) -> Pipeline:
        return Pipeline(self.model, history, self._fills)

    @cached_property
    def _sizeless(self) -> Pipeline:
        return self._pipeline(self._past.without_size(), sized=False)

    @cached_property
    def _of_size(self) -> "Learnt":
        past = self.history.without_size()
        origin = replace(past.origin, dropped=None)
        return Learnt(Auto(), replace(past, outcome=Outcome.of(self.history.size, "size"), origin=origin))

    def _with_sizes(self, new: Projects, lacking: Bools) -> tuple[Projects, Floats]:
        """The projects with inferred sizes, and the variance that this adds."""
        inferred, size = self._of_size.distribution(new.take(lacking).without_size().unstarted()), new.size.copy()
        size[lacking], (low, high) = inferred.point, inferred.interval(0.8)
        return new.with_size(size), np.nan_to_num(np.log(high / low) / 2.563) ** 2


def distribution_of(batches: list[Batch]) -> Distribution:
    """In the order of the new projects."""
    if len(batches) == 1:
        return batches[0].distribution()
    return Distribution.concat([batch.distribution() for batch in batches]).take(batch_order(batches))


def batch_order(batches: list[Batch]) -> Ints:
    """Puts the batches' results, one after another, back into the order of the new projects."""
    return np.argsort(np.concatenate([batch.rows for batch in batches]))
