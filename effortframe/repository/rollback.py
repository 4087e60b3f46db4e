"""The rollback copy, `FILE.rollback`, which mends what a kill in the middle of a checkpoint leaves.

A checkpoint puts new data in free blocks and then switches the header, so it is atomic but for one thing: it rewrites
blocks of metadata in place, and one that is half written fails its checksum. The copy holds the headers and those
blocks alone. Putting one back undoes no commit, since all that the header does not cover is in the write-ahead log.
"""

import os
import shutil
import struct
from collections.abc import Iterator
from contextlib import suppress
from io import FileIO
from pathlib import Path

import numpy as np

from effortframe.database import Connection, single

_HEADERS = 3 * 4096
_PLACE = struct.Struct("<QQ")  # of a block: its offset and its length


def copy_of(path: Path) -> Path:
    return path.with_name(f"{path.name}.rollback")


def save(connection: Connection, file: FileIO, path: Path) -> None:
    """`file` is the default database, open and locked."""
    size = single(connection, "SELECT block_size FROM pragma_database_size() WHERE database_name = current_database()")
    blocks = connection.execute("SELECT block_id FROM pragma_metadata_info()").fetchall()
    copy_of(path).unlink(missing_ok=True)
    create_beside(path, copy_of(path))
    with copy_of(path).open("wb") as copy:
        copy.write(os.pread(file.fileno(), _HEADERS, 0))
        for offset in (_HEADERS + block * size for (block,) in blocks):
            copy.write(_PLACE.pack(offset, size) + os.pread(file.fileno(), size, offset))
        copy.flush()
        os.fsync(copy.fileno())
    with suppress(OSError):  # makes the name survive a power cut, where the file system can
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def torn(file: FileIO, path: Path) -> Iterator[tuple[int, bytes]]:
    """The offset and the saved content of each block that is half written."""
    with suppress(FileNotFoundError), copy_of(path).open("rb") as copy:
        if copy.read(_HEADERS) != os.pread(file.fileno(), _HEADERS, 0):
            return  # a checkpoint has been completed since, by whichever client
        while len(place := copy.read(_PLACE.size)) == _PLACE.size:
            offset, size = _PLACE.unpack(place)
            if _is_whole(saved := copy.read(size), size) and not _is_whole(os.pread(file.fileno(), size, offset), size):
                yield offset, saved


def restore(path: Path) -> bool:
    """Whether anything was torn. Raises `BlockingIOError` while another process has the file."""
    import fcntl

    with FileIO(path, "r+") as file:
        fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        blocks = list(torn(file, path))
        for offset, saved in blocks:
            os.pwrite(file.fileno(), saved, offset)
        os.fsync(file.fileno())
    return bool(blocks)


def create_beside(path: Path, companion: Path) -> None:
    """An empty file, if there is none, for those who may use `path` and nobody else: mode, owners and ACL."""
    try:
        companion.touch(0o600, exist_ok=False)
    except FileExistsError:
        return
    status = path.stat()
    with suppress(OSError):  # as far as this user and file system may; under another group it stays private
        os.chown(companion, -1, status.st_gid)
        shutil.copystat(path, companion)
        os.chown(companion, status.st_uid, -1)


def _is_whole(block: bytes, size: int) -> bool:
    """A block opens with DuckDB's checksum of the rest."""
    if not size or len(block) != size or size % 8:
        return False
    words = np.frombuffer(block, "<u8")
    return bool(words[0] == 5381 ^ np.bitwise_xor.reduce(words[1:] * np.uint64(0xBF58476D1CE4E5B9)))
