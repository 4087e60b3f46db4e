"""Adds estimates, totals and forecast dates to their ledgers, which the views later join to what happened."""

from collections.abc import Sequence
from datetime import UTC, date, datetime, time
from importlib.metadata import version
from typing import NamedTuple

import polars as pl

from effortframe.data.names import as_list, as_text, find, resolve
from effortframe.data.validation import checked
from effortframe.database import Connection, fetch, single
from effortframe.errors import DataError, Option, counted, listing, warn
from effortframe.models.base import ModelLike, as_model
from effortframe.registry import check_between
from effortframe.repository.incoming import fingerprint

_DATES = ("done", "done_low", "done_high")
_FINAL = "(SELECT project_id::VARCHAR FROM project_outcomes WHERE {} IS NOT NULL)"
# For each ledger: whether the outcome was stored already.
_HINDSIGHT = {
    "estimate_ledger": f"project_id IN {_FINAL.format('effort')} IS TRUE",
    "total_ledger": f"(SELECT bool_and(id IN {_FINAL.format('effort')}) FROM unnest(members) AS m (id)) IS TRUE",
    "forecast_ledger": f"bool_and(project_id IN {_FINAL.format('finish_date')} IS TRUE) OVER (ORDER BY place)",
}


class Entries(NamedTuple):
    """Rows for a ledger, less what only the repository knows."""

    ledger: str
    rows: pl.DataFrame


def entries(
    results: pl.DataFrame, name: str | None, members: pl.DataFrame | None, by: str | Sequence[str] | None
) -> Entries:
    """The columns of `results` say which verb gave them."""
    if not isinstance(name, str | None):
        raise DataError(Option("name"), f" must be text; got {name!r}.")
    if "projects" in results and "project_id" not in results:
        return Entries("total_ledger", _totals(results, members, by).with_columns(name=pl.lit(name, pl.String)))
    if members is not None or by is not None:
        raise DataError(Option("members"), " and ", Option("by"), " are for the totals that `portfolio` gives.")
    if all(column in results for column in _DATES):
        return Entries("forecast_ledger", _dates(results).with_columns(name=pl.lit(name, pl.String)))
    if name is not None:
        raise DataError(Option("name"), " is for totals and forecasts. An estimate goes by its `project_id`.")
    rows = _estimates(results).with_columns(project_id=_ids(results))
    return Entries("estimate_ledger", rows)


def described(
    results: pl.DataFrame,
    model: ModelLike | None,
    features: str | Sequence[str] | None,
    level: float | None,
    at: date | None,
) -> dict[str, pl.Series | pl.Expr]:
    """The columns that every ledger has on how and when."""
    if level is not None:
        check_between("level", level, 0, 1)
    if not isinstance(features, str | Sequence | None):
        raise DataError("Give ", Option("features"), f" as the names of the columns; got {features!r}.")

    def text(name: str) -> pl.Series | pl.Expr:
        column = find(results.columns, name)
        return pl.lit(None, pl.String) if column is None else as_text(results[column])

    return {
        "recorded_at": pl.lit(_in_utc(at)),
        "level": pl.lit(level, pl.Float64),
        "notes": text("notes"),
        "model": text("model") if model is None else pl.lit(model if isinstance(model, str) else repr(as_model(model))),
        "features": pl.lit(None if features is None else as_list(features), pl.List(pl.String)),
        "version": pl.lit(version("effortframe")),
    }


def append(connection: Connection, ledger: str, rows: pl.DataFrame, history: pl.DataFrame | None) -> int:
    data = fetch(connection, "FROM projects ORDER BY project_id") if history is None else history
    rows = rows.with_columns(data_hash=pl.lit(fingerprint(data)))
    if ledger != "estimate_ledger":
        rows = rows.with_columns(record_id=single(connection, f"SELECT coalesce(max(record_id), 0) + 1 FROM {ledger}"))
    connection.register("entries", rows.to_arrow())
    count: int = single(
        connection, f"INSERT INTO {ledger} BY NAME SELECT *, {_HINDSIGHT[ledger]} AS hindsight FROM entries"
    )
    return count


