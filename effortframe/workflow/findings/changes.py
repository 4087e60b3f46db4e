"""What moved the total since the last run that a repository recorded: the work, the actuals or the settings."""

from contextlib import suppress
from importlib.metadata import version
from typing import Any

import polars as pl

from effortframe.data.names import as_text
from effortframe.errors import DataError, quietly
from effortframe.estimation.verbs import fit
from effortframe.models import MODELS
from effortframe.models.base import as_model
from effortframe.repository.incoming import fingerprint
from effortframe.workflow.calls import plan_name
from effortframe.workflow.findings.base import Findings

# A run records a total beside its estimates. A repository with no total may still have a batch of estimates.
_LAST_RUN = """
FROM (
    SELECT recorded_at, members, estimate, level, model, features, version, data_hash FROM total_ledger
    SEMI JOIN estimate_ledger USING (data_hash, model)
    WHERE name IS NOT DISTINCT FROM ? AND group_name IS NULL AND members IS NOT NULL
    UNION ALL
    SELECT recorded_at, list(project_id), NULL, first(level), first(model), first(features), first(version),
        first(data_hash)
    FROM estimate_ledger WHERE NOT EXISTS (FROM total_ledger) GROUP BY recorded_at
) ORDER BY recorded_at DESC LIMIT 1
"""
_ESTIMATES = """
SELECT project_id, arg_max(estimate, recorded_at) AS before FROM estimate_ledger WHERE recorded_at <= ? GROUP BY ALL
"""
_EDITS = "SELECT DISTINCT project_id, column_name FROM changes JOIN loads USING (load_id) WHERE loaded_at > ?"
_LOADS = "SELECT coalesce(sum(inserted), 0)::BIGINT, coalesce(sum(updated), 0)::BIGINT FROM loads WHERE loaded_at > ?"
_DATE = """
SELECT done FROM forecast_history WHERE name IS NOT DISTINCT FROM ? AND recorded_at >= ? ORDER BY recorded_at LIMIT 1
"""


def since_last_run(found: Findings) -> None:
    """The table `changes` has a row for each cause, and its amounts add up to the change in the total."""
    work = found.work
    if not work.repository:
        return
    from effortframe.repository.store import connect  # DuckDB loads only for a repository

    with connect(work.repository) as repository:
        if not (runs := repository.sql(_LAST_RUN, [plan_name(work)])).height:
            return
        last = runs.row(0, named=True)
        earlier, edits, loads = (repository.sql(sql, [last["recorded_at"]]) for sql in (_ESTIMATES, _EDITS, _LOADS))
        done = repository.sql(_DATE, [plan_name(work), last["recorded_at"]])["done"].first()
    before = pl.DataFrame({"project_id": last["members"]}).unique().join(earlier, on="project_id", how="left")
    estimates = found.tables["estimates"]
    now = pl.DataFrame({"project_id": as_text(estimates["project_id"]), "now": estimates["estimate"]})
    settings = _other_settings(found, last)
    inserted, updated = loads.row(0)
    other_history = last["data_hash"] != fingerprint(work.history)
    if other_history and last["data_hash"] and not inserted + updated:
        settings["history"] = (None, None)  # with no load, the same table was filtered or edited by hand
    actuals = other_history and bool(inserted + updated)
    unchanged = _with_earlier_settings(found, last, settings) if settings and actuals else None
    both = now.with_columns(unchanged=pl.col("now") if unchanged is None else unchanged).join(before, on="project_id")
    read = edits.filter(pl.col("column_name").is_in([*work.features_used, "size", "effort", "spent"]))
    edited = pl.col("project_id").is_in(read["project_id"].implode())
    if settings and unchanged is None:
        cause = pl.when(edited).then(pl.lit("edits")).otherwise(pl.lit("mixed" if actuals else "settings"))
    else:
        cause = pl.when(edited | (not actuals)).then(pl.lit("edits")).otherwise(pl.lit("actuals"))
    parts = [
        before.join(now, on="project_id", how="anti").select(cause=pl.lit("left"), change=-pl.col("before")),
        now.join(before, on="project_id", how="anti").select(cause=pl.lit("new"), change="now"),
        both.select(cause=cause, change=pl.col("unchanged") - pl.col("before")).sort("cause"),
        both.select(cause=pl.lit("settings"), change=pl.col("now") - pl.col("unchanged")),
    ]
    total = found.facts["whole"]["estimate"]
    moved = pl.concat(parts).filter(pl.col("change").abs().fill_null(total) > 1e-9 * total)
    table = moved.group_by("cause", maintain_order=True).agg(projects=pl.len(), change=pl.col("change").sum())
    was = last["estimate"] or before["before"].sum()
    if last["estimate"] and work.new.height == 1 == before.height and not before["before"].has_nulls():
        was = before["before"][0]  # the page gives one project's own estimate as the total
    if abs(rest := total - was - table["change"].sum()) > 1e-9 * total:
        table = pl.concat([table, pl.DataFrame({"cause": ["adding"], "change": [rest]})], how="diagonal")
    found.tables["changes"] = table
    found.facts["last_run"] = {
        "on": last["recorded_at"].date(),
        "total": was,
        "projects": before.height,
        "done": done,
        "inserted": inserted,
        "updated": updated,
        "settings": settings,
    }


def _other_settings(found: Findings, last: dict[str, Any]) -> dict[str, tuple[Any, Any]]:
    """Each one's value then and now. What was not recorded is taken to be the same."""
    work = found.work
    then = last | {"model": _model(last["model"]), "features": last["features"] and sorted(last["features"])}
    now = {
        "model": _model(repr(work.model)),
        "features": sorted(work.features_used),
        "level": found.settings.level,
        "version": version("effortframe"),
    }
    return {name: (then[name], value) for name, value in now.items() if then[name] not in (None, value)}


def _model(recorded: str | None) -> str | None:
    """A model with default options goes by its name."""
    return recorded.removesuffix("()").lower() if recorded and recorded.endswith("()") else recorded


def _with_earlier_settings(
    found: Findings, last: dict[str, Any], settings: dict[str, tuple[Any, Any]]
) -> pl.Series | None:
    """Today's estimates as the last run would have made them; None where the ledger does not say enough for that."""
    work = found.work
    model = settings["model"][0] if "model" in settings else work.model
    if "version" not in settings and (model is work.model or model in list(MODELS)):
        with suppress(DataError), quietly():
            fitted = fit(work.history, last["features"] or work.features, as_model(model), others=work.others)
            return fitted.estimate(work.new)["estimate"]
    return None
