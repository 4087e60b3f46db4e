"""Holds frames to the pandera schemas in `schemas/`.

pandera takes longer to import than most jobs take to run, so a frame first meets a screen of minima, maxima and
counts read from the same schema. pandera loads to judge every frame that the screen cannot clear.
"""

import json
import math
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
import polars as pl

from effortframe.data.names import ROLES, as_text, find, resolve
from effortframe.errors import DataError, Message, Option, counted, listing, warn
from effortframe.resources import SCHEMAS

PROBLEMS = pl.Schema({"row": pl.Int64, "column": pl.String, "reason": pl.String, "value": pl.String})
_SCREENED = {"title", "description", "dtype", "required", "nullable", "unique", "in_range"}
_NO_PROBLEMS = pl.DataFrame(schema=PROBLEMS)
_DATES = ("start_date", "finish_date")
SIZE_RANGE, _DERIVED = ("size_low", "size_high"), ("elapsed_days", "size_margin")
_TRUTH = {"true": True, "yes": True, "y": True, "1": True, "false": False, "no": False, "n": False, "0": False}
LAST_DAY = 2_932_896  # 9999-12-31


def checked(frame: pl.DataFrame, schema: str = "projects", require: Sequence[str] = ()) -> pl.DataFrame:
    """The columns that the schema speaks of, under their own names and types. Raises one error for all problems."""
    for name in require:
        resolve(frame.columns, name)
    typed, problems = examine(frame, schema)
    if problems.height:
        raise failure(problems, typed, can_drop=schema == "projects")
    return typed


def examine(frame: pl.DataFrame, schema: str = "projects") -> tuple[pl.DataFrame, pl.DataFrame]:
    """The schema's columns, typed; and one row per problem, with its `row`, `column`, `reason` and `value`."""
    rules = _rules(schema)
    wanted = [*rules, *_DATES]
    columns: dict[str, pl.Series] = {}
    problems = []
    for name in wanted:
        if name not in _DERIVED and (source := find(frame.columns, name)) is not None:
            raw = frame[source]
            if name == "finished" and raw.dtype.is_temporal():  # the date of finishing, not the role
                continue
            columns[name] = _typed(raw, name, rules.get(name, {}))
            if columns[name].null_count() > raw.null_count() and name != "project_id":
                unread = columns[name].is_null() & (as_text(raw).str.strip_chars() != "").fill_null(False)
                reason = (
                    "must be a date such as 2024-12-31 (in a spreadsheet, format it as one)"
                    if name in _DATES
                    else rules[name]["description"]
                    if name == "finished"
                    else "must be a number"
                )
                problems.append(_problems(unread.arg_true(), name, reason, raw))
    typed = pl.DataFrame([column.alias(name) for name, column in columns.items()])
    if "finished" in rules and "effort" in columns and columns["effort"].min() == 0:
        # No hours yet is no mistake in work that has not finished.
        columns["effort"] = typed["effort"].set((typed["effort"] == 0).fill_null(False) & unfinished(typed), None)
        typed = typed.with_columns(columns["effort"])
    if "elapsed_days" in rules and all(name in columns for name in _DATES):
        columns["elapsed_days"] = _elapsed_days(columns["start_date"], columns["finish_date"])
    if "size_margin" in rules and any(name in columns for name in SIZE_RANGE):
        typed = typed.with_columns(
            pl.lit(None, pl.Float64).alias(name) for name in ("size", *SIZE_RANGE) if name not in typed
        )
        columns |= typed.select("size", *SIZE_RANGE, size_margin=_size_margin()).to_dict()
        typed = typed.with_columns(pl.col("size").fill_null((pl.col("size_low") * pl.col("size_high")).sqrt()))
    if not all(_clears(columns[name], rules[name]) for name in rules if name in columns):
        problems += _pandera_problems(pl.DataFrame(columns), schema)
    return typed, pl.concat(problems) if problems else _NO_PROBLEMS


