"""The past projects behind each estimate, as a table."""

import numpy as np
import polars as pl

from effortframe.core.arrays import Floats, Ints
from effortframe.estimation.learnt import Batch
from effortframe.models.base import tilt


def analogues_of(batch: Batch, top: int | None) -> pl.DataFrame:
    """With each new project's `row` in the frame."""
    pipeline, new, history = batch.pipeline, batch.filled, batch.pipeline.history
    found = pipeline.predictor.analogues(pipeline.encoder.expanded(new), top)
    count, width = found.row.shape
    index, kept, each = found.row.ravel(), found.kept.ravel(), np.repeat(np.arange(count), width)
    reasons = pl.Series([None, "Its effort is far from that of the other neighbours."])
    return pl.DataFrame(
        {
            "project_id": new.ids.gather(each),
            "analogue_id": history.ids.gather(index),
            "rank": np.tile(np.arange(1, width + 1), count),
            "distance": found.distance.ravel(),
            "weight": (found.weight + _tilt(batch, found.row) if pipeline.model.centred else found.weight).ravel(),
            "effort": history.effort[index],
            "size": history.size[index],
            "adjusted_effort": found.adjusted.ravel(),
            "kept": kept,
            "reason": reasons.gather((~kept).astype(np.intp)),
            "row": new.rows[each],
        },
        nan_to_null=True,
    )


def _tilt(batch: Batch, rows: Ints) -> Floats:
    """The least change of weights, summing to zero, that carries the model's own figure to the estimate.

    The two differ for a habit, for unfinished work in the history, and for effort already spent.
    """
    history = batch.pipeline.history
    rates = np.log(history.effort) - history.outcome.offset(history.size)
    shift = np.log(batch.distribution().point / batch.prediction.estimate)
    return tilt(rates, shift, rows)
