"""A first look at a history: what each column holds, and what is missing."""

from collections.abc import Sequence
from dataclasses import asdict

import polars as pl

from effortframe.data.names import chosen, find
from effortframe.errors import DataError, Message, counted
from effortframe.imputation.missingness import missingness
from effortframe.workflow import sources
from effortframe.workflow.job import Job, job_from
from effortframe.workflow.options import Modelling, Reading
from effortframe.workflow.sources import Source


def profile(source: Source, features: Sequence[str], options: Reading) -> tuple[dict[str, pl.DataFrame], list[Message]]:
    """Tables by title, and findings in words. A file whose size column is not named yet can be profiled too."""
    modelling, frame = Modelling(**asdict(options), features=tuple(features)), sources.read_history(source, options)
    if options.size or options.preset or find(frame.columns, "size"):
        work = job_from(source if sources.repository_of(source) else frame, modelling)
    else:
        work = Job(modelling, frame, frame.clear(), {})
    frame = work.projects
    names = chosen(frame, work.features) or frame.columns
    tables = {"columns": pl.DataFrame([_described(frame[name]) for name in names], infer_schema_length=None)}
    sentences = [Message(f"{counted(frame.height, 'row')} and {counted(frame.width, 'column')}.")]
    try:
        gaps = missingness(frame, work.features)
    except DataError as error:
        return tables, [*sentences, Message("The gaps could not be examined. ", error)]
    if gaps.share:
        tables["patterns"] = gaps.commonest_patterns()
    # In a model, the method of filling gaps is the option `impute`.
    findings = gaps.sentences(lambda option: f"--option impute.{option.name}={option.value}")
    return tables, [*sentences, *map(Message, findings)]


def _described(column: pl.Series) -> dict[str, object]:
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
