"""Questions whose answers a saved model carries, to show that it still gives the numbers that it gave."""

from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from effortframe.data.names import as_text, find, resolve, values_of
from effortframe.data.validation import checked

if TYPE_CHECKING:
    from effortframe.estimation.fitted import Fitted

Answers = Mapping[str, Mapping[str, list[float | None]]]  # by method and column

PROJECTS = 24
TOLERANCE = 1e-5  # relative; processors and builds of BLAS differ by less
_FIGURES = ("estimate", "low", "high", "expected")


def questions(fitted: "Fitted") -> Iterator[pl.DataFrame]:
    """Past projects as if new; then with gaps, with work under way, far larger, and of uncertain size."""
    efforts = ((table, find(table.columns, "effort")) for table in fitted.tables.values())
    past = next(table for table, effort in efforts if effort and table[effort].count())
    roles = checked(past)
    kept = np.flatnonzero(roles["effort"].is_not_null())
    for name in fitted.model.other_columns:
        kept = kept[as_text(values_of(past, resolve(past.columns, name))).is_not_null().to_numpy()[kept]]
    rows = kept[np.linspace(0, len(kept) - 1, min(len(kept), PROJECTS)).astype(np.intp)]
    outcomes = {find(past.columns, name) for name in ("effort", "finish_date", "finished", "spent", "start_date")}
    features = [own for name in fitted.features if (own := find(past.columns, name))]
    new = pl.DataFrame([column for column in past[rows] if column.name not in outcomes or column.name in features])
    new, roles = new if new.width else pl.DataFrame({"project_id": rows}), roles[rows]
    yield new
    gaps = {name: range(at, new.height, len(features)) for at, name in enumerate(features)}
    yield new.with_columns(_blanked(new, name, where) for name, where in gaps.items())
    yield new.with_columns(spent=roles["effort"])
    if size := find(new.columns, "size"):
        yield new.with_columns((10 * roles["size"]).alias(size))
        yield new.with_columns(size_low=roles["size"] / 2, size_high=2 * roles["size"])


def answers(fitted: "Fitted", new: pl.DataFrame, methods: Iterable[str]) -> Answers:
    asked = {"estimate": fitted.estimate, "portfolio": fitted.portfolio}
    return {method: asked[method](new).select(_FIGURES).to_dict(as_series=False) for method in methods}


def drift(then: Answers, now: Answers) -> float:
    """The largest relative change. A figure that only one of them has counts as 1."""
    old, new = (
        np.concatenate([each[method][name] for method in then for name in then[method]]).astype(float)
        for each in (then, now)
    )
    with np.errstate(all="ignore"):
        change = np.nan_to_num(np.abs(new / old - 1), nan=1)
    return float(np.where((old == new) | (np.isnan(old) & np.isnan(new)), 0, change).max())


def _blanked(frame: pl.DataFrame, name: str, rows: range) -> pl.Series:
    places = pl.Series([None if row in rows else row for row in range(frame.height)], dtype=pl.Int64)
    return values_of(frame, name).gather(places).alias(name)
