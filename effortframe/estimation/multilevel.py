"""Predictors that start from other organisations, and move to the user's own projects as those accumulate."""

from typing import Any

import numpy as np
import polars as pl

from effortframe.core.arrays import Floats
from effortframe.core.multilevel import Posterior
from effortframe.data.projects import Projects
from effortframe.errors import counted, listing
from effortframe.estimation.others import LEVEL, USUAL_SIZE_WEIGHT, Others
from effortframe.models.base import Analogues, Prediction, Predictor, tilt

FAR = 1.5  # times past every source's rates, and some standard errors more, is too far to share their level
EVEN, SHARE_DOUBT = 20, 0.3  # the own projects at which the two models count alike, before their errors speak


class Multilevel(Predictor):
    """The user's organisation as one more source. Unfinished projects count as lower bounds."""

    def __init__(self, others: Others, own: Projects, sized: bool) -> None:
        self._others, self._own, self._lesson = others, own, others.lesson(sized)
        prior, usual, bounds = self._lesson.population, self._lesson.usual_size, own.outcome.at_least
        shift = np.log(own.size / np.exp(usual)).sum() / (len(own) + USUAL_SIZE_WEIGHT)
        self._usual_size = usual + shift if sized else None
        x = self._design(own)
        y = np.log(np.where(bounds, own.outcome.floor, own.effort)) - own.outcome.offset(own.size)
        self.times: float | None = None  # the user's rates over the others', where they are too far apart
        if len(away := (y - x @ prior.mean)[~bounds]):
            apart = float(np.median(away)) + prior.mean[0] - prior.sources[:, 0]
            errors = 2 if len(away) > 2 else 5  # a median of so few is no guard against one odd project
            if max(apart.min(), -apart.max()) > np.log(FAR) + errors * prior.noise / np.sqrt(len(away)):
                self.times, level = float(np.exp(np.median(away))), np.eye(len(prior.mean))[0]
                prior = prior._replace(covariance=prior.covariance + np.diag(level * LEVEL[-1] ** 2))
        self.posterior = Posterior(prior, x, y, bounds)

    @property
    def mismatch(self) -> str | None:
        if self.times is None:
            return None
        what = "effort" if self._usual_size is None else "effort per unit of size"
        times = f"{self.times:,.1f} times" if self.times > 1 else f"1/{1 / self.times:,.1f} of"
        return (
            f"Your {what} is about {times} the others', and far outside them all. Check the units of effort and size. "
            "Their level is not used."
        )

    def remark(self) -> str | None:
        sources = counted(len(self._lesson.population.sources), "other source")
        borrowed = f"Borrows from {counted(self._lesson.projects, 'project')} of {sources}"
        own = f"beside {len(self._own):,} of your own" if len(self._own) else "in their units, with none of your own"
        unread = listing(self._others.terms.unread)
        return (self.mismatch or f"{borrowed}, {own}.") + f" Not read with so few of your own: {unread}." * bool(unread)

    def predict(self, new: Projects) -> Prediction:
        return self._prediction(new, *self.posterior.predict(self._design(new)))

    def left_out(self) -> Prediction:
        """Each own project, without its effort."""
        return self._prediction(self._own, self.posterior.left_out(), self.posterior.predict(self.posterior.x)[1])

    def own_weight(self, new: Projects) -> Floats:
        return self.posterior.total_weight(self._design(new)).clip(0, 1)

    def past_weights(self, new: Projects) -> Floats:
        return self.posterior.weights(self._design(new))

    def loadings(self, new: Projects) -> Floats:
        """The doubt about the coefficients is common to all new projects."""
        shared = self._design(new) @ np.linalg.cholesky(self.posterior.covariance)
        # In standard normal scores, heavy tails make the noise count for this much more than its scale.
        return np.asarray(shared / np.sqrt(np.vecdot(shared, shared) + (1.2 * self.posterior.noise) ** 2)[:, None])

    def analogues(self, new: Projects, top: int | None) -> Analogues:
        """The user's finished projects, adjusted as the others suggest. The weight that they lack is the others'."""
        own = self._own.take(finished := ~self._own.outcome.at_least)
        apart = np.linalg.norm(self._design(new)[:, None] - self._design(own), axis=2)
        rows = np.argsort(apart, axis=1, kind="stable")[:, :top]
        mean = self.posterior.prior.mean
        theirs, past = (self._design(part) @ mean + part.outcome.offset(part.size) for part in (new, own))
        adjusted = own.effort * np.exp(theirs[:, None] - past)
        parts = (np.take_along_axis(part, rows, 1) for part in (apart, adjusted, self.past_weights(new)[:, finished]))
        return Analogues(rows, next(parts), next(parts), next(parts), np.ones(rows.shape, bool))

    def details(self) -> dict[str, Any]:
        learnt = self._lesson.population
        details = {
            "other_projects": self._lesson.projects,
            "other_sources": len(learnt.sources),
            "level_between_sources": float(learnt.between[0]),
            "noise_of_others": learnt.noise,
            "own_noise": self.posterior.noise,
            "shares_their_level": self.times is None,
        }
        sized = self._usual_size is not None
        return details | ({"size_exponent": 1 + float(self.posterior.mean[1])} if sized else {})

    def _design(self, projects: Projects) -> Floats:
        return self._others.design(projects, self._usual_size)

    def _prediction(self, projects: Projects, mean: Floats, variance: Floats) -> Prediction:
        estimate = np.exp((mean + projects.outcome.offset(projects.size)).clip(-600, 600))
        return Prediction(estimate, np.sqrt(variance + self.posterior.noise**2))


