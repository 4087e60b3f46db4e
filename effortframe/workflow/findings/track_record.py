"""How statements like the report's held in the past: in a backtest, and in a repository's ledgers."""

from dataclasses import replace
from typing import Any

import polars as pl

from effortframe.errors import Message, Option, counted, quietly, warn
from effortframe.evaluation.score import score
from effortframe.workflow.baselines import against_baselines, backtested
from effortframe.workflow.findings.base import CHANCES, Findings
from effortframe.workflow.options import changed
from effortframe.workflow.settings import Settings
from effortframe.workflow.sources import query

FEWEST_TO_BACKTEST = 5
LONG, LEARNT_FIRST = 2_500, 0.6
# Totals and durations are further backtests, so they take only the latest projects, and few refits.
RECENT, REFITS = 1_000, 4
FEWEST_TOTALS = 10
_BUNDLE = "(bundle)"


def test(found: Findings) -> None:
    history = found.work.history.drop_nulls("effort")
    dates = [name for name in ("finish_date", "start_date") if name in history and history[name].count()]
    if history.height < FEWEST_TO_BACKTEST:
        found.lacking["scores"] = Message(f"A history of {counted(history.height, 'project')} is too short to test on.")
    else:
        with quietly() as messages:
            history = _at_most(history, dates, found.settings.backtest_rows, found.settings.seed)
            is_long = history.height > LONG
            settings = _briefly(found.settings, history) if is_long else found.settings
            found.tables |= against_baselines(found.work, history, settings, quantiles=[*CHANCES.values()])
        found.test_notes = [type(message)("In the backtest: ", message) for message in messages]
        for note in found.test_notes:
            warn(note)
        found.measured |= found.tables["scores"].drop("model").row(0, named=True)
        own = found.tables["backtest"].filter(model=found.work.model.name)
        found.tables["backtest"] = found.tables["backtest"].drop(*CHANCES)
        found.facts |= {"tested": own["project_id"].n_unique(), "in_time": _in_time(found, own, history, dates)}
        found.facts["held"] = {"each": _held(own)}
        with quietly():
            history = _at_most(history, dates, RECENT, found.settings.seed)
        _test_plans(found, history, dates, _briefly(found.settings, history) if is_long else found.settings)
    if "whole" in found.facts:
        found.tables["budgets"] = _budgets(found)
    _consult_ledgers(found)


def _briefly(settings: Settings, history: pl.DataFrame) -> Settings:
    """A long history's later part is test enough, and says more of today's model than its first years do."""
    if changed(settings).keys() & {"cv", "folds", "repeats", "min_history"}:
        return settings
    return replace(settings, folds=2, min_history=round(history.height * LEARNT_FIRST))


def _at_most(history: pl.DataFrame, dates: list[str], most: int, seed: int) -> pl.DataFrame:
    if history.height <= most:
        return history
    which = "the latest" if dates else "a sample of"
    warn(
        f"Only {which} {most:,} of {history.height:,} past projects took part; ",
        Option("backtest_rows"),
        " sets how many.",
    )
    ordered = history.sort([*dates, "project_id"])
    return ordered.tail(most) if dates else ordered.sample(most, seed=seed)


def _in_time(found: Findings, results: pl.DataFrame, history: pl.DataFrame, dates: list[str]) -> bool:
    """Left to itself, the backtest shuffles where the dates do not allow time order. Its folds show which it did."""
    if found.settings.cv or not dates:
        return found.settings.cv == "time"
    when = results.join(history.select("project_id", when=dates[-1]), on="project_id").sort("when", "fold")
    return when["fold"].is_sorted() and results["project_id"].n_unique() < history.height


def _held(results: pl.DataFrame) -> dict[str, Any] | None:
    """How often each budget was enough."""
    if not (ranged := results.drop_nulls([*CHANCES])).height:
        return None
    shares = ranged.select((pl.col(name) >= pl.col("effort")).mean() for name in CHANCES).row(0, named=True)
    return shares | {"tests": round(ranged.height / ranged["repeat"].n_unique())}


def _test_plans(found: Findings, history: pl.DataFrame, dates: list[str], settings: Settings) -> None:
    """Totals are tested on runs of consecutive projects, as many as the new ones if the history has enough runs."""
    work = found.work
    models, folds = {work.model.name: work.model}, min(settings.folds or REFITS, REFITS)
    size = min(work.new.height, min(found.facts["tested"], history.height - settings.min_history) // FEWEST_TOTALS)
    quick: dict[str, Any] = {"cv": "time" if found.facts["in_time"] else "kfold", "folds": folds, "repeats": None}
    if size > 1:
        with found.optional("totals"):
            ordered = history.sort([*dates[-1:], "project_id"]).tail(history.height // size * size)
            bundled = ordered.with_columns((pl.int_range(pl.len()) // size).alias(_BUNDLE))
            totals = backtested(work, bundled, models, settings, totals=_BUNDLE, quantiles=[*CHANCES.values()], **quick)
            if (held := _held(totals)) and held["tests"] >= FEWEST_TO_BACKTEST:
                found.facts["held"]["totals"] = held | {"size": size}
    if "schedule" in found.tables and "duration" not in found.facts["schedule"]:
        with found.optional("durations"):
            durations = backtested(work, history, {"auto": "auto"}, settings, outcome="duration", others=None, **quick)
            found.facts["durations"] = score(durations).row(0, named=True)


def _budgets(found: Findings) -> pl.DataFrame:
    held = found.facts.get("held", {})
    each, totals = (held.get(name) or {} for name in ("each", "totals"))
    rows = [(chance, found.facts["whole"][name], each.get(name), totals.get(name)) for name, chance in CHANCES.items()]
    schema = dict.fromkeys(("chance", "budget", "held_for_projects", "held_for_totals"), pl.Float64)
    return pl.DataFrame(rows, schema, orient="row")


def _consult_ledgers(found: Findings) -> None:
    if not (repository := found.work.repository):
        return
    outcomes = query(repository, "FROM estimate_accuracy WHERE revision = 1 AND NOT hindsight")
    if outcomes.height:
        found.tables["ledger"] = score(outcomes)
        found.tables["ledger_by_month"] = query(repository, "FROM accuracy_by_month")
    counts = (
        "SELECT '{}', count(covered), count(*) FILTER (covered), count(DISTINCT record_id) FROM {} AND NOT hindsight"
    )
    totals = counts.format("totals", "total_accuracy WHERE group_name IS NULL")
    dates = counts.format("dates", "forecast_accuracy WHERE covered IS NOT NULL")
    rows = query(repository, f"{totals} UNION ALL {dates}").rows()
    found.facts["recorded"] = {kind: {"n": n, "held": held, "runs": runs} for kind, n, held, runs in rows if n}
