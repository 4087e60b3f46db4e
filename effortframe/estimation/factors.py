"""The factors that tie new projects' errors together, as each fitted pipeline sees them."""

import numpy as np

from effortframe.core.arrays import Floats
from effortframe.estimation.learnt import Batch, batch_order
from effortframe.uncertainty.distribution import Distribution
from effortframe.uncertainty.shared_error import common_share, loadings


def factors_of(batches: list[Batch], each: Distribution) -> Floats:
    parts = [_loadings(batch, each.point[batch.rows]) for batch in batches]
    width = max(part.shape[1] for part in parts)
    return np.vstack([np.pad(part, ((0, 0), (0, width - part.shape[1]))) for part in parts])[batch_order(batches)]


def _loadings(batch: Batch, weights: Floats) -> Floats:
    if (known := batch.pipeline.predictor.loadings(batch.filled)) is not None:
        return known
    return loadings(batch.pipeline.observed, batch.filled, weights, common_share(batch.pipeline.held_out.errors))
