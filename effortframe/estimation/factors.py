"""The factors that tie new projects' errors together, as each fitted pipeline sees them."""

import numpy as np

from effortframe.core.arrays import Floats, ranks
from effortframe.estimation.learnt import Batch, batch_order
from effortframe.estimation.pipeline import Pipeline
from effortframe.uncertainty.distribution import Distribution
from effortframe.uncertainty.shared_error import loadings, period_share


def factors_of(batches: list[Batch], each: Distribution) -> Floats:
    parts = [
        loadings(batch.pipeline.observed, batch.filled, each.point[batch.rows], _common(batch.pipeline))
        for batch in batches
    ]
    width = max(part.shape[1] for part in parts)
    return np.vstack([np.pad(part, ((0, 0), (0, width - part.shape[1]))) for part in parts])[batch_order(batches)]


def _common(pipeline: Pipeline) -> float:
    """The share of variance that all new projects have alike: the period's, and the doubt about the mean overrun."""
    from scipy.special import ndtri

    rows, errors = pipeline.held_out
    scores, overrun = ndtri(ranks(errors.ratio.round(7))), np.exp(errors.ratio - errors.ratio.max())
    # A long tail makes the mean less sure than a shift of the normal scores alone would.
    tail = overrun.var() / max(float(overrun @ scores) / len(scores), 1e-9) ** 2
    return period_share(scores, pipeline.observed.when[rows]) + float(np.clip(tail, 1, 4)) / len(scores)
