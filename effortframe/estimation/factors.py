"""The factors that tie new projects' errors together, as each fitted pipeline sees them."""

import numpy as np

from effortframe.core.arrays import Floats
from effortframe.estimation.learnt import Batch, batch_order
from effortframe.uncertainty.distribution import Distribution
from effortframe.uncertainty.shared_error import common_share, loadings


def factors_of(batches: list[Batch], each: Distribution) -> Floats:
    parts = [
        loadings(
            batch.pipeline.observed, batch.filled, each.point[batch.rows], common_share(batch.pipeline.held_out.errors)
        )
        for batch in batches
    ]
    width = max(part.shape[1] for part in parts)
    return np.vstack([np.pad(part, ((0, 0), (0, width - part.shape[1]))) for part in parts])[batch_order(batches)]
