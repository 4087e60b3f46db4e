"""Turns what `load` was given into a frame with roles and ids, and says where it came from."""

import hashlib
import io
import os
from collections.abc import Collection, Mapping
from inspect import signature
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from effortframe.data import isbsg
from effortframe.data.names import ROLE_OPTIONS, Frame, as_list, chosen, eager, find, fold
from effortframe.data.prepare import Ordinals, arranged, level_key, ordinal_levels
from effortframe.errors import unknown
from effortframe.io.read import as_texts, read

Source = Frame | str | os.PathLike[str]

_KIND_OPTIONS = ("categorical", "ordinal", "headers")
_READ_OPTIONS = tuple(signature(read).parameters)[1:]


class Incoming(NamedTuple):
    frame: pl.DataFrame  # with roles, not yet validated
    name: str
    digest: str
    id_column: str | None  # as the caller named it
    is_file: bool
    ranked: dict[str, list[str]]  # the levels of each ordinal column


def receive(source: Source, preset: str | None, options: dict[str, Any], stored_text: Collection[str]) -> Incoming:
    """`stored_text` is what `text_columns` says of the repository."""
    is_file = isinstance(source, str | os.PathLike)
    known = (*ROLE_OPTIONS, *_KIND_OPTIONS, *(_READ_OPTIONS if is_file else ()))
    options = {name: value for name, value in options.items() if value is not None}
    for name in options.keys() - known:
        raise unknown("option for loading a " + ("file" if is_file else "frame"), name, known)
    if isinstance(source, str | os.PathLike):
        frame, name = _read(source, preset, options, stored_text), Path(source).name
        with Path(source).expanduser().open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
    else:
        frame, name = eager(source, "What to load, if not a path,"), "(frame)"
        digest = fingerprint(frame)
    sources = {role: options.get(option) for option, role in ROLE_OPTIONS.items()}
    kinds = {option: options[option] for option in _KIND_OPTIONS if option in options}
    result = arranged(frame, sources, preset=preset, **kinds)
    ranked = _ranked(frame, result, sources, kinds.get("ordinal"))
    return Incoming(result, name, digest, options.get("id"), is_file, ranked)


def _ranked(
    given: pl.DataFrame, result: pl.DataFrame, sources: Mapping[str, str | None], ordinal: Ordinals
) -> dict[str, list[str]]:
    """By the names that the columns have once they have their roles."""
    roles = {fold(column): role for role, column in sources.items() if column}
    if not isinstance(ordinal, Mapping):
        ordinal = ordinal_levels(given, [name for name in as_list(ordinal) if find(given.columns, name)])
    named = ((find(result.columns, roles.get(fold(name), name)), levels) for name, levels in ordinal.items())
    return {name: list(map(level_key, levels)) for name, levels in named if name}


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


def _read(
    path: str | os.PathLike[str], preset: str | None, options: dict[str, Any], stored_text: Collection[str]
) -> pl.DataFrame:
    reading = {option: options[option] for option in _READ_OPTIONS if option in options}

    def extend(option: str, more: list[str]) -> None:
        reading[option] = [*as_texts(reading.get(option)), *more]

    if preset == "isbsg":
        extend("null_values", isbsg.gap_words())
    frame = read(path, **reading)
    ids, codes = find(frame.columns, str(options.get("id", "project_id"))), chosen(frame, options.get("categorical"))

    def is_text(column: pl.Series) -> bool:
        """A file with few rows can make text look like something else, and 1.10 would be stored as 1.1."""
        if column.name == ids:
            return column.dtype.is_float() or (column.dtype.is_integer() and "project_id" in stored_text)
        return (
            column.name.lower() in stored_text and column.dtype in (pl.Float64, pl.Boolean) and column.name not in codes
        )

    if retyped := [column.name for column in frame if is_text(column)]:
        extend("text", retyped)
        frame = read(path, **reading)
    return frame
