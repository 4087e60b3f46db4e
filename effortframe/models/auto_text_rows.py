"""How `Auto` sees a ticket: one vector for all its text, one for its categories and labels, and its date."""

import numpy as np
import polars as pl
from scipy import sparse

from effortframe.core.arrays import Floats
from effortframe.core.text_process import Rows, Singles
from effortframe.core.words import Sparse, Vocabulary, tally, unit_rows
from effortframe.data.features import Labels, Text
from effortframe.data.projects import Projects
from effortframe.models.embeddings import embedded

TITLE = 3  # times that the words of the shortest of several texts count, or a long description would drown them
MEANING = 0.5  # the share of an embedding in the likeness of two texts
STRAGGLERS = 5  # tickets that finished after the last one started


class Reader:
    """Learnt from one history or fold. `past` has that history's own rows."""

    def __init__(self, history: Projects, dated: bool, embed: str | None) -> None:
        self.texts = [column for column, feature in enumerate(history.features) if isinstance(feature, Text)]
        # The shortest is the title. It goes first, since an embedding reads only the start of a ticket.
        self.texts.sort(key=lambda column: _texts(history, column).str.len_bytes().sum())
        self.embed = embed if self.texts else None
        discrete = [column for column in np.flatnonzero(history.is_category).tolist() if column not in self.texts]
        self._levels = {
            column: _levels(history, column).explode().drop_nulls().unique().sort()
            for column in discrete
            if len(np.unique(history.values[:, column])) > 1
        }
        ended = ends(history)
        self._last = np.fmax.reduce(ended)
        self._period = self._last - np.fmin.reduce(ended)
        self.dated = bool(dated and np.isnan(ended).mean() < 0.5 and self._period > 0)

        self.repeats = dict.fromkeys(self.texts, 1) | dict.fromkeys(self.texts[:-1][:1], TITLE)
        self.vocabulary, words = Vocabulary.learn(self.text(history))
        meaning = self._meaning(history)
        self._centre = meaning.mean(axis=0)
        self.past = self._rows(history, words, meaning, np.nan_to_num(self.time(ended), nan=-0.5))

    def __call__(self, new: Projects) -> Rows:
        """Work that has no date, or is known to be open, is still to be done, however long ago it was written down."""
        time = self.time(new.when)
        time = np.where(np.isnan(time) | new.outcome.unfinished, np.fmax(time, 0), time)
        return self._rows(new, self.vocabulary(self.text(new)), self._meaning(new), time)

    def text(self, projects: Projects) -> pl.Series:
        return _joined(projects, [column for column, times in self.repeats.items() for _ in range(times)])

    def time(self, days: Floats) -> Floats:
        """From -1 at the history's beginning to 0 at its end."""
        return (days - self._last) / self._period if self.dated else np.zeros(len(days))

    def _meaning(self, projects: Projects) -> Singles:
        """Of the whole ticket, and of its title."""
        if not self.embed:
            return np.zeros((len(projects), 0), np.float32)
        whole = embedded(self.embed, _joined(projects, self.texts))
        return whole + embedded(self.embed, _texts(projects, self.texts[0])) if len(self.texts) > 1 else whole

    def _rows(self, projects: Projects, words: Sparse, meaning: Singles, time: Floats) -> Rows:
        if self.embed:
            meaning = meaning - self._centre
            meaning *= MEANING**0.5 / np.maximum(np.linalg.norm(meaning, axis=1, keepdims=True), 1e-3)
            words.data *= (1 - MEANING) ** 0.5
        parts = [unit_rows(tally(_levels(projects, column), levels)) for column, levels in self._levels.items()]
        fields = Sparse(sparse.hstack(parts) if parts else words[:, :0])
        fields.data /= max(len(parts), 1) ** 0.5
        return Rows(words, meaning, fields, time.astype(np.float32))


def ends(history: Projects) -> Floats:
    """A past ticket is dated by its finish. Of those that started lately, only the quick ones are in a history.

    The reverse holds for the tickets of a past period, exported long after it: the last to finish are the slow ones.
    """
    took, after = history.finish - history.start, history.finish - np.fmax.reduce(history.start)
    if (after > 0).sum() >= STRAGGLERS and np.nanmax(after) > np.quantile(np.nan_to_num(took), 0.9):
        return history.when
    return np.where(np.isnan(history.finish), history.start, history.finish)


def _joined(projects: Projects, columns: list[int]) -> pl.Series:
    texts = [_texts(projects, column) for column in columns] or [pl.repeat("", len(projects), eager=True)]
    return pl.select(pl.concat_str(texts, separator="\n")).to_series()


def _texts(projects: Projects, column: int) -> pl.Series:
    return projects.features[column].decoded(projects.values[:, column])


def _levels(projects: Projects, column: int) -> pl.Series:
    """A category is a set of one label, and its gap a set of none."""
    feature, cells = projects.features[column], projects.values[:, column]
    if isinstance(feature, Labels):
        return feature.lists(cells)
    return pl.select(pl.concat_list(pl.Series(cells, nan_to_null=True).cast(pl.String))).to_series().list.drop_nulls()
