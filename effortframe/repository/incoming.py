"""Turns what `load` was given into a frame with roles and ids, and says where it came from."""

import hashlib
import io
import os
from inspect import signature
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from effortframe.errors import unknown
from effortframe.frames import isbsg
from effortframe.frames.names import ROLES, Frame, eager
from effortframe.frames.prepare import arranged
from effortframe.io.read import read

Source = Frame | str | os.PathLike[str]

_ROLE_OPTIONS = ("id", "effort", "size", "start", "finish")
_KIND_OPTIONS = ("categorical", "ordinal", "headers")
_READ_OPTIONS = tuple(signature(read).parameters)[1:]


class Incoming(NamedTuple):
    frame: pl.DataFrame  # with roles, not yet validated
    name: str
    digest: str


def receive(source: Source, preset: str | None, options: dict[str, Any]) -> Incoming:
    is_file = isinstance(source, str | os.PathLike)
    known = _ROLE_OPTIONS + _KIND_OPTIONS + (_READ_OPTIONS if is_file else ())
    options = {name: value for name, value in options.items() if value is not None}
    for name in options.keys() - known:
        raise unknown("option for loading a " + ("file" if is_file else "frame"), name, known)
    if isinstance(source, str | os.PathLike):
        frame, name = _read(source, preset, options), Path(source).name
        with Path(source).expanduser().open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
    else:
        frame, name = eager(source, "What to load, if not a path,"), "(frame)"
        digest = fingerprint(frame)
    sources = {role: options.get(option) for role, option in zip(ROLES, _ROLE_OPTIONS, strict=True)}
    kinds = {option: options[option] for option in _KIND_OPTIONS if option in options}
    return Incoming(arranged(frame, sources, preset=preset, **kinds), name, digest)


def fingerprint(frame: pl.DataFrame) -> str:
    """The SHA-256 of the frame as CSV, which unlike the libraries' own hashes is the same in every release."""
    odd = (pl.List, pl.Array, pl.Struct, pl.Binary, pl.Duration, pl.Object)
    flat = frame.with_columns(
        pl.Series(column.name, map(repr, column.to_list()), pl.String) for column in frame if column.dtype in odd
    )
    digest = hashlib.sha256()
    for part in flat.iter_slices(250_000):
        part.write_csv(text := io.BytesIO())
        digest.update(text.getbuffer())
    return digest.hexdigest()


def _read(path: str | os.PathLike[str], preset: str | None, options: dict[str, Any]) -> pl.DataFrame:
    chosen = {option: options[option] for option in _READ_OPTIONS if option in options}

    def extend(option: str, more: list[str]) -> None:
        given = chosen.get(option, [])
        chosen[option] = [*(given if isinstance(given, list | tuple | set) else [given]), *more]

    if preset == "isbsg":
        extend("null_values", isbsg.gap_words())
    frame = read(path, **chosen)
    named = [name for name in frame.columns if name.lower() == str(options.get("id")).strip().lower()]
    if named and frame[named[0]].dtype.is_float():  # as numbers, the ids 1.10 and 1.1 are one
        extend("text", named)
        frame = read(path, **chosen)
    return frame
