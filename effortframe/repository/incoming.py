"""Turns what `load` was given into a frame with roles and ids, and says where it came from."""

import hashlib
import io
import os
import re
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from inspect import signature
from pathlib import Path
from typing import Any, NamedTuple, cast

import polars as pl

from effortframe.data.interchange import beyond_the_calendar
from effortframe.data.names import ROLE_OPTIONS, Frame, as_list, chosen, eager, find, fold
from effortframe.data.prepare import Ordinals, arranged, level_key, ordinal_levels
from effortframe.data.presets import Preset, PresetLike, preset_for
from effortframe.errors import DataError, quietly, unknown
from effortframe.io.header import SEARCHED_ROWS
from effortframe.io.labels import is_named_as_id, is_phase
from effortframe.io.read import as_texts, read, read_table

File = str | os.PathLike[str]
Source = Frame | File | Sequence[File]

_KIND_OPTIONS = tuple(name for name in list(signature(arranged).parameters)[2:] if name != "preset")
_VERSION = re.compile(r"(?i)(?<![a-z])version")
_READ_OPTIONS = tuple(signature(read).parameters)[1:]


class Incoming(NamedTuple):
    frame: pl.DataFrame  # with roles, not yet validated
    name: str
    digest: Future[str]
    id_column: str | None  # as the caller named it
    is_file: bool
    preset: PresetLike | None
    tracker: Preset | None  # the preset, if its rows are versions of tickets
    ranked: dict[str, list[str]]  # the levels of each ordinal column
    codes: set[str]  # the columns whose numbers are only labels
    repeated: list[str]  # the headers that a file has more than once


def receive(
    source: Source, preset: PresetLike | None, options: dict[str, Any], stored_text: Callable[[], Mapping[str, bool]]
) -> Incoming:
    """`stored_text` gives what `text_columns` says of the repository."""
    listed: list[Any] = list(source) if isinstance(source, list | tuple) else [source]
    is_file = bool(listed) and all(isinstance(part, str | os.PathLike) for part in listed)
    known = (*ROLE_OPTIONS, *_KIND_OPTIONS, *(_READ_OPTIONS if is_file else ()))
    options = {name: value for name, value in options.items() if value is not None}
    for name in options.keys() - known:
        raise unknown("option for loading a " + ("file" if is_file else "frame"), name, known)
    tracker = found if preset is not None and (found := preset_for(preset)).latest else None
    if is_file:
        frame, name = _read(listed, preset, options, stored_text()), ", ".join(Path(path).name for path in listed)
        digest = _meanwhile(_digest, listed)
        repeated = [] if tracker else _repeated(listed, frame.columns, options)
    else:
        frame, name = eager(cast(Frame, source), "What to load, if not a path,"), "(frame)"
        digest, repeated = _meanwhile(fingerprint, frame.clone()), []
    sources = {role: options.get(option) for option, role in ROLE_OPTIONS.items()}
    kinds = {option: options[option] for option in _KIND_OPTIONS if option in options}
    result = arranged(frame, sources, preset=preset, **kinds)
    ranked = _ranked(frame, result, sources, kinds.get("ordinal"))
    named = (column.name for column in result if is_named_as_id(column) and not is_phase(column.name, result.columns))
    codes = {*named, *_codes(frame, options)}
    return Incoming(result, name, digest, options.get("id"), is_file, preset, tracker, ranked, codes, repeated)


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

    def flat(column: pl.Series) -> pl.Series:
        dtype = column.dtype
        if dtype.is_nested() or isinstance(dtype, pl.Binary | pl.Duration | pl.Object | pl.BaseExtension):
            return pl.Series(column.name, map(repr, column.to_list()), pl.String)
        if beyond_the_calendar(column) is not None:
            return column.to_physical()
        return column.dt.convert_time_zone("UTC") if isinstance(dtype, pl.Datetime) and dtype.time_zone else column

    digest = hashlib.sha256()
    for part in pl.DataFrame(list(map(flat, frame))).iter_slices(250_000):
        part.write_csv(text := io.BytesIO())
        digest.update(text.getbuffer())
    return digest.hexdigest()


def _meanwhile(hashing: Callable[[Any], str], content: object) -> Future[str]:
    """A hash takes a quarter of a large load, and is needed only at its end."""
    pool = ThreadPoolExecutor(1)
    digest = pool.submit(hashing, content)
    pool.shutdown(wait=False)
    return digest


def _digest(paths: list[File]) -> str:
    """Of the files' bytes, one after another."""
    digest = hashlib.sha256()
    for path in paths:
        with Path(path).expanduser().open("rb") as file:
            hashlib.file_digest(file, lambda: digest)
    return digest.hexdigest()


def _codes(frame: pl.DataFrame, options: Mapping[str, Any]) -> list[str]:
    return [*chosen(frame, options.get("categorical")), *filter(_VERSION.search, frame.columns)]


def _read(
    paths: list[File], preset: PresetLike | None, options: dict[str, Any], stored_text: Mapping[str, bool]
) -> pl.DataFrame:
    reading = {option: options[option] for option in _READ_OPTIONS if option in options}

    def extend(option: str, more: list[str]) -> None:
        reading[option] = [*as_texts(reading.get(option)), *more]

    if preset:
        extend("null_values", list(preset_for(preset).gaps))
    frame = read(paths, **reading)
    ids, codes = find(frame.columns, str(options.get("id", "project_id"))), _codes(frame, options)

    def is_text(column: pl.Series) -> bool:
        """A file with few rows can make text look like something else, and 1.10 would be stored as 1.1."""
        name = "project_id" if column.name == ids else column.name.lower()
        if column.dtype.is_integer():  # 2.0 is pandas' way to write 2, unless values are stored that way
            return stored_text.get(name, False)
        if column.name in (ids, *codes):
            return column.dtype.is_float()
        return name in stored_text and column.dtype in (pl.Float64, pl.Boolean)

    if retyped := [column.name for column in frame if is_text(column)]:
        extend("text", retyped)
        with quietly():
            frame = read(paths, **reading)
    return frame


def _repeated(paths: list[File], columns: list[str], options: Mapping[str, Any]) -> list[str]:
    """`read` calls a second Labels `Labels_2`, but so might the file: its own header says which."""
    numbered, found = [name for name in columns if f"{name}_2" in columns], set[str]()
    layout = {option: options.get(option) for option in ("sheet", "separator", "quote", "encoding")}
    for path in paths if numbered else ():
        with quietly(), suppress(DataError):
            for row in read_table(os.fspath(path), header=0, footer=0, **layout).cells.head(SEARCHED_ROWS).iter_rows():
                cells = [fold(str(cell)) for cell in row]
                found.update(name for name in numbered if cells.count(fold(name)) > 1)
    return sorted(found)
