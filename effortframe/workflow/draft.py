"""A first report.toml, guessed from a history's columns. Every guess is marked as one."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import polars as pl

from effortframe.data.durations import WorkingWeek, in_hours
from effortframe.data.encoding import encode_history
from effortframe.data.leaks import refuse_leaks
from effortframe.data.names import ROLE_OPTIONS, descriptive, find
from effortframe.data.presets import preset_for
from effortframe.data.presets.headers import matching
from effortframe.data.presets.tickets import STATE
from effortframe.display import printable
from effortframe.errors import DataError, quietly, warn
from effortframe.evaluation.hindsight import AFTERWARDS, FORECAST, LATER, words_of
from effortframe.evaluation.ranking import LEAST_GAIN, MOST_CANDIDATES, rank_features
from effortframe.spelling import as_toml, in_toml
from effortframe.workflow import sources
from effortframe.workflow.job import Job, job_from
from effortframe.workflow.options import Estimating, Reading, changed

_NOT_ACTUAL = rf"{FORECAST}|normali[sz]|^n |\bper\b|rate|ratio|percent|remaining"
_SIZED = r"(functional|software|project|product|system|code|(un)?adjusted|estimated|total|net)"
# For each role: the names that suggest it, the likeliest first, and the names that rule it out.
_CLUES = {
    "id": (
        (
            r"^(project|task|issue) ?(id|key|number|no)$",
            r"^(project|task)$",
            r"^(id|key)$",
            r"\b(id|key|code|number|no|nr|ref|reference)\b",
        ),
        r"^$",
    ),
    "effort": (
        (r"^((actual|total|work) )*effort\b", r"effort", r"hours|time spent", r"^actual$|months", r"story ?points?"),
        _NOT_ACTUAL,
    ),
    "size": (
        (
            rf"^({_SIZED} )*size( in)?( ([au]?fp|cfp|k?s?loc|(function |story )?points))?$",
            r"function ?points|\b(adj ?fp|[au]?fp|cfp)\b",
            r"\b(story ?)?points\b|\bk?s?loc\b",
            r"hours estimate",
        ),
        rf"team|staff|group|\bper\b|rate|rating|pdr|pdu|cost|{LATER}",
    ),
    "start": ((r"start|begin|kick",), FORECAST),
    "finish": ((r"finish|\bend|complet|closed|resolved|deliver",), FORECAST),
}
_BOOKKEEPING = r"data quality|ufp rating|count approach|recording|resource level"
ENOUGH_TO_RANK, RANKED_ROWS = 20, 300
_LEAK = "gives the effort away"
_PROSE = r"\b(summary|title|description)$"


def draft(history: Path | Sequence[Path], new: Path | None, options: Reading, folder: Path) -> str:
    """The text of a config that is to lie in `folder`."""

    def path(files: Path | Sequence[Path]) -> str:
        listed = [files] if isinstance(files, Path) else files
        near = [one if one.is_absolute() else Path(os.path.relpath(one.resolve(), folder.resolve())) for one in listed]
        return as_toml(near[0].as_posix() if len(near) == 1 else [one.as_posix() for one in near])

    frame, options = sources.recognising(history, options)
    options, lines = _with_roles(frame, options)
    work, trouble = _job(history if sources.repository_of(history) else frame, new, options)
    if new and work.tracker and not trouble and not work.new.height and not sources.repository_of(history):
        # An export with no open ticket can only be a further part of the history.
        return draft([*([history] if isinstance(history, Path) else history), new], None, options, folder)
    if trouble and options.invalid == "raise":
        lenient, still = _job(frame, new, replace(options, invalid="drop"))
        if not still and lenient.projects.height > frame.height / 2:
            warn("The draft sets aside the rows that are not valid. ", trouble.without("invalid"))
            lines.append('invalid = "drop"  # some rows have impossible values, which each run lists')
            work, trouble = lenient, None
    if trouble:
        warn("The draft will not run as it is. ", trouble)
    for name, value in changed(options).items():
        if name not in ROLE_OPTIONS:
            lines.append(f"{name} = {path(Path(value)) if name == 'preset' and Path(value).suffix else as_toml(value)}")
    lines += [] if options.categorical else ['# categorical = ["COLUMN"]  # numbers that are really categories']
    doubts = _doubts(work, checked=not trouble)
    doubts, gains = (doubts, {}) if trouble or work.tracker else _ranked(work.history, doubts)
    unit = _unit(work, options)
    manager = next((name for name in doubts if _is_forecast(work.projects[name], work.projects)), None)
    return "\n".join(
        [
            "# A draft: check each line, then run `effortframe report` on this file. Paths are relative to it.",
            *([f"# To mend first: {printable(in_toml(trouble))}"] if trouble else []),
            'title = "Effort estimate"',
            f"unit = {as_toml(unit)}" if unit else '# unit = "hours"  # the unit of the effort column',
            f"history = {path(history)}",
            f"new = {path(new)}" if new else '# new = "new_projects.csv"  # or else the rows that are not finished',
            'output = ["report.html", "report.xlsx"]',
            "",
            *lines,
            '# where = "size > 10"  # a condition in SQL, to use only some rows',
            "",
            "# Keep only what is known before a project starts. Anything learnt later flatters the backtest.",
            "features = [",
            *(_feature_line(name, doubt, gains.get(name)) for name, doubt in doubts.items()),
            "]",
            'model = "auto"',
            "level = 0.8  # how often a range should hold the actual effort",
            "",
            f"manager = {as_toml(manager)}  # a guess: the managers' own estimates, in the unit of the effort"
            if manager and unit != "story points"
            else '# manager = "COLUMN"  # the managers\' own estimates, to compare with',
            "",
            "# The exit code is 3 if a limit is not met.",
            "# at_least = { coverage = 0.7, projects = 30 }",
            "# at_most = { mdmre = 0.5, missing = 0.3 }\n",
        ]
    )


def _with_roles(frame: pl.DataFrame, options: Reading) -> tuple[Reading, list[str]]:
    """The options with a guess for each role that they leave open, and the lines that say so."""
    roles, lines = sources.roles_of(options), []
    for option, role in ROLE_OPTIONS.items():
        if option in roles:
            lines.append(f"{option} = {as_toml(roles[option])}")
        elif options.preset or STATE in frame:
            continue
        elif named := find(frame.columns, role):
            lines.append(f"{option} = {as_toml(named)}")
        elif guess := _guess(option, [column for column in frame if column.name not in roles.values()], frame, roles):
            roles[option] = guess
            lines.append(f"{option} = {as_toml(guess)}  # a guess")
        else:
            lines.append(f'# {option} = "COLUMN"  # {"required" if option == "effort" else "optional"}')
    guessed: dict[str, Any] = roles
    return replace(options, **guessed), lines


def _guess(option: str, columns: list[pl.Series], frame: pl.DataFrame, roles: dict[str, str]) -> str | None:
    def fits(column: pl.Series) -> bool:
        if option == "id":
            return not column.has_nulls() and not column.dtype.is_temporal() and bool(column.is_unique().all())
        if option in ("start", "finish"):
            return column.dtype.is_temporal() and column.count() >= len(column) / 2
        if option == "effort" and not column.dtype.is_numeric():
            with suppress(DataError):
                column = in_hours(column, WorkingWeek(8, 5))
        return column.dtype.is_numeric() and (column > 0).sum() >= len(column) / 2

    clues, against = _CLUES[option]
    names = [column.name for column in columns if not re.search(against, words_of(column.name)) and fits(column)]
    likely = (name for clue in clues for name in names if re.search(clue, words_of(name)))
    if option == "size" and (effort := find(frame.columns, roles.get("effort", "effort"))):
        likely = (name for name in likely if not _is_effort_in_disguise(frame[name], frame[effort]))
    return next(likely, None)


def _is_effort_in_disguise(size: pl.Series, effort: pl.Series) -> bool:
    if not effort.dtype.is_numeric():
        return False
    both = pl.DataFrame({"size": size, "effort": effort}).filter(pl.all_horizontal(pl.all() > 0))
    return _fault(both, ["size"])[1] == _LEAK


def _job(history: sources.Source, new: Path | None, options: Reading) -> tuple[Job, DataError | None]:
    """The projects as the report will see them, or none; and what would stop the report."""
    estimating = Estimating(**asdict(options))
    try:
        with quietly():  # the report will say the same
            return job_from(history, estimating, new), None
    except DataError as error:
        frame = sources.read_history(history, options)
        used = [find(frame.columns, name) for name in sources.roles_of(options).values()]
        return Job(estimating, frame.drop(name for name in used if name), frame.clear(), {}), error


def _unit(work: Job, options: Reading) -> str | None:
    if work.tracker:
        return work.tracker.unit_in(work.projects)
    if options.preset:
        return preset_for(options.preset).unit
    words = words_of(options.effort or "")
    found = re.search(r"hours|days|weeks|months", words)
    return found[0] if found else "story points" if re.search("story ?point", words) else None


def _is_forecast(column: pl.Series, projects: pl.DataFrame) -> bool:
    words = words_of(column.name)
    if not column.dtype.is_numeric() or not re.search(FORECAST, words) or re.search(f"{LATER}|size|cost", words):
        return False
    past = column.filter(projects["effort"].is_not_null()) if "effort" in projects else column
    return past.count() >= len(past) / 2 and bool((past.drop_nulls() > 0).all())


def _doubts(work: Job, checked: bool) -> dict[str, str | None]:
    """For each column that could be a feature, why it should not be, if there is a reason."""
    projects, preset = work.projects, work.tracker or (work.options.preset and preset_for(work.options.preset))
    names = sorted(descriptive(projects), key=lambda name: name != "size")
    doubts: dict[str, str | None]
    if work.tracker and checked:
        usual, later = work.features or [], work.tracker.hindsight_in(projects)
        others = [name for name in work.tracker.features if name in projects and name not in usual]
        doubts = dict.fromkeys(usual) | dict.fromkeys(others, "mostly missing, always the same, or a role")
        doubts |= dict.fromkeys(later, "known only afterwards")
    else:
        new_columns = work.new.columns if work.new.height else None
        doubts = {name: _doubt(projects[name], new_columns) for name in names}
        if preset and preset.features:  # whose other columns go by codes that say nothing
            usual = matching(names, ["size", *preset.features])
            doubts = {name: doubt for name, doubt in doubts.items() if name in usual}
        if "size" in doubts and (new_columns is None or {"size", "size_low"} & set(new_columns)):
            doubts["size"] = None
    if not checked:
        return {name: doubt or "not checked against the effort" for name, doubt in doubts.items()}
    for name in (name for name in doubts if name != "size" and not work.tracker and projects[name].count()):
        doubts[name] = _fault(projects, [name])[1] or doubts[name]
    # Some columns give the effort away only together.
    while True:
        column, fault = _fault(projects, [name for name, doubt in doubts.items() if not doubt])
        if column not in doubts or doubts[column]:
            return doubts
        doubts[column] = fault


def _ranked(history: pl.DataFrame, doubts: dict[str, str | None]) -> tuple[dict[str, str | None], dict[str, str]]:
    """The doubts, with those that a backtest adds; and in words, what each other column gains."""
    names = [name for name, doubt in doubts.items() if not doubt and name != "size"][:MOST_CANDIDATES]
    if not names or history["effort"].count() < ENOUGH_TO_RANK:
        return doubts, {}
    try:
        with quietly():  # the report will say the same
            ranking = rank_features(history, names, rows=RANKED_ROWS).drop_nulls("gain")
    except DataError:
        return doubts, {}
    gains, doubts = {}, dict(doubts)
    for row in ranking.iter_rows(named=True):
        gain = "gain in a backtest {gain:z.0%} ({gain_low:z.0%} to {gain_high:z.0%})".format(**row)
        gains[row["feature"]] = f"{'worth collecting' if row['recommended'] else 'not shown to help'}: {gain}"
        # A column with no gain of its own stays in, since some help only together.
        if row["hindsight"] or row["gain_high"] < -LEAST_GAIN:
            doubts[row["feature"]] = row["notes"] or f"does harm: {gain}"
    return doubts, gains


def _feature_line(name: str, doubt: str | None, gain: str | None) -> str:
    return f"  # {as_toml(name)},  # {doubt}" if doubt else f"  {as_toml(name)},{f'  # {gain}' * bool(gain)}"


def _doubt(column: pl.Series, new_columns: list[str] | None) -> str | None:
    words, values = words_of(column.name), column.drop_nulls()
    distinct, is_prose = values.n_unique(), column.dtype == pl.String and re.search(_PROSE, words)
    counts_rows = column.dtype.is_integer() and distinct == len(column) and re.fullmatch("project|task|no|index", words)
    reasons = {
        "an estimate itself": re.search(FORECAST, words),
        "by its name, known only afterwards": re.search(AFTERWARDS, words),
        "about the record, not the project": re.search(_BOOKKEEPING, words),
        "an id; to use it, list it as categorical too": re.search(r"\b(id|number)$", words) or counts_rows,
        "not among the new projects' columns": new_columns is not None and find(new_columns, column.name) is None,
        "a date": column.dtype.is_temporal(),
        "mostly missing": values.len() < column.len() / 2,
        "the same for every project": distinct < 2,
        "different for most projects": not (column.dtype.is_numeric() or is_prose)
        and distinct > max(len(values) / 2, 5),
    }
    return next((reason for reason, holds in reasons.items() if holds), None)


def _fault(projects: pl.DataFrame, names: list[str]) -> tuple[str | None, str | None]:
    """The column that a fit to these features would object to, and why."""
    if not names:
        return None, None
    try:
        with quietly():
            encoded = encode_history(projects, names, text=[])
    except DataError as error:
        return error.column, printable(in_toml(error))
    try:
        with quietly() as near_misses:
            refuse_leaks(encoded.take(encoded.measured))
    except DataError as error:
        return error.column, _LEAK
    return (near_misses[0].column, "nearly gives the effort away") if near_misses else (None, None)
