"""Tells a repository from a data file."""

import os
from pathlib import Path

_PAGE = 4096


def repository_at(source: object) -> Path | None:
    """The source's path, if it is a DuckDB file by its content.

    Closing a file drops the lock of any DuckDB connection that this process has on it, so a file with the size of a
    database, which is whole pages, is left to DuckDB.
    """
    if not isinstance(source, str | os.PathLike) or not (path := Path(source).expanduser()).is_file():
        return None
    if (size := path.stat().st_size) and not size % _PAGE:
        from effortframe.repository.file import is_database  # DuckDB is slow to import

        return path if is_database(path.resolve()) else None
    with path.open("rb") as file:
        return path if file.read(12)[8:] == b"DUCK" else None
