"""Sets of labels, such as a ticket's components. Order, repeats, case and padding play no part."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Self

import numpy as np
import polars as pl

from effortframe.core.arrays import Bools, Floats
from effortframe.data.features.base import Expansion, Feature
from effortframe.data.features.text import ROWS_PER_COLUMN, indexed
from effortframe.data.names import as_text

if TYPE_CHECKING:
    from effortframe.data.projects import Projects

MOST_COLUMNS = 30
_BETWEEN = "\x1f"


@dataclass(frozen=True)
class Labels(Feature):
    """A cell is the index of its set. There are no gaps: cell 0 is the empty set."""

    sets: pl.Series = field(default_factory=lambda: pl.Series([""]), compare=False, repr=False)

    kind = "labels"
    discrete = True
    plain = False
    unfamiliar_note = "Only labels that the history does not have: {}."

    @classmethod
    def claims(cls, series: pl.Series) -> bool:
        return isinstance(series.dtype, pl.List) and series.dtype.inner in (pl.String, pl.Categorical, pl.Enum, pl.Null)

    def encoded(self, series: pl.Series, projects: "Projects") -> tuple[Self, Floats]:
        """A column of plain strings has one label in each."""
        lists = series if series.dtype == pl.List else pl.select(pl.concat_list(as_text(series))).to_series()
        label = pl.element().str.strip_chars()
        lists = lists.cast(pl.List(pl.String)).list.eval(label.filter(label != ""))
        sets, cells = indexed(lists.list.unique().list.sort().list.join(_BETWEEN).fill_null(""), self.sets)
        return replace(self, sets=sets), projects.arranged(cells)

    def decoded(self, cells: Floats) -> pl.Series:
        return self.sets.gather(cells.astype(np.intp)).str.replace_all(_BETWEEN, ", ")

    def label(self, cell: float) -> str:
        return str(self.decoded(np.array([cell]))[0])

    def lists(self, cells: Floats) -> pl.Series:
        """In lower case. An empty set has the label ""."""
        return self.sets.gather(cells.astype(np.intp)).str.to_lowercase().str.split(_BETWEEN).list.unique()

    def unfamiliar(self, cells: Floats, past: Floats) -> Bools:
        seen = self.lists(np.unique(past)).explode().unique().implode()
        return np.asarray((cells > 0) & ~self.lists(cells).list.eval(pl.element().is_in(seen)).list.any().to_numpy())

    def expansion(self, cells: Floats, history: "Projects") -> Expansion:
        """An indicator for each of the commonest labels."""
        counts = self.lists(cells).explode().alias("label").value_counts()
        varying = counts.filter(pl.col("label") != "", pl.col("count").is_between(2, len(cells) - 1))
        most = min(MOST_COLUMNS, max(1, len(cells) // ROWS_PER_COLUMN))
        return partial(_indicators, varying.sort("count", "label", descending=[True, False])["label"].head(most))


def _indicators(labels: pl.Series, feature: Feature, cells: Floats) -> Floats:
    from effortframe.core.words import tally

    assert isinstance(feature, Labels)
    return tally(feature.lists(cells), labels).toarray().astype(float)
