"""A few what-ifs for each project that the page goes into."""

import polars as pl

from effortframe.data.names import as_text, find
from effortframe.data.validation import SIZE_RANGE
from effortframe.display import amount
from effortframe.workflow.findings.base import Findings

SIZES = {"A quarter smaller": 0.75, "A quarter larger": 1.25}
LEAST_CHANGE = 0.01
_FIGURES = ("estimate", "low", "high", "change", "outside")


def vary(found: Findings) -> None:
    """Those that the settings ask for; or else the size, and the other feature that moves the estimates most."""
    if "what_if" in found.settings.verbs:
        found.plan("what_if")
        found.facts["scenarios"] = _in_words(found.tables["what_if"])
        return
    estimates = found.tables["estimates"]
    rows = estimates["estimate"].arg_sort(descending=True).head(found.settings.detail)
    with found.optional("scenarios"):
        new = found.work.new[rows]
        parts = [*_resized(found, new, estimates["estimate"][rows]), *_strongest(found, new)] if len(rows) else []
        if parts:
            found.facts["scenarios"] = found.tables["scenarios"] = pl.concat(parts)


def _resized(found: Findings, new: pl.DataFrame, standing: pl.Series) -> list[pl.DataFrame]:
    if "size" not in new or not found.work.fitted.learnt.has_sizes:
        return []
    past = found.work.history.get_column("size", default=new["size"])
    sizes = pl.col(filter(None, (find(new.columns, name) for name in ("size", *SIZE_RANGE))))
    return [
        found.work.fitted.estimate(new.with_columns(sizes * factor), level=found.settings.level)
        .with_columns(
            change=pl.col("estimate") / standing - 1, outside=~pl.col("size").is_between(past.min(), past.max())
        )
        .drop_nulls("size")
        .select("project_id", pl.lit(words).alias("scenario"), *_FIGURES)
        for words, factor in SIZES.items()
    ]


def _strongest(found: Findings, new: pl.DataFrame) -> list[pl.DataFrame]:
    """A number is tried at the history's quartiles, and a category at its commonest values."""
    if (drivers := found.tables.get("drivers")) is None:
        return []
    kinds = found.summary["kinds"]
    effects = drivers.group_by("feature").agg(pl.col("factor").log().abs().mean()).sort("factor", "feature").reverse()
    felt = [name for name, effect in effects.rows() if name != "size" and effect >= LEAST_CHANGE]
    for name in [name for kind in ("number", "category") for name in felt if kinds.get(name) == kind][:1]:
        past = found.work.history[name].drop_nulls()
        if kinds[name] == "number" and past.dtype.is_numeric():
            values = [past.drop_nans().quantile(share, "nearest") for share in (0.25, 0.75)]
        else:
            counts = past.alias("value").value_counts().sort("count", "value", descending=True)
            values = counts["value"].head(2).to_list()
        table = found.work.fitted.what_if(new, vary={name: [*dict.fromkeys(values)]}, level=found.settings.level)
        return [_in_words(table.filter(pl.col("change").abs() >= LEAST_CHANGE))]
    return []


def _in_words(table: pl.DataFrame) -> pl.DataFrame:
    def said(values: pl.Series) -> pl.Expr:
        texts = [amount(value, 6) for value in values] if values.dtype.is_float() else as_text(values)
        return pl.lit(f"{values.name}: ") + pl.lit(pl.Series(texts, dtype=pl.String)).fill_null("unknown")

    varied = table.drop("project_id", "scenario", "notes", *_FIGURES)
    return table.select("project_id", pl.concat_str(map(said, varied), separator=", ").alias("scenario"), *_FIGURES)
