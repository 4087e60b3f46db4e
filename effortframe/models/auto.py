"""The default model: analogy with learnt weights.

A Gaussian process on log(effort / size) learns from the history how much each feature matters, and whether through a
slope, a curve, a category or plain similarity. Student-t noise softens outliers. `auto_basis` lists the parts.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from effortframe.core.arrays import Floats, blocks
from effortframe.core.gaussian_process import Inputs
from effortframe.core.marginal_likelihood import Problem, learn
from effortframe.core.neighbours.top_k import least_of
from effortframe.data.projects import Projects
from effortframe.errors import DataError
from effortframe.models.auto_basis import Basis
from effortframe.models.base import Analogues, Model, Prediction, Predictor

MOST_ANALOGUE_ROWS = 20_000_000
SMOOTHING = 80  # the logistic shape counts for this many held-out errors


@dataclass(frozen=True, kw_only=True, repr=False)
class Auto(Model):
    """The recommended model, which needs no tuning.

    With dates, it follows any drift in productivity that the history supports; `recency=False` ignores the dates.
    It reads gaps itself, unless `impute` names another method.
    """

    recency: bool = True

    @property
    def needs_size(self) -> bool:
        return True

    @property
    def reads_gaps(self) -> bool:
        return self.impute == "auto"

    def learn(self, history: Projects) -> Predictor:
        return _Learnt(history, self.recency)


class _Learnt(Predictor):
    def __init__(self, history: Projects, recency: bool) -> None:
        rate = np.log(history.effort / history.size)
        self.history, self.centre = history, float(np.median(rate))
        self.basis = Basis(history, rate - self.centre, recency)
        inputs = self.basis.inputs(history, past=True)
        self.scatter = _scatter(rate - self.centre, inputs.raw[:, 0])
        group, prior = self.basis.prior(self.scatter)
        self.process, decided = learn(Problem(self.basis, group, inputs, (rate - self.centre) / self.scatter), prior)
        # The settings were chosen with every project in view: about one project's worth for each that they decided.
        self.optimism = 1 + decided / len(history)
        self.habit = _Habit(self.process.y, lambda: self.process.y - self.process.left_out[0])

    def predict(self, new: Projects) -> Prediction:
        inputs = self.basis.inputs(new)
        mean, variance = self.process.predict(inputs)
        # Past the history the level goes on wandering, and may go on moving the way that it has.
        ahead, steps = np.minimum(self.horizon(new), 2), self.basis.drift()
        wander, trend = self.process.settings.variances @ steps**2, self.process.coefficients @ steps
        return self._prediction(inputs, mean, variance + wander * ahead + (trend * ahead) ** 2)

    def held_out(self) -> Prediction:
        process = self.process
        if len(self.history) < 2:
            return Prediction.even(np.full(1, np.nan))
        residual, variance = process.left_out
        variance = (variance - process.settings.noise_of(process.inputs) * process.inflation).clip(0)
        return self._prediction(self.basis.inputs(self.history), process.y - residual, variance)

    def smoothed(self, errors: Floats) -> Floats:
        """A few errors place the tails badly, so they lean on a logistic shape, unless a habit gives them their own."""
        n = len(errors)
        place, lean = np.arange(1, n + 1), 0 if self.habit.gap else SMOOTHING / (SMOOTHING + n)
        shape = np.log(place / (n + 1 - place)) / np.log(4) * np.abs(errors).sum() * (n + 1) / max(n, 1) ** 2
        return np.asarray(lean * shape + (1 - lean) * errors)

    def horizon(self, new: Projects) -> Floats:
        return np.fmax(np.abs(self.basis.elapsed(new) - 0.5) - 0.5, 0) if self.basis.dated else np.zeros(len(new))

    def analogues(self, new: Projects, top: int | None) -> Analogues:
        n, inputs = len(self.history), self.basis.inputs(new)
        count = min(top or n, n)
        if len(new) * count > MOST_ANALOGUE_ROWS:
            raise DataError(
                f"That would be {len(new) * count:,} rows of analogues, past the limit of {MOST_ANALOGUE_ROWS:,}. "
                "Ask for the most similar few, with top=10."
            )
        index, (distance, weight) = np.empty((len(new), count), np.intp), np.empty((2, len(new), count))
        for rows in blocks(len(new), n, MOST_ANALOGUE_ROWS // 2):
            own = inputs.take(rows)
            apart = self._squared_distance(own)
            index[rows], distance[rows] = least_of(apart, count)
            share = self.habit.share(self.process.predict(own)[0])[:, None]
            weight[rows] = (
                share * np.take_along_axis(self.process.weights(own), index[rows], 1)
                + (1 - share) * self.habit.weights[index[rows]]
            )
        size = np.exp(self.basis.scales.log_size(inputs.raw))
        adjusted = (self.history.effort / self.history.size)[index] * size[:, None]
        return Analogues(index, np.sqrt(distance), adjusted, weight, np.ones(index.shape, bool))

    def details(self) -> dict[str, Any]:
        inflation = self.process.inflation
        softened = np.argsort(-inflation, kind="stable")[: min(20, int((inflation > 3).sum()))]
        return {"follows_dates": bool(self.basis.dated), "softened": self.history.take(softened).ids.to_list()}

    def _prediction(self, inputs: Inputs, mean: Floats, variance: Floats) -> Prediction:
        log_rate = self.centre + self.scatter * self.habit(mean)
        estimate = np.exp((self.basis.scales.log_size(inputs.raw) + log_rate).clip(-600, 600))
        return Prediction(estimate, np.sqrt(variance + self.process.settings.noise_of(inputs)))

    def _squared_distance(self, new: Inputs) -> Floats:
        """How far the model would expect two projects' log rates to differ, with a little extra for unlike sizes."""
        settings, past = self.process.settings, self.process.inputs
        root = np.sqrt(settings.variances[1:]) * self.scatter

        def position(inputs: Inputs) -> Floats:
            return np.column_stack([self.basis(inputs.raw)[:, 1:] * root, inputs.raw[:, 0] * 0.3 * self.scatter])

        own, apart = position(new), np.empty((len(new.raw), len(past.raw)))
        for rows in blocks(len(past.raw), len(own) + len(root)):
            others = position(past.take(rows))
            local = 2 * self.scatter**2 * (settings.kernel - settings.covariance(new, past.take(rows))[0])
            apart[:, rows] = np.vecdot(own, own)[:, None] + np.vecdot(others, others) - 2 * own @ others.T + local
        return np.abs(apart)