class Stacked(Predictor):
    """A mean in logs of the user's own model and the multilevel one, weighted by their held-out errors."""

    def __init__(self, own: Predictor, borrowed: Multilevel, history: Projects, held: Prediction) -> None:
        self._own, self.borrowed, self._history, self._held = own, borrowed, history, held
        self.optimism, self._left_out = own.optimism, borrowed.left_out().estimate
        apart, miss = np.log(held.estimate / self._left_out), np.log(history.effort / self._left_out)
        firmness = np.fmin(np.nanmean(miss**2), np.nanmean((miss - apart) ** 2)) / SHARE_DOUBT**2 + 1e-12
        usual = len(history) / (len(history) + EVEN)
        self.share = float(
            np.clip((np.nansum(apart * miss) + firmness * usual) / (np.nansum(apart**2) + firmness), 0, 1)
        )

    def remark(self) -> str | None:
        return self.borrowed.mismatch

    def predict(self, new: Projects) -> Prediction:
        return self._mixed(self._own.unrounded().predict(new), self.borrowed.predict(new).estimate)

    def held_out(self) -> Prediction:
        return self._mixed(self._held, self._left_out)

    def horizon(self, new: Projects) -> Floats:
        return self._own.horizon(new)

    def own_weight(self, new: Projects) -> Floats:
        return self.share + (1 - self.share) * self.borrowed.own_weight(new)

    def analogues(self, new: Projects, top: int | None) -> Analogues:
        """The little that the others change is spread over the user's own projects."""
        found, past = self._own.analogues(new, None), self._history
        borrowed = np.take_along_axis(self.borrowed.past_weights(new), found.row, 1)
        weight = self.share * found.weight + (1 - self.share) * borrowed
        weight += 1 / len(past) - weight.mean(axis=1, keepdims=True)
        shift = np.log(self.predict(new).estimate) - np.vecdot(weight, np.log(found.adjusted))
        weight += tilt(np.log(past.effort) - past.outcome.offset(past.size), shift, found.row)
        return Analogues._make(part[:, :top] for part in found._replace(weight=weight))

    def word_effects(self, new: Projects) -> dict[int, pl.DataFrame]:
        effects = self._own.word_effects(new).items()
        return {column: words.with_columns(pl.col("effect") * self.share) for column, words in effects}

    def details(self) -> dict[str, Any]:
        return self._own.details() | self.borrowed.details() | {"own_model_share": self.share}

    def _mixed(self, own: Prediction, borrowed: Floats) -> Prediction:
        return own._replace(estimate=own.estimate**self.share * borrowed ** (1 - self.share))
