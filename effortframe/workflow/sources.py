"""Files, repositories and frames, read and prepared as the options say."""

import glob
import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import polars as pl

from effortframe.data.names import ROLE_OPTIONS, Frame, as_list, eager, find
from effortframe.data.prepare import arranged, validated
from effortframe.data.presets import Preset, preset_for, recognised
from effortframe.data.presets.tickets import STATE
from effortframe.data.validation import examine, failure, unfinished
from effortframe.errors import DataError, Option, quietly, warn
from effortframe.io.read import read
from effortframe.repository.detection import repository_at
from effortframe.workflow.options import Estimating, Reading

File = str | os.PathLike[str]
Source = File | Sequence[File] | Frame
Options = TypeVar("Options", bound=Reading)

_IN_ORDER = (
    "SELECT p.* FROM projects p LEFT JOIN backlog_order b USING (project_id) ORDER BY b.place NULLS FIRST, p.project_id"
)
_LAYOUT = ("sheet", "header", "footer")  # these differ from file to file
_CONVENTIONS = ("decimal", "day_first", "year_first", "separator", "quote", "encoding", "locale")


def files_of(*sources: Source | None) -> list[Path]:
    """The files that the sources name; none for a frame. A pattern such as a-*.csv stands for its matches."""
    found = []
    for source in sources:
        if isinstance(source, list | tuple):
            found += files_of(*source)
        elif isinstance(source, str | os.PathLike):
            path = Path(source).expanduser()
            # Only `*` is a wildcard, since browsers and people put brackets in names.
            matches = [] if path.exists() else glob.glob("*".join(map(glob.escape, str(path).split("*"))))
            found += sorted(map(Path, matches)) or [path]
    return found


def repository_of(source: Source | None) -> Path | None:
    files = files_of(source)
    repository = next(filter(None, map(repository_at, files)), None)
    if repository and len(files) > 1:
        raise DataError(f"{repository} is a repository. Name it alone, once the other files are loaded into it.")
    return repository


def query(path: Path, sql: str) -> pl.DataFrame:
    from effortframe.repository.store import connect  # DuckDB loads only for a repository

    with connect(path) as repository:
        return repository.sql(sql)


def read_history(source: Source, options: Reading) -> pl.DataFrame:
    """With the source's own column names."""
    return _table(source, options, options.text, {name: getattr(options, name) for name in _LAYOUT})


def recognising(source: Source, options: Options) -> tuple[pl.DataFrame, Options]:
    """The history, and the options with its preset, if it is a known export that they do not describe themselves."""
    frame = read_history(source, options)
    own = (options.effort or "effort", options.id or "project_id")
    if options.preset or repository_of(source) or not (name := recognised(frame.columns)):
        return frame, options
    # ISBSG's own header for the id is Project ID.
    if any(find(frame.columns, column) for column in (own if preset_for(name).tickets else own[:1])):
        return frame, options
    options = replace(options, preset=name)
    return read_history(source, options) if preset_for(name).gaps else frame, options


def tracker_of(projects: pl.DataFrame, options: Reading) -> Preset | None:
    """The preset of prepared tickets. Once stored, those of every tracker have Jira's short names."""
    preset = preset_for(options.preset) if options.preset else preset_for("jira") if STATE in projects else None
    return preset if preset and preset.tickets else None


def read_new(source: Source, options: Estimating, text: Sequence[str]) -> pl.DataFrame:
    def own(option: Option) -> Option:
        return replace(option, name=f"new_{option.name}") if option.name in _LAYOUT else option

    try:
        with quietly() as messages:
            frame = _table(source, options, text, {name: getattr(options, f"new_{name}") for name in _LAYOUT})
    except DataError as error:
        if error.column in text:  # which may name columns that only the history has
            return read_new(source, options, [name for name in text if name != error.column])
        raise error.with_options(own) from None
    for message in messages:
        warn("In the new projects: ", message.with_options(own))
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

    finished = finished_by(options.finished) if options.finished else None
    needs = finished.meta.root_names() if isinstance(finished, pl.Expr) else as_list(finished)
    return {
        **{option: column for option, column in roles_of(options).items() if applies(column)},
        "finished": finished if columns is None or all(map(applies, needs)) else None,
        "categorical": list(filter(applies, options.categorical)),
        "ordinal": {name: levels for name, levels in options.ordinal.items() if applies(name)},
        "preset": options.preset,
        "hours_per_day": options.hours_per_day,
        "days_per_week": options.days_per_week,
        "headers": {name: own for name, own in options.headers.items() if any(map(applies, own))},
    }


