"""Keeps a column's words meaning the same from one load to the next. The load is the view `incoming`."""

import json
import re
from collections.abc import Mapping, Sequence

import polars as pl

from effortframe.data.names import name_key, values_of
from effortframe.database import Connection, column_types, fetch, identifier, literal, single
from effortframe.errors import DataError
from effortframe.repository.incoming import Incoming

_OTHERS = "(FROM projects ANTI JOIN incoming USING (project_id))"


def under_stored_names(connection: Connection, incoming: Incoming) -> Incoming:
    """`Team Size` goes into a stored `team_size`, or every verb would find two half-filled columns."""
    stored, given = list(column_types(connection, "projects")), incoming.frame.columns
    shared = {name.lower() for name in stored} & {name.lower() for name in given}
    free = {name_key(name): name for name in stored if name.lower() not in shared}
    names = {name: free.pop(name_key(name), name) if name.lower() not in shared else name for name in given}
    return incoming._replace(
        frame=incoming.frame.rename(names),
        ranked={names[name]: levels for name, levels in incoming.ranked.items()},
        codes={names.get(name, name) for name in incoming.codes},
    )


def respelt(connection: Connection, frame: pl.DataFrame) -> pl.DataFrame:
    """Each category spelt as other stored projects spell it, as it would be if one file held them all."""
    text = {name.lower() for name, kind in column_types(connection, "incoming").items() if kind == "VARCHAR"}
    for name in frame.columns:
        if name != "project_id" and name.lower() in text and frame[name].dtype == pl.String:
            column = identifier(name)
            own, stored = fetch(
                connection,
                f"SELECT own, mode(stored ORDER BY stored) FROM (SELECT DISTINCT {column} AS own FROM incoming) "
                f"JOIN (SELECT {column} AS stored FROM {_OTHERS}) ON lower(own) = lower(stored) "
                "GROUP BY own HAVING count(*) > 1 AND NOT bool_or(own = stored)",
            )
            frame = frame.with_columns(values_of(frame, name).replace(own, stored).alias(name)) if len(own) else frame
    return frame


def with_every_repeat(connection: Connection, frame: pl.DataFrame, repeated: Sequence[str]) -> pl.DataFrame:
    """An export repeats a header only as often as it needs to, so a `Labels_2` that it lacks is empty."""
    for name in repeated:
        connection.execute(f"INSERT OR REPLACE INTO settings VALUES ({literal(f'repeated {name.lower()}')}, 'true')")
    known = fetch(connection, "SELECT name FROM settings WHERE name LIKE 'repeated %'").to_series().to_list()
    given = {name.lower() for name in frame.columns}
    return frame.with_columns(
        pl.lit(None).alias(name)
        for name in column_types(connection, "projects")
        if (match := re.fullmatch(r"(.+)_[1-9][0-9]*", name.lower()))
        and f"repeated {match[1]}" in known
        and match[1] in given
        and match[0] not in given
    )


def remember_levels(connection: Connection, ranked: Mapping[str, Sequence[str]], first: bool) -> None:
    """An ordinal column is stored as 1, 2, 3, so other levels would give the stored ranks another meaning."""
    for name, levels in ranked.items():
        key = literal(f"ordinal {name.lower()}")
        known = json.loads(single(connection, f"SELECT coalesce(max(value), '[]') FROM settings WHERE name = {key}"))
        shared = min(len(known), len(levels))
        if list(levels[:shared]) == known[:shared]:
            levels = max(known, levels, key=len)
        elif not first and single(connection, f"SELECT count({identifier(name)}) FROM {_OTHERS}"):
            raise DataError(
                f"Column {name!r} is stored as ranks of {known}, and this load ranks {list(levels)}. Keep the stored "
                "order, with any new levels last; or load every project again with the new one.",
                column=name,
            )
        connection.execute(f"INSERT OR REPLACE INTO settings VALUES ({key}, {literal(json.dumps(list(levels)))})")
