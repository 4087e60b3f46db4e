"""A tracker's preset in SQL, where its columns must be known beforehand and DuckDB has read the export."""

import re
from collections.abc import Mapping
from typing import Any

import polars as pl

from effortframe.data.durations import WorkingWeek, in_hours
from effortframe.data.names import as_list, find
from effortframe.data.presets import Preset, fields, preset_for
from effortframe.data.presets.headers import matching
from effortframe.data.presets.tickets import STATE
from effortframe.errors import DataError, Option
from effortframe.io.cells import typed
from effortframe.io.table import Table

_TYPES = {
    **dict.fromkeys(("project_id", *fields.WORDS), "VARCHAR"),
    **dict.fromkeys(fields.LISTS, "VARCHAR[]"),
    **dict.fromkeys(fields.DATES, "TIMESTAMP"),
    **dict.fromkeys((*fields.TIMES, *fields.GUESSES), "DOUBLE"),
}


def columns(options: Mapping[str, Any]) -> tuple[dict[str, str], str, dict[str, str]]:
    """The columns that the preset makes, a pattern for the headers that they replace, and its other renames."""
    preset = _tracker(options)
    given = {name: as_list(own) for name, own in (options.get("headers") or {}).items()}
    headers = {name: [*given.get(name, ()), *preset.columns.get(name, ())] for name in (*preset.columns, *given)}
    made = {name: _TYPES[name] for name in headers if name in _TYPES}
    made |= {"size": "DOUBLE"} if "size" in options else {}
    made |= {"effort": "DOUBLE", STATE: "VARCHAR", "finished": "BOOLEAN"}
    replaced = "|".join(re.escape(header) for name in made for header in headers.get(name, ()))
    renames = {header.lower(): name for name, own in headers.items() if name not in made for header in own}
    return made, f"(?i)(?:{replaced})(?:_[0-9]+)?", renames


def with_dates(export: pl.DataFrame, options: Mapping[str, Any]) -> pl.DataFrame:
    """DuckDB leaves a date such as 12/Mar/24 3:05 PM as text."""
    preset = _tracker(options)
    headers = [header for name in fields.DATES for header in preset.columns.get(name, ())]
    headers += [options[role] for role in ("start", "finish") if role in options]
    names = matching(
        export.columns, [*headers, *([*rules.updated, *rules.done_at] if (rules := preset.tickets) else ())]
    )
    if not export.height or not (texts := [export[name] for name in names if export.schema[name] == pl.String]):
        return export
    table = Table(pl.DataFrame(texts), pl.int_range(1, export.height + 1, eager=True))
    return export.with_columns(
        typed(table, null_values=(), text=(), decimal=None, day_first=None, year_first=False, locale=None)
    )


def refuse_unasked_durations(source: pl.DataFrame, options: Mapping[str, Any]) -> None:
    name = find(source.columns, options.get("effort", "effort"))
    if not name or options.keys() & {"hours_per_day", "days_per_week"}:
        return
    if in_hours(column := source[name], WorkingWeek()) is not column:
        raise DataError(
            f"Column {name!r} holds durations. In SQL, ask for them as hours with ",
            Option("hours_per_day", 8),
            ".",
            column=name,
        )


def _tracker(options: Mapping[str, Any]) -> Preset:
    if not (preset := preset_for(options["preset"])).tickets:
        raise DataError(
            "In SQL, ",
            Option("preset"),
            f" takes a tracker's. The columns of {preset.name!r} depend on the file, so apply it in a load.",
        )
    return preset
