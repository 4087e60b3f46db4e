"""Gives the columns of an ISBSG export their short names, and spells its values one way.

The headers, which vary by release, are data: see `metadata` in `schemas/isbsg.json`.
"""

import json
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import polars as pl

from effortframe.data.names import as_list, find, one_spelling, resolve
from effortframe.errors import DataError, listing, warn
from effortframe.resources import SCHEMAS

# A column's short name, and its header or the headers that it may have.
Headers = Mapping[str, str | Sequence[str]]

# Without one of these, projects would pass for unfinished, or a standard quality rule would be skipped.
_EXPECTED = ("effort", "data_quality", "count_approach", "normalised_effort", "resource_level")


def imported(frame: pl.DataFrame, headers: Headers) -> pl.DataFrame:
    """The export with known headers renamed. Other columns keep their names.

    >>> imported(pl.DataFrame({"FS": [80], "Industry Sector": ["Banking;"]}), {}).row(0, named=True)
    {'size': 80, 'industry': 'Banking'}
    """
    frame = frame.rename(renames(frame.columns, headers))
    absent = [name for name in _EXPECTED if name not in frame.columns]
    if 0 < len(absent) < len(_EXPECTED):  # new projects have none of them
        warn(
            f"The ISBSG export has no column for {listing(map(repr, absent))}. "
            f"If it goes by another header, give that: headers={{{absent[0]!r}: ...}}."
        )
    texts = [name for name, dtype in frame.schema.items() if dtype in (pl.String, pl.Categorical, pl.Enum)]
    frame = frame.with_columns(_cleaned(frame[name]) for name in texts if name != "project_id")
    if {"count_approach", "fp_standard"} <= set(texts):
        frame = frame.with_columns(count_approach=_versioned_approach())
    return frame


def renames(columns: Sequence[str], headers: Headers) -> dict[str, str]:
    """The short name for each column that has one. The user's `headers` come before the known ones."""
    found: dict[str, str] = {}
    for name, own in headers.items():
        present = [header for header in as_list(own) if find(columns, header)]
        column = resolve(columns, (present or as_list(own) or [name])[0])
        if found.setdefault(column, name) != name:
            raise DataError(f"Column {column!r} cannot be both {found[column]} and {name}.")
    for name, known in _metadata()["headers"].items():
        free = [column for column in columns if column not in found]
        if name not in headers and (match := _first_match(free, [*known, name], name)):
            found[match] = name
    for name in set(found.values()).intersection(columns).difference(found):
        raise DataError(f"The frame has another column named {name!r}. Rename or drop it first.")
    return found


def gap_words() -> list[str]:
    return list(_metadata()["gaps"])


@cache
def _metadata() -> dict[str, Any]:
    metadata: dict[str, Any] = json.loads((SCHEMAS / "isbsg.json").read_text("utf-8"))["metadata"]
    return metadata


def _first_match(columns: Sequence[str], headers: Sequence[str], name: str) -> str | None:
    if name in columns:  # prepared before
        return name
    keys = {_key(column): column for column in reversed(columns)}
    matches = (header if header in columns else keys.get(_key(header)) for header in headers)
    return next(filter(None, matches), None)


def _key(header: str) -> str:
    """Headers differ in case, line breaks and underscores."""
    return "".join(filter(str.isalnum, header.lower()))


def _cleaned(column: pl.Series) -> pl.Series:
    text = column.cast(pl.String).str.strip_chars().str.strip_chars_end("; ")
    text = text.set(text.str.to_lowercase().is_in(["", *map(str.lower, gap_words())]).fill_null(False), None)
    if column.name in ("data_quality", "ufp_rating"):
        return text.str.to_uppercase()
    return one_spelling(text) if column.name in _metadata()["headers"] else text


def _versioned_approach() -> pl.Expr:
    """Up to Release 11 the approach is plain IFPUG, and FP Standard has the version."""
    approach = pl.col("count_approach")
    version = pl.col("fp_standard").str.extract(r"(?i)IFPUG\s*(\d+)").cast(pl.Int64, strict=False)
    plain = approach.str.to_uppercase() == "IFPUG"
    return (
        pl.when(plain & (version >= 4))
        .then(pl.lit("IFPUG 4+"))
        .when(plain & (version < 4))
        .then(pl.lit("IFPUG old"))
        .otherwise(approach)
    )
