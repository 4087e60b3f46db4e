"""The history's quality, its gaps, and the projects that the model doubted."""

import polars as pl

from effortframe.data.names import FLAGGED, resolve
from effortframe.errors import DataError
from effortframe.estimation.percentiles import productivity
from effortframe.imputation.impute import impute
from effortframe.imputation.missingness import missingness
from effortframe.outliers.flag import flag_outliers
from effortframe.quality_rules.verbs import funnel
from effortframe.workflow.findings.base import Findings
from effortframe.workflow.sources import query


def examine(found: Findings) -> None:
    work, tables = found.work, found.tables
    with found.optional("quality"):
        steps = query(work.repository, "FROM quality_funnel") if work.repository else funnel(work.projects)
        tables["quality"] = steps
        if not steps["skipped"].all():
            found.measured["passing"] = steps["remaining"][-1] / (steps["remaining"][0] + steps["removed"][0])
    # Text and labels are never gaps, and no outlier method reads them.
    features = [name for name, kind in found.summary["kinds"].items() if kind not in ("text", "labels")] or ["effort"]
    with found.optional("gaps"):
        gaps = missingness(work.history, features)
        tables["gaps"], found.measured["missing"] = gaps.columns, gaps.share
    with found.optional("outliers"):
        _flag(found, features)
    tables["doubted"] = _doubted(found)
    if by := [resolve(work.history.columns, work.column(name)) for name in found.settings.productivity_by]:
        with found.optional("productivity"):
            tables["productivity"] = productivity(work.history, by)


def _flag(found: Findings, features: list[str]) -> None:
    """By the model's method, or else Cook's distance. Gaps are filled first, since a gap cannot be judged."""
    history, model = found.work.history, found.work.model
    known = history.drop_nulls(["effort", resolve(history.columns, "size")]).drop(*FLAGGED, "imputed", strict=False)
    filled = impute(known, features, model.impute, seed=model.seed) if found.measured.get("missing") else known
    flagged = flag_outliers(filled, features, model.outliers or "cooks", seed=model.seed)
    if not flagged["outlier_score"].count():
        raise DataError("No project could be judged.")
    outliers = flagged.filter("is_outlier").sort("outlier_score", descending=True, maintain_order=True)
    found.tables["outliers"] = outliers.select("project_id", "size", "effort", "outlier_score", "outlier_reason")
    found.measured["outliers"] = outliers.height / flagged.height


def _doubted(found: Findings) -> pl.DataFrame:
    """Those that the fit left out or discounted, with what the other projects led it to expect of each."""
    history, treatments = found.work.history, {"left out": "outliers", "discounted": "softened"}
    treated = {key: word for word, name in treatments.items() for key in found.summary.get(name, [])}
    expected: dict[object, float] = {}
    if treated:
        pipeline = found.work.fitted.learnt.main
        rows, errors = pipeline.held_out
        expected = dict(zip(pipeline.observed.ids.gather(rows), errors.estimate, strict=True))
    table = history.filter(pl.col("project_id").is_in(list(treated)) if treated else False)
    table = table.select(pl.selectors.by_name("project_id", "size", "effort", require_all=False)).with_columns(
        expected=pl.Series(map(expected.get, table["project_id"]), dtype=pl.Float64),
        treatment=pl.Series(map(treated.get, table["project_id"]), dtype=pl.String),
    )
    return table.sort((pl.col("effort") / pl.col("expected")).log().abs(), descending=True, maintain_order=True)
