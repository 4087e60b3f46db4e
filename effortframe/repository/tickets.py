"""Loads a tracker's export so that the stored tickets are what reading every export at once would give."""

import json

import polars as pl

from effortframe.data.presets import Preset, merged
from effortframe.data.presets.tickets import STATE
from effortframe.database import Connection, column_types, fetch, identifier, single, storable
from effortframe.errors import DataError

_KEY = "ticket columns"


def with_stored_tickets(connection: Connection, export: pl.DataFrame, preset: Preset) -> pl.DataFrame:
    """Every ticket as its latest row says, in the columns that exports have brought. Other columns are the user's.

    All of them, since a new sub-task changes how its stored parent counts.
    """
    known = json.loads(single(connection, f"SELECT coalesce(max(value), '[]') FROM settings WHERE name = '{_KEY}'"))
    spelling = {name.lower(): name for name in [*known, *export.columns]}
    connection.execute("INSERT OR REPLACE INTO settings VALUES (?, ?)", [_KEY, json.dumps(list(spelling.values()))])
    columns = [name for name in column_types(connection, "projects") if name.lower() in spelling]
    if STATE not in columns:
        return export
    selected = ", ".join(f"{identifier(name)} AS {identifier(spelling[name.lower()])}" for name in columns)
    stored = fetch(connection, f"SELECT {selected} FROM projects WHERE {STATE} IS NOT NULL")
    try:
        return storable(merged([stored, export], preset)) if stored.height else export
    except pl.exceptions.PolarsError as error:
        raise DataError(f"This export's columns do not fit the stored ones. {error}") from None