def unfinished(typed: pl.DataFrame, others_finished: bool = False) -> pl.Series:
    """The rows that `finished` says are not. Where it says nothing: those with a start but no finish, if any has one.

    >>> unfinished(pl.DataFrame({"start_date": [1, 2, None], "finish_date": [5, None, None]})).to_list()
    [False, True, False]
    """
    by_dates = pl.Series(np.zeros(typed.height, bool))
    if all(name in typed for name in _DATES) and (others_finished or typed["finish_date"].count()):
        by_dates = typed["start_date"].is_not_null() & typed["finish_date"].is_null()
    return (~typed["finished"]).fill_null(by_dates) if "finished" in typed else by_dates


def warn_of_unfinished(typed: pl.DataFrame) -> None:
    """Where only the dates say so: a finish that nobody recorded looks the same."""
    if "finish_date" not in typed or not typed["finish_date"].has_nulls():
        return
    guessed = unfinished(typed) & typed["finished"].is_null() if "finished" in typed else unfinished(typed)
    if "effort" in typed and (count := int((guessed & typed["effort"].is_not_null()).sum())):
        warn(
            f"Taken as unfinished, for a start date with no finish date: {counted(count, 'project')}, whose effort "
            "counts only as a lower bound. Say which are finished with ",
            Option("finished", ..., of="prepare"),
            ".",
            column="finish_date",
        )


def failure(problems: pl.DataFrame, typed: pl.DataFrame, can_drop: bool = True) -> DataError:
    rows = counted(problems["row"].n_unique(), "row")
    otherwise = Message(", or set their rows aside with ", Option("invalid", "drop"), " when you prepare or load them")
    return DataError(
        f"{rows} failed validation.\n{describe(problems, typed)}\nCorrect these values",
        otherwise if can_drop else "",
        ".",
        column=problems["column"][0],
        ids=typed["project_id"].gather(problems["row"].unique().sort()) if "project_id" in typed else (),
    )


def describe(problems: pl.DataFrame, typed: pl.DataFrame) -> str:
    """One line per column and reason, with the first few projects."""
    lines = []
    for (column, reason), group in problems.group_by("column", "reason", maintain_order=True):
        cases = []
        for row, value in (
            group.unique("value" if column == "project_id" else "row", maintain_order=True)
            .select("row", "value")
            .head(5)
            .rows()
        ):
            project = typed["project_id"][row] if "project_id" in typed.columns else None
            where = f"row {row + 1}" if project is None else f"project {project}"
            cases.append(where if column == "project_id" else f"{where} ({value})")
        total = group["value"].n_unique() if column == "project_id" else group.height
        lines.append(f"- {column} {reason}: {listing(cases, total)}")
    return "\n".join(lines)


def days(dates: pl.Series) -> pl.Series:
    """Dates or times as days since 1970."""
    return dates.to_physical().cast(pl.Float64) if dates.dtype == pl.Date else dates.dt.epoch("ms") / 86_400_000


@cache
def _rules(schema: str) -> dict[str, dict[str, Any]]:
    rules: dict[str, dict[str, Any]] = json.loads((SCHEMAS / f"{schema}.json").read_text("utf-8"))["columns"]
    return rules


def _typed(raw: pl.Series, name: str, rule: dict[str, Any]) -> pl.Series:
    """Cast without pandera's `coerce`, which truncates. What cannot be read becomes null, and is reported."""
    if raw.dtype.is_nested() or raw.dtype in (pl.Object, pl.Binary):
        raise DataError(f"Column {raw.name!r} must hold plain values; it holds {raw.dtype}.")
    if name == "project_id":
        return _as_ids(raw)
    if name in _DATES:
        return _as_dates(raw, year_end=name == "finish_date")
    if rule.get("dtype") == "Boolean":
        if raw.dtype == pl.Boolean:
            return raw
        words = as_text(raw).str.strip_chars().str.to_lowercase()
        return words.replace_strict(_TRUTH, default=None, return_dtype=pl.Boolean)
    if rule.get("dtype") != "Float64":
        return as_text(raw)
    if raw.dtype.is_numeric():
        numbers = raw.cast(pl.Float64)
        return numbers.fill_nan(None) if raw.dtype.is_float() and math.isnan(numbers.sum()) else numbers
    if raw.dtype.is_temporal() and name in ROLES:
        raise DataError(
            f"Column {raw.name!r} holds {raw.dtype}. Give it as a number, such as hours. In a spreadsheet, multiply "
            "a duration such as 300:00 by 24, and format it as a number."
        )
    return as_text(raw).str.strip_chars().cast(pl.Float64, strict=False).fill_nan(None)


