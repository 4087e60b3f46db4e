"""A report's settings: the options of `estimate` and `backtest`, and a few of its own."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, ClassVar, get_origin, get_type_hints

from pydantic import TypeAdapter, ValidationError

from effortframe.errors import DataError, Option, unknown
from effortframe.models.base import as_model, changed_options
from effortframe.registry import check_between, check_count
from effortframe.verbs import VERBS
from effortframe.workflow.calls import check_options
from effortframe.workflow.job import Job
from effortframe.workflow.options import Reporting, changed
from effortframe.workflow.thresholds import check_measures


@dataclass(frozen=True, kw_only=True)
class Settings(Reporting):
    __pydantic_config__: ClassVar = {"coerce_numbers_to_str": True, "allow_inf_nan": False}

    history: tuple[Path, ...] = ()
    new: tuple[Path, ...] = ()
    output: tuple[Path, ...] = ()
    productivity_by: tuple[str, ...] = ()
    detail: int = 20  # projects whose analogues and drivers the page shows
    backtest_rows: int = 5_000
    at_least: dict[str, float] = field(default_factory=dict)
    at_most: dict[str, float] = field(default_factory=dict)
    verbs: dict[str, dict[str, Any]] = field(default_factory=dict)  # the options in each table such as [portfolio]


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise DataError(f"Cannot read {path}. {error.strerror}.") from None
    except ValueError as error:
        raise DataError(f"Cannot read {path} as TOML in UTF-8. {error}.") from None


def settings_from(given: Mapping[str, Any]) -> Settings:
    """A lone value does for a list, and a model does for its name and options.

    >>> settings_from({"features": "size"}).features
    ('size',)
    """
    verbs = {key: dict(value) for key, value in given.items() if key in VERBS and isinstance(value, Mapping)}
    for name, options in verbs.items():
        check_options(VERBS[name], options)
    kinds, values = get_type_hints(Settings), {key: value for key, value in given.items() if key not in verbs}
    known = [option.name for option in fields(Settings) if option.name != "verbs"]
    for key, value in values.items():
        if key in VERBS and key not in known:
            raise DataError(f"{key} is a verb. Give its options as a table, under the line [{key}].")
        if key not in known:
            raise unknown("setting", key, [*known, *VERBS], most=0)
        if get_origin(kinds[key]) is tuple and not isinstance(value, list | tuple):
            values[key] = [] if value is None else [value]
    if hasattr(values.get("model"), "fit"):
        model = as_model(values["model"])
        values |= {"model": model.method, "options": changed_options(model) | dict(values.get("options", {}))}
    try:
        settings = TypeAdapter(Settings).validate_python(values | {"verbs": verbs})
    except ValidationError as errors:
        first = errors.errors()[0]
        setting = Option(str(first["loc"][0]))
        raise DataError("The setting ", setting, f" cannot be {first['input']!r}. {first['msg']}.") from None
    check_count("detail", settings.detail, least=0)
    check_count("backtest_rows", settings.backtest_rows, least=20)
    for name in ("total_budget", "capacity"):
        if (value := getattr(settings, name)) is not None:
            check_between(name, value, 0)
    check_measures([*settings.at_least, *settings.at_most])
    return settings


def with_preset_defaults(settings: Settings, work: Job) -> Settings:
    """What a tracker's export says for itself: the unit, the tickets' names, and the team's own estimates."""
    if not (tracker := work.tracker):
        return settings
    unit, past = tracker.unit_in(work.projects), work.projects.drop_nulls("effort")
    has_estimates = "original_estimate" in past and past["original_estimate"].count() >= past.height / 2
    usual = {
        "unit": unit,
        "label": tracker.label if tracker.label in work.projects else None,
        "manager": "original_estimate" if has_estimates and unit == tracker.unit else None,
    }
    given: dict[str, Any] = usual | changed(settings)
    return replace(settings, **given)
