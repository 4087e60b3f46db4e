"""Summarises estimates against actual efforts."""

import polars as pl

from effortframe import metrics
from effortframe.data.marks import was_imputed
from effortframe.data.names import Columns, Frame, chosen, eager, find, refuse_overwrite
from effortframe.data.validation import checked, unfinished
from effortframe.errors import DataError, counted, warn


def score(results: Frame, by: Columns = None) -> pl.DataFrame:
    """The accuracy of `estimate` against `effort`: one row per value of `by`, which defaults to `model` if present.

    - `n`: the estimates scored. One whose effort is missing, imputed or unfinished is left out with a warning.
    - `mae`, `mdae`: mean and median absolute error. `sa`: standardised accuracy.
    - `mmre`, `mdmre`, `mmer`, `mdmer`, `mbre`, `mdbre`: means and medians of the relative errors, as fractions.
    - `pred25`: the share within 25% of the actual. `log_error`: the mean of |log(estimate / actual)|.
    - `bias`: the mean of log(estimate / actual), so above zero for overestimates.
    - `coverage`: the share of the ranges that held the actual.

    >>> score(pl.DataFrame({"effort": [100, 200], "estimate": [150, 200]})).select("n", "mae", "mmre").row(0)
    (2, 25.0, 0.25)
    """
    frame = eager(results)
    names = chosen(frame, find(frame.columns, "model") if by is None else by)
    keys = {f"key{index}": frame[name] for index, name in enumerate(names)}
    table = scorable(frame, **keys)
    effort, summaries = pl.col("effort"), {"n": pl.len().cast(pl.Int64)}
    for name, error in (("ae", metrics.ae()), ("mre", metrics.mre()), ("mer", metrics.mer()), ("bre", metrics.bre())):
        summaries |= {f"m{name}": error.mean(), f"md{name}": error.median()}
        if name == "ae":
            summaries["sa"] = metrics.sa()
    held = pl.lit(None, pl.Float64)
    if {"low", "high"} <= set(table.columns):
        held = ((pl.col("low") <= effort * (1 + 1e-9)) & (effort <= pl.col("high") * (1 + 1e-9))).cast(pl.Float64)
        held = pl.when(pl.col("low").is_not_null() & pl.col("high").is_not_null()).then(held).mean()
    ratio = metrics.log_ratio()
    summaries |= {"pred25": metrics.pred(), "bias": ratio.mean(), "coverage": held, "log_error": ratio.abs().mean()}
    if not keys:
        return table.select(**summaries)
    refuse_overwrite(pl.DataFrame(schema=names), summaries, "score")
    return table.group_by(list(keys), maintain_order=True).agg(**summaries).rename(dict(zip(keys, names, strict=True)))


def scorable(frame: pl.DataFrame, **extra: pl.Series) -> pl.DataFrame:
    """The validated rows that have an estimate and a recorded effort, with some extra columns."""
    table = checked(frame, "estimates", ["effort", "estimate"]).with_columns(**extra)
    kept = table.filter(
        pl.col("effort").is_not_null(),
        pl.col("estimate").is_not_null(),
        pl.Series(~was_imputed(frame, ["effort"])[:, 0]),
        ~unfinished(table),
    )
    if not kept.height:
        raise DataError("No row has both an `estimate` and a recorded `effort`, so there is nothing to score.")
    if kept.height < table.height:
        warn(
            f"Left out {counted(table.height - kept.height, 'row')} with no estimate, or with no effort, an "
            "imputed one or an unfinished one."
        )
    return kept
