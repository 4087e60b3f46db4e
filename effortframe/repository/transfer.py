"""Moves tables between DuckDB and a verb as single Arrow values."""

import re
from collections import Counter

import numpy as np
import polars as pl
import pyarrow as pa

from effortframe.errors import DataError, listing
from effortframe.repository.engine import as_frame, identifier
from effortframe.repository.shapes import Ids, Shape

ROW = "__effortframe_row"
# One type serves every verb. Whole numbers and Booleans travel as numbers, and ids as text.
RESULT = (
    "STRUCT(rows BIGINT[], cells MAP(VARCHAR, VARCHAR)[], numbers DOUBLE[][], texts VARCHAR[][], lists VARCHAR[][][])"
)
_PARTS = {"numbers": pl.Float64(), "texts": pl.String(), "lists": pl.List(pl.String)}


def slots(shape: Shape) -> list[tuple[str, int]]:
    """Where each added column travels: the part of the result, and its place there, from 1."""
    taken: Counter[str] = Counter()
    found = []
    for kind in shape.adds.values():
        kind = ("VARCHAR[]" if kind.listed else "VARCHAR") if isinstance(kind, Ids) else kind
        part = {"VARCHAR": "texts", "VARCHAR[]": "lists"}.get(kind, "numbers")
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
    stand_in = pl.repeat(None, sent.height, dtype=pl.List(pl.Null), eager=True)
    columns = (sent.get_column(field.name, default=stand_in).alias(field.name) for field in empty_row.type)
    return pl.DataFrame(list(columns))


def numbered(frame: pl.DataFrame) -> pl.DataFrame:
    """With row numbers, nested too, which show where each row of the verb's result came from."""
    return frame.with_columns(pl.struct(pl.int_range(1, pl.len() + 1).alias(ROW)))


def pack(result: pl.DataFrame, shape: Shape, carrier: pl.DataFrame | None) -> pa.Array:
    # A group takes the first row, for its types, and then its own labels as changed cells.
    rows = result[ROW].struct.field(ROW) if ROW in result.columns else pl.repeat(1, result.height, eager=True)
    if carrier is not None and shape.groups is None:
        _refuse_lost_columns(result, shape)
    parts: dict[str, list[pl.Series]] = {part: [] for part in _PARTS}
    for name, (part, _) in zip(shape.adds, slots(shape), strict=True):
        column = result.get_column(name, default=pl.repeat(None, result.height, eager=True))
        parts[part].append(column.cast(_PARTS[part]))
    fields = {
        "rows": _as_one(rows.cast(pl.Int64).to_arrow()),
        "cells": _as_one(_changed_cells(result, carrier if shape.rewrites else None, rows - 1, shape)),
    }
    for part, columns in parts.items():
        values = pl.concat([pl.Series(dtype=_PARTS[part]), *columns], rechunk=True).to_arrow()
        fields[part] = _as_one(pa.LargeListArray.from_arrays(np.arange(len(columns) + 1) * result.height, values))
    return pa.StructArray.from_arrays(list(fields.values()), list(fields))


def _as_one(values: pa.Array) -> pa.Array:
    return pa.LargeListArray.from_arrays([0, len(values)], values)


def _changed_cells(result: pl.DataFrame, carrier: pl.DataFrame | None, rows: pl.Series, shape: Shape) -> pa.Array:
    """For each row, the cells that the verb changed, as text by column name."""
    changes = [pl.DataFrame(schema={"row": pl.Int64, "name": pl.String, "value": pl.String})]
    for new in result:
        if carrier is None or new.name not in carrier.columns or new.name in shape.adds or new.dtype.is_nested():
            continue
        old = carrier[new.name].gather(rows)
        if old.dtype.is_numeric() and new.dtype.is_float():
            old = old.cast(new.dtype)
        where = old.ne_missing(new).arg_true() if old.dtype == new.dtype else pl.int_range(len(new), eager=True)
        found = pl.DataFrame({"row": where.cast(pl.Int64), "value": new.gather(where).cast(pl.String)})
        changes.append(found.select("row", name=pl.lit(new.name), value="value"))
    cells = pl.concat(changes).sort("row").rechunk()
    offsets = np.r_[0, np.bincount(cells["row"], minlength=result.height).cumsum()].astype(np.int32)
    return pa.MapArray.from_arrays(offsets, cells["name"].to_arrow(), cells["value"].to_arrow())


def _refuse_lost_columns(result: pl.DataFrame, shape: Shape) -> None:
    """Polars would keep these beside the verb's own columns; the macro cannot."""
    lost = [
        name
        for name in result.columns
        if name not in shape.adds and (name.strip().lower() in shape.adds or re.fullmatch(shape.drops, name))
    ]
    if lost:
        raise DataError(
            f"In SQL, {listing(map(repr, lost))} cannot be told from the columns that this macro adds. Rename yours "
            f"first: SELECT * RENAME ({identifier(lost[0])} AS {identifier('my_' + lost[0])})."
        )
