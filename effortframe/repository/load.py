"""Merges a frame into `projects` by `project_id`, and logs what that did. The caller holds the transaction."""

from dataclasses import dataclass
from importlib.metadata import version

import polars as pl

from effortframe.data.names import as_text, find
from effortframe.data.prepare import Validated, validated
from effortframe.data.validation import warn_of_unfinished
from effortframe.database import Connection, column_types, fetch, identifier, literal, script, single, storable
from effortframe.errors import DataError, Option, counted, listing, quietly, warn
from effortframe.repository.columns import is_pristine, make_room
from effortframe.repository.incoming import Incoming, fingerprint
from effortframe.repository.views import write_views
from effortframe.repository.vocabulary import remember_levels, respelt, with_every_repeat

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


def merge(connection: Connection, incoming: Incoming, preset: str | None, invalid: str, keep_stored: bool) -> Load:
    """With `keep_stored`, a gap in the frame leaves the stored value in place."""
    load_id = single(connection, "SELECT coalesce(max(load_id), 0) + 1 FROM loads")
    before = single(connection, "SELECT count(*) FROM projects")
    given = _with_ids(connection, incoming.frame, before)
    with quietly() as messages:
        outcome = validated(_with_stored_dates(connection, given, keep_stored) if before else given, preset, invalid)
    for message in messages:  # which rows are unfinished also depends on what is stored
        if not before or all(option.name != "finished" for option in message.options):
            warn(message)
    frame = outcome.kept.drop(_DATES.difference(given.columns), strict=False)
    frame = storable(with_every_repeat(connection, frame, incoming.repeated) if incoming.is_file else frame)
    if frame["project_id"].dtype.is_float():
        frame = frame.with_columns(as_text(frame["project_id"]))
    connection.register("given", frame.to_arrow())
    had_size = "size" in column_types(connection, "projects") and single(connection, "SELECT count(size) FROM projects")
    if not is_pristine(connection):
        rows, new_columns = make_room(connection, frame, incoming.codes)
        connection.execute(f"CREATE TEMP VIEW incoming AS {rows}")
        _refuse_other_ids(connection, incoming.id_column)
        _warn_of_respelt_ids(connection)
        if incoming.is_file:  # a frame's values are stored as they are
            connection.register("given", respelt(connection, frame).to_arrow())
        updated = _update(connection, load_id, keep_stored)
        inserted = single(
            connection, "INSERT INTO projects BY NAME FROM incoming ANTI JOIN projects USING (project_id)"
        )
    else:
        new_columns, updated = frame.columns, 0
        inserted = single(
            connection,
            "CREATE OR REPLACE TABLE projects AS "
            f"SELECT *{'' if 'effort' in frame.columns else ', NULL::DOUBLE AS effort'} FROM given",
        )
    numbers = [name for name in new_columns if frame[name].dtype.is_numeric()]
    if had_size and inserted and "size" not in frame.columns:
        warn(
            f"This load has no size for its {counted(inserted, 'new project')}, though stored ones have one. Give ",
            Option("size", ...),
            ".",
            column="size",
        )
    elif before and inserted and numbers and "effort" not in frame.columns:
        warn(
            f"This load has no effort, so its {counted(inserted, 'new project')} will count as unfinished. If the new "
            f"column {listing(map(repr, numbers))} holds it, load again with ",
            Option("effort", ...),
            ".",
            column="effort",
        )
    if before:
        _warn_of_unfinished(connection)
    remember_levels(connection, incoming.ranked, first=not before)
    rejected = _log_rejected(connection, load_id, given, outcome)
    counts = (inserted, updated, frame.height - inserted - updated, rejected)
    connection.execute(
        "INSERT INTO loads VALUES (?, DEFAULT, ?, ?, ?, ?, ?, ?, ?, ?)",
        [load_id, incoming.name, incoming.digest.result(), version("effortframe"), *counts, new_columns],
    )
    write_views(connection)
    return Load(load_id, incoming.name, *counts, new_columns)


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


def _warn_of_respelt_ids(connection: Connection) -> None:
    """A spreadsheet saves 007 as 7, and the project would then count twice."""
    if column_types(connection, "projects")["project_id"] != "VARCHAR":
        return
    plain = r"SELECT project_id, regexp_replace(ltrim(lower(trim(project_id)), '0'), '\.0+$', '') AS plain"
    pairs = fetch(
        connection,
        f"SELECT fresh.project_id AS fresh, stored.project_id AS stored "
        f"FROM ({plain} FROM incoming ANTI JOIN projects USING (project_id)) AS fresh "
        f"JOIN ({plain} FROM projects) AS stored USING (plain) ORDER BY ALL",
    )
    if pairs.height:
        cases = listing((f"{fresh!r} beside {stored!r}" for fresh, stored in pairs.iter_rows()), pairs.height)
        warn(f"This load added ids that look like stored ones: {cases}. Where they are one project, delete one row.")


def _warn_of_unfinished(connection: Connection) -> None:
    """Of the load's rows as they are now stored, beside one project with a finish if there is any."""
    types = column_types(connection, "projects")
    if types.keys() >= _DATES:
        roles = "SELECT effort, start_date, finish_date" + ", finished" * (types.get("finished") == "BOOLEAN")
        warn_of_unfinished(
            fetch(
                connection,
                f"{roles} FROM projects SEMI JOIN incoming USING (project_id) WHERE finish_date IS NULL "
                f"UNION ALL ({roles} FROM projects WHERE finish_date IS NOT NULL LIMIT 1)",
            )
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
    blanked = fetch(connection, f"SELECT column_name FROM changes WHERE load_id = {load_id} AND new_value IS NULL")
    if blanked.height:
        names = listing(map(repr, blanked.to_series().unique().sort()))
        warn(
            f"Gaps in this load replaced {counted(blanked.height, 'stored value')} in {names}. The table `changes` "
            "has the old values; ",
            Option("blanks", "keep"),
            " would have left them in place.",
        )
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
                "content": storable(given[rows]).to_struct().struct.json_encode(),
            }
        ).join(reasons, "row", "left", maintain_order="left")
        connection.register("log", log.to_arrow())
        connection.execute(f"INSERT INTO rejected_rows SELECT {load_id}, row + 1, project_id, reason, content FROM log")
    return len(rows)
