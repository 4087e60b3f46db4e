"""Splits an estimate into one factor per feature, for any model.

A feature's factor is the change in the estimate when the typical project takes on this project's value, averaged on
the log scale over several orders of the features. These are Shapley values wherever features interact at most in
pairs, and in every case they multiply back to the estimate exactly. The factor of a text is split again, into
the words that moved it most and the rest.
"""

from copy import copy
from dataclasses import replace

import numpy as np
import polars as pl

from effortframe.core.arrays import Bools, Floats, Ints
from effortframe.core.design import typical
from effortframe.data.features import Feature, Number, Text
from effortframe.data.names import as_text
from effortframe.data.projects import Projects
from effortframe.errors import DataError
from effortframe.estimation.learnt import Batch

TYPICAL, SPENT, UNKNOWNS = "(typical project)", "(effort so far)", "(unknowns)"
OTHER_WORDS, ROUNDING = "(other words)", "(rounding to a past value)"
MOST_WORDS, LEAST_EFFECT = 5, 0.01
SHOWN = 200  # characters of a text


def explanation(batch: Batch) -> pl.DataFrame:
    """With each project's `row` in the frame, and each line's `place` among the project's."""
    pipeline, given, new, history = batch.pipeline, batch.encoded, batch.filled, batch.pipeline.history
    features, own, shown = list(new.features), new.values, given.values
    centre = typical(history.values, history.is_category)
    centre[[isinstance(feature, Text) for feature in features]] = 0  # no text is typical, so they start from none
    apart = pipeline.uses_size and not new.is_size.any()
    if apart:  # size then acts on the estimate without being a feature
        features.append(Number("size", -1, is_size=True))
        own, shown = np.column_stack([own, new.size]), np.column_stack([shown, given.size])
        centre = np.append(centre, np.median(history.size))
    if not features and not pipeline.model.centred:
        raise DataError("This model uses no feature, so there is nothing to explain.")
    known: dict[bytes, Floats] = {}
    rounded, smooth = pipeline.log_estimate(new), copy(pipeline)
    smooth.predictor = pipeline.predictor.unrounded()

    def log_estimate(taken: Bools) -> Floats:
        if (key := taken.tobytes()) not in known:
            values = np.where(taken, own, centre)
            mixed = replace(new, values=values[:, :-1], size=values[:, -1]) if apart else new.with_values(values)
            known[key] = smooth.log_estimate(mixed)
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
        return table.with_columns(
            feature=pl.lit(name),
            value=value,
            typical=pl.lit(usual, pl.String),
            width_share=pl.lit(None, pl.Float64),
            notes=pl.lit(None, pl.String),
        )

    tables = [
        rows(TYPICAL, pl.lit(None, pl.String), None, log_estimate(np.zeros(width, bool)), np.full(len(new), -np.inf))
    ]
    words = pipeline.predictor.word_effects(new)
    for column, feature in enumerate(features):
        value, effect = as_text(feature.decoded(shown[:, column])), effects[column]
        if not feature.plain:
            value = value.str.head(SHOWN).replace("", None)
        table = rows(feature.name, value, feature.label(centre[column]) or None, effect, -np.abs(effect).round(9))
        if feature.is_size:
            table = table.with_columns(width_share=pl.Series(_width_share(batch), nan_to_null=True))
        if feature.plain:
            past = history.size if column == history.values.shape[1] else history.values[:, column]
            lone = lone_witness(feature, past, centre[column], shown[:, column])
            table = table.with_columns(notes=_resting(history, np.where(np.abs(effect) > LEAST_EFFECT, lone, -1)))
        tables.append(_by_word(table, words[column]) if column in words else table)
    rounding = rounded - log_estimate(np.ones(width, bool))
    table = rows(ROUNDING, pl.lit(None, pl.String), None, rounding, np.ones(len(new)))
    tables.append(table.filter(pl.Series(np.abs(rounding) > 1e-9)))
    # What is left between the features' figure and the estimate comes of effort already spent, or of doubt.
    rest = np.log(batch.distribution().point) - rounded
    spent = as_text(pl.Series(np.where(given.outcome.at_least, given.outcome.floor, np.nan)))
    last = rows(SPENT, spent, None, rest, np.full(len(new), np.inf)).filter(pl.Series(np.abs(rest) > 1e-9))
    name = pl.when(pl.col("value").is_null()).then(pl.lit(UNKNOWNS)).otherwise("feature")
    return pl.concat([*tables, last.with_columns(feature=name)])


def _width_share(batch: Batch) -> Floats:
    """By how much the 80% range would narrow if a guessed size were counted; NaN for any other size."""
    if (ends := batch.filled.origin.size_range) is None:
        return np.full(len(batch.rows), np.nan)
    guessed, counted = (np.subtract(*batch.distribution(counted=known).interval(0.8)) for known in (False, True))
    share = 1 - counted / np.minimum(guessed, -1e-300)
    return np.where(np.isnan(ends[batch.filled.rows]).all(axis=1), np.nan, share.clip(0, 1))


def lone_witness(feature: Feature, past: Floats, usual: float, cells: Floats) -> Ints:
    """The only past project with each level, or the only one even a third of the way to each number; or else -1.

    >>> lone_witness(Number("team", 0), np.array([2.0, 3, 3, 4, 30]), 3, np.array([4.0, 25])).tolist()
    [-1, 4]
    """
    if feature.is_size:
        past, usual, cells = np.log(past), np.log(usual), np.log(cells)
    order = np.argsort(past)[: (~np.isnan(past)).sum()]
    third = usual + (cells - usual) / 3
    low = cells if feature.discrete else np.where(cells > usual, third, -np.inf)
    high = cells if feature.discrete else np.where(cells > usual, np.inf, third)
    first, last = np.searchsorted(past[order], low), np.searchsorted(past[order], high, "right")
    return np.where((last - first == 1) & ~np.isnan(cells), order.take(first, mode="clip"), -1)


def _resting(history: Projects, lone: Ints) -> pl.Series:
    names = history.ids.cast(pl.String).gather(lone.clip(0)).fill_null("of another organisation")
    return pl.select(pl.when(pl.Series(lone >= 0)).then("This rests on one past project: " + names + ".")).to_series()


def _by_word(lines: pl.DataFrame, words: pl.DataFrame) -> pl.DataFrame:
    """A text's line for each project becomes one for each of its strongest words, and one for the rest."""
    effect = pl.col("effect")
    telling = words.filter(effect.abs() > LEAST_EFFECT, pl.col("word").str.contains(r"\w"))
    strongest = telling.sort(-effect.abs(), "word").filter(pl.int_range(pl.len()).over("at") < MOST_WORDS)
    at, effects = strongest["at"].to_numpy(), strongest["effect"].to_numpy()
    named = lines[at].with_columns(value=strongest["word"], factor=pl.Series(np.exp(effects), dtype=pl.Float64))
    rest = lines.with_columns(
        value=pl.when(pl.col("value").is_not_null()).then(pl.lit(OTHER_WORDS)),
        factor=pl.col("factor") / np.exp(np.bincount(at, effects, len(lines))),
    )
    return pl.concat([named, rest]).with_columns(place=-pl.col("factor").log().abs().round(9))
