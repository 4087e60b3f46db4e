"""Moves tables between DuckDB and a verb as single Arrow values."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
from numpy.typing import NDArray

from effortframe.bridge.shapes import Like, Shape
from effortframe.core.arrays import Ints
from effortframe.data.interchange import as_frame
from effortframe.data.names import fold, values_of
from effortframe.database import identifier
from effortframe.errors import DataError, listing, warn

ROW = "__effortframe_row"
# One type serves every verb. Whole numbers and Booleans travel as numbers, and ids and dates as text.
RESULT = (
    "STRUCT(rows BIGINT[], cells MAP(VARCHAR, VARCHAR)[], numbers DOUBLE[][], texts VARCHAR[][], lists VARCHAR[][][])"
)
_PARTS = {"numbers": pl.Float64(), "texts": pl.String(), "lists": pl.List(pl.String)}


def slots(shape: Shape) -> list[tuple[str, int]]:
    """Where each added column travels: the part of the result, and its place there, from 1."""
    taken: Counter[str] = Counter()
    found = []
    for kind in shape.adds.values():
        kind = ("VARCHAR[]" if kind.listed else "VARCHAR") if isinstance(kind, Like) else kind
        part = "lists" if kind.endswith("[]") else "numbers" if kind in ("DOUBLE", "BIGINT", "BOOLEAN") else "texts"
        taken[part] += 1
        found.append((part, taken[part]))
    return found


def unpack(empty_row: pa.ChunkedArray, rows: pa.ChunkedArray) -> pl.DataFrame:
    """A table, in order.

    Columns that were not sent get stand-ins, so that a verb can suggest their names and refuse to overwrite them. The
    stand-ins are nested, which no verb takes for data.
    """
    sent = as_frame(pa.Table.from_struct_array(rows.combine_chunks().flatten()))
    if not sent[ROW].is_sorted():
        sent = sent.sort(ROW)
    stand_in = _gaps(sent.height, pl.List(pl.Null))
    return pl.DataFrame([sent.get_column(field.name, default=stand_in).alias(field.name) for field in empty_row.type])


def numbered(frame: pl.DataFrame) -> pl.DataFrame:
    """With row numbers, nested too, which show where each row of the verb's result came from."""
    return frame.hstack([pl.Series(ROW, np.arange(frame.height)).to_frame().to_struct(ROW)])


def pack(result: pl.DataFrame, shape: Shape, carrier: pl.DataFrame | None) -> pa.Array:
    """The answer has a place for each row of the carrier, unless the shape `rearranges` them or has no carrier."""
    # A group takes the first row, for its types, and then its own labels as changed cells.
    rows = result[ROW].struct.unnest()[ROW].to_numpy() if ROW in result.columns else np.zeros(result.height, np.intp)
    places, height = np.arange(result.height), result.height
    if carrier is not None and shape.groups is None:
        refuse_lost_columns(result, shape, carrier)
    if carrier is not None and not shape.rearranges:
        if (np.diff(rows) <= 0).any():
            raise ValueError("The verb repeats or reorders rows, and does not declare it.")
        places, height = rows, carrier.height
    source_row, taken = np.zeros((2, height), np.int64)
    source_row[places], taken[places] = rows + 1, np.arange(result.height)
    parts: dict[str, list[pl.Series]] = {part: [] for part in _PARTS}
    for name, (part, _) in zip(shape.adds, slots(shape), strict=True):
        if name not in result.columns or not result.height:
            parts[part].append(_gaps(height, _PARTS[part]))
        else:
            parts[part].append((result[name] if height == result.height else result[name][taken]).cast(_PARTS[part]))
    changes = _changes(result, carrier, rows, shape) if carrier is not None and shape.rewrites else []
    fields = {"rows": _as_one(arrow(source_row)), "cells": _as_one(_by_row(changes, places, height))}
    for part, columns in parts.items():
        values = pl.concat([pl.Series(dtype=_PARTS[part]), *columns], rechunk=True).to_arrow()
        fields[part] = _as_one(pa.LargeListArray.from_arrays(arrow(np.arange(len(columns) + 1) * height), values))
    return pa.StructArray.from_arrays(list(fields.values()), list(fields))


