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
from effortframe.data.encoding import decode
from effortframe.data.names import as_text
from effortframe.data.projects import Feature, Projects
from effortframe.errors import DataError
from effortframe.estimation.pipeline import Pipeline

TYPICAL = "(typical project)"


def explanation(pipeline: Pipeline, new: Projects) -> pl.DataFrame:
    given, new, history = pipeline.narrow(new), pipeline.complete(new), pipeline.history
    features, own, shown = list(new.features), new.values, given.values
    centre = typical(history.values, history.is_category)
    apart = pipeline.model.needs_size and not new.is_size.any()
    if apart:  # size then acts on the estimate without being a feature
        features.append(Feature("size", "number", -1))
        own, shown = np.column_stack([own, new.size]), np.column_stack([shown, given.size])
        centre = np.append(centre, np.median(history.size))
    if not features:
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
        value = as_text(decode(shown[:, column], feature))
        tables.append(
            rows(feature.name, value, feature.label(centre[column]), effects[column], -np.abs(effects[column]).round(9))
        )
    return (
        pl.concat(tables)
        .sort("row", "place", maintain_order=True)
        .select("project_id", "feature", "value", "typical", "factor")
    )
