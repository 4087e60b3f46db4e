"""The distribution of the total effort of several projects.

A project's error follows its own range in so far as it makes up the total, and otherwise the overruns of similar past
projects as they happened, whose far tail a sum of many turns on. A normal copula ties the projects together by the
error that they share, which does not average out: what the history leaves unknown about the model, and how far whole
periods have run high or low.
"""

from collections.abc import Iterator

import numpy as np

from effortframe.core.arrays import Floats, blocks, ranks, spaced
from effortframe.data.projects import Projects
from effortframe.errors import DataError, quietly
from effortframe.estimation.pipeline import Pipeline
from effortframe.uncertainty.distribution import MOST_DOUBT, Forecast

HALVES = 12
MOST_REFITTED = 600  # projects; a longer history is sampled, and the variance scaled to its length
PERIODS = 8
MOST_SHARED = 0.75  # of a project's variance
LEADING = 20  # projects that could each, alone, pass a quantile of the total
SCORES = np.linspace(-5, 5, 4001)  # the normal scores at which errors are looked up


def total_of(pipeline: Pipeline, new: Projects, each: Forecast) -> Forecast:
    """A forecast with one row. Its estimate is the median, or nearer the largest project's own as that dominates."""
    draws, middle = np.full(1, each.estimate.sum()), each.estimate.sum()
    if each.supports(0.25):
        draws = _draws(pipeline, new, each)
        middle = np.median(draws) * (middle / each.quantile(0.5).sum()) ** _concentration(each.estimate)
    return Forecast(np.full(1, middle), np.ones(1), np.log(draws / middle), np.zeros(1))


def _concentration(estimate: Floats) -> float:
    """Herfindahl's index: 1 for a lone project, and 1 / n for n equal ones."""
    return float(((estimate / estimate.sum()) ** 2).sum())


def _draws(pipeline: Pipeline, new: Projects, each: Forecast) -> Floats:
    """Sorted. A lone project's are its own quantiles, and no total's lie below those of one of its parts."""
    from scipy.special import ndtr, ndtri

    rng, overruns = np.random.default_rng(pipeline.model.seed), pipeline.overruns
    order = np.lexsort([each.spread.round(7), np.log(each.estimate / each.estimate.max()).round(7)])[::-1]
    estimate, spread, doubt = each.estimate[order], each.spread[order], np.minimum(each.doubt[order], MOST_DOUBT)
    shared = _model_variance(pipeline, new.take(order)) + _period_variance(pipeline)
    tie = min(shared / max(_response(np.concatenate(overruns.ratios)) ** 2, 1e-12), MOST_SHARED)
    draws = int(np.clip(5e6 / len(estimate), 200, 20_000))
    # The largest project takes evenly spaced quantiles, so that chance adds nothing where it dominates.
    steps = np.arange(1, draws + 1) / (draws + 1)
    common = tie * ndtri(steps) + np.sqrt(tie * (1 - tie)) * rng.standard_normal(draws)
    own, past = each.error_at(ndtr(SCORES)), overruns.quantiles(ndtr(SCORES))
    share, place, total = estimate / estimate.sum(), overruns.place(estimate), np.zeros(draws)
    for part in blocks(len(estimate), draws):
        shape = (draws, part.stop - part.start)
        scores = common[:, None] + np.sqrt(1 - tie) * rng.standard_normal(shape)
        if part.start == 0:
            scores[:, 0] = ndtri(steps)
        at = np.rint((scores - SCORES[0]) / (SCORES[1] - SCORES[0])).astype(np.intp).clip(0, len(SCORES) - 1)
        ratio = past[np.minimum((place[part] + rng.random(shape)).astype(np.intp), len(past) - 1), at]
        if doubt[part].any():
            ratio += np.sqrt(doubt[part]) * rng.standard_normal(shape)
        ratio += share[part] * (spread[part] * own[at] - ratio)
        total += np.exp(ratio.clip(-50, 50)) @ estimate[part]
    alone = estimate[:LEADING] * np.exp(np.outer(each.error_at(steps), spread[:LEADING]).clip(-50, 50))
    return np.asarray(np.maximum(np.sort(total), alone.max(axis=1)))


def _response(ratios: Floats) -> float:
    """By how much a log total moves with a normal score that all share: the errors' sd, or more for a long tail."""
    from scipy.special import ndtri

    return float(np.average(ndtri(ranks(ratios)), weights=np.exp(ratios - ratios.max())))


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