def arrow(values: Sequence[Any] | NDArray[Any]) -> pa.Array:
    """`pa.array` would import pandas, which takes longer than most queries."""
    return pl.Series(values).to_arrow()


def _gaps(height: int, dtype: pl.DataType) -> pl.Series:
    return pl.Series([None], dtype=dtype).new_from_index(0, height)


def _as_one(values: pa.Array) -> pa.Array:
    return pa.LargeListArray.from_arrays(arrow([0, len(values)]), values)


def _changes(result: pl.DataFrame, carrier: pl.DataFrame, rows: Ints, shape: Shape) -> list[tuple[Ints, pl.Series]]:
    """For each column that the verb changed, where it did, and the new cells as text."""
    changes, in_place = [], np.array_equal(rows, np.arange(carrier.height))
    if given := [name for name in carrier.columns if shape.renames.get(name.lower()) == "effort"]:
        result = result.rename({"effort": given[0]}, strict=False)
    for name, dtype in result.schema.items():
        if name not in carrier.columns or name in shape.adds or dtype.is_nested():
            continue
        new, old = values_of(result, name), values_of(carrier, name) if in_place else values_of(carrier, name)[rows]
        if dtype == pl.String and (old.dtype.is_numeric() or old.dtype == pl.Null) and new.count() and not old.count():
            raise DataError(f"Column {name!r} has no values, and its type cannot hold text. Cast it to VARCHAR.")
        if old.dtype.is_numeric() and new.dtype.is_float():
            old = old.cast(new.dtype)
        where = np.flatnonzero(old.ne_missing(new).to_numpy()) if old.dtype == new.dtype else np.arange(len(new))
        if len(where):
            changes.append((where, new[where].cast(pl.String).alias(name)))
    return changes


def _by_row(changes: list[tuple[Ints, pl.Series]], places: Ints, height: int) -> pa.Array:
    """A map from column name to cell, for each place in the answer."""
    place = places[np.concatenate([np.empty(0, np.intp), *(where for where, _ in changes)])]
    order = np.argsort(place, kind="stable")
    column = np.repeat(np.arange(len(changes)), [len(where) for where, _ in changes])
    names = pl.Series([cells.name for _, cells in changes], dtype=pl.String)[column[order]]
    cells = pl.concat([pl.Series(dtype=pl.String), *(cells for _, cells in changes)], rechunk=True)[order]
    offsets = np.r_[0, np.bincount(place, minlength=height).cumsum()].astype(np.int32)
    return pa.MapArray.from_arrays(arrow(offsets), names.to_arrow(), cells.to_arrow())


def refuse_lost_columns(result: pl.DataFrame, shape: Shape, carrier: pl.DataFrame) -> None:
    """Polars would keep these beside the verb's own columns, or replace them; the macro cannot."""
    present = set(map(fold, carrier.columns))
    absent = {name: needs for name, needs in shape.only_with.items() if not present.intersection(needs)}
    taken = {*shape.adds, *(name.lower() for name in shape.renames)} - absent.keys()
    others = (name for name in result.columns if name not in (*shape.adds, *shape.renames.values()))
    lost = [name for name in others if fold(name) in taken or re.fullmatch(shape.drops, name)]
    lost += [name for name in shape.only_with if name in carrier.columns and name not in absent]
    if unsent := [name for name in absent if name in result.columns and name not in carrier.columns]:
        needed = " or ".join(map(repr, absent[unsent[0]]))
        warn(f"SQL adds {listing(map(repr, unsent))} only to a table that has a column {needed}.")
    if lost:
        raise DataError(
            f"In SQL, {listing(map(repr, lost))} cannot be told from the columns that this macro adds. Rename yours "
            f"first: SELECT * RENAME ({identifier(lost[0])} AS {identifier('my_' + lost[0])})."
        )
