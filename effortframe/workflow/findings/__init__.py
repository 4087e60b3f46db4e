"""Runs the verbs that a report draws on, and keeps what they found."""

from dataclasses import replace

import polars as pl

from effortframe.verbs import VERBS
from effortframe.workflow import calls
from effortframe.workflow.findings import changes, data, dates, estimates, scenarios, track_record
from effortframe.workflow.findings.base import Findings
from effortframe.workflow.job import Job
from effortframe.workflow.settings import Settings

__all__ = ["Findings", "findings", "record"]


def findings(work: Job, settings: Settings) -> Findings:
    found = Findings(_with_ids(work), settings)
    found.facts["has_ids"] = all("project_id" in frame for frame in (work.projects, work.new) if frame.height)
    found.measured["projects"] = found.summary["projects"]
    if work.new.height:
        estimates.estimate(found)
        dates.plan(found)
        scenarios.vary(found)
        changes.since_last_run(found)
    track_record.test(found)
    data.examine(found)
    for name, options in settings.verbs.items():
        if name not in found.facts and (work.new.height or not VERBS[name].new):
            table = calls.run(VERBS[name], found.work, options)
            found.tables[f"asked_{name}" if name in found.tables else name] = table
    return found


def record(found: Findings) -> None:
    """Add the estimates, the totals and the dates to the repository's ledgers."""
    tables = found.tables
    if "estimates" in tables:
        found.work.record(tables["estimates"])
        calls.record(VERBS["portfolio"], found.work, tables.get("groups", tables["portfolio"]))
    if "forecast" in tables:
        calls.record(VERBS["forecast"], found.work, tables["forecast"])


def _with_ids(work: Job) -> Job:
    """Number the rows from 1, so that every table calls a project the same."""
    row = pl.int_range(1, pl.len() + 1)
    projects, new = (
        frame if "project_id" in frame.columns else frame.select(ids.alias("project_id"), pl.all())
        for frame, ids in ((work.projects, row), (work.new, pl.format("New {}", row)))
    )
    return replace(work, projects=projects, new=new)
