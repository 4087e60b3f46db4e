"""Estimates of the same projects under other values of their features."""

from collections.abc import Iterable, Mapping
from math import prod
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from effortframe.data.names import find, refuse_overwrite
from effortframe.data.validation import SIZE_RANGE
from effortframe.errors import DataError, Option, listing
from effortframe.estimation.learnt import Batch, batch_order, distribution_of
from effortframe.estimation.notes import notes, thin_history
from effortframe.registry import check_between

if TYPE_CHECKING:
    from effortframe.estimation.fitted import Fitted, Vary

MOST_ROWS = 1_000_000
NO_CAUSE = "This is an association in past projects, not a cause."
_COLUMNS = ("project_id", "scenario", "estimate", "low", "high", "change", "outside", "notes")


def scenarios(fitted: "Fitted", new: pl.DataFrame, vary: "Vary", level: float) -> pl.DataFrame:
    check_between("level", level, 0, 1)
    grid = _grid(vary, new.height)
    refuse_overwrite(grid, _COLUMNS, "what_if")
    known = [*fitted.learnt.history.names, *["size"] * fitted.learnt.has_sizes]
    for name in grid.columns:
        if find(known, name) is None:
            raise DataError(
                f"The model does not read {name!r}, so varying it would change nothing. Add it to ",
                Option("features"),
                f". It reads: {listing(map(repr, dict.fromkeys(known)), most=20) or 'nothing'}.",
                column=name,
            )
    # A project with no value of its own is compared with the estimate that a gap gives.
    new = new.with_columns(pl.lit(None).alias(name) for name in grid.columns if find(new.columns, name) is None)
    projects = fitted.encode(new)
    order = projects.source_order
    standing = distribution_of(fitted.batches(projects)).point[order]
    project, scenario = np.divmod(np.arange(new.height * grid.height), grid.height)
    # A scenario's size is a definite one.
    replaced = ["project_id", *grid.columns, *(SIZE_RANGE if find(grid.columns, "size") else ())]
    varied = new.with_row_index("__row").drop(filter(None, (find(new.columns, name) for name in replaced)))[project]
    try:
        batches = fitted.batches(fitted.encode(varied.hstack(grid[scenario])))
    except DataError as error:
        raise DataError("In ", Option("vary"), ": ", error) from None
    each = distribution_of(batches)
    low, high = each.interval(level)
    noted = pl.concat(_noted(batch, grid.columns, level) for batch in batches)[batch_order(batches)]
    return pl.DataFrame(
        {
            "project_id": projects.ids[order].gather(project),
            "scenario": scenario + 1,
            **grid[scenario].to_dict(),
            "estimate": each.point,
            "low": low,
            "high": high,
            "change": each.point / standing[project] - 1,
            **noted.to_dict(),
        },
        nan_to_null=True,
    )


def _grid(vary: "Vary", projects: int) -> pl.DataFrame:
    """Every combination, with the last feature changing fastest."""
    if not isinstance(vary, Mapping) or not vary or not all(isinstance(name, str) for name in vary):
        raise DataError(Option("vary"), f" must give the values to try for at least one feature; got {vary!r}.")
    columns = []
    for name, given in vary.items():
        values = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
        if not values:
            raise DataError(Option("vary"), f" has no value for {name!r}.", column=name)
        column = pl.Series(name, values, strict=False)
        columns.append(column.cast(pl.Float64) if column.dtype.is_numeric() else column)
    if (rows := max(projects, 1) * prod(map(len, columns))) > MOST_ROWS:
        raise DataError(
            f"That would be {rows:,} rows, past the limit of {MOST_ROWS:,}. Try fewer in ", Option("vary"), "."
        )
    places = np.indices([len(column) for column in columns]).reshape(len(columns), -1)
    return pl.DataFrame([column.gather(place) for column, place in zip(columns, places, strict=True)])


def _noted(batch: Batch, varied: list[str], level: float) -> pl.DataFrame:
    """An estimate's notes speak only of numbers far out. A scenario is held to the history's very range."""
    past, new, outside = batch.pipeline.history, batch.encoded, np.zeros(len(batch.rows), bool)
    said: list[pl.Series | pl.Expr] = [notes(batch, thin_history(batch, {"this range": (1 + level) / 2}))]
    if find(varied, "size") or any(find(varied, name) for name in new.select(new.is_size).names):
        outside |= (new.size < past.size.min()) | (new.size > past.size.max())
    for column, feature in enumerate(new.features):
        if not find(varied, feature.name) or feature.is_size:
            continue
        cells, seen = new.values[:, column], past.values[:, column]
        if feature.plain and not feature.discrete:
            beyond = (cells < (least := np.nanmin(seen))) | (cells > (most := np.nanmax(seen)))
            span = f" ({feature.label(least)} to {feature.label(most)})"
        else:
            beyond, span = feature.unfamiliar(cells, seen), ""
        outside |= beyond
        said.append(pl.when(pl.Series(beyond)).then(pl.lit(f"This {feature.name} is outside the history{span}.")))
    text = pl.concat_str(*said, pl.lit(NO_CAUSE), separator=" ", ignore_nulls=True)
    return pl.select(outside=pl.Series(outside), notes=text)
