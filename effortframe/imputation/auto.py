"""The default: models and donors, blended column by column according to their errors on the observed cells.

Every candidate predicts each donor's value without seeing it. A candidate's weight falls with the evidence that it
does worse than the best, and the plain median starts ahead, because many columns are barely predictable.
"""

from dataclasses import dataclass

import numpy as np

from effortframe.core.arrays import Floats, Ints, blocks, medians_without, spaced
from effortframe.core.design import typical
from effortframe.data.projects import Projects
from effortframe.imputation.auto_donors import MOST_DONORS, Likeness
from effortframe.imputation.auto_normals import Guess, ScaledNormal, scaled_normals, surest
from effortframe.imputation.base import Filler, Filling, Imputer, gaps_by_column
from effortframe.progress import track

TRIALS = 400  # observed cells per column on which the candidates are tried
WIDE, PREDICTORS = 26, 12  # past this many features, each column is predicted from its most relevant few
ORDINAL_LEVELS = 12
NEGLIGIBLE = 0.01  # of the weight
# Which sense of likeness, and the rank over which a neighbour's weight falls by e.
DONOR_BLENDS = ((0, 0.7), (0, 3.0), (1, 6.0), (2, 16.0))


@dataclass(frozen=True, kw_only=True)
class Blend(Imputer):
    def learn(self, donors: Projects, seed: int) -> Filler:
        return _Learnt(donors).fill


class _Learnt:
    def __init__(self, donors: Projects) -> None:
        self.donors, self.likeness = donors, Likeness(donors.values, donors.is_category)
        self.normals: dict[tuple[int, ...], list[ScaledNormal]] = {}

    def fill(self, recipients: Projects) -> Filling:
        filling, needs = Filling(recipients.values.copy()), gaps_by_column(recipients.gaps)
        for column, rows in track(needs, len(needs), "Imputing"):
            filling.set(column, rows, self._column(column, recipients.values[rows]))
        return filling

    def _column(self, column: int, recipients: Floats) -> Floats:
        values, categories = self.donors.values, self.donors.is_category
        observed = np.flatnonzero(~self.donors.gaps[:, column])
        pool = values[observed[spaced(len(observed), MOST_DONORS)]]
        actual = pool[:, column]
        if len(pool) < 4 or np.ptp(actual) == 0 or len(categories) == 1:
            return np.repeat(typical(values[:, [column]], categories[[column]]), len(recipients))
        relevance, others = self.likeness.relevance(column), np.delete(np.arange(len(categories)), column)
        if len(categories) > WIDE:
            others = others[np.argsort(-relevance[others], kind="stable")[:PREDICTORS]]
        used = sorted([column, *others.tolist()])
        if tuple(used) not in self.normals:
            self.normals[tuple(used)] = scaled_normals(values[:, used], categories[used])
        normals, rows = self.normals[tuple(used)], np.vstack([pool, recipients])
        normals = normals[-1:] if categories[column] else normals
        guesses = [normal.guess(rows[:, used], used.index(column), len(observed)) for normal in normals]
        if categories[column]:
            design = normals[0].design
            candidates: _Numbers | _Categories = _Categories(
                actual, guesses[0], design.level[design.source == used.index(column)]
            )
        else:
            candidates = _Numbers(actual, guesses)
        find = self.likeness.finder(rows, len(pool), others, relevance, candidates.lead)
        trials, asked = spaced(len(pool), TRIALS), np.arange(len(pool), len(rows))
        weights = _weights(candidates.losses(trials, find(trials)), candidates.head_start)
        # Finding donors takes most of the time, and a long history often shows that they add nothing.
        models = weights[: candidates.without_donors]
        near, weights = (None, models / models.sum()) if models.sum() > 1 - NEGLIGIBLE else (find(asked), weights)
        parts = blocks(len(asked), len(weights) * len(candidates.levels) if categories[column] else 200)
        return np.concatenate(
            [candidates.blend(asked[part], None if near is None else near[:, part], weights) for part in parts]
        )


def _weights(losses: Floats, head_start: float) -> Floats:
    """One row of losses per candidate, the plain one first. A paired t statistic measures the evidence against each."""
    mean = losses.mean(axis=1) + 1e-9 * losses[0].mean()
    excess = losses - losses[mean.argmin()]
    t = excess.mean(axis=1) / (excess.std(axis=1) / np.sqrt(excess.shape[1]) + 1e-9 * mean[0])
    weights = np.exp(-(t**2) / 2) * (mean.min() / mean) ** 3
    weights[0] *= head_start
    return np.asarray(weights / weights.sum())


