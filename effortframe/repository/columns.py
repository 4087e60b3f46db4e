"""Makes the columns of `projects` fit a load. A stored type only ever widens."""

import polars as pl

from effortframe.database import Connection, column_types, identifier, single
from effortframe.errors import DataError

_WHOLE = {sign + size for sign in ("", "U") for size in ("TINYINT", "SMALLINT", "INTEGER", "BIGINT", "HUGEINT")}


def make_room(connection: Connection, frame: pl.DataFrame) -> tuple[str, list[str]]:
    """Alter `projects` to hold `frame`, registered as `given`.

    Returns a query for its rows under the stored names and types, and the columns that were added.
    """
    stored = column_types(connection, "projects")
    names = {name.lower(): name for name in stored}
    selected, added = [], []
    for given, kind in column_types(connection, "given").items():
        name = names.get(given.lower(), given)
        column, old = identifier(name), stored.get(name)
        if old is None:
            connection.execute(f"ALTER TABLE projects ADD COLUMN {column} {kind}")
            added.append(name)
        elif frame[given].null_count() == frame.height:
            kind = old
        elif kind != old:
            # A column of gaps has no type worth keeping.
            if single(connection, f"SELECT count({column}) FROM projects"):
                kind = _wider(name, old, kind)
            if kind != old:
                connection.execute(f"ALTER TABLE projects ALTER {column} TYPE {kind}")
        selected.append(f"{identifier(given)}::{kind} AS {column}")
    return f"SELECT {', '.join(selected)} FROM given", added


def text_columns(connection: Connection) -> set[str]:
    """The columns whose cells a file's reader must keep as written, in lower case.

    A column of gaps has no type yet. The id 2.0 is pandas' way to write 2, unless ids are stored that way.
    """
    return {
        name.lower()
        for name, kind in column_types(connection, "projects").items()
        if kind == "VARCHAR"
        and single(
            connection,
            f"SELECT EXISTS (FROM projects WHERE {identifier(name)} LIKE '{'%.0' if name == 'project_id' else '%'}')",
        )
    }


def _wider(name: str, old: str, new: str) -> str:
    """
    >>> _wider("team", "BIGINT", "FLOAT"), _wider("project_id", "BIGINT", "VARCHAR")
    ('DOUBLE', 'VARCHAR')
    """
    both = (old, new)
    if _WHOLE.issuperset(both):
        return "HUGEINT" if any("HUGE" in kind or kind == "UBIGINT" for kind in both) else "BIGINT"
    if name == "project_id" or (old == "VARCHAR" and not new.endswith(("]", ")"))):
        return "VARCHAR"
    if all(kind in _WHOLE or (kind.startswith(("FLOAT", "DOUBLE", "DECIMAL")) and "[" not in kind) for kind in both):
        return "DOUBLE"
    if all(kind in ("DATE", "TIMESTAMP", "TIMESTAMP_S", "TIMESTAMP_MS", "TIMESTAMP_NS") for kind in both):
        return "TIMESTAMP_NS" if "TIMESTAMP_NS" in both else "TIMESTAMP"
    # Numbers that became text would pass for a category in every later estimate.
    raise DataError(
        f"Column {name!r} is stored as {old}, but comes as {new} in this load. Correct its values or rename it; give "
        f"the same `ordinal` if it was loaded as ranks; or, to change the stored type: ALTER TABLE projects ALTER "
        f"{identifier(name)} TYPE {new}."
    )
