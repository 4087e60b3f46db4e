"""Gives columns their roles, and validates them."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

import polars as pl

from effortframe.data.durations import WorkingWeek, in_hours
from effortframe.data.marks import imputed_lists
from effortframe.data.names import (
    ROLES,
    Columns,
    Frame,
    as_text,
    chosen,
    eager,
    find,
    fold,
    refuse_overwrite,
    resolve,
)
from effortframe.data.presets import Headers, Preset, PresetLike, preset_for, projects, tickets
from effortframe.data.serials import dates_if_serials
from effortframe.data.validation import describe, examine, failure, warn_of_unfinished
from effortframe.errors import DataError, Option, counted, listing, warn
from effortframe.registry import check_choice

Ordinals = Mapping[str, Sequence[str | float]] | Sequence[str] | str | None


def prepare(
    frame: Frame,
    *,
    id: str | None = None,
    effort: str | None = None,
    size: str | None = None,
    start: str | None = None,
    finish: str | None = None,
    finished: str | pl.Expr | None = None,
    categorical: Columns = None,
    ordinal: Ordinals = None,
    preset: PresetLike | None = None,
    headers: Headers | None = None,
    hours_per_day: float = 8,
    days_per_week: float = 5,
    invalid: Literal["raise", "drop"] = "raise",
) -> pl.DataFrame:
    """Rename columns to `project_id`, `effort`, `size`, `start_date` and `finish_date`, and validate them.

    No role has to exist. `finished` is a column or an expression that is true for finished work; the effort of the
    rest is only a lower bound. `categorical` names columns of codes that are categories. `ordinal` maps a column to its
    levels, lowest first, and replaces them with 1, 2, 3...; an Enum or numeric column needs only its name.

    An effort written as a duration (`02:15:00`, `1w 2d 3h`) becomes hours, by `hours_per_day` and `days_per_week`.

    `preset` says what the columns of an export mean: `"jira"`, `"linear"`, `"azure-devops"`, `"isbsg"`, or your own,
    as a TOML file or a mapping. `headers` adds to the headers that it knows: `{"max_team_size": "Peak Staff"}`.

    One error lists every problem. With `invalid="drop"`, a warning lists them and those rows are left out; of rows
    that share an id, the first stays if they agree on effort, size and dates, and none does otherwise.

    >>> prepare(pl.DataFrame({"UFP": [120], "Risk": ["high"]}), size="ufp", ordinal={"Risk": ["low", "high"]}).row(0)
    (120, 2)
    """
    sources = dict(zip(ROLES, (id, effort, size, start, finish), strict=True))
    frame = arranged(
        frame,
        sources,
        finished=finished,
        categorical=categorical,
        ordinal=ordinal,
        preset=preset,
        headers=headers,
        hours_per_day=hours_per_day,
        days_per_week=days_per_week,
    )
    return validated(frame, preset, invalid).kept


class Validated(NamedTuple):
    kept: pl.DataFrame
    set_aside: pl.Series  # whether each of the given rows was
    problems: pl.DataFrame  # as `examine` lists them


def arranged(
    frame: Frame,
    sources: Mapping[str, str | None],
    *,
    finished: str | pl.Expr | None = None,
    categorical: Columns = None,
    ordinal: Ordinals = None,
    preset: PresetLike | Preset | None = None,
    headers: Headers | None = None,
    hours_per_day: float = 8,
    days_per_week: float = 5,
) -> pl.DataFrame:
    """The first half of `prepare`: names and kinds of columns. `sources` maps each role to its column."""
    frame, week = eager(frame), WorkingWeek(hours_per_day, days_per_week)
    if finished is not None:
        frame = _with_finished(frame, finished)
    if preset is not None:
        found, given = preset_for(preset), {role: name for role, name in sources.items() if name}
        if found.tickets:
            frame = tickets.imported(frame, found, given, headers or {}, week)
        else:
            frame = projects.imported(frame, found, {**(headers or {}), **given})
        sources = {}
    elif headers:
        raise DataError(
            Option("headers"), " extends a preset. Add ", Option("preset", ...), ", or rename the columns first."
        )
    frame = frame.with_columns(*(_as_category(frame[name]) for name in chosen(frame, categorical)))
    frame = frame.with_columns(
        *(_as_ranks(frame[name], levels) for name, levels in ordinal_levels(frame, ordinal).items())
    )
    frame = with_roles(frame, sources)
    frame = frame.with_columns(dates_if_serials(frame[name]) for name in ("start_date", "finish_date") if name in frame)
    times = (frame[name] for role in ("effort", "spent", "size") if (name := find(frame.columns, role)))
    return frame.with_columns(in_hours(column, week) for column in times if not column.dtype.is_numeric())


def validated(frame: pl.DataFrame, preset: PresetLike | Preset | None, invalid: str) -> Validated:
    """The second half of `prepare`: values, held to the schema of projects and to the preset's."""
    check_choice("value of invalid", invalid, ("raise", "drop"))
    typed, problems = examine(frame)
    columns = typed.get_columns()
    if preset is not None and (schema := preset_for(preset).schema):
        extra, more = examine(frame, schema)
        columns, problems = [*columns, *extra], pl.concat([problems, more])
    if problems.height and invalid == "raise":
        raise failure(problems, typed)
    warn_of_unfinished(typed)
    # Whole numbers stay whole; everything else takes the type that was validated.
    frame = frame.with_columns(
        column for column in columns if not (frame[column.name].dtype.is_integer() and column.dtype.is_float())
    )
    if not problems.height:
        return Validated(frame, pl.repeat(False, frame.height, eager=True), problems)
    bad = rejected(typed, problems)
    warn(f"Set aside {bad.sum():,} of {counted(frame.height, 'row')}.\n{describe(problems, typed)}")
    return Validated(frame.filter(~bad), bad, problems)


