"""Attaches a repository's file for the length of one operation.

DuckDB allows one writer or any number of readers, and a lock lasts as long as the attachment. A write is made in
place: it commits to the write-ahead log, and one checkpoint, under a rollback copy, then moves it into the file.
"""

import os
import random
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from io import FileIO
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import RLock

import duckdb

from effortframe.database import Connection, literal, scratch, single
from effortframe.errors import DataError, Option, warn
from effortframe.repository import locks, rollback
from effortframe.repository.format import migrate

CATALOG = "repository"
# The oldest DuckDB that can open the file.
STORAGE_VERSION = "v1.4.0"
# How POSIX, Windows and another connection of this process each say that the file is held.
_HELD = ("Conflicting lock", "already open", "another process", "Unique file handle conflict")
# One thread's closing must not fall between another's taking of the process's lock and its moving of it.
_door = RLock()

State = tuple[tuple[int, int, int] | None, ...]


@contextmanager
def attached(connection: Connection, path: Path, *, write: bool, timeout: float) -> Iterator[None]:
    """Make the file the default database, waiting up to `timeout` seconds for others to let go of it."""
    file = _wait_for(connection, path, write, timeout)
    try:
        connection.execute(f"USE {CATALOG}")
        with ExitStack() as stack:
            if write:
                stack.enter_context(_checkpointed(connection, path, file))
            yield
    finally:
        _release(connection, file)


def is_attached(connection: Connection) -> bool:
    """After a disk error, DuckDB may refuse everything, even to detach, until it is restarted."""
    with suppress(duckdb.Error):
        return bool(single(connection, f"SELECT count(*) FROM duckdb_databases() WHERE database_name = '{CATALOG}'"))
    return True


def is_database(path: Path) -> bool:
    """Asks DuckDB, which does not open a file that another connection of this process is writing."""
    with scratch() as connection, _door:
        try:
            connection.execute(f"ATTACH {literal(str(path))} AS {CATALOG} (TYPE duckdb, READ_ONLY)")
        except duckdb.Error as error:
            if "Unique file handle conflict" not in str(error):
                with path.open("rb") as file:
                    return file.read(12)[8:] == b"DUCK"
        _release(connection, None)
    return True


def create(path: Path) -> State | None:
    """An empty repository, which appears whole or not at all. Of two that try at once, the second gets None."""
    try:
        with TemporaryDirectory(prefix=".effortframe-", dir=path.parent) as folder:
            draft = Path(folder, "draft.duckdb")
            with scratch() as connection:
                connection.execute(
                    f"ATTACH {literal(str(draft))} AS {CATALOG} (STORAGE_VERSION '{STORAGE_VERSION}'); USE {CATALOG}"
                )
                migrate(connection, 0)
                connection.execute("CHECKPOINT")
            untouched = _state(draft)
            try:
                os.link(draft, path)
            except OSError:  # taken meanwhile, or a file system without hard links
                if path.exists():
                    return None
                draft.rename(path)
            return untouched
    except OSError as error:
        raise DataError(f"Cannot create {path}. {error.strerror}.") from None
    except duckdb.Error as error:
        raise _refusal(path, error, "create") from None


def remove_if_untouched(connection: Connection, path: Path, untouched: State) -> None:
    with suppress(DataError, OSError):
        file = _wait_for(connection, path, write=True, timeout=0)
        try:
            if _state(path) == untouched:
                path.unlink()
        finally:
            _release(connection, file)


@contextmanager
def _checkpointed(connection: Connection, path: Path, file: FileIO | None) -> Iterator[None]:
    log, copy = _log_of(path), rollback.copy_of(path)
    try:
        if file:
            rollback.save(connection, file, path)
            rollback.create_beside(path, log)
    except OSError as error:
        with suppress(OSError):
            copy.unlink()
        raise DataError(f"Nothing was changed. Cannot write beside {path}. {error.strerror}.") from error

    def checkpoint() -> None:
        connection.execute(f"CHECKPOINT {CATALOG}")
        copy.unlink(missing_ok=True)
        if not _state(path)[1]:
            log.unlink(missing_ok=True)

    try:
        yield
    except BaseException:
        with suppress(duckdb.Error, OSError):
            checkpoint()  # of a migration, or of what a killed client left
        raise
    try:
        checkpoint()
    except (duckdb.Error, OSError) as error:
        warn(f"The change is stored, but in {log}. Keep that beside the repository until the next write. {error}")


