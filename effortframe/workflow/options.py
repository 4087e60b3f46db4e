"""Each option, declared once: `null_values` in a report's TOML is `--null-values` on the command line."""

import csv
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Annotated, Any, Literal

from cyclopts import Group, Parameter, Token

REFERENCE = "reference"  # as `others`


def split(text: str) -> list[str]:
    """Double quotes keep a comma inside a name."""
    return [item.strip() for item in next(csv.reader([text], skipinitialspace=True), []) if item.strip()]


def _names(_: object, tokens: Sequence[Token]) -> tuple[str, ...]:
    return tuple(name for token in tokens for name in split(token.value))


def _numbers(kind: object, tokens: Sequence[Token]) -> tuple[float, ...]:
    return tuple(map(float, _names(kind, tokens)))


def pairs(tokens: Sequence[Token]) -> list[tuple[str, str]]:
    parts = [token.value.partition("=") for token in tokens]
    if not all(name.strip() and sign for name, sign, _ in parts):
        raise ValueError("Write it as NAME=VALUE.")
    return [(name.strip(), value.strip()) for name, _, value in parts]


def _lists(_: object, tokens: Sequence[Token]) -> dict[str, list[str]]:
    return {name: split(levels) for name, levels in pairs(tokens)}


def as_value(text: str) -> Any:
    """TOML, or else a bare word."""
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        return text


def _model_options(_: object, tokens: Sequence[Token]) -> dict[str, Any]:
    """`impute.k=3` sets an option of an option."""
    options: dict[str, Any] = {}
    for name, text in pairs(tokens):
        value = as_value(text)
        outer, _, inner = name.partition(".")
        so_far = options.get(outer, {})
        if inner:
            value = (so_far if isinstance(so_far, dict) else {"method": so_far}) | {inner: value}
        elif so_far and isinstance(so_far, dict):
            value = so_far | (value if isinstance(value, dict) else {"method": value})
        options[outer] = value
    return options


_LIST = Parameter(converter=_names, negative=(), show_default=False, metavar="A,B")
Names = Annotated[tuple[str, ...], _LIST]
Column = Annotated[str | None, Parameter(metavar="COLUMN")]
Switch = Annotated[bool, Parameter(negative=(), show_default=False)]

# n_tokens=-1 makes a repeated option add to the earlier ones, where it would replace them.
REPEATABLE = Parameter(accepts_keys=False, n_tokens=-1, consume_multiple=False, negative=(), show_default=False)
Lists = Annotated[dict[str, list[str]], REPEATABLE, Parameter(converter=_lists)]
Paths = Annotated[dict[str, str], REPEATABLE, Parameter(converter=lambda _, tokens: dict(pairs(tokens)))]

_COLUMNS, _MODEL, _ESTIMATES, _BACKTEST, _REPORT, _FILES = (
    Parameter(group=Group(title, sort_key=place))
    for place, title in enumerate(["Columns", "Model", "Estimates", "Backtest", "Report", "Reading files"])
)