def _scatter(rate: Floats, size: Floats) -> float:
    """About the sd of the log rate around its trend with size. The spread without the trend counts as one project."""
    size = size - size.mean()
    around = rate - rate.mean() - size * (size @ rate) / max(float(size @ size), 1e-9)
    variance = (len(rate) * np.abs(around).mean() ** 2 + np.abs(rate).mean() ** 2) / max(len(rate) - 1, 1)
    return max(1.25 * float(np.sqrt(variance)), 1e-6)


class _Habit:
    """Where many projects have exactly one rate, as when tasks take just what was estimated, the median sits on it.

    A mean within `gap` of that rate is then drawn onto it. Leave-one-out error chooses the gap.
    """

    GRID = tuple((gap, slope) for gap in (0.9, 0.6, 0.45, 0.3, 0.2, 0.1, 0.05, 0) for slope in (1, 1.5, 2.5))

    def __init__(self, y: Floats, left_out: Callable[[], Floats]) -> None:
        levels, counts = np.unique(y.round(6), return_counts=True)
        usual = y.round(6) == levels[counts.argmax()]
        self.rate, self.weights = float(y[usual].mean()), usual / usual.sum()
        self.gap, self.slope = 0.0, 1.0
        if counts.max() >= max(3, 0.1 * len(y)) and len(levels) > 1:
            offset = left_out() - self.rate
            errors = [np.abs(self.rate + offset * _share(offset, *point) - y).mean() for point in self.GRID]
            self.gap, self.slope = self.GRID[int(np.round(errors, 7).argmin())]

    def __call__(self, mean: Floats) -> Floats:
        return self.rate + self.share(mean) * (mean - self.rate)

    def share(self, mean: Floats) -> Floats:
        """How much of the way from the habitual rate to the mean the estimate goes."""
        return _share(mean - self.rate, self.gap, self.slope)


def _share(offset: Floats, gap: float, slope: float) -> Floats:
    return np.asarray((slope * (1 - gap / np.maximum(np.abs(offset), 1e-12))).clip(0, 1))
