"""What a preset holds, and where it is read from. `docs/presets.md` describes each field."""

import json
import os
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cache
from pathlib import Path
from typing import Any

import polars as pl

from effortframe.data.presets.headers import Headers, matching, renames
from effortframe.errors import DataError, Option, unknown
from effortframe.resources import SCHEMAS

BUILT_IN = ("isbsg", "jira", "linear", "azure-devops")

Names = Sequence[str]
PresetLike = str | os.PathLike[str] | Mapping[str, Any]


@dataclass(frozen=True)
class Tickets:
    """How a tracker's rows become finished work and a backlog."""

    effort: str = "time_spent"
    seconds: Names = ()
    minutes: Names = ()
    totals: Names = ()
    lists: Names = ()
    separators: Mapping[str, str] = field(default_factory=dict)
    project_in_key: bool = False
    updated: Names = ()
    done_at: Names = ()
    own_id: Names = ()
    parent: Names = ()
    subtasks: Names = ()
    status: Names = ()
    resolution: Names = ()
    reason: Names = ()
    open: Names = ()
    done: Names = ()
    dropped: Names = ()
    dropped_if_filled: Names = ()


@dataclass(frozen=True)
class Preset:
    name: str = "custom"
    columns: Mapping[str, Names] = field(default_factory=dict)
    tickets: Tickets | None = None
    recognised_by: Sequence[Names] = ()
    schema: str = ""
    gaps: Names = ()
    expected: Names = ()
    features: Names = ()
    hindsight: Names = ()
    label: str = ""
    unit: str = "hours"

    @property
    def latest(self) -> bool:
        """Whether rows that share a key are versions of one ticket, for `merged` to settle."""
        return self.tickets is not None

    def renames(self, columns: Sequence[str], headers: Headers | None = None) -> dict[str, str]:
        """The short name for each of an export's columns that has one. The user's `headers` come first."""
        return renames(columns, self.columns, headers or {})

    def unit_in(self, prepared: pl.DataFrame) -> str:
        """The unit of a prepared frame's effort, which `effort=` may have changed."""
        return "story points" if _is_effort(prepared, "story_points") else self.unit

    def features_in(self, prepared: pl.DataFrame, filled: float = 0.5) -> list[str]:
        """The usual features that vary, are filled in at least this share of the history, and are not the effort."""
        past = prepared.filter(pl.col("effort").is_not_null()) if "effort" in prepared else prepared

        def is_usable(column: pl.Series) -> bool:
            values = column.filter(column.list.len() > 0) if column.dtype == pl.List else column.drop_nulls()
            is_size = column.name != "size" and "size" in past and column.equals(past["size"])
            varies = column.n_unique() > 1 and len(values) >= filled * past.height
            return varies and not is_size and not _is_effort(past, column.name)

        return [name for name in matching(past.columns, ["size", *self.features]) if is_usable(past[name])]

    def hindsight_in(self, prepared: pl.DataFrame) -> list[str]:
        """The columns that are known only once the work is under way."""
        return matching(prepared.columns, [*self.hindsight, "ticket_state"])


def preset_for(preset: PresetLike | Preset) -> Preset:
    """A preset by its name, from a TOML or JSON file, or from a mapping with the same content.

    >>> preset_for({"extends": "jira", "columns": {"story_points": "Custom field (Size)"}}).columns["story_points"][0]
    'Custom field (Size)'
    """
    if isinstance(preset, Preset):
        return preset
    definition = _definition(preset)
    if "tickets" in definition:
        definition["tickets"] = Tickets(**definition["tickets"])
    return Preset(**definition)


def recognised(columns: Sequence[str] | pl.DataFrame) -> str | None:
    """The name of the built-in preset whose export has these columns, if there is one.

    >>> recognised(["Summary", "Issue key", "Status"]), recognised(["ID", "Title", "Effort"])
    ('jira', None)
    """
    names = columns.columns if isinstance(columns, pl.DataFrame) else columns
    for preset in map(preset_for, BUILT_IN):
        for signs in preset.recognised_by:
            if all(matching(names, preset.columns.get(sign, [sign])) for sign in signs):
                return preset.name
    return None


def _definition(preset: PresetLike) -> dict[str, Any]:
    if isinstance(preset, str) and preset.lower() in BUILT_IN:
        return dict(_built_in(preset.lower()))
    own = dict(preset if isinstance(preset, Mapping) else _read(preset))
    if (base := own.pop("extends", None)) is not None and base not in BUILT_IN:
        raise unknown("preset to extend", base, BUILT_IN)
    return _extended(_built_in(base) if base else {}, _checked(own, Preset))


@cache
def _built_in(name: str) -> dict[str, Any]:
    return _checked(_read(SCHEMAS / "presets" / f"{name}.toml"), Preset)


def _read(path: object) -> Mapping[str, Any]:
    if not isinstance(path, str | os.PathLike) or (file := Path(path)).suffix.lower() not in (".toml", ".json"):
        error = unknown("preset", path, BUILT_IN)
        raise DataError(error, " ", Option("preset"), " also takes the path of your own, in a .toml or .json file.")
    try:
        text = file.expanduser().read_text("utf-8-sig")
        return dict(json.loads(text) if file.suffix.lower() == ".json" else tomllib.loads(text))
    except (OSError, ValueError, TypeError) as error:
        raise DataError(f"Cannot read the preset {file}: {error}") from None


def _checked(definition: Mapping[str, Any], kind: type[Preset | Tickets]) -> dict[str, Any]:
    """Each field is known and has its type. One name will do for a list of them."""
    types = {one.name: one.type for one in fields(kind)}

    def names(where: str, value: object) -> list[str]:
        listed = [value] if isinstance(value, str) else value
        if not isinstance(listed, list | tuple) or not all(isinstance(name, str) for name in listed):
            raise DataError(f"In a preset, {where!r} takes a name or a list of names; got {value!r}.")
        return list(listed)

    checked: dict[str, Any] = {}
    for name, value in definition.items():
        if name not in types:
            raise unknown("field of a preset", name, types)
        expected: Any = Mapping if name in ("columns", "tickets", "separators") else types[name]
        if expected == Names:
            checked[name] = names(name, value)
        elif name == "recognised_by" and isinstance(value, list):
            checked[name] = [names(name, signs) for signs in value]
        elif name == "recognised_by" or not isinstance(value, expected):
            raise DataError(f"In a preset, {name!r} takes a {expected.__name__.lower()}; got {value!r}.")
        elif name == "columns":
            checked[name] = {column: names(column, headers) for column, headers in value.items()}
        elif name == "separators":
            checked[name] = {column: "".join(names(column, mark)) for column, mark in value.items()}
        else:
            checked[name] = _checked(value, Tickets) if name == "tickets" else value
    if checked.get("schema") not in (None, "isbsg"):
        raise unknown("schema for a preset", checked["schema"], ["isbsg"])
    return checked


def _extended(base: Mapping[str, Any], own: Mapping[str, Any]) -> dict[str, Any]:
    """Tables are merged, and lists joined with the user's first; but their `features` stand alone."""
    result = dict(base)
    for name, value in own.items():
        if isinstance(value, dict):
            value = _extended(base.get(name, {}), value)
        elif isinstance(value, list) and name != "features":
            value = [*value, *base.get(name, [])]
        result[name] = value
    return result


def _is_effort(frame: pl.DataFrame, name: str) -> bool:
    if name not in frame or "effort" not in frame or not frame[name].dtype.is_numeric() or not frame["effort"].count():
        return False
    return frame[name].eq_missing(frame["effort"]).filter(frame["effort"].is_not_null()).all()
