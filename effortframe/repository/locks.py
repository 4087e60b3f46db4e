"""Makes DuckDB's lock on a file proof against the rest of this process.

DuckDB takes a POSIX lock, which belongs to the process: it is gone as soon as any thread closes any descriptor of the
file, as copying it does, or even a refused `duckdb.connect`. Linux also has locks that belong to one open file, and
the two kinds exclude each other. Elsewhere DuckDB's lock stands as it is.
"""

import os
import struct
import sys
from io import FileIO
from weakref import WeakSet

_holders: WeakSet[FileIO] = WeakSet()

if sys.platform == "linux":
    import fcntl

    def take_over(file: FileIO) -> None:
        """Move the process's lock to `file`, with no moment at which a writer could get in.

        Raises `BlockingIOError` if it was lost already, or a reader came between.
        """
        fcntl.lockf(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        _lock(file, fcntl.F_RDLCK)
        fcntl.lockf(file, fcntl.LOCK_UN)
        if file.writable():
            _lock(file, fcntl.F_WRLCK)

    def _lock(file: FileIO, kind: int) -> None:
        _holders.add(file)
        fcntl.fcntl(file, fcntl.F_OFD_SETLK, struct.pack("hhqqi0q", kind, os.SEEK_SET, 0, 0, 0))

    def _let_go() -> None:
        """A forked child would otherwise keep the lock for as long as it lives."""
        for file in _holders:
            file.close()

    os.register_at_fork(after_in_child=_let_go)
else:

    def take_over(file: FileIO) -> None:
        pass
