"""Merges a frame into `projects` by `project_id`, and logs what that did. The caller holds the transaction."""

from dataclasses import dataclass
from importlib.metadata import version

import polars as pl

from effortframe.data.names import ROLES, as_text, find
from effortframe.data.prepare import Validated, validated
from effortframe.database import Connection, column_types, fetch, identifier, literal, script, single, storable
from effortframe.errors import DataError, Option, counted, quietly, warn
from effortframe.repository import cautions
from effortframe.repository.columns import is_pristine, make_room
from effortframe.repository.incoming import Incoming, fingerprint
from effortframe.repository.tickets import with_stored_tickets
from effortframe.repository.views import write_views
from effortframe.repository.vocabulary import remember_levels, respelt, under_stored_names, with_every_repeat

_DATES = {"start_date", "finish_date"}


@dataclass(frozen=True)
class Load:
    """What a load did, as its row in the table `loads` says."""

    load_id: int
    source: str
    inserted: int
    updated: int
    unchanged: int
    rejected: int
    new_columns: list[str]

    def __str__(self) -> str:
        return (
            f"Load {self.load_id} of {self.source}: {self.inserted:,} inserted, {self.updated:,} updated, "
            f"{self.unchanged:,} unchanged, {self.rejected:,} rejected."
        )


def merge(connection: Connection, incoming: Incoming, invalid: str, keep_stored: bool) -> Load:
    """With `keep_stored`, a gap in the frame leaves the stored value in place."""
    load_id = single(connection, "SELECT coalesce(max(load_id), 0) + 1 FROM loads")
    before = single(connection, "SELECT count(*) FROM projects")
    had_size = "size" in column_types(connection, "projects") and single(connection, "SELECT count(size) FROM projects")
    incoming = under_stored_names(connection, incoming) if before else incoming
    tracker = incoming.tracker
    given = _with_ids(connection, incoming.frame, before)
    with quietly() as messages:
        dated = _with_stored_dates(connection, given, keep_stored) if before and not tracker else given
        outcome = validated(dated, incoming.preset, invalid)
    for message in messages:  # which rows are unfinished also depends on what is stored
        if not before or all(option.name != "finished" for option in message.options):
            warn(message)
    frame = storable(outcome.kept.drop(_DATES.difference(given.columns), strict=False))
    if frame["project_id"].dtype.is_float():
        frame = frame.with_columns(as_text(frame["project_id"]))
    ids, codes = frame["project_id"], incoming.codes
    if tracker:
        frame = with_stored_tickets(connection, frame, tracker)
        codes = set(frame.columns).difference(ROLES)  # one night's export may show only numbers in a field of text
    elif incoming.is_file:
        frame = with_every_repeat(connection, frame, incoming.repeated)
    connection.register("given", frame.to_arrow())
    if is_pristine(connection):
        effort = "" if "effort" in frame.columns else ", NULL::DOUBLE AS effort"
        inserted = single(connection, f"CREATE OR REPLACE TABLE projects AS SELECT *{effort} FROM given")
        new_columns, updated = frame.columns, 0
    else:
        rows, new_columns = make_room(connection, frame, codes)
        connection.execute(f"CREATE TEMP VIEW incoming AS {rows}")
        _refuse_other_ids(connection, incoming.id_column)
        cautions.of_respelt_ids(connection)
        if incoming.is_file and not tracker:  # a frame's values are stored as they are
            connection.register("given", respelt(connection, frame).to_arrow())
        updated = _update(connection, load_id, keep_stored)
        inserted = single(
            connection, "INSERT INTO projects BY NAME FROM incoming ANTI JOIN projects USING (project_id)"
        )
        if not tracker:  # where gaps and open work are routine
            cautions.of_gaps(connection, load_id)
            cautions.of_missing_roles(frame, inserted if before else 0, new_columns, had_size)
            if before:
                cautions.of_unfinished(connection)
    if tracker and updated:  # of the export's own rows
        connection.register("exported", as_text(ids).to_frame().to_arrow())
        updated = single(
            connection, "SELECT count(DISTINCT project_id) FROM differing WHERE project_id::VARCHAR IN (FROM exported)"
        )
    remember_levels(connection, incoming.ranked, first=not before)
    counts = (inserted, updated, len(ids) - inserted - updated, _log_rejected(connection, load_id, given, outcome))
    connection.execute(
        "INSERT INTO loads VALUES (?, DEFAULT, ?, ?, ?, ?, ?, ?, ?, ?)",
        [load_id, incoming.name, incoming.digest.result(), version("effortframe"), *counts, new_columns],
    )
    write_views(connection)
    _remember_order(connection, ids)
    return Load(load_id, incoming.name, *counts, new_columns)


def _remember_order(connection: Connection, ids: pl.Series) -> None:
    """A load that has the whole backlog gives its order. One with only some changes adds its new items at the end."""
    connection.register("listed", ids.to_frame("id").with_row_index("position").to_arrow())
    connection.execute(script("order.sql"))