@dataclass(frozen=True, kw_only=True)
class Reading:
    """How to read a history, and what its columns mean."""

    id: Annotated[Column, _COLUMNS] = None
    """The column of project ids, if it is not named project_id."""
    effort: Annotated[Column, _COLUMNS] = None
    """The column of actual effort, if it is not named effort."""
    size: Annotated[Column, _COLUMNS] = None
    """The column of size, such as function points, if it is not named size."""
    start: Annotated[Column, _COLUMNS] = None
    """The column of start dates, if it is not named start_date."""
    finish: Annotated[Column, _COLUMNS] = None
    """The column of finish dates, if it is not named finish_date."""
    finished: Annotated[Column, _COLUMNS] = None
    """A column that is true for finished work, or a condition: "Status = 'Done'". By default, the dates say."""
    categorical: Annotated[Names, _COLUMNS] = ()
    """Columns of numbers that are really categories."""
    ordinal: Annotated[Lists, _COLUMNS, Parameter(metavar="COLUMN=A,B")] = field(default_factory=dict)
    """A column's levels, lowest first: risk=low,medium,high. Repeat it for each column."""
    invalid: Annotated[Literal["raise", "drop"], _COLUMNS] = "raise"
    """Whether a past project with an impossible value stops the run, or is set aside."""
    preset: Annotated[str | None, _COLUMNS, Parameter(metavar="NAME|FILE")] = None
    """What an export's columns mean: jira, linear, azure-devops, isbsg, or your own .toml. Usually recognised."""
    headers: Annotated[Lists, _COLUMNS, Parameter(metavar="NAME=COLUMN")] = field(default_factory=dict)
    """A header that the preset does not know: max_team_size='Peak Staff'."""
    hours_per_day: Annotated[float, _COLUMNS] = 8
    """For an effort written as 1w 2d 3h."""
    days_per_week: Annotated[float, _COLUMNS] = 5
    """Likewise."""

    sheet: Annotated[int | str | None, _FILES, Parameter(metavar="SHEET")] = None
    """The history's sheet: a name, or a position from 1."""
    header: Annotated[int | None, _FILES] = None
    """The history's row of column names, from 1; 0 if it has none."""
    footer: Annotated[int | None, _FILES] = None
    """How many rows to drop from the history's end; 0 keeps every row."""
    null_values: Annotated[tuple[str | int | float, ...], _LIST, _FILES, Parameter(allow_leading_hyphen=True)] = ()
    """More values that mark a gap, such as -1."""
    text: Annotated[Names, _FILES] = ()
    """Columns to keep as text."""
    decimal: Annotated[str | None, _FILES] = None
    """The decimal mark: a point or a comma."""
    day_first: Annotated[bool | None, _FILES] = None
    """Whether 01/02/2024 is the first of February."""
    year_first: Annotated[Switch, _FILES] = False
    """24/03/05 is in 2024."""
    separator: Annotated[str | None, _FILES] = None
    """The character between cells."""
    quote: Annotated[str | None, _FILES] = None
    """The character around cells that hold the separator."""
    encoding: Annotated[str | None, _FILES] = None
    """For text that is not UTF-8, UTF-16 or Windows-1252."""
    locale: Annotated[str | None, _FILES] = None
    """The language of month names, such as pl, where two languages read them differently."""


@dataclass(frozen=True, kw_only=True)
class Modelling(Reading):
    """What to learn from a history."""

    features: Annotated[Names, _MODEL] = ()
    """Columns to estimate from, all known beforehand. By default, the size; for a tracker, its usual fields."""
    model: Annotated[str, _MODEL, Parameter(metavar="NAME")] = "auto"
    """auto, analogy, regression, lp4ee, atlm, productivity, sklearn or column."""
    options: Annotated[
        dict[str, Any], _MODEL, REPEATABLE, Parameter(name="--option", converter=_model_options, metavar="NAME=VALUE")
    ] = field(default_factory=dict)
    """An option of the model, such as k=5, outliers=cooks or impute.k=3. Repeat it for each."""
    embed: Annotated[str | None, _MODEL, Parameter(metavar="NAME|FOLDER")] = None
    """A sentence model for the text, such as Xenova/all-MiniLM-L6-v2. It needs the extra of the same name."""
    others: Annotated[str | None, _MODEL, Parameter(metavar="FILE")] = None
    """Other organisations' projects to borrow from, or the word reference for the public function-point sets."""
    level: Annotated[float, _MODEL] = 0.8
    """How often a range should hold the actual effort."""
    quality: Annotated[Switch, _MODEL] = False
    """Learn only from the projects that pass the quality rules."""
    where: Annotated[str | None, _MODEL, Parameter(metavar="CONDITION")] = None
    """Use only the rows, past and new, that meet a condition in SQL: "team = 'Web'"."""


