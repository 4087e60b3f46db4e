"""Makes the columns of `projects` fit a load. A stored type only ever widens, and never so that a value changes."""

import re
from collections.abc import Collection

import polars as pl

from effortframe.database import Connection, column_types, identifier, literal, plain_errors, single
from effortframe.errors import DataError, Option

_WHOLE = {sign + size for sign in ("", "U") for size in ("TINYINT", "SMALLINT", "INTEGER", "BIGINT", "HUGEINT")}
_STORED = "database_name = current_database()"


def is_pristine(connection: Connection) -> bool:
    """Whether `projects` is as it was created, with no row and nothing of the user's own."""
    own = f"{_STORED} AND schema_name = 'main' AND table_name = 'projects'"
    definition = "CREATE TABLE projects(project_id BIGINT, effort DOUBLE, size DOUBLE);"
    return bool(
        single(
            connection,
            f"SELECT sql = '{definition}' AND index_count = 0 AND comment IS NULL AND NOT EXISTS (FROM projects) "
            f"AND NOT EXISTS (FROM duckdb_columns() WHERE {own} AND comment IS NOT NULL) "
            f"FROM duckdb_tables() WHERE {own}",
        )
    )


def make_room(connection: Connection, frame: pl.DataFrame, codes: Collection[str]) -> tuple[str, list[str]]:
    """Alter `projects` to hold `frame`, registered as `given`. Stored numbers become text only in `codes`.

    Returns a query for its rows under the stored names and types, and the columns that were added.
    """
    stored = column_types(connection, "projects")
    names = {name.lower(): name for name in stored}
    selected, added = [], []
    for given, kind in column_types(connection, "given").items():
        name = names.get(given.lower(), given)
        column, old = identifier(name), stored.get(name)
        wanted = kind
        if old is None:
            connection.execute(f"ALTER TABLE projects ADD COLUMN {column} {kind}")
            added.append(name)
        elif kind == old or _is_blank(frame[given], old):
            wanted = old
        elif single(connection, f"SELECT count({column}) FROM projects"):
            wanted = _lossless(connection, name, old, kind, as_text=name == "project_id" or given in codes)
        # Otherwise it is a column of gaps, which has no type worth keeping.
        if old and wanted != old:
            _retype(connection, "projects", name, old, wanted)
        selected.append(f"{_cast(identifier(given), kind, wanted)} AS {column}")
    return f"SELECT {', '.join(selected)} FROM given", added


def mend_types(connection: Connection) -> None:
    """One column of nanoseconds with a zone, in any table, closes the whole file to DuckDB 1.4 and 1.5."""
    for table, name, kind in connection.execute(
        "SELECT table_name, column_name, data_type FROM duckdb_columns() SEMI JOIN duckdb_tables() USING (table_oid) "
        f"WHERE {_STORED} AND schema_name = 'main' AND contains(data_type, 'TIMESTAMPTZ_NS')"
    ).fetchall():
        _retype(connection, table, name, kind, re.sub(r"\bTIMESTAMPTZ_NS\b", "TIMESTAMPTZ", kind))


def text_columns(connection: Connection) -> dict[str, bool]:
    """The columns that hold text, in lower case, and whether any spells a whole number as 2.0."""
    names = [name for name, kind in column_types(connection, "projects").items() if kind == "VARCHAR"]
    tests = ", ".join(rf"bool_or({column} LIKE '%.0' AND {column} ~ '\d+\.0')" for column in map(identifier, names))
    found = connection.execute(f"SELECT {tests} FROM projects").fetchall()[0] if names else ()
    return {name.lower(): spelt for name, spelt in zip(names, found, strict=True) if spelt is not None}


def _is_blank(given: pl.Series, old: str) -> bool:
    if given.dtype == pl.List and old.endswith("[]"):
        return not given.list.len().sum()
    return given.null_count() == len(given)


def _cast(column: str, old: str, new: str) -> str:
    if new.endswith("[]") and not old.endswith("]"):  # a lone label
        return f"(CASE WHEN {column} IS NOT NULL THEN [{column}] END)::{new}"
    return f"{column}::{new}"


