"""Files, repositories and frames, read and prepared as the options say."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import polars as pl

from effortframe.data.names import ROLE_OPTIONS, Frame, eager, find
from effortframe.data.prepare import prepare
from effortframe.data.presets import preset_for
from effortframe.errors import DataError, quietly, warn
from effortframe.io.read import read
from effortframe.repository.detection import repository_at
from effortframe.workflow.options import Estimating, Reading

Source = str | os.PathLike[str] | Frame

_LAYOUT = ("sheet", "header", "footer")  # these differ from file to file
_CONVENTIONS = ("decimal", "day_first", "year_first", "separator", "quote", "encoding")


def query(path: Path, sql: str) -> pl.DataFrame:
    from effortframe.repository.store import connect  # DuckDB loads only for a repository

    with connect(path) as repository:
        return repository.sql(sql)


def read_history(source: Source, options: Reading) -> pl.DataFrame:
    """With the source's own column names."""
    return _table(source, options, options.text, {name: getattr(options, name) for name in _LAYOUT})


def read_new(source: Source, options: Estimating, text: Iterable[str]) -> pl.DataFrame:
    def own(message: object) -> str:
        return re.sub(rf"\b({'|'.join(_LAYOUT)})=", r"new_\1=", str(message))

    try:
        with quietly() as messages:
            frame = _table(source, options, text, {name: getattr(options, f"new_{name}") for name in _LAYOUT})
    except DataError as error:
        # `text` may name columns that only the history has.
        if (present := tuple(name for name in text if f"no column {name!r}." not in str(error))) != tuple(text):
            return read_new(source, options, present)
        raise DataError(own(error)) from None
    for message in messages:
        warn(f"In the new projects: {own(message)}")
    return frame


def roles_of(options: Reading) -> dict[str, str]:
    """The columns that the options name, by option."""
    return {option: column for option in ROLE_OPTIONS if (column := getattr(options, option)) is not None}


def short_names(columns: list[str], options: Reading) -> dict[str, str]:
    """What the preset calls these columns."""
    if not options.preset:
        return {}
    named = {ROLE_OPTIONS[option]: [column] for option, column in roles_of(options).items()} | options.headers
    return preset_for(options.preset).renames(
        columns, {name: own for name, own in named.items() if any(find(columns, one) for one in own)}
    )


def preparation(options: Reading, columns: list[str] | None = None) -> dict[str, Any]:
    """The arguments of `prepare`. Given `columns`, only those that speak of one of them."""

    def applies(name: str) -> bool:
        return columns is None or find(columns, name) is not None or name in short_names(columns, options).values()

    return {
        **{option: column for option, column in roles_of(options).items() if applies(column)},
        "categorical": list(filter(applies, options.categorical)),
        "ordinal": {name: levels for name, levels in options.ordinal.items() if applies(name)},
        "preset": options.preset,
        "headers": {name: own for name, own in options.headers.items() if any(map(applies, own))},
    }


def prepared(frame: pl.DataFrame, **arguments: Any) -> pl.DataFrame:
    """`prepare`, except that a column which stands in the way of a role moves aside."""
    named = {
        role: find(frame.columns, arguments[option]) for option, role in ROLE_OPTIONS.items() if option in arguments
    }
    in_the_way = [role for role, column in named.items() if column and role not in named.values()]
    return prepare(frame.rename(moved_aside(frame.columns, in_the_way)), **arguments)


def prepared_history(frame: pl.DataFrame, options: Reading) -> pl.DataFrame:
    return prepared(frame, **preparation(options), invalid=options.invalid)


def moved_aside(columns: list[str], taken: Iterable[str]) -> dict[str, str]:
    """New names for the user's columns whose names are needed."""
    renames = {}
    for name in taken:
        if name in columns:
            renames[name] = f"my_{name}"
            while renames[name] in columns:
                renames[name] = f"my_{renames[name]}"
            warn(f"Your column {name!r} is kept as {renames[name]!r}, because the results use its name.")
    return renames


def _table(source: Source, options: Reading, text: Iterable[str], layout: dict[str, Any]) -> pl.DataFrame:
    if not isinstance(source, str | os.PathLike):
        return eager(source)
    if repository := repository_at(source):
        return query(repository, "FROM projects ORDER BY project_id")
    gaps = [*options.null_values, *(preset_for(options.preset).gaps if options.preset else [])]
    conventions = {name: getattr(options, name) for name in _CONVENTIONS}
    return read(source, null_values=gaps, text=list(text), **layout, **conventions)
