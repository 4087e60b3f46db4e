"""A Gaussian process over words, fields and time, solved exactly for a few thousand rows.

With T the cosine of two texts, F the share of fields that agree, and t the time between two rows, the covariance is

    WORDS T + FIELDS F + JOINT exp(-BY_WORDS (1 - T) - BY_FIELDS (1 - F)) + DRIFT F exp(-t / MEMORY)

plus noise and a level with a flat prior. The third term lets a word mean one thing in one project and another in the
next; the fourth lets each project and person change pace. Single precision halves the time and costs no accuracy, since
the noise keeps the matrix well conditioned.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, special

from effortframe.core.arrays import Floats, Ints, blocks
from effortframe.core.threads import in_threads
from effortframe.core.words import Sparse

Singles = NDArray[np.float32]

WORDS, FIELDS, JOINT, DRIFT, NOISE = 0.15, 0.3, 0.9, 0.12, 0.4
BY_WORDS, BY_FIELDS = 1.8, 2.0  # how fast the joint term fades
MEMORY = 0.07  # of the history's period
SAMPLE = 800  # the latest rows choose the `Strength`
DOUBT = 1.5  # the log likelihood ratio that it takes to believe in fields, and again in text
COMMON = 30  # a column that one row in so many has is multiplied as a dense one


class Rows(NamedTuple):
    words: Sparse  # the cosine of two texts is the product of these rows,
    meaning: Singles  # plus that of these
    fields: Sparse
    time: Singles  # in lengths of the history's period

    def take(self, rows: Ints | slice) -> "Rows":
        return Rows(self.words[rows], self.meaning[rows], self.fields[rows], self.time[rows])


class Strength(NamedTuple):
    """Whether the text counts, and a factor on everything but the noise."""

    text: bool
    signal: float

    def covariance(self, text: Singles, fields: Singles, apart: Singles) -> Singles:
        total: Singles = np.exp(apart * (-1 / MEMORY))
        total *= DRIFT
        total += FIELDS
        total *= fields
        total += self.joint(text, fields)
        if self.text:
            total += WORDS * text
        total *= self.signal
        return total

    def joint(self, text: Singles, fields: Singles) -> Singles:
        exponent = BY_FIELDS * fields - (BY_FIELDS + BY_WORDS)
        if self.text:
            exponent += BY_WORDS * text
        return np.asarray(JOINT * np.exp(exponent, out=exponent))


NOTHING = Strength(False, 0.0)


class Likeness:
    """Compares any rows with fixed ones."""

    def __init__(self, past: Rows) -> None:
        self.past, self._words, self._fields = past, _Product(past.words), _Product(past.fields)

    def __call__(self, new: Rows, count: int | None = None) -> tuple[Singles, Singles, Singles]:
        """T, F and t with the first `count` fixed rows. Where there are no fields, all agree."""
        text = self._words(new.words, count)
        if new.meaning.shape[1]:
            text += _inner(new.meaning, self.past.meaning[:count])
        fields = self._fields(new.fields, count) if new.fields.shape[1] else np.ones((1, 1), np.float32)
        return text, np.broadcast_to(fields, text.shape), np.abs(new.time[:, None] - self.past.time[:count])


class _Product:
    def __init__(self, past: Sparse) -> None:
        frequency = np.bincount(past.indices, minlength=past.shape[1])
        common = frequency * COMMON > past.shape[0]
        self.common, self.rare = np.flatnonzero(common), np.flatnonzero(~common & (frequency > 0))
        self.dense, self.sparse = past[:, self.common].toarray(), Sparse(past[:, self.rare].T)

    def __call__(self, new: Sparse, count: int | None) -> Singles:
        product = _inner(new[:, self.common].toarray(), self.dense[:count])
        product += (new[:, self.rare] @ self.sparse).toarray()[:, :count]
        return product


def _inner(left: Singles, right: Singles) -> Singles:
    """`left @ right.T` by SciPy's BLAS. NumPy has its own, whose threads would spin in the way of the Cholesky's."""
    if not left.size or not right.size:
        return np.zeros((len(left), len(right)), np.float32)
    return np.asarray(linalg.blas.sgemm(1, right.T, left.T, trans_a=True).T)


def best_strength(rows: Rows, y: Floats) -> Strength:
    """By marginal likelihood. An unusual strength needs more evidence."""
    rows, y = rows.take(slice(-SAMPLE, None)), y[-SAMPLE:]
    if len(y) < 4 or not np.ptp(y):
        return NOTHING
    parts, evidence = Likeness(rows)(rows), {NOTHING: -(len(y) - 1) * np.log(y.var() * len(y)) / 2 - np.log(len(y)) / 2}
    for text in (True, False):
        covariance = Strength(text, 1).covariance(*parts)
        for signal in (1, 0.25, 8):
            root = _root(covariance * signal, np.full(len(y), NOISE))
            solved = linalg.solve_triangular(root, np.c_[np.ones(len(y)), y], lower=True, check_finite=False)
            ones, white = solved[:, 0], solved[:, 1]
            misfit = white @ white - (ones @ white) ** 2 / (ones @ ones)
            volume = np.log(root.diagonal()).sum(dtype=float) + np.log(ones @ ones) / 2
            doubt = DOUBT * (1 + text + 2 * (signal != 1))
            evidence[Strength(text, signal)] = -(len(y) - 1) * np.log(misfit) / 2 - volume - doubt
    return max(evidence, key=evidence.__getitem__)


class TextProcess:
    """The posterior. Rows are in order of time."""

    def __init__(self, rows: Rows, y: Floats, strength: Strength) -> None:
        self.rows, self.y, self.strength, self.likeness = rows, y, strength, Likeness(rows)
        n = len(y)
        covariance = np.zeros((n, n), np.float32)

        def fill(part: slice) -> None:
            covariance[part, : part.stop] = strength.covariance(*self.likeness(rows.take(part), part.stop))

        in_threads(fill, blocks(n, n, 1 << 19), "Comparing texts", n * n)
        # One step of reweighting towards Laplace noise, whose fit is a median.
        self._solve(_root(covariance.copy(), np.full(n, NOISE)))
        misfit = self.surprise**2
        self._solve(_root(covariance, NOISE * np.sqrt(misfit / (misfit.mean() + 1e-12) + 0.1)))

    def _solve(self, root: Singles) -> None:
        self.root = root
        sides = np.c_[np.ones(len(self.y)), self.y].astype(np.float32)
        self._ones, solved = linalg.cho_solve((root.T, False), sides, check_finite=False).astype(float).T
        self.level = solved.sum() / self._ones.sum()
        self.surprise: Floats = solved - self.level * self._ones

    def predict(self, new: Rows) -> Floats:
        def work(part: slice) -> Floats:
            return np.asarray(self.level + self.covariance(new.take(part)) @ self.surprise)

        parts = blocks(len(new.time), len(self.y), 1 << 19)
        return np.concatenate([[], *in_threads(work, parts, "Estimating", len(new.time) * len(self.y))])

    def covariance(self, new: Rows) -> Singles:
        return self.strength.covariance(*self.likeness(new))

    def weights(self, new: Rows) -> Floats:
        """Of each target in each mean. They sum to 1."""
        reach = linalg.cho_solve((self.root.T, False), self.covariance(new).T, check_finite=False).T.astype(float)
        return np.asarray(reach + np.outer(1 - reach.sum(axis=1), self._ones / self._ones.sum()))

    def left_out(self) -> Floats:
        """Each row's mean without it."""
        inverse = linalg.lapack.strtri(self.root.T, lower=False)[0]
        precision = np.einsum("ij,ij->i", inverse, inverse) - self._ones**2 / self._ones.sum()
        return np.asarray(self.y - self.surprise / np.maximum(precision, 1e-9))

    def forward(self, known: Ints) -> Floats:
        """Each row's mean given only the first `known` rows. The Cholesky factor holds every such fit."""
        white = linalg.solve_triangular(self.root, (self.y - self.level).astype(np.float32), lower=True)
        return np.array([self.level + self.root[row, :count] @ white[:count] for row, count in enumerate(known)])

    def by_term(self, new: Rows) -> Sparse:
        """What each term adds to each mean: its integrated gradient, on the way from no text to the row's own."""
        text, fields, _ = self.likeness(new)
        pull = (WORDS + BY_WORDS * self.strength.joint(text, fields) * special.exprel(-BY_WORDS * text)) * self.surprise
        used = np.unique(new.words.indices)
        slope = np.zeros(new.words.shape[1], np.intp)
        slope[used] = np.arange(len(used))
        gradient = pull @ self.rows.words[:, used] * (self.strength.signal * self.strength.text)
        amounts = new.words.copy()
        amounts.data *= gradient[np.repeat(np.arange(len(new.time)), np.diff(amounts.indptr)), slope[amounts.indices]]
        return amounts


def _root(covariance: Singles, noise: Floats) -> Singles:
    """The lower Cholesky factor with the noise added, in place. Only the lower triangle is read."""
    covariance[np.diag_indices(len(noise))] += noise
    return np.asarray(linalg.cholesky(covariance.T, overwrite_a=True, check_finite=False).T)
