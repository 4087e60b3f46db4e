"""A team's projects in one DuckDB file."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from datetime import date
from functools import partial
from pathlib import Path
from threading import RLock
from typing import Any, Literal, Self

import duckdb
import polars as pl

from effortframe.bridge.macros import Bridge
from effortframe.data.names import Frame, eager
from effortframe.data.presets import PresetLike
from effortframe.database import Connection, fetch, plain_errors, scratch, single, storable, transaction
from effortframe.errors import DataError, Option, distinct, quietly, warn
from effortframe.models.base import ModelLike
from effortframe.registry import check_between, check_choice
from effortframe.repository import file, ledger
from effortframe.repository.columns import mend_types, text_columns
from effortframe.repository.format import as_current, current_version, migrate, stored_version
from effortframe.repository.incoming import Source, receive
from effortframe.repository.interruption import Foreground
from effortframe.repository.load import Load, merge
from effortframe.repository.views import write_views

Params = Sequence[Any] | Mapping[str, Any] | None
_READING = (duckdb.StatementType.SELECT,)
_SHADOWS = "SELECT count(*) FROM information_schema.tables WHERE table_catalog = 'temp' AND table_name ILIKE 'projects'"


def connect(path: str | os.PathLike[str] | None = None, *, write: bool = False, timeout: float = 30) -> "Repository":
    """Open a repository: read-only, unless `write`, which also creates a missing file.

    With no path, or `":memory:"`, it is a writable one in memory. The file is held only while a call runs; a call that
    finds it held waits up to `timeout` seconds.

    >>> with connect() as repo:
    ...     print(repo.load(pl.DataFrame({"project_id": ["007"], "size": [120], "effort": [900]})))
    ...     repo.sql("SELECT project_id, effort / size FROM projects").row(0)
    Load 1 of (frame): 1 inserted, 0 updated, 0 unchanged, 0 rejected.
    ('007', 7.5)
    """
    return Repository(path, write=write, timeout=timeout)


class Repository:
    """What `connect` returns. Each call is one transaction, and sees the file as it then is."""

    _bridge: Bridge | None

    def __init__(self, path: str | os.PathLike[str] | None = None, *, write: bool = False, timeout: float = 30) -> None:
        if timeout != 0:
            check_between("timeout", timeout, 0)
        self.path = None if path is None or path == ":memory:" else Path(path).expanduser().resolve()
        self.writable, self.timeout = write or self.path is None, timeout
        self._turn, self._closed, self._foreground = RLock(), False, Foreground()
        self._untouched: file.State | None = None  # of a file that this object created
        self._start()
        if self.path is None:
            self._connection.execute(f"ATTACH ':memory:' AS {file.CATALOG}; USE {file.CATALOG}")
            migrate(self._connection, 0)
            return
        self._may_create = write
        with self._holding(write=False):
            stale = write and not self._is_current()
            # An empty file is taken away again if its first load is refused, perhaps in another process.
            self._may_create = write and not single(self._connection, "SELECT count(*) FROM loads")
        if stale:
            with self._writing() as connection:
                write_views(connection)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Repository {self.path or 'in memory'}, {'writable' if self.writable else 'read-only'}>"

    def close(self) -> None:
        self._closed = True
        self._connection.close()

    def load(
        self,
        source: Source,
        *,
        preset: PresetLike | None = None,
        invalid: Literal["raise", "drop"] = "raise",
        blanks: Literal["overwrite", "keep"] = "overwrite",
        **options: Any,
    ) -> Load:
        """Insert or update the projects of a frame, a file or a list of files by `project_id`, wholly or not at all.

        `options` are those of `prepare` (`id`, `effort`, `size`...) and, for a file, of `read` (`sheet`...). New
        columns are added, and stored columns that the source lacks are left alone. A gap in the source replaces the
        stored value, with a warning, unless `blanks="keep"`. The tables `loads`, `changes` and `rejected_rows` keep
        the counts, every replaced value, and the rows that `invalid="drop"` set aside.
        """
        self._require_writable()
        with self._leaving_no_empty_file(), quietly() as messages:
            check_choice("value of blanks", blanks, ("overwrite", "keep"))
            incoming = receive(source, preset, options, self._text_columns)
            with self._writing() as connection:
                load = merge(connection, incoming, invalid, keep_stored=blanks == "keep")
        for message in messages:  # only now are they true
            warn(message)
        return load

    def record(
        self,
        estimates: Frame,
        *,
        model: ModelLike | None = None,
        features: str | Sequence[str] | None = None,
        level: float | None = None,
        history: Frame | None = None,
        at: date | None = None,
        name: str | None = None,
        members: Frame | None = None,
        by: str | Sequence[str] | None = None,
    ) -> int:
        """Add what `estimate`, `portfolio` or `forecast` gave to its ledger. Returns the number of rows.

        A frame does not say how it was made, so give the `model` (or any label), `features` and `level`; what is left
        out stays null. The data hash is that of `history`, by default all the stored projects. `at` is when the
        estimates were made, in UTC, by default now.

        Totals and forecasts with one `name` are revisions of one plan. A total can be scored only with its `members`,
        the frame that `portfolio` was given; `by` names its groups, if they are not the columns before `projects`.
        """
        self._require_writable()
        results = eager(estimates, "`estimates`")
        table, rows = ledger.entries(results, name, None if members is None else eager(members, "`members`"), by)
        rows = rows.with_columns(**ledger.described(results, model, features, level, at))
        with self._writing() as connection:
            return ledger.append(connection, table, rows, None if history is None else eager(history, "`history`"))

    def sql(self, query: str, params: Params = None, **tables: Frame) -> pl.DataFrame:
        """Run SQL with every macro at hand, and return the last statement's result.

        `params` fill that statement's `?` or `$name`. Each keyword is a frame for the query to read as a table:
        `repo.sql("FROM estimate('projects', 'bids')", bids=frame)`. Several statements are one transaction.
        """
        with self._turn, plain_errors():
            self._require_open()
            statements = self._connection.extract_statements(query)
            if any(statement.type == duckdb.StatementType.TRANSACTION for statement in statements):
                raise DataError("Leave out BEGIN, COMMIT and ROLLBACK: the statements of one call are one transaction.")
            write = self.writable and any(statement.type not in _READING for statement in statements)
            self._bridge = self._bridge or Bridge(self._connection, self._foreground.wrap)
            with (
                self._holding(write) as version,
                nullcontext() if version == current_version() else as_current(self._connection),
                self._registered(tables),
                self._bridge.relaying() as messages,
                quietly() as own,
            ):
                result = self._execute(statements, params, write)
        for message in distinct([*messages, *own]):
            warn(message)
        return result

    def _execute(self, statements: Sequence[duckdb.Statement], params: Params, write: bool) -> pl.DataFrame:
        connection, result = self._connection, pl.DataFrame()
        with transaction(connection):
            for statement in statements:
                query = partial(fetch, connection, statement.query, params if statement is statements[-1] else None)
                result = self._foreground.run(connection, query)
                if write and statement.type not in _READING:
                    self._refuse_shadow()
                    mend_types(connection)
                    write_views(connection)
        return result

    def _text_columns(self) -> dict[str, bool]:
        with self._cursor(write=False) as connection:
            return text_columns(connection)

    def _start(self) -> None:
        self._connection = scratch()
        self._bridge = None  # until the first query

    def _require_open(self) -> None:
        if self._closed:
            raise DataError("This repository is closed. Connect again.")

    def _require_writable(self) -> None:
        if not self.writable:
            raise DataError(
                f"{self.path} is open read-only. To change it, connect with ", Option("write", True, "connect"), "."
            )

    def _refuse_shadow(self) -> None:
        """The stored views would be written for the wrong columns."""
        if single(self._connection, _SHADOWS):
            raise DataError("A temporary table named `projects` hides the stored one. Give it another name.")

    def _is_current(self) -> bool:
        """In format and in its views, which go stale when another client changes the rules."""
        try:
            single(self._connection, "SELECT count(*) FROM (FROM quality_audit LIMIT 1)")
        except duckdb.Error:
            return False
        return stored_version(self._connection, str(self.path)) == current_version()

    @contextmanager
    def _holding(self, write: bool) -> Iterator[int]:
        """The repository as the default database, and its format version."""
        with self._turn, plain_errors():
            self._require_open()
            if self.path is None:
                yield current_version()
                return
            if self._may_create and not self.path.exists():
                self._untouched = file.create(self.path)
            try:
                with file.attached(self._connection, self.path, write=write, timeout=self.timeout):
                    # An older format is read as it is, so that a reader never needs the right to write.
                    if (version := stored_version(self._connection, str(self.path))) < current_version() and write:
                        migrate(self._connection, version)
                    yield current_version() if write else version
                    self._may_create &= not write
            finally:
                if file.is_attached(self._connection):
                    with suppress(duckdb.Error):  # the lock is gone
                        self._connection.execute("PRAGMA disable_checkpoint_on_shutdown")
                    self._connection.close()
                    self._start()

    @contextmanager
    def _leaving_no_empty_file(self) -> Iterator[None]:
        try:
            yield
        except BaseException:
            with self._turn:
                if self.path and self._untouched and not self._closed:
                    file.remove_if_untouched(self._connection, self.path, self._untouched)
            raise

    @contextmanager
    def _cursor(self, write: bool) -> Iterator[Connection]:
        """A connection of its own, where no temporary table can stand in for a stored one."""
        with self._holding(write), self._connection.cursor() as cursor, plain_errors("Nothing was changed. "):
            cursor.execute(f"USE {file.CATALOG}")
            yield cursor

    @contextmanager
    def _writing(self) -> Iterator[Connection]:
        with self._cursor(write=True) as cursor, transaction(cursor):
            yield cursor

    @contextmanager
    def _registered(self, tables: Mapping[str, Frame]) -> Iterator[None]:
        frames = {name: storable(eager(frame, f"`{name}`")).to_arrow() for name, frame in tables.items()}
        try:
            for name, frame in frames.items():
                self._connection.register(name, frame)
            yield
        finally:
            for name in frames:
                self._connection.unregister(name)
