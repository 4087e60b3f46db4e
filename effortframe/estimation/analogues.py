"""The past projects behind each estimate, as a table from which a reader can work the estimate out."""

import numpy as np
import polars as pl

from effortframe.core.arrays import Floats, Ints, blocks
from effortframe.data.names import NAMES, as_text, find, resolve
from effortframe.estimation.learnt import Batch
from effortframe.estimation.multilevel import Multilevel
from effortframe.models.base import Analogues, tilt

LISTED = 5
REST = "(all the rest)"
HEAVY, LONGEST = 0.4, 500  # the weight on which an estimate rests; looked for in histories up to this long
NEAREST = 2_000  # of a longer history, only these can be listed as the heaviest


def names_of(history: pl.DataFrame, label: str | None) -> pl.Series | None:
    named = (find(history.columns, name) for name in NAMES)
    column = next(filter(None, named), None) if label is None else resolve(history.columns, label)
    return None if column is None or history[column].dtype.is_nested() else as_text(history[column])


def analogues_of(batch: Batch, top: int | None, rest: bool, names: pl.Series | None) -> pl.DataFrame:
    """With each new project's `row` in the frame."""
    new, history = batch.filled, batch.pipeline.history
    by_weight = batch.pipeline.model.centred and new.is_plain.all()  # a reader looks for the tickets that read alike
    found = _heaviest(batch, top) if top and by_weight else _found(batch, top)
    count, width = found.row.shape
    index, kept, each = found.row.ravel(), found.kept.ravel(), np.repeat(np.arange(count), width)
    reasons = pl.Series([None, "Its effort is far from that of the other neighbours."])
    table = pl.DataFrame(
        {
            "project_id": new.ids.gather(each),
            "analogue_id": history.ids.gather(index),
            "rank": np.tile(np.arange(1, width + 1), count),
            "distance": found.distance.ravel(),
            "weight": found.weight.ravel(),
            "effort": history.effort[index],
            "size": history.size[index],
            "adjusted_effort": found.adjusted.ravel(),
            "kept": kept,
            "reason": reasons.gather((~kept).astype(np.intp)),
            "row": new.rows[each],
        },
        nan_to_null=True,
    ).with_columns(name=pl.lit(None, pl.String) if names is None else names.gather(history.rows[index]))
    return pl.concat([table, _rest(batch, found)], how="diagonal") if rest or _borrows(batch) else table


def resting_on_one(batch: Batch) -> pl.Series | None:
    """A note for each estimate that one past project carries, with twice the weight of any other."""
    pipeline = batch.pipeline
    # The weights of text take as long again to work out, and those of a short history are its own remark.
    if not pipeline.model.centred or not 2 < len(pipeline.history) <= LONGEST or not batch.filled.is_plain.all():
        return None
    if _borrows(batch) or not len(batch.rows):
        return None
    rows, weights = [], []
    for part in blocks(len(batch.rows), len(pipeline.history)):
        weight = pipeline.predictor.past_weights(batch.filled.take(np.arange(len(batch.rows))[part]))
        second, first = np.partition(weight, -2, axis=1)[:, -2:].T
        rows.append(weight.argmax(axis=1))
        weights.append(np.where((first > HEAVY) & (first > 2 * second), first, np.nan))
    if np.isnan(heavy := np.concatenate(weights)).all():
        return None
    share, past = pl.Series(np.rint(100 * heavy), nan_to_null=True).cast(pl.Int64), pipeline.history
    noun, ids = ("row", pl.Series(past.rows + 1)) if past.origin.ids is None else ("project", past.ids)
    text = "This rests on one past project: " + noun + " {} has {}% of the weight."
    return pl.select(pl.format(text, ids.gather(np.concatenate(rows)), share)).to_series()


def _borrows(batch: Batch) -> bool:
    return isinstance(batch.pipeline.predictor, Multilevel)


def _found(batch: Batch, top: int | None, part: slice = slice(None), shift: Floats | None = None) -> Analogues:
    """The most similar. Auto's weights are tilted to give the estimate, where that is not the model's own figure.

    The two differ for a habit, for unfinished work in the history, and for effort already spent.
    """
    pipeline, history, rows = batch.pipeline, batch.pipeline.history, np.arange(len(batch.rows))[part]
    found = pipeline.predictor.analogues(pipeline.encoder.expanded(batch.filled.take(rows)), top)
    if not pipeline.model.centred or _borrows(batch):
        return found
    rates = np.log(history.effort) - history.outcome.offset(history.size)
    return found._replace(
        weight=found.weight + tilt(rates, (_shift(batch) if shift is None else shift)[rows], found.row)
    )


def _shift(batch: Batch) -> Floats:
    return np.log(batch.distribution().point / batch.prediction.estimate)


def _heaviest(batch: Batch, top: int) -> Analogues:
    """Those with the most weight, for or against; still the most similar first."""
    parts, shift, most = [], _shift(batch), max(top, NEAREST)
    for part in list(blocks(len(batch.rows), most, 1 << 22)) or [slice(0)]:
        found = _found(batch, most, part, shift)
        places: Ints = np.sort(np.argsort(-np.abs(found.weight).round(9), axis=1, kind="stable")[:, :top], axis=1)
        parts.append([np.take_along_axis(own, places, 1) for own in found])
    return Analogues._make(map(np.concatenate, zip(*parts, strict=True)))


def _rest(batch: Batch, listed: Analogues) -> pl.DataFrame:
    """One line with the weight that is left, and the effort that this weight must have to give the estimate."""
    weight = 1 - listed.weight.sum(axis=1)
    some = np.abs(weight) > 1e-9
    if batch.pipeline.model.centred:
        left = np.log(batch.distribution().point) - np.vecdot(listed.weight, np.log(listed.adjusted))
        adjusted = np.exp((left[some] / weight[some]).clip(-600, 600))
    else:
        adjusted = (batch.prediction.estimate - np.vecdot(listed.weight, listed.adjusted))[some] / weight[some]
    new = batch.filled.take(some)
    table = pl.DataFrame({"project_id": new.ids, "weight": weight[some], "adjusted_effort": adjusted, "row": new.rows})
    return table.with_columns(rank=pl.lit(listed.row.shape[1] + 1, pl.Int64), kept=True, name=pl.lit(REST))
