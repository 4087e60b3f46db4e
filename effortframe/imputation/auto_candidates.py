"""What the default imputer's candidates offer for a cell: the plain value, the models' guesses, and donors' values.

`models` has a column for each row asked about. `near` holds those rows' donors, or is None to go without them.
"""

import numpy as np

from effortframe.core.arrays import Floats, Ints, blocks, medians_without
from effortframe.core.threads import product
from effortframe.imputation.auto_normals import Guess

ORDINAL_LEVELS = 12
# Which sense of likeness, and the rank over which a neighbour's weight falls by e.
DONOR_BLENDS = ((0, 0.7), (0, 3.0), (1, 6.0), (2, 16.0))


class Numbers:
    """Candidates offer a value, and are judged by their absolute error."""

    head_start = 5.0

    def __init__(self, actual: Floats, guesses: list[Guess]) -> None:
        self.actual, self.levels, self.median = actual, np.unique(actual), np.median(actual)
        low, high = self.levels[[0, -1]]
        self.bounds, self.least = ((low / 2 if low >= 0 else 2 * low - high), 2 * high - low), 1e-9 * (high - low)
        values, doubts, _ = self._parts(guesses)
        self.error_per_doubt = (np.abs(values - actual).mean(axis=1) + self.least) / doubts.mean(axis=1)
        self.own = self.models(guesses)
        self.own[0] = medians_without(actual)
        self.missed, self.without_donors = actual - self.own[-1], len(self.own)

    def models(self, guesses: list[Guess]) -> Floats:
        values, doubts, _ = self._parts(guesses)
        plain = np.full(values.shape[1], self.median)
        return np.vstack([plain, values, values[1:].mean(axis=0), self._surest(values, doubts)])

    def lead(self, guesses: list[Guess]) -> Floats:
        _, doubts, fitted = self._parts(guesses)
        return np.asarray((self._surest(fitted, doubts) - self.levels[0]) / np.ptp(self.levels))

    def losses(self, donors: Ints, near: Ints) -> Floats:
        return np.abs(self._offers(self.own[:, donors], near) - self.actual[donors])

    def blend(self, models: Floats, near: Ints | None, weights: Floats) -> Floats:
        """A column of a few recurring values is an ordinal scale, and gets one of them."""
        blended, levels = weights @ self._offers(models, near), self.levels
        if len(levels) <= min(ORDINAL_LEVELS, len(self.actual) / 2):
            return levels[np.searchsorted((levels[1:] + levels[:-1]) / 2, blended)]
        return blended

    def _parts(self, guesses: list[Guess]) -> tuple[Floats, Floats, Floats]:
        values, doubts, fitted = np.array(guesses)[..., 0].transpose(1, 0, 2)
        return values.clip(*self.bounds), doubts + self.least, fitted.clip(*self.bounds)

    def _surest(self, values: Floats, doubts: Floats) -> Floats:
        """Each cell leans towards the model that is surest of it, its doubts scaled to its errors on the donors."""
        doubts = doubts * self.error_per_doubt[:, None]
        weights = np.square(np.square(doubts.min(axis=0) / doubts))
        return np.asarray((weights * values).sum(axis=0) / weights.sum(axis=0))

    def _offers(self, models: Floats, near: Ints | None) -> Floats:
        if near is None:
            return models
        donors = [_weighted_medians(self.actual[near[sense]], _decay(near, reach)) for sense, reach in DONOR_BLENDS]
        missed = _weighted_medians(self.missed[near[0]], _decay(near, 4))
        return np.vstack([models, *donors, (models[-1] + missed).clip(*self.bounds)])


class Categories:
    """Candidates offer a probability for each level, and are judged by Brier's score."""

    head_start = 25.0  # a label says less than a number, so chance favours a rival more often
    without_donors = 2

    def __init__(self, actual: Floats, guesses: list[Guess], modelled: Floats) -> None:
        self.levels, self.actual, self.count = np.unique(actual, return_inverse=True, return_counts=True)
        self.present = np.isin(modelled, self.levels)
        self.modelled, self.own = np.searchsorted(self.levels, modelled[self.present]), self.models(guesses)

    def models(self, guesses: list[Guess]) -> Floats:
        return np.asarray(guesses[0].value.T[self.present].clip(0))

    def lead(self, guesses: list[Guess]) -> Floats:
        """The share of the commonest level."""
        return np.asarray(guesses[0].fitted.T[self.present][self.count[self.modelled].argmax()])

    def losses(self, donors: Ints, near: Ints) -> Floats:
        offers = self._offers(self.own[:, donors], near, truth := self.actual[donors])
        return np.asarray(1 + np.vecdot(offers, offers) - 2 * offers[:, np.arange(len(donors)), truth]).clip(0)

    def blend(self, models: Floats, near: Ints | None, weights: Floats) -> Floats:
        best = np.empty(models.shape[1], np.intp)
        for part in blocks(len(best), len(weights) * len(self.levels), 1 << 18):
            offers = self._offers(models[:, part], None if near is None else near[:, part])
            best[part] = np.tensordot(weights, offers, 1).round(9).argmax(axis=1)
        return np.asarray(self.levels[best])

    def _offers(self, models: Floats, near: Ints | None, left_out: Ints | None = None) -> Floats:
        plain = np.tile(self.count.astype(float), (models.shape[1], 1))
        if left_out is not None:
            plain[np.arange(len(plain)), left_out] -= 1
        model = plain / len(self.actual)
        model[:, self.modelled] = models.T + 1e-9
        offers = np.array([plain, model, *([] if near is None else self._votes(near))])
        return np.asarray(offers / np.einsum("crl->cr", offers)[..., None])

    def _votes(self, near: Ints) -> Floats:
        rows, width = near.shape[1], len(self.levels)
        cells = np.arange(rows)[:, None] * width + self.actual[near]
        votes = [
            np.bincount(cells[sense].ravel(), np.tile(_decay(near, reach), rows), rows * width)
            for sense, reach in (*DONOR_BLENDS, (1, 16.0))
        ]
        return np.array(votes, dtype=float).reshape(len(votes), rows, width)


def _decay(near: Ints, reach: float) -> Floats:
    weights = np.exp(-np.arange(near.shape[-1]) / reach)
    return np.asarray(weights / weights.sum())


def _weighted_medians(values: Floats, weights: Floats) -> Floats:
    order, rows = np.argsort(values, axis=1), np.arange(len(values))
    middle = (product(weights.take(order), np.tri(len(weights)).T) >= 0.5).argmax(axis=1)
    return np.asarray(values[rows, order[rows, middle]])
