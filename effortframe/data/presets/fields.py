"""The fields of a tracker's export, under the preset's names and in its types and units."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress

import polars as pl

from effortframe.data.durations import WorkingWeek, in_hours
from effortframe.data.names import as_list, as_text
from effortframe.data.presets.definition import Preset, Tickets
from effortframe.data.presets.headers import Headers, matching, renames
from effortframe.errors import DataError, Option, listing

LISTS = ("components", "labels", "sprints")
TIMES = ("time_spent", "original_estimate")
GUESSES = ("original_estimate", "story_points")
DATES = ("start_date", "finish_date")
WORDS = ("summary", "description", "issue_type", "priority", "assignee", "project", "epic")


def short_name(frame: pl.DataFrame, preset: Preset, name: str) -> str:
    """What a column is called once it is imported."""
    if not isinstance(name, str) or name in preset.columns:
        return name
    return next((short for short, usual in preset.columns.items() if matching([name], usual)), name)


def gathered(frame: pl.DataFrame, rules: Tickets) -> pl.DataFrame:
    """A field with several values repeats its header, which `read` numbers: Labels, Labels_2. Each becomes a list."""
    groups: dict[str, list[str]] = {}
    for name in frame.columns:
        base = re.sub(r"_(?:[0-9]+|duplicated_[0-9]+)$|\.[0-9]+$", "", name)  # Polars and pandas number them too
        groups.setdefault(base if base in frame else name, []).append(name)
    lists = set(matching(groups, rules.lists))
    return pl.DataFrame(
        [
            listed([frame[name] for name in names]).alias(base) if len(names) > 1 or base in lists else frame[base]
            for base, names in groups.items()
        ]
    )


def listed(columns: Sequence[pl.Series]) -> pl.Series:
    parts = [(column if column.dtype == pl.List else as_text(column)).alias("") for column in columns]
    lists = pl.select(pl.concat_list(part.fill_null([]) if part.dtype == pl.List else part for part in parts))
    return lists.to_series().cast(pl.List(pl.String)).list.drop_nulls()


def named(frame: pl.DataFrame, preset: Preset, own: Headers) -> pl.DataFrame:
    """Each of the preset's columns, from the first of its headers that a row fills; all null if there is none."""
    usual = {name: matching(frame.columns, headers) for name, headers in preset.columns.items()}
    own = {name: [(usual.get(one) or [one])[0] for one in as_list(headers)] for name, headers in own.items()}
    given = {name: [column] for column, name in renames(frame.columns, {}, own).items()}
    found = {
        name: [column for column in columns or [name] * (name in frame) if [column] not in given.values()]
        for name, columns in usual.items()
    } | given
    if not found.get("project_id"):
        raise DataError(
            f"The {preset.name} preset finds no column for the ticket's key, such as "
            f"{listing(map(repr, preset.columns.get('project_id', ['ID'])), most=2)}. Export it too, or name it with ",
            Option("id", ..., of="prepare"),
            ".",
        )
    rest = frame.drop(pl.selectors.by_name(*(column for columns in found.values() for column in columns)))
    for name in found.keys() & rest.columns:
        raise DataError(f"The frame has another column named {name!r}. Rename or drop it first.")
    named = [_coalesced(name, [frame[column] for column in columns], frame.height) for name, columns in found.items()]
    frame = pl.DataFrame([*named, *rest])
    if preset.tickets and preset.tickets.project_in_key and "project" in frame:
        prefix = as_text(frame["project_id"]).str.extract("^(.+)-[0-9]+$")
        frame = frame.with_columns(frame["project"].fill_null(prefix))
    return frame


def _coalesced(name: str, columns: list[pl.Series], height: int) -> pl.Series:
    """In a type that does not depend on which cells an export happens to fill."""
    columns = [column for column in columns if column.count()]
    if name in LISTS and len(columns) > 1:
        return listed(columns).alias(name)
    if name not in LISTS:  # two custom fields can share a name
        columns = [column.list.first() if column.dtype == pl.List else column for column in columns]
    dtype = pl.Float64 if name in (*TIMES, *GUESSES) else pl.Datetime("us") if name in DATES else pl.String
    if not columns:
        return pl.repeat(None, height, dtype=dtype, eager=True).alias(name)
    column = pl.select(pl.coalesce(one.alias("") for one in columns)).to_series()
    if name in DATES and column.dtype == pl.Date:
        column = column.cast(dtype)
    return (as_text(column) if name in WORDS else column).alias(name)


def in_units(frame: pl.DataFrame, rules: Tickets, week: WorkingWeek) -> pl.DataFrame:
    """Times in hours. Nobody means a time or an estimate of 0: it is what the tracker writes when there is none."""
    per_hour = dict.fromkeys(matching(frame.columns, rules.minutes), 60)
    per_hour |= dict.fromkeys(matching(frame.columns, rules.seconds), 3600)
    for name in {*per_hour, *TIMES, *GUESSES}.intersection(frame.columns):
        column = frame[name]
        numbers = column.cast(pl.Float64, strict=False) if column.dtype == pl.String else column
        if numbers.dtype.is_numeric() and numbers.count() == column.count():
            column = numbers.cast(pl.Float64) / per_hour.get(name, 1)
        elif name != "story_points":
            column = in_hours(column, week)
        frame = frame.with_columns(without_zeros(column) if name in (*TIMES, *GUESSES) else column)
    return frame


def without_zeros(column: pl.Series) -> pl.Series:
    return column.set((column == 0).fill_null(False), None) if column.dtype.is_numeric() else column


def as_labels(column: pl.Series, separator: str | None) -> pl.Series:
    """Distinct values, from a list, from text with a separator, or from the JSON that our own CSV files hold."""
    if column.dtype != pl.List:
        text = as_text(column)
        values = {cell: cell.split(separator) if separator else [cell] for cell in text.drop_nulls().unique()}
        for cell in values:
            with suppress(ValueError):
                values[cell] = list(map(str, json.loads(cell))) if re.match(r'\[["\]]', cell) else values[cell]
        places = text.replace_strict({cell: place for place, cell in enumerate(values, 1)}, default=0)
        column = pl.Series(column.name, [[], *values.values()], pl.List(pl.String)).gather(places.cast(pl.UInt32))
    item = pl.element().cast(pl.String).str.strip_chars()
    return column.fill_null([]).list.eval(item.filter(item != "").unique(maintain_order=True))