def _with_ids(connection: Connection, frame: pl.DataFrame, stored: int) -> pl.DataFrame:
    """Rows without ids get ones made from the content, which no other file can match by accident."""
    if "project_id" in frame.columns:
        return frame
    prefix = fingerprint(frame)[:8] + "-"
    known = f"SELECT count(*) FROM projects WHERE starts_with(project_id::VARCHAR, {literal(prefix)})"
    if stored and not single(connection, known):
        raise DataError(
            "This load has no `project_id`, so nothing says which of its rows are stored already. "
            "Say which column holds it, with ",
            Option("id", ...),
            ", or add one.",
        )
    if not stored:
        warn(
            f"There is no `project_id`, so the rows got ids that begin with {prefix}. If a column holds it, give ",
            Option("id", ...),
            ".",
        )
    number = pl.int_range(1, pl.len() + 1).cast(pl.String).str.zfill(len(str(frame.height)))
    return frame.select((prefix + number).alias("project_id"), pl.all())


def _refuse_other_ids(connection: Connection, id_column: str | None) -> None:
    """An earlier load may have stored these same projects with their ids as an ordinary column."""
    if name := id_column and find(list(column_types(connection, "projects")), id_column):
        column = identifier(name)
        new = "SELECT project_id::VARCHAR FROM incoming ANTI JOIN projects USING (project_id)"
        if count := single(connection, f"SELECT count(*) FROM projects WHERE {column}::VARCHAR IN ({new})"):
            raise DataError(
                f"This load would repeat {counted(count, 'project')} stored under other ids, with {name!r} as an "
                f"ordinary column. First run: UPDATE projects SET project_id = {column} WHERE {column} IS NOT NULL."
            )


def _with_stored_dates(connection: Connection, frame: pl.DataFrame, keep_stored: bool) -> pl.DataFrame:
    """A finish must not precede the start, even if the two came in different loads."""
    kept = _DATES.intersection(column_types(connection, "projects")) - (set() if keep_stored else set(frame.columns))
    if not kept or _DATES.isdisjoint(frame.columns):
        return frame
    stored = fetch(connection, f"SELECT project_id::VARCHAR AS id, {', '.join(kept)} FROM projects")
    dates = as_text(frame["project_id"]).to_frame("id").join(stored.unique("id"), "id", "left", maintain_order="left")
    return frame.with_columns(
        _or_else(frame[name], dates[name]) if name in frame.columns else dates[name] for name in sorted(kept)
    )


def _or_else(given: pl.Series, stored: pl.Series) -> pl.Series:
    return given.fill_null(stored if given.dtype.is_temporal() else as_text(stored))


def _update(connection: Connection, load_id: int, keep_stored: bool) -> int:
    columns = {name: identifier(name) for name in column_types(connection, "incoming") if name != "project_id"}
    if not columns:
        return 0
    differs = {
        name: f"(incoming.{column} IS DISTINCT FROM stored.{column}"
        + (f" AND incoming.{column} IS NOT NULL)" if keep_stored else ")")
        for name, column in columns.items()
    }
    cells = (
        f"{{column_name: {literal(name)}, old_value: stored.{column}::VARCHAR, "
        f"new_value: incoming.{column}::VARCHAR, differs: {differs[name]}}}"
        for name, column in columns.items()
    )
    assignments = (
        f"{column} = " + (f"coalesce(differing.{column}, projects.{column})" if keep_stored else f"differing.{column}")
        for column in columns.values()
    )
    parts = {"cells": ", ".join(cells), "differs": " OR ".join(differs.values()), "assignments": ", ".join(assignments)}
    updated: int = single(connection, script("merge.sql", load_id=load_id, **parts))
    _unmark_imputed(connection, load_id)
    return updated


def _unmark_imputed(connection: Connection, load_id: int) -> None:
    """A value that replaces an imputed one is real, unless the load brings marks of its own."""
    stored, given = (column_types(connection, table) for table in ("projects", "incoming"))
    if stored.get("imputed") == "VARCHAR[]" and "imputed" not in given:
        connection.execute(script("unmark.sql", load_id=load_id))


def _log_rejected(connection: Connection, load_id: int, given: pl.DataFrame, outcome: Validated) -> int:
    rows = outcome.set_aside.arg_true().cast(pl.Int64)
    if len(rows):
        reasons = outcome.problems.group_by("row").agg(reason=pl.format("{} {}", "column", "reason").str.join("; "))
        log = pl.DataFrame(
            {
                "row": rows,
                "project_id": as_text(given["project_id"].gather(rows)),
            }
        ).join(reasons, "row", "left", maintain_order="left")
        connection.register("log", log.to_arrow())
        connection.register("rejected", storable(given[rows]).to_struct("content").to_frame().to_arrow())
        connection.execute(
            f"INSERT INTO rejected_rows SELECT {load_id}, row + 1, project_id, reason, to_json(content) "
            "FROM log POSITIONAL JOIN rejected"
        )
    return len(rows)
