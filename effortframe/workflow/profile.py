"""A first look at a history: what each column holds, and what is missing."""

from collections.abc import Sequence
from dataclasses import asdict

import polars as pl

from effortframe.data.names import ROLES, chosen, find
from effortframe.data.presets import Preset
from effortframe.data.presets.tickets import STATE
from effortframe.errors import DataError, Message, counted, listing
from effortframe.imputation.missingness import missingness
from effortframe.workflow import sources
from effortframe.workflow.job import Job, job_from
from effortframe.workflow.options import Modelling, Reading
from effortframe.workflow.sources import Source


def profile(source: Source, features: Sequence[str], options: Reading) -> tuple[dict[str, pl.DataFrame], list[Message]]:
    """Tables by title, and findings in words. A file whose roles are not named yet can be profiled too."""
    frame, options = sources.recognising(source, options)
    modelling = Modelling(**asdict(options), features=tuple(features))
    if sources.roles_of(options) or options.preset or find(frame.columns, "size") or STATE in frame:
        work = job_from(source if sources.repository_of(source) else frame, modelling)
    else:
        work = Job(modelling, frame, frame.clear(), {})
    frame = work.projects
    usual = [name for name in (*ROLES, "finished", *work.tracker.columns) if name in frame] if work.tracker else []
    names = chosen(frame, work.features if features else list(dict.fromkeys(usual))) or frame.columns
    tables = {"columns": pl.DataFrame([_described(frame[name]) for name in names], infer_schema_length=None)}
    sentences = [Message(f"{counted(frame.height, 'row')} and {counted(frame.width, 'column')}.")]
    if work.tracker and not features:
        return tables, [*sentences, *_about_tickets(work, work.tracker)]
    try:
        gaps = missingness(frame, work.features)
    except DataError as error:
        return tables, [*sentences, Message("The gaps could not be examined. ", error)]
    if gaps.share:
        tables["patterns"] = gaps.commonest_patterns()
    # In a model, the method of filling gaps is the option `impute`.
    findings = gaps.sentences(lambda option: f"--option impute.{option.name}={option.value}")
    return tables, [*sentences, *map(Message, findings)]


def _about_tickets(work: Job, tracker: Preset) -> list[Message]:
    tickets, waiting = work.projects, sources.is_open(work.projects)
    done, unit = tickets.filter(~waiting), tracker.unit_in(tickets)
    return [
        Message(
            f"These are a tracker's tickets: {done.height:,} finished, of which {done['effort'].count():,} have an "
            f"effort in {unit}, and {waiting.sum():,} open. Duplicates, won't-fixes and empty parents are left out."
        ),
        Message(f"By default they are estimated from: {listing(work.features or ['nothing'], most=20)}."),
        Message(f"Known only afterwards: {listing(tracker.hindsight_in(tickets), most=20)}."),
    ]


def _described(column: pl.Series) -> dict[str, object]:
    if column.dtype == pl.List:
        empty = int((column.list.len().fill_null(0) == 0).sum())
        labels = _described(column.explode().drop_nulls().cast(pl.String))
        return labels | {"kind": "labels", "missing": empty, "share": empty / max(column.len(), 1)}
    numeric = column.dtype.is_numeric() and column.name != "project_id"
    kind = "number" if numeric else "date" if column.dtype.is_temporal() else "category"
    values = column.cast(pl.Float64).fill_nan(None) if numeric else column
    return {
        "column": column.name,
        "kind": "id" if column.name == "project_id" else kind,
        "missing": values.null_count(),
        "share": values.null_count() / max(values.len(), 1),
        "distinct": values.drop_nulls().n_unique(),
        **{name: getattr(values, name)() if numeric else None for name in ("min", "median", "max")},
    }
