"""`Auto` for a history with text or labels.

Efforts become normal scores, `core.text_process` predicts a score, and the estimate is the past effort of that rank.
It is therefore a value that the team really uses, and the median where nothing is known. Where numbers come first,
all this applies to the held-out errors of `auto_process`, and only if it clearly lessens them.
"""

from copy import copy
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl
from scipy.special import ndtr, ndtri

from effortframe.core.arrays import Floats, blocks, medians_without, ranks
from effortframe.core.neighbours.top_k import least_of
from effortframe.core.text_process import Likeness, Rows, TextProcess, best_strength
from effortframe.core.text_ridge import TextRidge
from effortframe.core.words import Bag
from effortframe.data.projects import Projects
from effortframe.models.auto_process import MOST_ANALOGUE_ROWS, ProcessPredictor, analogue_count
from effortframe.models.auto_text_numbers import SURE, Adjustment, sure_slopes
from effortframe.models.auto_text_rows import Reader
from effortframe.models.base import Analogues, Prediction, Predictor, tilt

LATEST = 2_500  # rows in the exact process; older ones set its prior mean, through a ridge regression
FEWEST = 30  # rows, below which held-out errors cannot tell which order is better
LAG = 0.05  # of the history: how far ahead of it the tickets that people ask about usually lie
FIELDS_IN_DISTANCE = 0.2


def text_predictor(history: Projects, recency: bool, embed: str | None) -> Predictor:
    """A size always comes before the text. Other numbers come before or after it, by held-out error."""
    reader, sized = Reader(history, recency, embed), not np.isnan(history.size).all()
    if history.is_category.all() and not sized:
        return TextPredictor(history, reader)
    numbers = ProcessPredictor(history.select(history.is_plain), recency, every_row=True)
    if sized or len(history) < FEWEST:
        return TextPredictor(history, reader, numbers)
    return min(TextPredictor(history, reader, numbers), TextPredictor(history, reader), key=TextPredictor.error)


