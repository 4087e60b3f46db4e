"""The format version of a repository, and the steps from each version to the next.

Version n is what the files `sql/format/n_*.sql` make of version n - 1.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

import duckdb

from effortframe.database import Connection, identifier, plain_errors, script, single, transaction
from effortframe.errors import DataError
from effortframe.repository.columns import mend_types
from effortframe.repository.views import write_scores, write_views
from effortframe.resources import SQL

STEPS = SQL / "format"


def current_version() -> int:
    return max(int(step.name.partition("_")[0]) for step in STEPS.glob("*_*.sql"))


def stored_version(connection: Connection, name: str) -> int:
    """Refuses a newer version, and a database that is not a repository."""
    marked = single(
        connection,
        "SELECT count(*) FROM duckdb_tables() "
        "WHERE database_name = current_database() AND schema_name = 'main' AND table_name = 'effortframe_format'",
    )
    version: int | None = single(connection, "SELECT max(version) FROM effortframe_format") if marked else None
    if version is None:
        raise DataError(
            f"{name} is a DuckDB database, but not an effortframe repository, so it was left alone. Choose another "
            "path; or, to use the SQL macros on its tables, call ef.install(duckdb.connect(path))."
        )
    if version > current_version():
        raise DataError(
            f"{name} has format version {version}, which is newer than this effortframe reads "
            f"({current_version()}). Upgrade effortframe."
        )
    return version


def migrate(connection: Connection, version: int) -> None:
    """Bring a repository of `version`, or an empty database (0), up to date, wholly or not at all."""
    with plain_errors(f"Cannot bring the repository to format {current_version()}. "), transaction(connection):
        for step in range(version + 1, current_version() + 1):
            for file in sorted(STEPS.glob(f"{step}_*.sql")):
                connection.execute(file.read_text("utf-8"))
            connection.execute("INSERT INTO effortframe_format VALUES (?)", [step])
        mend_types(connection)
        write_views(connection)


@contextmanager
def as_current(connection: Connection) -> Iterator[None]:
    """Shows a file of version 1 as it would be after migrating, through temporary views, without writing to it."""

    def temporary() -> set[tuple[str, str]]:
        query = "SELECT table_type, table_name FROM information_schema.tables WHERE table_catalog = 'temp'"
        return {("VIEW" if kind == "VIEW" else "TABLE", name) for kind, name in connection.execute(query).fetchall()}

    before = temporary()
    # Behind views, since what a reader inserted into a temporary table would vanish without a word.
    connection.execute(script("format/2_tables.sql").replace("CREATE TABLE ", "CREATE OR REPLACE TEMP TABLE absent_"))
    for name in ("total_ledger", "forecast_ledger"):
        connection.execute(f"CREATE OR REPLACE TEMP VIEW {name} AS FROM absent_{name}")
    write_scores(connection, "TEMP")
    added = temporary() - before
    try:
        yield
    finally:
        with suppress(duckdb.Error):
            connection.execute("".join(f"DROP {kind} temp.{identifier(name)};" for kind, name in added))