def _retype(connection: Connection, table: str, name: str, old: str, new: str) -> None:
    """DuckDB alters no type under an index, a key or a check, so such a table is made again from its definition."""
    own = f"WHERE {_STORED} AND schema_name = 'main' AND table_name = {literal(table)}"
    target, column = identifier(table), identifier(name)
    converted = _cast(column, old, new)
    if not single(connection, f"SELECT index_count + check_constraint_count FROM duckdb_tables() {own}"):
        connection.execute(f"ALTER TABLE {target} ALTER {column} TYPE {new} USING {converted}")
        return
    declared = rf"((?:\(|, )(?:{re.escape(column)}|{re.escape(name)}) ){re.escape(old)}"
    definition = single(connection, f"SELECT sql FROM duckdb_tables() {own}")
    steps = [
        f"CREATE TEMP TABLE __held AS SELECT * REPLACE ({converted} AS {column}) FROM {target}",
        f"DROP TABLE {target}",
        re.sub(declared, lambda match: match[1] + new, definition, count=1),
        f"INSERT INTO {target} FROM __held; DROP TABLE __held",
        *(index for (index,) in connection.execute(f"SELECT sql FROM duckdb_indexes() {own}").fetchall()),
        *(
            f"COMMENT ON {f'COLUMN {target}.{identifier(part)}' if part else f'TABLE {target}'} IS {literal(comment)}"
            for part, comment in connection.execute(
                "SELECT column_name, comment FROM (FROM duckdb_columns() UNION ALL BY NAME FROM duckdb_tables()) "
                f"{own} AND comment IS NOT NULL"
            ).fetchall()
        ),
    ]
    with plain_errors(f"Column {name!r} must widen from {old} to {new}, but cannot. "):
        for step in steps:
            connection.execute(step)
    if column_types(connection, target)[name] == old:
        raise DataError(f"Column {name!r} must widen from {old} to {new}. Drop the table's indexes first.", column=name)


def _lossless(connection: Connection, name: str, old: str, new: str, as_text: bool) -> str:
    """The first type that gives back every stored and every given value."""
    column = identifier(name)

    def holds(kind: str, table: str, own: str) -> bool:
        if kind == own or kind.startswith("VARCHAR"):
            return True
        kind = kind if own.endswith("]") else kind.removesuffix("[]")
        back = f"try_cast(try_cast({column} AS {kind}) AS {own})"
        return not single(connection, f"SELECT EXISTS (FROM {table} WHERE {back} IS DISTINCT FROM {column})")

    if (wider := _wider(old, new, as_text)) is None:
        # Numbers that became text would pass for a category in every later estimate.
        raise DataError(
            f"Column {name!r} is stored as {old}, but comes as {new} in this load. Correct its values or rename it; "
            "give the same ",
            Option("ordinal"),
            f" if it was loaded as ranks; or, to change the stored type: ALTER TABLE projects ALTER {column} "
            f"TYPE {new}.",
            column=name,
        )
    if name == "project_id" and wider == "DOUBLE":
        return "VARCHAR"
    kinds = [wider, *(kind for kind in (old, new) if kind.endswith("]") == wider.endswith("]"))]
    if wider == "DOUBLE":
        kinds.append("DECIMAL(38,18)")
    for kind in kinds:
        if holds(kind, "projects", old) and holds(kind, "given", new):
            return kind
    raise DataError(
        f"Column {name!r} is stored as {old}, and comes as {new} in this load. No type holds both without changing a "
        f"value. Rename it; or, to keep both as text: ALTER TABLE projects ALTER {column} TYPE VARCHAR.",
        column=name,
    )


def _wider(old: str, new: str, as_text: bool) -> str | None:
    """
    >>> _wider("BIGINT", "FLOAT", False), _wider("BIGINT", "VARCHAR", False), _wider("BIGINT[]", "VARCHAR", False)
    ('DOUBLE', None, 'VARCHAR[]')
    """
    both = (old, new)
    if old == new:
        return old
    if old.endswith("[]") or new.endswith("[]"):
        inner = _wider(old.removesuffix("[]"), new.removesuffix("[]"), as_text=True)
        return inner and f"{inner}[]"
    if any(kind.endswith("]") or kind.startswith(("STRUCT", "MAP", "UNION")) for kind in both):
        return None
    if _WHOLE.issuperset(both):
        return "HUGEINT" if any("HUGE" in kind or kind == "UBIGINT" for kind in both) else "BIGINT"
    if all(kind in _WHOLE or kind.startswith(("FLOAT", "DOUBLE", "DECIMAL")) for kind in both):
        return "DOUBLE"
    if all(kind in ("DATE", "TIMESTAMP", "TIMESTAMP_S", "TIMESTAMP_MS", "TIMESTAMP_NS") for kind in both):
        return "TIMESTAMP_NS" if "TIMESTAMP_NS" in both else "TIMESTAMP"
    if set(both) == {"DATE", "TIMESTAMP WITH TIME ZONE"}:
        return "TIMESTAMP WITH TIME ZONE"
    return "VARCHAR" if as_text or old == "VARCHAR" else None