def _decay(near: Ints, reach: float) -> Floats:
    weights = np.exp(-np.arange(near.shape[-1]) / reach)
    return np.asarray(weights / weights.sum())


def _weighted_medians(values: Floats, weights: Floats) -> Floats:
    order = np.argsort(values, axis=1)
    middle = (np.cumsum(weights[order], axis=1) < 0.5).sum(axis=1, keepdims=True)
    return np.take_along_axis(values, np.take_along_axis(order, middle, 1), 1)[:, 0]


class _Numbers:
    """Rows are the donors and then the recipients."""

    head_start = 5.0

    def __init__(self, actual: Floats, guesses: list[Guess]) -> None:
        self.actual, self.levels = actual, np.unique(actual)
        low, high = self.levels[[0, -1]]
        self.bounds = (low / 2 if low >= 0 else 2 * low - high), 2 * high - low
        values, doubts = np.array(guesses)[..., 0].transpose(1, 0, 2)
        values = values.clip(*self.bounds)
        self.mixed = surest(values, doubts, actual)
        self.lead = (self.mixed - low) / (high - low)
        plain = np.r_[medians_without(actual), np.full(len(self.mixed) - len(actual), np.median(actual))]
        self.models = np.vstack([plain, values, self.mixed, np.median(values[1:], axis=0)])
        self.without_donors = len(self.models)

    def offers(self, rows: Ints, near: Ints | None) -> Floats:
        if near is None:
            return self.models[:, rows]
        donors = [_weighted_medians(self.actual[near[sense]], _decay(near, reach)) for sense, reach in DONOR_BLENDS]
        missed = _weighted_medians((self.actual - self.mixed[: len(self.actual)])[near[0]], _decay(near, 4))
        return np.vstack([self.models[:, rows], *donors, (self.mixed[rows] + missed).clip(*self.bounds)])

    def losses(self, rows: Ints, near: Ints) -> Floats:
        return np.abs(self.offers(rows, near) - self.actual[rows])

    def blend(self, rows: Ints, near: Ints | None, weights: Floats) -> Floats:
        """A column of a few recurring values is an ordinal scale, and gets one of them."""
        blended, levels = weights @ self.offers(rows, near), self.levels
        if len(levels) <= min(ORDINAL_LEVELS, len(self.actual) / 2):
            return levels[np.searchsorted((levels[1:] + levels[:-1]) / 2, blended)]
        return blended


class _Categories:
    """Candidates offer a probability for each level, and are judged by Brier's score."""

    head_start = 25.0  # a label says less than a number, so chance favours a rival more often
    without_donors = 2

    def __init__(self, actual: Floats, guess: Guess, modelled: Floats) -> None:
        self.levels, self.actual, self.count = np.unique(actual, return_inverse=True, return_counts=True)
        present = np.isin(modelled, self.levels)
        self.shares, self.modelled = guess.value[:, present].clip(0), np.searchsorted(self.levels, modelled[present])
        self.lead = self.shares[:, self.count[self.modelled].argmax()]

    def offers(self, rows: Ints, near: Ints | None) -> Floats:
        own = np.flatnonzero(rows < len(self.actual))
        plain = np.tile(self.count.astype(float), (len(rows), 1))
        plain[own, self.actual[rows[own]]] -= 1
        model = plain / len(self.actual)
        model[:, self.modelled] = self.shares[rows] + 1e-9
        offers = np.array([plain, model, *([] if near is None else self._votes(near))])
        return np.asarray(offers / offers.sum(axis=2, keepdims=True))

    def _votes(self, near: Ints) -> Floats:
        rows, width = near.shape[1], len(self.levels)
        cells = np.arange(rows)[:, None] * width + self.actual[near]
        votes = [
            np.bincount(cells[sense].ravel(), np.tile(_decay(near, reach), rows), rows * width)
            for sense, reach in (*DONOR_BLENDS, (1, 16.0))
        ]
        return np.array(votes, dtype=float).reshape(len(votes), rows, width)

    def losses(self, rows: Ints, near: Ints) -> Floats:
        offers = self.offers(rows, near)
        return np.asarray(1 + (offers**2).sum(axis=2) - 2 * offers[:, np.arange(len(rows)), self.actual[rows]]).clip(0)

    def blend(self, rows: Ints, near: Ints | None, weights: Floats) -> Floats:
        return np.asarray(self.levels[np.tensordot(weights, self.offers(rows, near), 1).round(9).argmax(axis=1)])
