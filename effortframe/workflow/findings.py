"""Runs the verbs that a report draws on, and keeps what they found."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

import polars as pl

from effortframe.data.names import FLAGGED, resolve
from effortframe.errors import DataError, DataWarning, Message, Option, counted, quietly, warn
from effortframe.estimation.percentiles import productivity
from effortframe.evaluation.score import score
from effortframe.imputation.impute import impute
from effortframe.imputation.missingness import missingness
from effortframe.outliers.flag import flag_outliers
from effortframe.quality_rules.verbs import funnel
from effortframe.verbs import VERBS
from effortframe.workflow.baselines import against_baselines
from effortframe.workflow.calls import run
from effortframe.workflow.job import Job
from effortframe.workflow.settings import Settings
from effortframe.workflow.sources import query

ANALOGUES = 5
FEWEST_TO_BACKTEST = 5


@dataclass
class Findings:
    work: Job
    settings: Settings
    tables: dict[str, pl.DataFrame] = field(default_factory=dict)
    lacking: dict[str, Message] = field(default_factory=dict)  # why a table could not be made
    measured: dict[str, float | None] = field(default_factory=dict)  # for the thresholds
    test_notes: list[DataWarning] = field(default_factory=list)
    flagged: pl.DataFrame | None = None

    @contextmanager
    def optional(self, table: str) -> Iterator[None]:
        """For a table that the estimates can stand without. The page gives the reason in its place."""
        try:
            with quietly():  # the fit has said the same already
                yield
        except DataError as error:
            self.lacking[table] = error


def findings(work: Job, settings: Settings) -> Findings:
    found = Findings(_with_ids(work), settings)
    found.measured["projects"] = found.work.fitted.summary()["projects"]
    if work.new.height:
        _estimate(found)
    with quietly() as messages:
        _backtest(found)
    found.test_notes = [type(message)("In the backtest: ", message) for message in messages]
    for note in found.test_notes:
        warn(note)
    _consult_ledger(found)
    _judge_quality(found)
    _examine(found)
    for name, options in settings.verbs.items():
        if work.new.height or not VERBS[name].new:
            found.tables[f"asked_{name}" if name in found.tables else name] = run(VERBS[name], found.work, options)
    return found


def _with_ids(work: Job) -> Job:
    """Number the rows from 1, so that every table calls a project the same."""
    row = pl.int_range(1, pl.len() + 1)
    projects, new = (
        frame if "project_id" in frame.columns else frame.select(ids.alias("project_id"), pl.all())
        for frame, ids in ((work.projects, row), (work.new, pl.format("New {}", row)))
    )
    return replace(work, projects=projects, new=new)


def _estimate(found: Findings) -> None:
    work, settings, tables = found.work, found.settings, found.tables
    tables["estimates"] = work.estimates(settings)
    tables["portfolio"] = work.fitted.portfolio(
        work.new, level=settings.level, budget=settings.total_budget, quantiles=settings.quantiles
    )
    with found.optional("analogues"):
        tables["analogues"] = work.fitted.analogues(work.new, top=ANALOGUES)
    with found.optional("drivers"):
        tables["drivers"] = work.fitted.explain(work.new)


def _backtest(found: Findings) -> None:
    history, most = found.work.history.drop_nulls("effort"), found.settings.backtest_rows
    if history.height < FEWEST_TO_BACKTEST:
        found.lacking["scores"] = Message(f"A history of {counted(history.height, 'project')} is too short to test on.")
        return
    if history.height > most:
        dates = [name for name in ("finish_date", "start_date") if name in history.columns]
        ordered = history.sort([*dates, "project_id"])
        which = "the latest" if dates else "a sample of"
        warn(
            f"Only {which} {most:,} of {history.height:,} past projects took part; ",
            Option("backtest_rows"),
            " sets how many.",
        )
        history = ordered.tail(most) if dates else ordered.sample(most, seed=found.settings.seed)
    found.tables |= against_baselines(found.work, history, found.settings)
    found.measured |= found.tables["scores"].drop("model").row(0, named=True)


def _consult_ledger(found: Findings) -> None:
    if repository := found.work.repository:
        outcomes = query(repository, "FROM estimate_accuracy WHERE revision = 1 AND NOT hindsight")
        if outcomes.height:
            found.tables["ledger"] = score(outcomes)
            found.tables["ledger_by_month"] = query(repository, "FROM accuracy_by_month")


def _judge_quality(found: Findings) -> None:
    work = found.work
    with found.optional("quality"):
        steps = query(work.repository, "FROM quality_funnel") if work.repository else funnel(work.projects)
        found.tables["quality"] = steps
        if not steps["skipped"].all():
            found.measured["passing"] = steps["remaining"][-1] / (steps["remaining"][0] + steps["removed"][0])


def _examine(found: Findings) -> None:
    work, tables = found.work, found.tables
    history, model, used = work.history, work.model, work.features or ["size"]
    features = [name for name in used if name in history and not history.schema[name].is_nested()] or ["effort"]
    gaps = missingness(history, features)
    tables["gaps"], found.measured["missing"] = gaps.columns, gaps.share
    with found.optional("outliers"):
        # Filled as the model fills them, since a project with a gap cannot be judged.
        resolve(history.columns, "size")
        known = history.drop_nulls(["effort", "size"]).drop(*FLAGGED, "imputed", strict=False)
        filled = impute(known, features, model.impute, seed=model.seed) if gaps.share else known
        found.flagged = flag_outliers(filled, features, model.outliers or "cooks", seed=model.seed)
        if not found.flagged["outlier_score"].count():
            raise DataError(found.flagged["outlier_reason"][0] or "It is too short.")
        outliers = found.flagged.filter("is_outlier").sort("outlier_score", descending=True, maintain_order=True)
        tables["outliers"] = outliers.select("project_id", "size", "effort", "outlier_score", "outlier_reason")
        found.measured["outliers"] = outliers.height / found.flagged.height
    if by := [resolve(history.columns, work.column(name)) for name in found.settings.productivity_by]:
        with found.optional("productivity"):
            tables["productivity"] = productivity(history, by)