@dataclass(frozen=True, kw_only=True)
class Estimating(Modelling):
    """What to say about new projects."""

    budget: Annotated[float | str | None, _ESTIMATES, Parameter(metavar="AMOUNT|COLUMN")] = None
    """Each project's budget, as a number or a column. Adds p_overrun."""
    quantiles: Annotated[tuple[float, ...], _LIST, _ESTIMATES, Parameter(converter=_numbers)] = ()
    """0.9 adds p90, a budget that is enough 90% of the time."""
    record: Annotated[Switch, _ESTIMATES] = False
    """Keep the estimates in the ledger of the history, which must be a repository."""
    new_where: Annotated[str | None, _ESTIMATES, Parameter(metavar="CONDITION")] = None
    """Estimate only the new projects that meet a condition in SQL, but learn from the whole history."""
    new_sheet: Annotated[int | str | None, _FILES, Parameter(metavar="SHEET")] = None
    """The sheet of the new projects."""
    new_header: Annotated[int | None, _FILES] = None
    """The row of column names of the new projects."""
    new_footer: Annotated[int | None, _FILES] = None
    """How many rows to drop from the end of the new projects."""


@dataclass(frozen=True, kw_only=True)
class Testing(Modelling):
    """How to backtest the model, and against what."""

    baselines: Annotated[Names, _BACKTEST, Parameter(show_default=",".join)] = ("productivity", "regression", "analogy")
    """The models to compare with, each with its default options."""
    manager: Annotated[Column, _BACKTEST] = None
    """A column of the managers' own estimates, to compare with too."""
    cv: Annotated[Literal["kfold", "loo", "halves", "time"] | None, _BACKTEST] = None
    """How projects are held out. time, the default with dates, learns only from those that had already finished."""
    folds: Annotated[int | None, _BACKTEST] = None
    """The number of folds; with time, the most refits."""
    repeats: Annotated[int | None, _BACKTEST] = None
    """How many times to draw the folds."""
    group: Annotated[Names, _BACKTEST] = ()
    """Columns whose equal values stay in one fold."""
    min_history: Annotated[int, _BACKTEST] = 10
    """With time, how many projects must have finished before one is estimated."""
    seed: Annotated[int, _BACKTEST] = 0
    """The seed of the folds."""


@dataclass(frozen=True, kw_only=True)
class Backtesting(Testing):
    """What a backtest scores."""

    totals: Annotated[str | None, _BACKTEST] = None
    """Scores the totals of a period such as 1mo, or of each value of a column."""
    outcome: Annotated[str | None, _BACKTEST] = None
    """Scores durations in place of efforts: the word duration, or a column of them."""
    quantiles: Annotated[tuple[float, ...], _LIST, _BACKTEST, Parameter(converter=_numbers)] = ()
    """0.9 adds p90 to the backtest's rows, which should be at least the effort 90% of the time."""


@dataclass(frozen=True, kw_only=True)
class Reporting(Estimating, Testing):
    """What a report says, besides."""

    title: Annotated[str, _REPORT] = "Effort estimate"
    """The page's heading."""
    unit: Annotated[str, _REPORT] = "units of effort"
    """The unit of the effort column."""
    label: Annotated[Column, _REPORT] = None
    """A column of the projects' names. By default, one called name, title or summary."""
    total_budget: Annotated[float | None, _REPORT] = None
    """Adds the chance that the total goes over it, and what fits within it."""
    by: Annotated[Names, _REPORT] = ()
    """Columns to add the new projects up by. For tickets, the epic or else the project."""
    deadline: Annotated[date | None, _REPORT, Parameter(metavar="DATE")] = None
    """Adds the chance of being done by then, and what fits."""
    capacity: Annotated[float | None, _REPORT] = None
    """The effort that the team has each week. By default, its pace is learnt from the finish dates."""


def changed(options: Reading) -> dict[str, Any]:
    """The options that differ from their defaults."""
    defaults = vars(type(options)())
    return {name: value for name, value in vars(options).items() if value != defaults[name]}
