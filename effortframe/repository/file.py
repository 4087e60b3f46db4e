"""Attaches a repository's file for the length of one operation.

DuckDB allows one writer or any number of readers, and a lock lasts as long as the attachment.
"""

import os
import random
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

from effortframe.errors import DataError
from effortframe.repository.engine import Connection, literal, scratch
from effortframe.repository.format import migrate

CATALOG = "repository"
# The oldest DuckDB that can open the file.
STORAGE_VERSION = "v1.4.0"
# How POSIX, Windows and another connection of this process each say that the file is held.
_HELD = ("Could not set lock", "already open", "another process", "Unique file handle conflict")


@contextmanager
def attached(connection: Connection, path: Path, *, write: bool, timeout: float) -> Iterator[None]:
    """Make the file the default database, waiting up to `timeout` seconds for others to let go of it."""
    if not path.is_file():  # ATTACH would create it
        raise DataError(f"There is no repository at {path}. To start one, connect with write=True.")
    _attach(connection, path, "READ_WRITE" if write else "READ_ONLY", timeout)
    try:
        connection.execute(f"USE {CATALOG}")
        yield
    finally:
        # Detaching also tries a checkpoint. If the disk is full, what was committed stays safe in the write-ahead log.
        with suppress(duckdb.Error):
            connection.execute(f"USE memory; DETACH {CATALOG}")


def create(path: Path) -> None:
    """An empty repository, which appears whole or not at all. Of two processes that try at once, the first wins."""
    try:
        with TemporaryDirectory(prefix=".effortframe-", dir=path.parent) as folder:
            draft = Path(folder, "draft.duckdb")
            with scratch() as connection:
                _attach(connection, draft, f"STORAGE_VERSION {literal(STORAGE_VERSION)}", 0)
                connection.execute(f"USE {CATALOG}")
                migrate(connection, 0)
                connection.execute("CHECKPOINT")
            try:
                os.link(draft, path)
            except OSError:  # taken meanwhile, or a file system without hard links
                if not path.exists():
                    draft.rename(path)
    except OSError as error:
        raise DataError(f"Cannot create {path}. {error.strerror}.") from None


def _attach(connection: Connection, path: Path, option: str, timeout: float) -> None:
    deadline = time.monotonic() + timeout
    while True:
        try:
            connection.execute(f"ATTACH {literal(str(path))} AS {CATALOG} (TYPE duckdb, {option})")
            return
        except duckdb.Error as error:
            if not any(phrase in str(error) for phrase in _HELD):
                raise DataError(f"Cannot open {path} as an effortframe repository. {error}") from None
            if time.monotonic() >= deadline:
                raise DataError(
                    f"{path} is in use by another program, and stayed locked for {timeout:g} s. Nothing was changed. "
                    "Try again, raise `timeout`, or close any DuckDB client that has the file open."
                ) from error
        time.sleep(random.SystemRandom().uniform(0.005, 0.05))
