"""A first report.toml, guessed from a history's columns. Every guess is marked as one."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from effortframe.data.encoding import encode_history
from effortframe.data.leaks import refuse_leaks
from effortframe.data.names import ROLE_OPTIONS, descriptive, find, resolve
from effortframe.display import printable
from effortframe.errors import DataError, quietly, warn
from effortframe.spelling import as_toml, for_toml
from effortframe.workflow import sources
from effortframe.workflow.options import Estimating, Reading, changed

_FORECAST = r"estimat|forecast|budget|plan|quote|predict"
_NOT_ACTUAL = rf"{_FORECAST}|normali[sz]|^n |\bper\b|rate|ratio|percent"
# For each role: the names that suggest it, the likeliest first, and the names that rule it out.
_CLUES = {
    "id": (
        (r"^(project|task|issue) (id|key|number|no)$", r"^(id|key|project|task)$", r"\b(id|key|code|number|no)\b"),
        r"^$",
    ),
    "effort": ((r"^((actual|total|work) )*effort\b", r"effort", r"hours|time spent", r"^actual$|months"), _NOT_ACTUAL),
    "size": (
        (r"^size\b", r"function ?points|\b(adj ?fp|[au]?fp|cfp)\b", r"points|\bk?s?loc\b", r"size", r"hours estimate"),
        r"team|staff|group",
    ),
    "start": ((r"start|begin|kick",), _FORECAST),
    "finish": ((r"finish|\bend|complet|closed|resolved|deliver",), _FORECAST),
}
_AFTERWARDS = (
    r"effort|hours|actual|spent|cost|duration|length|elapsed|months|weeks|\bdays|^time$|delay|defect|bugs|overrun"
    r"|pdr|pdu|productiv|\bprod\b|\brate\b|speed|performance|status|resolution|\bend\b|finish|peak|\bmax\b"
)
_BOOKKEEPING = r"data quality|ufp rating|count approach|recording|resource level"
ENOUGH_FOR_TIME_ORDER = 60


def draft(history: Path | Sequence[Path], new: Path | None, options: Reading, folder: Path) -> str:
    """The text of a config that is to lie in `folder`."""
    frame = sources.read_history(history, options)
    options, lines = _with_roles(frame, options)
    settings = changed(options)
    lines += [f"{name} = {as_toml(value)}" for name, value in settings.items() if name not in ROLE_OPTIONS]
    lines += [] if options.categorical else ['# categorical = ["COLUMN"]  # numbers that are really categories']
    projects, trouble = _prepared(frame, options)
    fresh = sources.read_new(new, Estimating(**settings), options.text).columns if new else None
    doubts = {name: _doubt(projects[name], None if trouble else projects, fresh) for name in descriptive(projects)}
    doubts = {"size": None} | {name: doubt for name, doubt in doubts.items() if name != "size"}
    forecasts = [
        name for name in list(doubts)[1:] if re.search(_FORECAST, _words(name)) and projects[name].dtype.is_numeric()
    ]
    dated = {"start_date", "finish_date"} <= set(projects.columns) and projects.height >= ENOUGH_FOR_TIME_ORDER
    unit = re.search(r"hours|days|weeks|months", _words(options.effort or ""))

    def path(files: Path | Sequence[Path]) -> str:
        listed = [files] if isinstance(files, Path) else files
        names = [
            file if file.is_absolute() else Path(os.path.relpath(file.resolve(), folder.resolve())) for file in listed
        ]
        return as_toml(names[0].as_posix() if len(names) == 1 else [name.as_posix() for name in names])

    return "\n".join(
        [
            "# A draft: check each line, then run `effortframe report` on this file. Paths are relative to it.",
            *([f"# To mend first: {printable(trouble)}"] if trouble else []),
            'title = "Effort estimate"',
            f'unit = "{unit[0]}"' if unit else '# unit = "hours"  # the unit of the effort column',
            f"history = {path(history)}",
            f"new = {path(new)}" if new else '# new = "new_projects.csv"  # or else the rows with no effort yet',
            'output = ["report.html", "report.xlsx"]',
            "",
            *lines,
            "",
            "# Keep only what is known before a project starts. Anything learnt later flatters the backtest.",
            "features = [",
            *(f"  # {as_toml(name)},  # {doubt}" if doubt else f"  {as_toml(name)}," for name, doubt in doubts.items()),
            "]",
            'model = "auto"',
            "level = 0.8  # how often a range should hold the actual effort",
            "",
            'cv = "time"  # backtest each project on those that finished before it\nfolds = 20'
            if dated
            else 'cv = "kfold"',
            f"manager = {as_toml(forecasts[0])}  # a guess: the managers' own estimates, in the unit of the effort"
            if forecasts
            else '# manager = "COLUMN"  # the managers\' own estimates, to compare with',
            "",
            "# The exit code is 3 if a limit is not met.",
            "# at_least = { coverage = 0.7, projects = 30 }",
            "# at_most = { mdmre = 0.5, missing = 0.3 }\n",
        ]
    )


def _words(name: str) -> str:
    """
    >>> _words("Actual.start.date"), _words("HoursActual")
    ('actual start date', 'hours actual')
    """
    return re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", name).strip().lower()


def _with_roles(frame: pl.DataFrame, options: Reading) -> tuple[Reading, list[str]]:
    """The options with a guess for each role that they leave open, and the lines that say so."""
    roles, lines = sources.roles_of(options), []
    for option, role in ROLE_OPTIONS.items():
        if option in roles:
            lines.append(f"{option} = {as_toml(roles[option])}")
        elif options.preset:
            continue
        elif named := find(frame.columns, role):
            lines.append(f"{option} = {as_toml(named)}")
        elif guess := _guess(option, [column for column in frame if column.name not in roles.values()]):
            roles[option] = guess
            lines.append(f"{option} = {as_toml(guess)}  # a guess")
        else:
            lines.append(f'# {option} = "COLUMN"  # {"required" if option in ("effort", "size") else "optional"}')
    guessed: dict[str, Any] = roles
    return replace(options, **guessed), lines


def _guess(option: str, columns: list[pl.Series]) -> str | None:
    def fits(column: pl.Series) -> bool:
        if option == "id":
            return not column.has_nulls() and not column.dtype.is_temporal() and bool(column.is_unique().all())
        return column.dtype.is_temporal() if option in ("start", "finish") else column.dtype.is_numeric()

    clues, against = _CLUES[option]
    names = [column.name for column in columns if not re.search(against, _words(column.name)) and fits(column)]
    return next((name for clue in clues for name in names if re.search(clue, _words(name))), None)


def _prepared(frame: pl.DataFrame, options: Reading) -> tuple[pl.DataFrame, str | None]:
    """The frame as the report will see it, or as nearly as it can be had; and what would stop the report."""
    try:
        projects = sources.prepared_history(frame, options)
        resolve(projects.columns, "effort")
    except DataError as error:
        warn("The draft will not run as it is. ", error)
        used = [find(frame.columns, name) for name in sources.roles_of(options).values()]
        return frame.drop(name for name in used if name), error.worded(for_toml)
    return projects, None


def _doubt(column: pl.Series, projects: pl.DataFrame | None, new_columns: list[str] | None) -> str | None:
    """Why the column should not be a feature, if there is a reason."""
    words, values = _words(column.name), column.drop_nulls()
    reasons = {
        "an estimate itself": re.search(_FORECAST, words),
        "by its name, known only afterwards": re.search(_AFTERWARDS, words),
        "about the record, not the project": re.search(_BOOKKEEPING, words),
        "an id; to use it, list it as categorical too": re.search(r"\b(id|number)$", words),
        "not among the new projects' columns": new_columns is not None and find(new_columns, column.name) is None,
        "a date": column.dtype.is_temporal(),
        "mostly missing": values.len() < column.len() / 2,
        "the same for every project": values.n_unique() < 2,
        "different for most projects": not column.dtype.is_numeric() and values.n_unique() > max(values.len() / 2, 5),
        "not checked against the effort": projects is None,
    }
    leak = _leak(column.name, projects) if projects is not None and values.len() else None
    return leak or next((reason for reason, holds in reasons.items() if holds), None)


def _leak(name: str, projects: pl.DataFrame) -> str | None:
    try:
        encoded = encode_history(projects, [name])
    except DataError as error:
        return printable(error.worded(for_toml))
    try:
        with quietly() as near_misses:
            refuse_leaks(encoded)
    except DataError:
        return "gives the effort away"
    return "nearly gives the effort away" if near_misses else None
