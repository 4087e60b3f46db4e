"""Attaches a repository's file for the length of one operation.

DuckDB allows one writer or any number of readers, and a lock lasts as long as the attachment.
"""

import glob
import os
import random
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

import duckdb

from effortframe.database import Connection, literal, scratch, single
from effortframe.errors import DataError
from effortframe.repository.format import migrate

CATALOG, _ORIGINAL = "repository", "repository_original"
# The oldest DuckDB that can open the file.
STORAGE_VERSION = "v1.4.0"
# How POSIX, Windows and another connection of this process each say that the file is held.
_HELD = ("Could not set lock", "already open", "another process", "Unique file handle conflict")


@contextmanager
def attached(connection: Connection, path: Path, *, write: bool, timeout: float) -> Iterator[None]:
    """Make the file the default database, waiting up to `timeout` seconds for others to let go of it."""
    if not path.is_file():  # ATTACH would create it
        raise DataError(f"There is no repository at {path}. To start one, connect with write=True.")
    redraft = write and os.name == "posix"  # Windows cannot replace an open file
    name = _ORIGINAL if redraft else CATALOG
    _attach(connection, path, name, "READ_WRITE" if write else "READ_ONLY", timeout)
    try:
        with _redrafted(connection, path) if redraft else nullcontext():
            connection.execute(f"USE {CATALOG}")
            yield
    finally:
        _detach(connection, name)


def is_attached(connection: Connection) -> bool:
    """After a disk error, DuckDB may refuse everything, even to detach, until it is restarted."""
    with suppress(duckdb.Error):
        names = literal([CATALOG, _ORIGINAL])
        return bool(single(connection, f"SELECT count(*) FROM duckdb_databases() WHERE database_name IN {names}"))
    return True


def create(path: Path) -> None:
    """An empty repository, which appears whole or not at all. Of two processes that try at once, the first wins."""
    try:
        with TemporaryDirectory(prefix=".effortframe-", dir=path.parent) as folder:
            draft = Path(folder, "draft.duckdb")
            with scratch() as connection:
                _attach(connection, draft, CATALOG, f"STORAGE_VERSION {literal(STORAGE_VERSION)}", 0)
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


@contextmanager
def _redrafted(connection: Connection, path: Path) -> Iterator[None]:
    """Work on a copy, which takes the place of the locked original only when it is complete.

    DuckDB's own transactions are not enough: a checkpoint rewrites metadata blocks in place, and a kill in the middle
    of that write leaves a file that no longer opens.
    """
    draft = path.with_name(f"{path.name}.draft")
    try:
        connection.execute(f"CHECKPOINT {_ORIGINAL}")  # does nothing, unless another client left a write-ahead log
        # Closing any handle on a file gives up the process's lock on it, so this one stays open to the end.
        with path.open("rb") as original:
            try:
                _discard(draft)
                _copy(original, draft)
                _attach(connection, draft, CATALOG, "READ_WRITE", 0)
                yield
                connection.execute(f"CHECKPOINT {CATALOG}; USE memory; DETACH {CATALOG}")
                draft.replace(path)
            except BaseException:
                _detach(connection, CATALOG)
                _discard(draft)
                raise
    except (OSError, duckdb.IOException, duckdb.FatalException) as error:
        raise DataError(f"Nothing was changed. Cannot write {path}: {error}") from error
    with suppress(OSError):  # makes the new name survive a power cut, where the file system can
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def _copy(original: BinaryIO, draft: Path) -> None:
    status = os.fstat(original.fileno())
    with draft.open("xb") as copy:
        for owner in (-1, status.st_uid):  # the group, and then the owner, as far as this user may
            with suppress(OSError):
                os.chown(draft, owner, status.st_gid)
        with suppress(OSError):
            draft.chmod(status.st_mode)
        shutil.copyfileobj(original, copy)
        copy.flush()
        os.fsync(copy.fileno())


def _discard(draft: Path) -> None:
    for leftover in (draft, *draft.parent.glob(f"{glob.escape(draft.name)}.wal*")):
        leftover.unlink(missing_ok=True)


def _detach(connection: Connection, name: str) -> None:
    with suppress(duckdb.Error):
        connection.execute(f"USE memory; DETACH {name}")


def _identity(path: Path) -> tuple[int, int] | None:
    return ((status := path.stat()).st_ino, status.st_mtime_ns) if path.exists() else None


def _attach(connection: Connection, path: Path, name: str, option: str, timeout: float) -> None:
    deadline = time.monotonic() + timeout
    while True:
        try:
            before = _identity(path)
            connection.execute(f"ATTACH {literal(str(path))} AS {name} (TYPE duckdb, {option})")
            if name != _ORIGINAL or before == _identity(path):
                return
            _detach(connection, name)  # another writer replaced the file meanwhile, so this lock guards nothing
        except duckdb.Error as error:
            if not any(phrase in str(error) for phrase in _HELD):
                raise DataError(f"Cannot open {path} as an effortframe repository. {error}") from None
            if time.monotonic() >= deadline:
                raise DataError(
                    f"{path} is in use by another program, and stayed locked for {timeout:g} s. Nothing was changed. "
                    "Try again, raise `timeout`, or close any DuckDB client that has the file open."
                ) from error
        time.sleep(random.SystemRandom().uniform(0.005, 0.05))
