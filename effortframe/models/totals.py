"""The distribution of the total effort of several projects.

Each project draws its own error from the model's held-out errors. All of them also share one error, which does not
average out: what the history leaves unknown about the model, and how far whole periods have run high or low.
"""

from collections.abc import Iterator

import numpy as np

from effortframe.core.arrays import Floats, blocks, spaced
from effortframe.errors import DataError, quietly
from effortframe.frames.projects import Projects
from effortframe.models.pipeline import Pipeline
from effortframe.models.ranges import Forecast

HALVES = 12
MOST_REFITTED = 600  # projects; a longer history is sampled, and the variance scaled to its length
PERIODS = 8


def totals(pipeline: Pipeline, new: Projects, forecast: Forecast) -> Floats:
    """Sorted draws of the total."""
    rng, errors = np.random.default_rng(pipeline.model.seed), forecast.errors
    order = np.lexsort([forecast.spread.round(9), np.log(forecast.estimate / forecast.estimate.max()).round(9)])
    estimate, spread = forecast.estimate[order], forecast.spread[order]
    shared = _model_variance(pipeline, new) + _period_variance(pipeline)
    # A project's range already holds the shared error, so its own part shrinks to leave room.
    own = np.sqrt(np.maximum(1 - shared / np.maximum(errors.var() * spread**2, 1e-12), 0.25))
    draws = int(np.clip(2e7 / len(estimate), 400, 20_000))
    total = np.empty(draws)
    for rows in blocks(draws, len(estimate)):
        error = errors[rng.integers(len(errors), size=(rows.stop - rows.start, len(estimate)))]
        total[rows] = np.exp((spread * (errors.mean() + own * (error - errors.mean()))).clip(-50, 50)) @ estimate
    return np.sort(total * np.exp(np.sqrt(shared) * rng.standard_normal(draws)))


def _model_variance(pipeline: Pipeline, new: Projects) -> float:
    """Of the log of the expected total. Estimates from random halves vary as much as the one from the whole."""
    history = pipeline.observed.take(spaced(len(pipeline.observed), MOST_REFITTED))
    new = pipeline.narrow(new).take(spaced(len(new), MOST_REFITTED))
    rng = np.random.default_rng(pipeline.model.seed)

    def log_totals() -> Iterator[float]:
        for _ in range(HALVES // 2):
            first = rng.permutation(len(history)) % 2 == 0
            for half in (first, ~first):
                try:
                    yield float(np.log(Pipeline(pipeline.model, history.take(half)).forecast(new).mean().sum()))
                except DataError:  # half may be too few for this model
                    continue

    with quietly():
        found = [value for value in log_totals() if np.isfinite(value)]
    floor = float(np.nanvar(pipeline.log_ratios[0])) / len(pipeline.observed)
    if len(found) < 4:
        return floor * (1 + len(history.features))
    # From the interquartile range, because one half can extrapolate wildly.
    variance = (np.subtract(*np.quantile(found, [0.75, 0.25])) / 1.349) ** 2
    return max(float(variance) * len(history) / len(pipeline.observed), floor)


def _period_variance(pipeline: Pipeline) -> float:
    """The variance between the mean errors of successive periods, beyond what chance gives."""
    ratio, when = pipeline.log_ratios[0], pipeline.observed.when
    dated = ~np.isnan(ratio) & ~np.isnan(when)
    if (periods := min(PERIODS, int(dated.sum()) // 8)) < 2:
        return 0.0
    parts = np.array_split(ratio[dated][np.argsort(when[dated], kind="stable")], periods)
    chance = np.mean([part.var(ddof=1) / len(part) for part in parts])
    return max(float(np.var([part.mean() for part in parts], ddof=1) - chance), 0.0)
