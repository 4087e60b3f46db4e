"""Projects as arrays: what every method works on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from effortframe.core.arrays import Bools, Floats, Ints
from effortframe.data.features import Feature
from effortframe.data.names import resolve
from effortframe.data.outcome import Outcome
from effortframe.errors import listing


@dataclass(frozen=True)
class Origin:
    """What is kept of the frame that projects came from. Each array has one entry per row of that frame."""

    height: int
    ids: pl.Series | None
    columns: Mapping[str, pl.Series] = field(default_factory=dict)  # those that a method reads beside the features
    filled: Mapping[str, Bools] = field(default_factory=dict)  # by feature: the cells that `impute` had filled
    dropped: tuple[Ints, Floats] | None = None  # see `marks.dropped_outliers`
    size_range: Floats | None = None  # `size_low` and `size_high`, side by side


@dataclass(frozen=True)
class Projects:
    """Rows are in order of `project_id` and features in order of name, so neither order can change a result.

    `values` has one column per feature, with cells as the feature encodes them. `size` is NaN where there is none.
    """

    features: tuple[Feature, ...]
    values: Floats
    outcome: Outcome
    size: Floats
    start: Floats
    finish: Floats
    rows: Ints  # positions in the frame
    origin: Origin

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def effort(self) -> Floats:
        return self.outcome.value

    @property
    def measured(self) -> Bools:
        return self.outcome.final

    @property
    def names(self) -> list[str]:
        return [feature.name for feature in self.features]

    @property
    def ids(self) -> pl.Series:
        """`project_id`, or row position where the frame has none."""
        if self.origin.ids is None:
            return pl.Series("project_id", self.rows, dtype=pl.Int64)
        return self.origin.ids[self.rows]

    @cached_property
    def is_category(self) -> Bools:
        return np.array([feature.discrete for feature in self.features], dtype=bool)

    @cached_property
    def is_plain(self) -> Bools:
        return np.array([feature.plain for feature in self.features], dtype=bool)

    @cached_property
    def is_size(self) -> Bools:
        return np.array([feature.is_size for feature in self.features], dtype=bool)

    @cached_property
    def gaps(self) -> Bools:
        return np.isnan(self.values)

    @cached_property
    def unrecorded(self) -> Bools:
        """The gaps, and the cells that `impute` had already filled in the frame."""
        if not self.origin.filled:
            return self.gaps
        mask = self.gaps.copy()
        for column, name in enumerate(self.names):
            if name in self.origin.filled:
                mask[:, column] |= self.origin.filled[name][self.rows]
        return mask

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
        place = np.full(self.origin.height, -1)
        place[self.rows] = np.arange(len(self))
        return place[place >= 0]

    def arranged(self, column: Floats) -> Floats:
        """A whole column of the frame, in the order of these rows."""
        return column if self._in_source_order else column.take(self.rows)

    @cached_property
    def _in_source_order(self) -> bool:
        return np.array_equal(self.rows, np.arange(self.origin.height))

    def take(self, which: Ints | Bools) -> Self:
        if which.dtype == bool and which.all():
            return self
        rows = np.flatnonzero(which) if which.dtype == bool else which.astype(np.intp, copy=False)
        arrays = {name: getattr(self, name).take(rows) for name in ("size", "start", "finish", "rows")}
        return replace(self, values=self.values.T.take(rows, axis=-1).T, outcome=self.outcome.take(rows), **arrays)

    def select(self, which: Ints | Bools) -> Self:
        """The same projects with fewer features."""
        if which.dtype == bool and which.all():
            return self
        kept = np.arange(len(self.features))[which]
        return replace(self, features=tuple(self.features[column] for column in kept), values=self.values[:, kept])

    def with_values(self, values: Floats) -> Self:
        """Other feature values. Where size is a feature, it follows."""
        size = values[:, self.is_size][:, 0] if self.is_size.any() else self.size
        return replace(self, values=values, size=size)

    def with_size(self, size: Floats) -> Self:
        values = self.values.copy(order="K")
        values[:, self.is_size] = size[:, None]
        return replace(self, values=values, size=size)

    def without_size(self) -> Self:
        return replace(self.select(~self.is_size), size=np.full(len(self), np.nan))

    def unstarted(self) -> Self:
        """As they stood before they started, so that nothing learnt later can reach their estimates."""
        return replace(self, outcome=self.outcome.absent())

    def logged(self) -> Self:
        """With the logs of effort and of the size feature."""
        values = self.values.copy(order="K")
        values[:, self.is_size] = np.log(values[:, self.is_size])
        return replace(self, values=values, outcome=replace(self.outcome, value=np.log(self.effort)))

    def columns(self, names: Sequence[str]) -> list[int]:
        known = self.names
        return [known.index(resolve(known, name)) for name in names]

    def column(self, name: str) -> pl.Series:
        """A column that `encode` was asked to carry, for these rows."""
        return self.origin.columns[resolve(list(self.origin.columns), name)].gather(self.rows)

    def ids_of(self, which: Bools) -> list[object]:
        """For an error's data. `which` marks rows, or cells."""
        return list(self.take(which.reshape(len(self), -1).sum(axis=1) > 0).ids)

    def name_rows(self, which: Bools) -> str:
        """The first few of some projects, for a message. `which` marks rows, or cells."""
        which = which.reshape(len(self), -1).sum(axis=1) > 0
        count, first = int(which.sum()), self.take(np.flatnonzero(which)[:5])
        noun, labels = ("row", first.rows + 1) if self.origin.ids is None else ("project", first.ids)
        return f"{noun}{'s' if count > 1 else ''} {listing(labels, count)}"
