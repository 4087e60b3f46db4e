"""Projects as arrays: what every method works on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np
import polars as pl

from effortframe.core.arrays import Bools, Floats, Ints
from effortframe.data.names import IMPUTED, find, has_own, resolve, values_of
from effortframe.errors import listing

Kind = Literal["number", "date", "category"]


@dataclass(frozen=True)
class Feature:
    name: str
    kind: Kind
    position: int  # among the features as the user listed them
    levels: tuple[str, ...] = ()
    is_size: bool = False

    def label(self, value: float) -> str | None:
        """An encoded value as a reader would write it."""
        if np.isnan(value):
            return None
        if self.kind == "category":
            return self.levels[int(value)]
        return str(np.datetime64(int(value), "D")) if self.kind == "date" else f"{value:.6g}"


@dataclass(frozen=True)
class Projects:
    """Rows are in order of `project_id` and features in order of name, so neither order can change a result.

    `values` has one column per feature: a category is the index of its level, a date is days, and a gap is NaN.
    A subset keeps every level, so a method must count levels from `values`, never from `Feature.levels`.
    """

    features: tuple[Feature, ...]
    values: Floats
    effort: Floats
    size: Floats
    start: Floats
    finish: Floats
    measured: Bools  # the effort was recorded, not imputed
    rows: Ints  # positions in `source`
    source: pl.DataFrame
    source_ids: pl.Series | None

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def names(self) -> list[str]:
        return [feature.name for feature in self.features]

    @property
    def ids(self) -> pl.Series:
        """`project_id`, or row position where the frame has none."""
        if self.source_ids is None:
            return pl.Series("project_id", self.rows, dtype=pl.Int64)
        return self.source_ids[self.rows]

    @cached_property
    def is_category(self) -> Bools:
        return np.array([feature.kind == "category" for feature in self.features], dtype=bool)

    @cached_property
    def is_size(self) -> Bools:
        return np.array([feature.is_size for feature in self.features], dtype=bool)

    @cached_property
    def gaps(self) -> Bools:
        return np.isnan(self.values)

    @cached_property
    def unrecorded(self) -> Bools:
        """The gaps, and the cells that `impute` had already filled in the source."""
        return self.gaps | was_imputed(self.source, self.names)[self.rows] if "imputed" in self.source else self.gaps

    @property
    def complete(self) -> Bools:
        return np.asarray(~self.gaps.any(axis=1))

    @property
    def numbers(self) -> Floats:
        return self.values[:, ~self.is_category]

    @property
    def codes(self) -> Ints:
        """The categories as integers, with -1 for a gap."""
        return np.fmax(self.values[:, self.is_category], -1).astype(np.intp)

    @property
    def when(self) -> Floats:
        """The start in days, or else the finish; NaN with neither."""
        return np.where(np.isnan(self.start), self.finish, self.start)

    @property
    def listed(self) -> list[int]:
        """The feature columns, in the order in which the user listed them."""
        return sorted(range(len(self.features)), key=lambda column: self.features[column].position)

    @property
    def source_order(self) -> Ints:
        """Puts results back into the order of the frame's rows."""
        place = np.full(self.source.height, -1)
        place[self.rows] = np.arange(len(self))
        return place[place >= 0]

    def arranged(self, column: Floats) -> Floats:
        """A whole column of the source, in the order of these rows."""
        return column if self._in_source_order else column.take(self.rows)

    @cached_property
    def _in_source_order(self) -> bool:
        return np.array_equal(self.rows, np.arange(self.source.height))

    def take(self, which: Ints | Bools) -> Self:
        rows = np.flatnonzero(which) if which.dtype == bool else which
        arrays = ("values", "effort", "size", "start", "finish", "measured", "rows")
        return replace(self, **{name: getattr(self, name).T.take(rows, axis=-1).T for name in arrays})

    def select(self, which: Ints | Bools) -> Self:
        """The same projects with fewer features."""
        kept = np.arange(len(self.features))[which]
        return replace(self, features=tuple(self.features[column] for column in kept), values=self.values[:, kept])

    def with_values(self, values: Floats) -> Self:
        """Other feature values. Where size is a feature, it follows."""
        size = values[:, self.is_size][:, 0] if self.is_size.any() else self.size
        return replace(self, values=values, size=size)

    def unfinished(self) -> Self:
        """As they stood before they started, so that nothing learnt later can reach their estimates."""
        return replace(self, effort=np.full(len(self), np.nan), measured=np.zeros(len(self), bool))

    def logged(self) -> Self:
        """With the logs of effort and of the size feature."""
        values = self.values.copy(order="K")
        values[:, self.is_size] = np.log(values[:, self.is_size])
        return replace(self, values=values, effort=np.log(self.effort))

    def columns(self, names: Sequence[str]) -> list[int]:
        known = self.names
        return [known.index(resolve(known, name)) for name in names]

    def column(self, name: str) -> pl.Series:
        """Any column of the source frame, for these rows."""
        return values_of(self.source, resolve(self.source.columns, name)).gather(self.rows)

    def name_rows(self, which: Bools) -> str:
        """The first few of some projects, for a message. `which` marks rows, or cells."""
        which = which.reshape(len(self), -1).sum(axis=1) > 0
        count, first = int(which.sum()), self.take(np.flatnonzero(which)[:5])
        noun, labels = ("row", first.rows + 1) if self.source_ids is None else ("project", first.ids)
        return f"{noun}{'s' if count > 1 else ''} {listing(labels, count)}"


def was_imputed(frame: pl.DataFrame, names: Sequence[str]) -> Bools:
    """Which cells of these columns `impute` filled in."""
    filled = np.zeros((frame.height, len(names)), bool)
    for index, name in enumerate(names if has_own(frame, IMPUTED) else ()):
        if (own := find(frame.columns, name)) is not None:
            filled[:, index] = frame["imputed"].list.contains(own).fill_null(False).to_numpy()
    return filled