def finished_by(text: str) -> str | pl.Expr:
    """A column's name, or a condition in its place."""
    if not re.search(r"[=<>]|\s(in\s*\(|like\s+'|is (not )?null)", text, re.IGNORECASE):
        return text
    try:
        return pl.sql_expr(text).fill_null(False)
    except pl.exceptions.PolarsError as error:
        raise DataError(Option("finished"), f" is neither a column nor a condition. {error}") from None


def prepared(frame: pl.DataFrame, invalid: str = "raise", *, keep_open: bool = False, **arguments: Any) -> pl.DataFrame:
    """`prepare`, except that a column which stands in the way of a role moves aside.

    With `keep_open`, work that is to be estimated is never set aside, since the total would then be short.
    """
    roles = {role: arguments.pop(option, None) for option, role in ROLE_OPTIONS.items()}
    named = {role: find(frame.columns, column) for role, column in roles.items() if column}
    in_the_way = [role for role, column in named.items() if column and role not in named.values()]
    if arguments.get("preset") and preset_for(arguments["preset"]).tickets:
        in_the_way = []  # a tracker's preset copies a column to its role
    frame = arranged(frame.rename(moved_aside(frame.columns, in_the_way)), roles, **arguments)
    if keep_open and invalid == "drop" and "effort" in frame:
        typed, problems = examine(frame)
        # Where the effort or the finish is itself unreadable, it is past work that only looks open.
        misread = problems.filter(pl.col("column").is_in(["effort", "finish_date"]))["row"]
        rows = is_open(typed).scatter(misread, False) & ~is_void(frame)
        rows |= typed["finished"].eq_missing(False) if "finished" in typed else False
        if (own := problems.filter(pl.col("row").is_in(rows.arg_true().cast(pl.Int64).implode()))).height:
            raise DataError("In the projects to estimate: ", failure(own, typed, can_drop=False))
    return validated(frame, arguments.get("preset"), invalid).kept


def prepared_history(frame: pl.DataFrame, options: Reading, *, keep_open: bool = False) -> pl.DataFrame:
    return prepared(frame, options.invalid, keep_open=keep_open, **preparation(options))


def is_open(projects: pl.DataFrame) -> pl.Series:
    """The work that is left to estimate: what is unfinished, and what has no effort and no finish yet."""
    blank = [pl.col(name).is_null() for name in ("effort", "finish_date", "finished") if name in projects]
    blanks = projects.select(pl.repeat(True, pl.len()) & pl.all_horizontal(True, *blank)).to_series()
    return (unfinished(projects) | blanks) & ~is_void(projects)


def is_void(projects: pl.DataFrame) -> pl.Series:
    """A tracker's duplicates, won't-fixes and empty parents, which are neither past work nor work to do."""
    if STATE not in projects or "finished" not in projects:
        return pl.repeat(False, projects.height, eager=True)
    return projects[STATE].is_not_null() & projects["finished"].is_null()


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
    if not isinstance(source, str | os.PathLike | Sequence):
        return eager(source)
    if repository := repository_of(source):
        return query(repository, _IN_ORDER)
    gaps = [*options.null_values, *(preset_for(options.preset).gaps if options.preset else [])]
    conventions = {name: getattr(options, name) for name in _CONVENTIONS}
    return read(files_of(source), null_values=gaps, text=list(text), **layout, **conventions)
