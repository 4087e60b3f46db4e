"""Several files as one table."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import polars as pl

from effortframe.data.names import find
from effortframe.errors import DataError, quietly, warn
from effortframe.io.table import Table


def aligned(tables: list[Table]) -> Iterator[Table]:
    """Each table under the names that the earlier ones gave its columns: `effort` follows `Effort`."""
    known: list[str] = []
    for place, table in enumerate(tables, 1):
        own = table.cells.columns
        free = [name for name in known if name not in own]
        renames = {find(free, name): name for name in reversed(own) if free and name not in known}
        names = {old: new for new, old in renames.items() if new}
        if known and own and not names and len(free) == len(known):
            raise DataError(f"File {place} has no column in common with those before it.")
        known += [name for name in own if name not in known and name not in names]
        text = frozenset(names.get(name, name) for name in table.text)
        levels = {names.get(name, name): values for name, values in table.levels.items()}
        yield replace(table, cells=table.cells.rename(names), text=text, levels=levels) if names else table


def joined(parts: list[tuple[str, Table]], name_files: bool) -> Table:
    """Tables of one kind, each with its file's name, as one."""
    first = parts[0][1]
    if not name_files:
        return first
    cells = pl.concat([table.cells for _, table in parts], how="diagonal_relaxed")
    rows = pl.concat([table.rows.cast(pl.String) + f" of {name}" for name, table in parts])
    stored = [
        pl.DataFrame(dict(zip(table.cells.columns, table.stored, strict=False)))
        for _, table in parts
        if table.stored is not None
    ]
    return replace(first, cells=cells, rows=rows, stored=pl.concat(stored, how="diagonal") if stored else None)


def stacked(tables: list[Table], typed: Callable[[Table, set[str]], pl.DataFrame]) -> pl.DataFrame:
    """Tables of different kinds, typed and then stacked. A column on whose kind they disagree is text in all."""
    frames = [typed(table, set()) for table in tables]
    if len(frames) == 1:
        return frames[0]
    kinds: dict[str, set[object]] = {}
    for column in (column for frame in frames for column in frame if column.count()):
        dtype = column.dtype
        kind = "number" if dtype.is_numeric() else "date" if dtype in (pl.Date, pl.Datetime) else dtype
        kinds.setdefault(column.name, set()).add(kind)
    if mixed := {name for name, found in kinds.items() if len(found) > 1}:
        warn(f"The files hold different kinds of value in {sorted(mixed)}, so those columns are read as text.")
        with quietly():
            frames = [typed(table, mixed) for table in tables]
    blanked = (
        frame.with_columns(pl.lit(None).alias(name) for name in kinds if name in frame and not frame[name].count())
        for frame in frames
    )
    try:
        return pl.concat(blanked, how="diagonal_relaxed")
    except pl.exceptions.PolarsError as error:
        raise DataError(f"The files' columns do not fit together ({str(error).partition(chr(10))[0]}).") from None
