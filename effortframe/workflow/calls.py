"""Runs any verb on a job, for its command and for its table in a report's TOML."""

from collections.abc import Mapping
from inspect import Parameter
from typing import Any

import polars as pl

from effortframe.errors import DataError, Option, unknown
from effortframe.estimation import saving
from effortframe.verb import Verb
from effortframe.workflow.job import Job

SHARED = ("features", "model", "level", "others")  # a job has these already
RECORDED = ("portfolio", "forecast")  # the ledger takes these, besides estimates


def run(verb: Verb, work: Job, given: Mapping[str, Any]) -> pl.DataFrame:
    """`given` has the verb's own options. A table is a path there, and a column goes by either of its names."""
    check_options(verb, given)
    arguments: dict[str, Any] = {verb.new: work.new} if verb.new else {}
    shared = {
        "features": work.features,
        "model": work.model,
        "models": work.model,
        "level": work.options.level,
        "others": work.others,
    }
    shared = {"level": work.options.level} if work.saved else shared
    arguments |= {name: value for name, value in shared.items() if name in verb.parameters}
    for name, value in verb.typed(given).items():
        kinds = verb.kinds(name)
        names_columns = pl.Expr in kinds or name in ("budget", "totals", "vary", "bid", "driver")
        arguments[name] = (
            work.table(value) if name in verb.tables else _renamed(value, work) if names_columns else value
        )
    if work.saved:
        return saving.ask(work.saved, verb, arguments)
    return verb.table(verb.function(work.history, **arguments))


def record(verb: Verb, work: Job, result: pl.DataFrame) -> None:
    work.record(result, name=plan_name(work), **({"members": work.new} if verb.name == "portfolio" else {}))


def plan_name(work: Job) -> str | None:
    """A plan is named after its conditions, so that each night's run is a revision of the same one."""
    return " AND ".join(filter(None, [work.options.where, getattr(work.options, "new_where", None)])) or None


def check_options(verb: Verb, given: Mapping[str, Any]) -> None:
    own = {name: parameter for name, parameter in verb.parameters.items() if name != verb.new}
    for name in () if verb.passes_options_on else given.keys() - own.keys():
        raise unknown(f"{verb.name} option", name, own)
    for name, parameter in own.items():
        if parameter.default is Parameter.empty and name not in (*given, *SHARED):
            raise DataError(f"{verb.name} needs ", Option(name), ".")


def _renamed(value: Any, work: Job) -> Any:
    if isinstance(value, Mapping):
        return {work.column(name): item for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_renamed(item, work) for item in value]
    return work.column(value) if isinstance(value, str) else value
