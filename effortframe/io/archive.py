"""The container of a saved model: a zip of one JSON manifest and some Parquet tables. Neither can hold code."""

import io
import json
import os
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from effortframe.errors import DataError

MANIFEST = "effortframe-model.json"
MOST_BYTES = 2**32
_PAGE = 4096
_DAMAGE = (EOFError, KeyError, OSError, RuntimeError, ValueError)  # as `zipfile` and `json` report it
_NAME_AT = 30  # in a zip: where the name of its first member starts


class Archive(NamedTuple):
    manifest: dict[str, Any]
    tables: Mapping[str, pl.DataFrame]


def is_archive(source: object) -> bool:
    """By content. A file of whole pages may be a database, whose lock closing it would drop; no archive is one."""
    if not isinstance(source, str | os.PathLike) or not os.path.isfile(path := os.path.expanduser(source)):
        return False
    if not os.path.getsize(path) % _PAGE:
        return False
    with open(path, "rb") as file:
        return file.read(_NAME_AT + len(MANIFEST))[_NAME_AT:] == MANIFEST.encode()


def packed(archive: Archive) -> bytes:
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as file:
        file.writestr(zipfile.ZipInfo(MANIFEST), json.dumps(archive.manifest, indent=1), zipfile.ZIP_DEFLATED)
        for name, table in archive.tables.items():
            table.write_parquet(part := io.BytesIO())
            file.writestr(zipfile.ZipInfo(f"{name}.parquet"), part.getvalue(), zipfile.ZIP_DEFLATED)
    return buffer.getvalue() + b"\0" * (not buffer.tell() % _PAGE)


def unpacked(source: Path | io.BytesIO) -> Archive:
    """Each member's checksum is verified as it is read."""
    try:
        with zipfile.ZipFile(source) as file:
            if sum(member.file_size for member in file.infolist()) > MOST_BYTES:
                raise DataError(f"{source} unpacks to more than the limit of {MOST_BYTES // 2**30} GB.")
            names = [name for name in file.namelist() if name.endswith(".parquet")]
            tables = {name.removesuffix(".parquet"): pl.read_parquet(file.read(name)) for name in names}
            return Archive(json.loads(file.read(MANIFEST)), tables)
    except DataError:
        raise
    except (zipfile.BadZipFile, zlib.error, pl.exceptions.PolarsError, *_DAMAGE) as error:
        raise DataError(f"The saved model {source} is damaged ({error}). Restore it from a copy.") from None
