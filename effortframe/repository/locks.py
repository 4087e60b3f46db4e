"""Makes DuckDB's lock on a file proof against the rest of this process.

DuckDB takes a POSIX lock, which belongs to the process: it is gone as soon as any thread closes any descriptor of the
file, as copying it does, or even a refused `duckdb.connect`. Linux also has locks that belong to one open file, and
the two kinds exclude each other. Elsewhere DuckDB's lock stands as it is.
"""

import os
import struct
import sys
from io import FileIO
from pathlib import Path
from weakref import WeakSet

_holders: WeakSet[FileIO] = WeakSet()


def are_unavailable(path: Path) -> bool:
    """Whether the file system refuses a lock for some other reason than that it is held."""
    import fcntl

    with FileIO(path) as file:
        try:
            fcntl.lockf(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except OSError as error:
            return not isinstance(error, BlockingIOError | PermissionError)
    return False


if sys.platform == "linux":
    import fcntl

    def take_over(file: FileIO) -> None:
        """Move the process's lock to `file`, with no moment at which a writer could get in.

        Raises `BlockingIOError` if it was lost already, or a reader came between.
        """
        try:
            _lock(file, fcntl.F_RDLCK, fcntl.F_OFD_GETLK)
        except OSError:  # a file system without them
            return
        _holders.add(file)
        try:
            fcntl.lockf(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            _lock(file, fcntl.F_RDLCK)
            fcntl.lockf(file, fcntl.LOCK_UN)
            if file.writable():
                _lock(file, fcntl.F_WRLCK)
        except PermissionError as error:  # as SMB says it
            raise BlockingIOError from error

    def _lock(file: FileIO, kind: int, command: int = fcntl.F_OFD_SETLK) -> None:
        fcntl.fcntl(file, command, struct.pack("hhqqi0q", kind, os.SEEK_SET, 0, 0, 0))

    def _let_go() -> None:
        """A forked child would otherwise keep the lock for as long as it lives."""
        for file in _holders:
            file.close()

    os.register_at_fork(after_in_child=_let_go)
else:

    def take_over(file: FileIO) -> None:
        pass
