"""`Auto` for numbers and categories.

A Gaussian process on log(effort / size), or on log effort where there is no size, learns from the history how much each
feature matters, and whether through a slope, a curve, a category or plain similarity. Student-t noise softens outliers.
`auto_basis` lists the parts.
"""

from typing import Any

import numpy as np

from effortframe.core.arrays import Floats, blocks
from effortframe.core.gaussian_process import Inputs
from effortframe.core.marginal_likelihood import Problem, learn
from effortframe.core.neighbours.top_k import least_of
from effortframe.data.projects import Projects
from effortframe.errors import DataError, Option
from effortframe.models.auto_basis import Basis
from effortframe.models.auto_monotone import Monotone
from effortframe.models.base import Analogues, Prediction, Predictor

MOST_ANALOGUE_ROWS = 20_000_000


class ProcessPredictor(Predictor):
    def __init__(self, history: Projects, recency: bool, every_row: bool = False) -> None:
        rate = np.log(history.effort) - history.outcome.offset(history.size)
        self.history, self.centre = history, float(np.median(rate))
        self.basis = Basis(history, rate - self.centre, recency)
        inputs = self.basis.inputs(history, past=True)
        self.scatter = _scatter(rate - self.centre, inputs.raw[:, 0])
        group, prior = self.basis.prior(self.scatter)
        self.process, decided = learn(
            Problem(self.basis, group, inputs, (rate - self.centre) / self.scatter), prior, every_row
        )
        # The settings were chosen with every project in view: about one project's worth for each that they decided.
        self.optimism = 1 + decided / len(history)
        self.monotone = Monotone(history, self._log_estimate)

    def predict(self, new: Projects) -> Prediction:
        inputs = self.basis.inputs(new)
        mean, variance = self.process.predict(inputs)
        # Past the history the level goes on wandering, and may go on moving the way that it has.
        ahead, steps = np.minimum(self.horizon(new), 2), self.basis.drift()
        wander, trend = self.process.settings.variances @ steps**2, self.process.coefficients @ steps
        mean += self._levelling(new, inputs, mean)
        return self._prediction(inputs, mean, variance + wander * ahead + (trend * ahead) ** 2)

    def held_out(self) -> Prediction:
        process = self.process
        if len(self.history) < 2:
            return Prediction.even(np.full(1, np.nan))
        residual, variance = process.left_out
        variance = (variance - process.settings.noise_of(process.inputs) * process.inflation).clip(0)
        inputs = process.inputs._replace(noise_terms=process.inputs.noise_terms * [1, 1, 0])  # gaps are doubted later
        return self._prediction(inputs, process.y - residual, variance)

    def horizon(self, new: Projects) -> Floats:
        return np.fmax(np.abs(self.basis.elapsed(new) - 0.5) - 0.5, 0) if self.basis.dated else np.zeros(len(new))

    def analogues(self, new: Projects, top: int | None) -> Analogues:
        n, inputs = len(self.history), self.basis.inputs(new)
        count = analogue_count(len(new), n, top)
        index, (distance, weight) = np.empty((len(new), count), np.intp), np.empty((2, len(new), count))
        for rows in blocks(len(new), n, MOST_ANALOGUE_ROWS // 2):
            own = inputs.take(np.arange(len(new))[rows])
            apart = self._squared_distance(own)
            index[rows], distance[rows] = least_of(apart, count)
            weight[rows] = np.take_along_axis(self.past_weights(new.take(np.arange(len(new))[rows])), index[rows], 1)
        rates = self.history.effort / np.exp(self.history.outcome.offset(self.history.size))
        adjusted = rates[index] * np.exp(self._offset(inputs))[:, None]
        return Analogues(index, np.sqrt(distance), adjusted, weight, np.ones(index.shape, bool))

    def past_weights(self, new: Projects) -> Floats:
        inputs, y = self.basis.inputs(new), self.process.y - self.process.y.mean()
        weights = self.process.weights(inputs)
        if self.monotone.falls:  # the least change of weights that gives the levelled estimate
            weights += np.outer(self._levelling(new, inputs, weights @ self.process.y), y / (y @ y))
        return weights

    def details(self) -> dict[str, Any]:
        inflation = self.process.inflation
        softened = np.argsort(-inflation, kind="stable")[: int((inflation > 3).sum())]
        return {"follows_dates": bool(self.basis.dated), "softened": self.history.take(softened).ids.to_list()}

    def _log_estimate(self, projects: Projects) -> Floats:
        inputs = self.basis.inputs(projects)
        return self._offset(inputs) + self.scatter * self.process.predict(inputs)[0]

    def _levelling(self, new: Projects, inputs: Inputs, mean: Floats) -> Floats:
        return self.monotone.shift(new, self._offset(inputs) + self.scatter * mean, self._log_estimate) / self.scatter

    def _offset(self, inputs: Inputs) -> Floats:
        return self.history.outcome.exponent * self.basis.scales.log_size(inputs.raw)

    def _prediction(self, inputs: Inputs, mean: Floats, variance: Floats) -> Prediction:
        log_rate = self.centre + self.scatter * mean
        estimate = np.exp((self._offset(inputs) + log_rate).clip(-600, 600))
        return Prediction(estimate, np.sqrt(variance + self.process.settings.noise_of(inputs)))

    def _squared_distance(self, new: Inputs) -> Floats:
        """How far the model would expect two projects' log rates to differ, with a little extra for unlike sizes."""
        settings, past = self.process.settings, self.process.inputs
        root = np.sqrt(settings.variances[1:]) * self.scatter

        def position(inputs: Inputs) -> Floats:
            return np.column_stack([self.basis(inputs.raw)[:, 1:] * root, inputs.raw[:, 0] * 0.3 * self.scatter])

        own, apart = position(new), np.empty((len(new.raw), len(past.raw)))
        for rows in blocks(len(past.raw), len(own) + len(root)):
            others = position(some := past.take(np.arange(rows.start, rows.stop)))
            local = 2 * self.scatter**2 * (settings.kernel - settings.covariance(new, some)[0])
            apart[:, rows] = np.vecdot(own, own)[:, None] + np.vecdot(others, others) - 2 * own @ others.T + local
        return np.abs(apart)


def analogue_count(new: int, past: int, top: int | None) -> int:
    """For each new project."""
    count = min(top or past, past)
    if new * count > MOST_ANALOGUE_ROWS:
        raise DataError(
            f"That would be {new * count:,} rows of analogues, past the limit of {MOST_ANALOGUE_ROWS:,}. "
            "Ask for the most similar few, with ",
            Option("top", 10),
            ".",
        )
    return count


def _scatter(rate: Floats, size: Floats) -> float:
    """About the sd of the log rate around its trend with size. The spread without the trend counts as one project."""
    size = size - size.mean()
    around = rate - rate.mean() - size * (size * rate).sum() / max(float((size * size).sum()), 1e-9)
    variance = (len(rate) * np.abs(around).mean() ** 2 + np.abs(rate).mean() ** 2) / max(len(rate) - 1, 1)
    return max(1.25 * float(np.sqrt(variance)), 1e-6)
