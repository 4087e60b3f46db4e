"""The part of their errors that new projects have in common, which does not average out in a total.

Each project's error is a normal score, tied to the others' through a few factors: one for each thing that the history
leaves unsure about the model, and one for the period, since whole months run high or low.
"""

import numpy as np

from effortframe.core.arrays import Bools, Floats, ranks, spaced
from effortframe.core.design import Standardised
from effortframe.data.projects import Projects
from effortframe.uncertainty.calibration import BAND
from effortframe.uncertainty.past_errors import Errors

SAMPLE = 2_000
MOST_FACTORS = 24
MOST_SHARED = 0.75  # of a project's variance
RIDGE = 5.0  # a feature's effect is, before the data speak, this much less variable than the noise
LONGEST_TAIL = 5.0
FEWEST_IN_PERIOD = 6


def loadings(history: Projects, new: Projects, weights: Floats, common: float) -> Floats:
    """A row for each new project, and a column for each factor. `common` is the share of variance that all have alike.

    A ridge regression stands in for any model: what it would be unsure of is what the history cannot tell.
    """
    sample = history.take(spaced(len(history), SAMPLE))
    design = Standardised.learn(_values(sample), np.r_[sample.is_category[_shown(sample)], False])
    past, own = design(_values(sample)), design(_values(new))
    precision = past.T @ past * len(history) / len(sample) + RIDGE * np.eye(past.shape[1])
    own = own @ np.linalg.inv(np.linalg.cholesky(precision)).T
    if own.shape[1] > MOST_FACTORS:  # those that move the most effort
        own = own @ np.linalg.eigh((own.T * weights) @ own)[1][:, -MOST_FACTORS:]
    factors = np.column_stack([np.full(len(new), np.sqrt(common)), own])
    shared = np.vecdot(factors, factors)
    return np.asarray(factors * np.sqrt(np.minimum(1, MOST_SHARED / np.maximum(shared, 1e-12)))[:, None])


def common_share(errors: Errors) -> float:
    """The share of variance that all new projects have alike: the period's, and the doubt about the mean overrun.

    Periods are judged on the rates themselves, because a model that knows the dates has already absorbed the past ones.
    """
    from scipy.special import ndtri

    rates = np.log(errors.actual / np.nan_to_num(errors.size, nan=1))
    # A total turns on the large projects. Where they have a band of their own, only their errors tell of them.
    weights = errors.estimate ** min(len(rates) / (2 * BAND), 1) * errors.recency
    rates -= np.median(rates)
    # Periods differ in level, and also in how widely they scatter, as when a team stops booking its estimates.
    level, scatter = (ndtri(ranks(part.round(6))) for part in (rates, np.abs(rates)))
    periods = period_share(level, errors.when) + period_share(scatter, errors.when)
    # A long tail makes the mean less sure than a shift of the normal scores alone would.
    scores, overrun = ndtri(ranks(errors.ratio.round(7))), np.exp(errors.ratio - errors.ratio.max())
    tail = np.clip(overrun.var() / max(float(overrun @ scores) / len(scores), 1e-9) ** 2, 1, LONGEST_TAIL)
    return periods + float(tail) * float(weights @ weights / weights.sum() ** 2)


def period_share(scores: Floats, when: Floats) -> float:
    """The correlation between the errors of projects that started in the same period; 0 without dates.

    A period is as many days as it takes to hold a few projects.
    """
    dated = ~np.isnan(when)
    if dated.sum() < 3 * FEWEST_IN_PERIOD:
        return 0.0
    scores, when = scores[dated] - scores[dated].mean(), when[dated] - when[dated].min()
    period = (when // max(1, when.max() * FEWEST_IN_PERIOD / len(when))).astype(np.intp)
    count, total, squares = (np.bincount(period, part) for part in (None, scores, scores**2))
    several = count > 1
    products = (total**2 - squares)[several] / (count[several] - 1)
    share = products.sum() / max(count[several].sum() * scores.var(), 1e-12)
    return max(float(share), 0.0)


def _shown(projects: Projects) -> Bools:
    return np.asarray(projects.is_plain & ~projects.is_size)


def _values(projects: Projects) -> Floats:
    return np.column_stack([projects.values[:, _shown(projects)], projects.outcome.offset(projects.size)])