def _as_ids(raw: pl.Series) -> pl.Series:
    if raw.dtype.is_integer():
        return raw
    if raw.dtype.is_float():
        numbers = raw.fill_nan(None)
        whole = numbers.cast(pl.Int64, strict=False)
        return whole if whole.eq_missing(numbers).all() else numbers
    text = raw.cast(pl.String)
    blank = text.str.strip_chars() == ""
    return text.set(blank.fill_null(False), None) if blank.any() else text


def _as_dates(raw: pl.Series, year_end: bool) -> pl.Series:
    if raw.dtype in (pl.Date, pl.Datetime):
        ticks = np.abs(raw.to_physical().to_numpy().astype(float))
        if np.fmax.reduce(ticks, initial=0) > (LAST_DAY if raw.dtype == pl.Date else 2**63 - 2**12):
            raise DataError(f"Column {raw.name!r} has an infinite date. Make it null.", column=raw.name)
        return raw
    text = as_text(raw).str.strip_chars()
    # A bare year spans the whole of it.
    text = text.str.replace(r"^(\d{4})$", "$1-12-31" if year_end else "$1-01-01")
    text = text.str.extract(r"^(\d{4}-\d{1,2}-\d{1,2})(?:[ T].*)?$")
    return text.str.to_date("%Y-%m-%d", strict=False)


def _elapsed_days(start: pl.Series, finish: pl.Series) -> pl.Series:
    if pl.Date in (start.dtype, finish.dtype):  # a date has no hour to be earlier than
        start, finish = start.cast(pl.Date), finish.cast(pl.Date)
    return days(finish) - days(start)


def _size_margin() -> pl.Expr:
    """Negative where the three sizes are out of order, or where one end of a range is all that there is."""
    size, low, high = (pl.col(name) for name in ("size", *SIZE_RANGE))
    margin = pl.min_horizontal(size - low, high - size, high - low)
    return pl.when(pl.coalesce(low, high).is_not_null()).then(margin.fill_null(-1))


def _clears(column: pl.Series, rule: dict[str, Any]) -> bool:
    if rule.keys() - _SCREENED or (column.has_nulls() and not rule.get("nullable")):
        return False
    if rule.get("unique") and column.n_unique() < column.len():
        return False
    if (bounds := rule.get("in_range")) and column.null_count() < column.len():
        low, high = column.min(), column.max()
        above = low >= bounds["min_value"] if bounds["include_min"] else low > bounds["min_value"]
        return bool(above and high < bounds["max_value"])
    return True


def _pandera_problems(typed: pl.DataFrame, schema: str) -> list[pl.DataFrame]:
    import pandera.polars as pa
    from pandera.errors import SchemaErrors

    rules = _rules(schema)
    try:
        pa.DataFrameSchema.from_json(SCHEMAS / f"{schema}.json").validate(typed, lazy=True)
    except SchemaErrors as errors:
        failures = errors.failure_cases.group_by("column", maintain_order=True).agg(pl.col("index").unique().sort())
        problems = []
        for name, rows in failures.rows():
            shown = rules[name].get("title", name)
            problems.append(_problems(pl.Series(rows), shown, rules[name]["description"], typed[shown]))
        return problems
    return []


def _problems(rows: pl.Series, column: str, reason: str, values: pl.Series) -> pl.DataFrame:
    table = pl.DataFrame({"row": rows.cast(pl.Int64), "value": as_text(values.gather(rows))})
    return table.select("row", column=pl.lit(column), reason=pl.lit(reason), value="value")
