"""Free text, such as a ticket's summary."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Self

import numpy as np
import polars as pl

from effortframe.core.arrays import Floats, spaced
from effortframe.core.scripts import UNSPACED
from effortframe.data.features.base import Expansion, Feature
from effortframe.data.names import as_text

if TYPE_CHECKING:
    from effortframe.core.words import Vocabulary
    from effortframe.data.projects import Projects

LONGEST = 2_000  # characters that are read, so that a pasted log costs no more than a long paragraph
MOST_TOPICS, ROWS_PER_COLUMN = 12, 15


@dataclass(frozen=True)
class Text(Feature):
    """A cell is the index of its text. There are no gaps: cell 0 is the empty text, which is evidence too."""

    texts: pl.Series = field(default_factory=lambda: pl.Series([""]), compare=False, repr=False)

    kind = "text"
    discrete = True
    plain = False

    @classmethod
    def claims(cls, series: pl.Series) -> bool:
        """Strings of two words or more that seldom repeat, of three with many variants, or of eight.

        >>> Text.claims(pl.Series([f"Fix page {n}" for n in range(9)])), Text.claims(pl.Series(["New Feature"] * 9))
        (True, False)
        """
        if series.dtype != pl.String:
            return False
        distinct = series.unique()
        if len(distinct) <= min(50, series.count() / 2) and all(0 < len(text) < 22 for text in distinct.drop_nulls()):
            return False  # the usual category, for which the rest would take longer than to encode it
        distinct = distinct.drop_nulls().str.head(200).unique()
        sample = distinct.filter(distinct != "").sort()
        sample = sample.gather(spaced(len(sample), 1_000))
        # Without spaces, three characters count as a word.
        words = sample.str.count_matches(rf"[{UNSPACED}]{{1,3}}|[^\s{UNSPACED}]+").sum() / max(len(sample), 1)
        if words < 2:
            return False
        seldom_repeat = len(distinct) >= max(8, 0.75 * len(series.filter(series != "")))
        return bool(words >= 8 or (words >= 3 and len(distinct) > 50) or seldom_repeat)

    def encoded(self, series: pl.Series, projects: "Projects") -> tuple[Self, Floats]:
        if series.dtype == pl.List:
            series = series.cast(pl.List(pl.String)).list.join(" ")
        texts, cells = indexed(as_text(series).str.head(LONGEST).str.strip_chars().fill_null(""), self.texts)
        return replace(self, texts=texts), projects.arranged(cells)

    def decoded(self, cells: Floats) -> pl.Series:
        return self.texts.gather(cells.astype(np.intp))

    def label(self, cell: float) -> str:
        return str(self.texts[int(cell)])

    def expansion(self, cells: Floats, history: "Projects") -> Expansion:
        """Latent semantic analysis: the main directions of the history's TF-IDF vectors."""
        from effortframe.core.words import Vocabulary, topics

        vocabulary, vectors = Vocabulary.learn(self.decoded(cells))
        return partial(_projected, vocabulary, topics(vectors, min(MOST_TOPICS, len(cells) // ROWS_PER_COLUMN)))


def _projected(vocabulary: "Vocabulary", directions: Floats, feature: Feature, cells: Floats) -> Floats:
    return np.asarray(vocabulary(feature.decoded(cells)) @ directions)


def indexed(values: pl.Series, known: pl.Series) -> tuple[pl.Series, Floats]:
    """The `known` strings followed by any new ones in order, and the position of each value among them."""
    fresh = values.unique()
    table = pl.concat([known, fresh.filter(~fresh.is_in(known.implode())).sort()])
    return table, values.cast(pl.Enum(table)).to_physical().cast(pl.Float64).to_numpy()
