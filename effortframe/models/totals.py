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


def totals(pipeline: Pipeline, new: Projects, each: Forecast) -> Floats:
    """Sorted draws of the total."""
    rng, ratio = np.random.default_rng(pipeline.model.seed), pipeline.held_out.ratio
    estimate, doubt = each.estimate, each.doubt
    order = np.lexsort([doubt.round(9), np.log(estimate / estimate.max()).round(7)])
    shared = _model_variance(pipeline, new.take(order)) + _period_variance(pipeline)
    # A project's own errors already hold the shared one, so their sum shrinks towards its mean to leave room.
    own = np.sqrt(max(1 - shared / max(ratio.var(), 1e-12), 0.25))
    draws = int(np.clip(5e6 / len(estimate), 200, 20_000))
    parts = [
        np.exp(pipeline.overruns.draw(estimate[order], doubt[order], rows.stop - rows.start, rng)) @ estimate[order]
        for rows in blocks(draws, len(estimate))
    ]
    logs = np.log(np.concatenate(parts))
    return np.sort(np.exp(logs.mean() + own * (logs - logs.mean()) + np.sqrt(shared) * rng.standard_normal(draws)))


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
                    refit = Pipeline(pipeline.model, history.take(half))
                    yield float(np.log(refit.expected(refit.forecast(new)).sum()))
                except DataError:  # half may be too few for this model
                    continue

    with quietly():
        found = [value for value in log_totals() if np.isfinite(value)]
    floor = float(pipeline.held_out.ratio.var()) / len(pipeline.observed)
    if len(found) < 4:
        return floor * (1 + len(history.features))
    # From the interquartile range, because one half can extrapolate wildly.
    variance = (np.subtract(*np.quantile(found, [0.75, 0.25])) / 1.349) ** 2
    return max(float(variance) * len(history) / len(pipeline.observed), floor)


def _period_variance(pipeline: Pipeline) -> float:
    """The variance between the mean errors of successive periods, beyond what chance gives."""
    ratio, when = pipeline.held_out.ratio, pipeline.observed.when[pipeline.held_out.rows]
    dated = ~np.isnan(when)
    if (periods := min(PERIODS, int(dated.sum()) // 8)) < 2:
        return 0.0
    parts = np.array_split(ratio[dated][np.argsort(when[dated], kind="stable")], periods)
    chance = np.mean([part.var(ddof=1) / len(part) for part in parts])
    return max(float(np.var([part.mean() for part in parts], ddof=1) - chance), 0.0)
