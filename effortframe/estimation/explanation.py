"""Splits an estimate into one factor per feature, for any model.

A feature's factor is the change in the estimate when the typical project takes on this project's value, averaged on
the log scale over several orders of the features. These are Shapley values wherever features interact at most in
pairs, and in every case they multiply back to the estimate exactly.
"""

from dataclasses import replace

import numpy as np
import polars as pl

from effortframe.core.arrays import Bools, Floats
from effortframe.core.design import typical
from effortframe.data.features import Number
from effortframe.data.names import as_text
from effortframe.errors import DataError
from effortframe.estimation.learnt import Batch

TYPICAL, SPENT, UNKNOWNS = "(typical project)", "(effort so far)", "(unknowns)"


def explanation(batch: Batch) -> pl.DataFrame:
    """With each project's `row` in the frame, and each line's `place` among the project's."""
    pipeline, given, new, history = batch.pipeline, batch.encoded, batch.filled, batch.pipeline.history
    features, own, shown = list(new.features), new.values, given.values
    centre = typical(history.values, history.is_category)
    apart = pipeline.uses_size and not new.is_size.any()
    if apart:  # size then acts on the estimate without being a feature
        features.append(Number("size", -1))
        own, shown = np.column_stack([own, new.size]), np.column_stack([shown, given.size])
        centre = np.append(centre, np.median(history.size))
    if not features and not pipeline.model.centred:
        raise DataError("This model uses no feature, so there is nothing to explain.")
    known: dict[bytes, Floats] = {}

    def log_estimate(taken: Bools) -> Floats:
        if (key := taken.tobytes()) not in known:
            values = np.where(taken, own, centre)
            mixed = replace(new, values=values[:, :-1], size=values[:, -1]) if apart else new.with_values(values)
            known[key] = pipeline.log_estimate(mixed)
        return known[key]

    width = len(features)
    shuffled = np.random.default_rng(0).permutation(width)
    orders = [np.arange(width), np.arange(width)[::-1], shuffled, shuffled[::-1]]
    effects = np.zeros((width, len(new)))
    for order in orders:
        path = [log_estimate(np.isin(np.arange(width), order[:count])) for count in range(width + 1)]
        effects[order] += np.diff(path, axis=0) / len(orders)

    def rows(name: str, value: pl.Expr | pl.Series, usual: str | None, effect: Floats, place: Floats) -> pl.DataFrame:
        table = pl.DataFrame({"project_id": new.ids, "factor": np.exp(effect), "row": new.rows, "place": place})
        return table.with_columns(feature=pl.lit(name), value=value, typical=pl.lit(usual, pl.String))

    tables = [
        rows(TYPICAL, pl.lit(None, pl.String), None, log_estimate(np.zeros(width, bool)), np.full(len(new), -np.inf))
    ]
    for column, feature in enumerate(features):
        value = as_text(feature.decoded(shown[:, column]))
        tables.append(
            rows(feature.name, value, feature.label(centre[column]), effects[column], -np.abs(effects[column]).round(9))
        )
    # What is left between the features' figure and the estimate comes of effort already spent, or of doubt.
    rest = np.log(batch.distribution().point) - log_estimate(np.ones(width, bool))
    spent = as_text(pl.Series(np.where(given.outcome.at_least, given.outcome.floor, np.nan)))
    last = rows(SPENT, spent, None, rest, np.full(len(new), np.inf)).filter(pl.Series(np.abs(rest) > 1e-9))
    name = pl.when(pl.col("value").is_null()).then(pl.lit(UNKNOWNS)).otherwise("feature")
    return pl.concat([*tables, last.with_columns(feature=name)])