def _wait_for(connection: Connection, path: Path, write: bool, timeout: float) -> FileIO | None:
    connection.execute("SET checkpoint_threshold = '1000 TB'")  # no checkpoint but ours
    deadline = time.monotonic() + timeout
    while True:
        try:
            with _door:
                return _acquire(connection, path, write)
        except InterruptedError:
            continue
        except BlockingIOError as error:
            if time.monotonic() >= deadline:
                raise DataError(
                    f"{path} is in use by another program, and stayed locked for {timeout:g} s. Nothing was changed. "
                    "Try again, raise ",
                    Option("timeout", of="connect"),
                    ", or close any DuckDB client that has the file open.",
                ) from error
        except OSError as error:
            raise DataError(f"Cannot open {error.filename or path}. {error.strerror}.") from None
        time.sleep(random.SystemRandom().uniform(0.005, 0.05))


def _acquire(connection: Connection, path: Path, write: bool) -> FileIO | None:
    """One attempt. `BlockingIOError` says that the file is held, and `InterruptedError` that it changed meanwhile."""
    before = _state(path)
    if not path.is_file():  # ATTACH would create it
        raise DataError(
            f"There is no repository at {path}. To start one, connect with ", Option("write", True, "connect"), "."
        )
    try:
        mode = "READ_WRITE" if write else "READ_ONLY"
        connection.execute(f"ATTACH {literal(str(path))} AS {CATALOG} (TYPE duckdb, {mode})")
    except duckdb.Error as error:
        if _is_held(path, error):
            raise BlockingIOError from error
        if (rollback.copy_of(path).exists() and _mended(path)) or _state(path) != before:
            raise InterruptedError from error
        raise _refusal(path, error, "open") from None
    if os.name != "posix":  # Windows locks by handle, and lets no second one read
        return None
    file = None
    try:
        locks.take_over(file := FileIO(path, "r+" if write else "r"))
        if _state(path) != before:
            raise InterruptedError
        if not any(rollback.torn(file, path)):  # DuckDB reads a block only when it needs it
            return file
    except BaseException:
        _release(connection, file)
        raise
    _release(connection, file)
    _mended(path)
    raise InterruptedError


def _is_held(path: Path, error: duckdb.Error) -> bool:
    """DuckDB blames process 0 both for a holder that it cannot see and for a lock that failed without one."""
    if "PID 0" in str(error):
        return not locks.are_unavailable(path)
    return any(phrase in str(error) for phrase in _HELD)


def _mended(path: Path) -> bool:
    try:
        return rollback.restore(path)
    except PermissionError:
        raise DataError(f"A write to {path} was cut short. Someone who may write to it must open it once.") from None


def _release(connection: Connection, file: FileIO | None) -> None:
    with _door:
        try:
            with suppress(duckdb.Error):
                connection.execute(
                    f"USE memory; SET checkpoint_on_detach = 'DISABLED'; DETACH {CATALOG}; RESET checkpoint_on_detach"
                )
        finally:
            if file:
                file.close()


def _refusal(path: Path, error: duckdb.Error, verb: str) -> DataError:
    if "Could not set lock" in str(error):
        return DataError(
            f"Cannot {verb} {path}: its file system gives no locks, as is common on network shares. Keep the "
            f"repository on a local disk, or mount the share with locking."
        )
    return DataError(f"Cannot {verb} {path} as an effortframe repository. {error}")


def _log_of(path: Path) -> Path:
    return path.with_name(f"{path.name}.wal")


def _state(path: Path) -> State:
    """Changes with every commit."""

    def of(part: Path) -> tuple[int, int, int] | None:
        with suppress(FileNotFoundError, NotADirectoryError):
            if (status := part.stat()).st_size:
                return status.st_ino, status.st_size, status.st_mtime_ns
        return None

    return of(path), of(_log_of(path))
