"""Tells a repository from a data file."""

import os
from pathlib import Path


def repository_at(source: object) -> Path | None:
    """The source's path, if it is a DuckDB file by its content."""
    if not isinstance(source, str | os.PathLike) or not (path := Path(source).expanduser()).is_file():
        return None
    with path.open("rb") as file:
        return path if file.read(12)[8:] == b"DUCK" else None