def with_roles(frame: pl.DataFrame, sources: Mapping[str, str | None]) -> pl.DataFrame:
    """Rename each role's column. A role without a source takes the column of its own name, in any case."""
    renames: dict[str, str] = {}
    for role, source in sources.items():
        if source is not None and renames.setdefault(column := resolve(frame.columns, source), role) != role:
            raise DataError(f"Column {column!r} cannot be both {renames[column]} and {role}.")
    free = [name for name in frame.columns if name not in renames]
    for role in ROLES:
        if role not in renames.values():
            if found := find(free, role):
                renames[found] = role
        elif role in free:
            raise DataError(f"The frame has another column named {role!r}. Rename or drop it first.")
    if (found := find(free, "finished")) and found not in renames and not frame[found].dtype.is_temporal():
        renames[found] = "finished"
    if (lists := imputed_lists(frame)) is not None:
        frame = frame.with_columns(lists.list.eval(pl.element().replace(renames)).alias(resolve(free, "imputed")))
    return frame.rename(renames)


def rejected(typed: pl.DataFrame, problems: pl.DataFrame) -> pl.Series:
    """Which rows to set aside: those with a problem, except the first of several that tell the same story."""
    rows = pl.int_range(typed.height, eager=True)
    bad = rows.is_in(problems.filter(pl.col("column") != "project_id")["row"].implode())
    if "project_id" not in typed.columns:
        return bad
    project = pl.col("project_id")
    agreed = pl.struct(pl.all()).n_unique().over(project) == 1
    return bad | ~typed.select(project.is_not_null() & project.is_first_distinct() & agreed).to_series()


def _with_finished(frame: pl.DataFrame, finished: str | pl.Expr) -> pl.DataFrame:
    """A column takes the role's name. An expression reads the columns under the names that they came with."""
    if not isinstance(finished, pl.Expr):
        name = resolve(frame.columns, finished)
        if frame[name].dtype.is_temporal():
            return frame.with_columns(finished=frame[name].is_not_null())
        refuse_overwrite(frame.drop(name), ["finished"], "prepare")
        return frame.rename({name: "finished"})
    try:
        return frame.with_columns(finished=finished)
    except pl.exceptions.PolarsError as error:
        raise DataError(Option("finished"), f" cannot be worked out. {error}") from None


def _as_category(column: pl.Series) -> pl.Series:
    # Categorical marks text as meant to be a category, however much of it looks like numbers.
    return column.cast(pl.Categorical) if column.dtype == pl.String else as_text(column)


def ordinal_levels(frame: pl.DataFrame, ordinal: Ordinals) -> dict[str, Sequence[str | float]]:
    if isinstance(ordinal, Mapping):
        return {resolve(frame.columns, name): levels for name, levels in ordinal.items()}
    levels: dict[str, Sequence[str | float]] = {}
    for name in chosen(frame, ordinal):
        dtype = frame[name].dtype
        if isinstance(dtype, pl.Enum):
            levels[name] = dtype.categories.to_list()
        elif not dtype.is_numeric():
            raise DataError(
                f"Give the order of {name!r}, lowest first: ",
                Option("ordinal", {name: ["low", "high"]}),
                ".",
                column=name,
            )
    return levels


def level_key(level: str | float) -> str:
    return fold(str(level)).removesuffix(".0")


def _as_ranks(column: pl.Series, levels: Sequence[str | float]) -> pl.Series:
    ranks = {level_key(level): rank for rank, level in enumerate(levels, 1)}
    text = as_text(column)
    keys = {value: level_key(value) for value in text.drop_nulls().unique().sort()}
    if strays := [value for value, key in keys.items() if key and key not in ranks]:
        raise DataError(
            f"Column {column.name!r} has {listing(map(repr, strays))}, which ",
            Option("ordinal"),
            " does not list.",
            column=column.name,
        )
    return text.replace_strict({value: ranks.get(key) for value, key in keys.items()}, return_dtype=pl.Int64)