class TextPredictor(Predictor):
    def __init__(self, history: Projects, reader: Reader, numbers: ProcessPredictor | None = None) -> None:
        self.history, self.reader, self.numbers, self._rounded = history, reader, numbers, True
        self._first = numbers.held_out() if numbers else Prediction.even(np.ones(len(history)))
        self._y = np.nan_to_num(np.log(history.effort / self._first.estimate))
        self._sorted, scores = np.sort(self._y), ndtri(ranks(self._y.round(9)))

        order = np.argsort(self.reader.past.time, kind="stable")
        older, self._latest = order[:-LATEST], order[-LATEST:]
        rows, self._ridge, self._trust = self.reader.past.take(self._latest), None, np.zeros(2)
        if len(older):
            self._ridge = TextRidge(self.reader.past.take(older), scores[older])
            self._trust = sure_slopes(self._ridge(rows), scores[self._latest])
        self._prior = self._prior_mean(rows)
        rest = scores[self._latest] - self._prior
        self.process = TextProcess(rows, rest, best_strength(rows, rest))
        guess = self._prior + self.process.left_out()
        self._adjustment = Adjustment(self._late_numbers(history)[self._latest], guess, scores[self._latest])
        self._left_out = self._of_rank(self._adjustment(self._late_numbers(history)[self._latest], guess))
        self._informed = bool(self.process.strength.signal or self._trust.any() or self._adjustment.slopes.any())
        if self.numbers and self._informed:
            gain = np.abs(self._y[self._latest]) - np.abs(self._forward_errors)
            self._informed = bool(gain.mean() > SURE * gain.std() / np.sqrt(len(gain)))
        elif self._informed:
            y = self._y[self._latest]
            self._informed = bool(np.abs(y - self._left_out).mean() < np.abs(y - np.median(self._y)).mean())

    @cached_property
    def optimism(self) -> float:  # type: ignore[override]
        """A ticket that is left out still has its neighbours in time, which the next one will not."""
        if not self._informed:
            return self.numbers.optimism if self.numbers else 1.0
        later = slice(len(self._latest) // 3, None)
        left_out = np.abs(self._y[self._latest] - self._left_out)[later].mean()
        excess = float(np.abs(self._forward_errors)[later].mean() / max(left_out, 1e-9))
        return float(np.clip(excess, 1, 1.5)) * (self.numbers.optimism if self.numbers else 1.0)

    def predict(self, new: Projects) -> Prediction:
        first = self._first_stage(new)
        if not self._informed:
            return first if self.numbers else Prediction.even(np.full(len(new), np.median(self.history.effort)))
        rows = self.reader(new)
        score = self._adjustment(self._late_numbers(new), self._prior_mean(rows) + self.process.predict(rows))
        return Prediction(first.estimate * np.exp(self._of_rank(score)), first.spread)

    def held_out(self) -> Prediction:
        """Only the latest rows have one, which are also the ones that the next ticket will resemble."""
        if not self._informed:
            return self._first if self.numbers else Prediction.even(medians_without(self.history.effort))
        change = np.full(len(self.history), np.nan)
        change[self._latest] = self._left_out
        return Prediction(self._first.estimate * np.exp(change), self._first.spread)

    def error(self) -> float:
        """The mean held-out log error, raised for the settings that were chosen with every row in view."""
        chosen = self.numbers.optimism if self.numbers else 1 + np.count_nonzero(self._adjustment.slopes) / len(self._y)
        return float(np.abs(np.log(self.held_out().estimate / self.history.effort))[self._latest].mean() * chosen)

    def unrounded(self) -> Self:
        smooth = copy(self)
        smooth._rounded = False
        return smooth

    def horizon(self, new: Projects) -> Floats:
        if self.numbers:
            return self.numbers.horizon(new.select(new.is_plain))
        return np.fmax(self.reader.time(new.when), 0)

    def analogues(self, new: Projects, top: int | None) -> Analogues:
        """The distance is 1 less the likeness of the text and, with less say, of the fields."""
        history, n, rows = self.history, len(self.history), self.reader(new)
        count, likeness = analogue_count(len(new), n, top), Likeness(self.reader.past)
        rates = np.log(history.effort) - history.outcome.offset(history.size)
        offset, estimate = history.outcome.offset(new.size), self.predict(new).estimate
        share = FIELDS_IN_DISTANCE if self.reader.texts else 1
        index, (distance, weight) = np.empty((len(new), count), np.intp), np.empty((2, len(new), count))
        for part in blocks(len(new), n, MOST_ANALOGUE_ROWS // 4):
            own = rows.take(part)
            text, fields, _ = likeness(own)
            apart = (1 - (1 - share) * text - share * fields).astype(float).clip(0).round(5)
            index[part], distance[part] = least_of(apart, count)
            weights = np.full(apart.shape, 1 / n)
            if self.numbers:
                weights = self.numbers.past_weights(new.take(np.arange(len(new))[part]).select(new.is_plain))
            if self._informed:
                weights[:, self._latest] += self.process.weights(own) - 1 / len(self._latest)
            weights += tilt(rates, np.log(estimate[part]) - offset[part] - weights @ rates, np.arange(n))
            weight[part] = np.take_along_axis(weights, index[part], 1)
        return Analogues(index, distance, np.exp(rates[index] + offset[:, None]), weight, np.ones(index.shape, bool))

    def word_effects(self, new: Projects) -> dict[int, pl.DataFrame]:
        if not self._reads_text:
            return {}
        rows, whole, effects = self.reader(new), Bag.of(self.reader.text(new)), {}
        amounts = self.process.by_term(rows)
        if self._ridge:
            amounts += self._ridge.by_term(rows) * self._trust[0]
        for column, times in self.reader.repeats.items():
            bag = Bag.of(new.features[column].decoded(new.values[:, column]))
            cells = self.reader.vocabulary.by_word(bag, whole, amounts).tocoo()
            effect = cells.data * times * self._y.std()
            effects[column] = pl.DataFrame({"at": cells.row, "word": bag.words.gather(cells.col), "effect": effect})
        return effects

    def details(self) -> dict[str, Any]:
        learnt = self.numbers.details() if self.numbers else {"follows_dates": self.reader.dated}
        return learnt | {"uses_text": self._reads_text, "only_the_median": not (self._informed or self.numbers)}

    @property
    def _reads_text(self) -> bool:
        return bool(self._informed and self.reader.texts and (self.process.strength.text or self._trust[0]))

    def _first_stage(self, new: Projects) -> Prediction:
        return self.numbers.predict(new.select(new.is_plain)) if self.numbers else Prediction.even(np.ones(len(new)))

    def _late_numbers(self, projects: Projects) -> Floats:
        return projects.numbers[:, : 0 if self.numbers else None]

    def _prior_mean(self, rows: Rows) -> Floats:
        return self._ridge(rows) @ self._trust if self._ridge else np.zeros(len(rows.time))

    def _of_rank(self, score: Floats) -> Floats:
        n, share = len(self._sorted), ndtr(score)
        if self._rounded:
            return self._sorted[np.minimum(share * n, n - 1).astype(np.intp)]
        _, first, count = np.unique(self._sorted.round(9), return_index=True, return_counts=True)
        return np.asarray(np.interp(share, (first + count / 2) / n, self._sorted[first]))

    @cached_property
    def _forward_errors(self) -> Floats:
        """Of each of the latest rows, estimated from those that had finished a little before it started."""
        latest, m = self.history.take(self._latest), len(self._latest)
        known = np.arange(m)
        if self.reader.dated:
            started = np.nan_to_num(self.reader.time(latest.when), nan=-0.5).astype(np.float32)
            known = np.minimum(known, np.searchsorted(self.process.rows.time, started))
        score = self._prior + self.process.forward((known - int(LAG * m)).clip(0))
        return np.asarray(self._y[self._latest] - self._of_rank(self._adjustment(self._late_numbers(latest), score)))
