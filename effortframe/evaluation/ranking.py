"""Which columns are worth collecting: each is backtested beside the base features, against those alone."""

from dataclasses import replace
from typing import Any, Literal

import numpy as np
import polars as pl

from effortframe.core.arrays import Floats, spaced
from effortframe.data.encoding import encode_history
from effortframe.data.names import Columns, Frame, as_list, chosen, descriptive, eager, find
from effortframe.errors import DataError, Option, quietly, warn
from effortframe.evaluation.backtest import backtest
from effortframe.evaluation.hindsight import hindsight_in
from effortframe.models.base import Model, ModelLike, as_model
from effortframe.progress import track
from effortframe.registry import check_count

CONFIDENCE = 0.95
LEAST_GAIN = 0.01  # less is not worth anyone's time, however sure
FEWEST, MOST_CANDIDATES = 5, 200
_SCHEMA = pl.Schema(
    {
        "feature": pl.String,
        **dict.fromkeys(["gain", "gain_low", "gain_high"], pl.Float64),
        **dict.fromkeys(["hindsight", "recommended"], pl.Boolean),
        "notes": pl.String,
    }
)


def rank_features(
    history: Frame,
    candidates: Columns = None,
    features: Columns = None,
    model: ModelLike = "auto",
    *,
    cv: Literal["kfold", "time"] = "kfold",
    folds: int = 5,
    rows: int = 2_000,
    seed: int = 0,
) -> pl.DataFrame:
    """One row per candidate column, with its `gain`, `gain_low`, `gain_high`, `hindsight`, `recommended` and `notes`.

    `gain` is the share of the backtest's mean absolute log error that the column removes when it joins `features`, by
    default `size`, with a 95% interval. A candidate that is among `features` is tested by leaving it out. It is
    `recommended` if the interval is above zero, the gain is at least 1%, and it does not look like hindsight. The
    recommended come first, each kind by gain. `candidates` defaults to every other column without a role. A history
    longer than `rows` is thinned evenly.
    """
    from scipy.special import stdtrit

    check_count("rows", rows, FEWEST)
    frame, method = eager(history, "The history"), as_model(model)
    if not method.reads_features:
        raise DataError(
            f"The model {method.name!r} reads no features, so none can gain. Use another ", Option("model"), "."
        )
    with quietly():  # the backtest says the same
        projects = encode_history(frame, features, text=as_list(method.free_text))
    base = [projects.names[column] for column in projects.listed]
    lists = [name for name, dtype in frame.schema.items() if dtype == pl.List(pl.String) and name != "imputed"]
    everything = [name for name in (*descriptive(frame), *lists) if name not in base]
    if len(names := everything if candidates is None else chosen(frame, candidates)) > MOST_CANDIDATES:
        raise DataError(
            f"{len(names):,} columns is past the limit of {MOST_CANDIDATES}. Name fewer in ", Option("candidates"), "."
        )
    tested = frame
    if len(useful := np.flatnonzero(~np.isnan(projects.effort))) > rows:
        tested = frame[np.sort(projects.rows[useful[spaced(len(useful), rows)]])]

    def errors(used: list[str], table: pl.DataFrame = tested) -> pl.DataFrame:
        # A leak is scored like any other column, and marked.
        known = replace(method, known=[*as_list(method.known), *(name for name in used if name not in base)])
        vouched: Model = replace(known, free_text=[name for name in as_list(method.free_text) if find(used, name)])
        results = backtest(table, used, vouched, cv=cv, folds=folds, seed=seed)
        return results.select("project_id", error=(pl.col("estimate") / pl.col("effort")).log().abs()).drop_nulls()

    if (usual := errors(base)).height < FEWEST:
        raise DataError(f"Ranking needs at least {FEWEST} backtested projects; there are {usual.height}.")

    def ranked(name: str) -> dict[str, Any]:
        rest = [other for other in base if other != name]
        reason = hindsight_in(encode_history(frame, [*rest, name], text=[]), name)
        if name not in base:
            before, after = usual, errors([*base, name])
        else:  # the default model reads a size even where it is no feature
            before, after = errors(rest, tested.drop(name) if name == find(frame.columns, "size") else tested), usual
        paired = before.join(after, on="project_id", maintain_order="left")
        gain, error = relative_gain(*(paired[side].to_numpy() for side in ("error", "error_right")))
        reach = float(stdtrit(paired.height - 1, (1 + CONFIDENCE) / 2)) * error
        return {
            "gain": gain,
            "gain_low": gain - reach,
            "gain_high": min(gain + reach, 1.0),
            "hindsight": reason is not None,
            "recommended": reason is None and gain > reach and gain >= LEAST_GAIN,
            "notes": reason,
        }

    found = []
    for name in track(names, len(names), "Ranking"):
        try:
            with quietly():
                found.append({"feature": name, **ranked(name)})
        except DataError as error:
            warn(f"The column {name!r} could not be ranked. ", error)
            found.append(
                {"feature": name, "hindsight": False, "recommended": False, "notes": "It could not be ranked."}
            )
    table = pl.DataFrame(found, schema=_SCHEMA)
    return table.sort("recommended", "gain", descending=True, nulls_last=True, maintain_order=True)


def relative_gain(before: Floats, after: Floats) -> tuple[float, float]:
    """1 - mean(after) / mean(before), and its standard error by the delta method.

    >>> [round(figure, 3) for figure in relative_gain(np.array([1.0, 2, 3]), np.array([1.0, 1, 1]))]
    [0.5, 0.144]
    """
    scale = max(float(before.mean()), 1e-9)
    ratio = float(after.mean()) / scale if before.mean() > 1e-9 else 1.0
    variance = (after - ratio * before).var(ddof=1) / len(before)
    return 1 - ratio, float(np.sqrt(variance)) / scale