def _estimates(results: pl.DataFrame) -> pl.DataFrame:
    table = checked(results, "estimates", ["estimate"])
    _refuse_gaps(table["estimate"])
    return table.select(pl.selectors.by_name("estimate", "low", "high", require_all=False))


def _ids(frame: pl.DataFrame) -> pl.Series:
    ids = as_text(frame[resolve(frame.columns, "project_id")]).alias("project_id")
    _refuse_gaps(ids)
    return ids


def _refuse_gaps(column: pl.Series) -> None:
    if column.has_nulls():
        rows = listing(column.is_null().arg_true() + 1)
        raise DataError(f"Every row needs its `{column.name}`. See row {rows}.", column=column.name)


def _dates(results: pl.DataFrame) -> pl.DataFrame:
    for name in _DATES:
        if results[name].count() and results[name].dtype not in (pl.Date, pl.Datetime):
            raise DataError(f"Column {name!r} must hold dates; it is {results[name].dtype}.", column=name)
    rows = results.select(pl.col(_DATES).cast(pl.Date), place=pl.int_range(1, pl.len() + 1), project_id=_ids(results))
    if not rows["done"].drop_nulls().is_sorted():
        raise DataError(
            "Record a forecast in its own order: each date is for an item and all before it.", column="done"
        )
    return rows


def _totals(results: pl.DataFrame, members: pl.DataFrame | None, by: str | Sequence[str] | None) -> pl.DataFrame:
    """The groups are the columns before `projects`. A row with no group that counts every member is the grand total."""
    before = results.columns[: results.get_column_index("projects")]
    groups = before if by is None else [resolve(results.columns, name) for name in as_list(by)]
    ids = [] if members is None else _ids(members).to_list()
    by_group: dict[tuple[str | None, ...], list[str]] = {}
    if members is not None:
        for key, member in zip(_keys(members, groups), ids, strict=True):
            by_group.setdefault(_folded(key), []).append(member)
    names, lists = list[str | None](), list[list[str] | None]()
    rows = list(zip(_keys(results, groups), results["projects"], strict=True))
    for place, (key, count) in enumerate(rows, 1):
        is_last_and_all = place == len(rows) > 1 and count == (len(ids) or results["projects"].sum() - count)
        whole = not groups or (is_last_and_all and not any(key))
        names.append(None if whole else " / ".join(part or "(none)" for part in key))
        lists.append(None if members is None else ids if whole else by_group.get(_folded(key), []))
        if (found := lists[-1]) is not None and len(set(found)) != count:
            raise DataError(
                f"Row {place} is a total of {counted(count, 'project')}, but ",
                Option("members"),
                f" has {len(set(found)):,} for it. Give the frame that `portfolio` was given.",
            )
    if len(set(names)) < len(names):
        raise DataError("Two totals are for one group. Record them apart, or name the groups with ", Option("by"), ".")
    if members is None:
        warn("These totals can never be scored without their projects. Give those as ", Option("members"), ".")
    return _estimates(results).with_columns(
        results["projects"],
        group_name=pl.Series(names, dtype=pl.String),
        members=pl.Series(lists, dtype=pl.List(pl.String)),
    )


def _keys(frame: pl.DataFrame, groups: list[str]) -> list[tuple[str | None, ...]]:
    columns = [as_text(frame[resolve(frame.columns, name)]).to_list() for name in groups]
    return list(zip(*columns, strict=True)) if groups else [()] * frame.height


def _folded(key: tuple[str | None, ...]) -> tuple[str | None, ...]:
    return tuple((part and part.strip().lower()) or None for part in key)


def _in_utc(at: date | None) -> datetime:
    if not isinstance(at, date | None):
        raise DataError(Option("at"), f" must be a date or a datetime; got {at!r}.")
    moment = datetime.now(UTC) if at is None else at if isinstance(at, datetime) else datetime.combine(at, time())
    return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment
