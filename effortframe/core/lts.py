"""Least trimmed squares: FAST-LTS (Rousseeuw and Van Driessen 2006) with batched starts, then single exchanges.

Work happens in orthonormal coordinates, where a vanishing ridge makes every subset solvable. A subset that misses a
rare dummy therefore needs no special care.
"""

import numpy as np

from effortframe.core.arrays import Bools, Floats, blocks
from effortframe.core.threads import product

STARTS = 500
SAMPLES = (200, 1_500, 10_000)  # starts compete on ever larger samples
SURVIVORS = (30, 8, 2)
_RIDGE = 1e-11


def least_trimmed_squares(orthonormal: Floats, y: Floats, h: int, seed: int) -> Floats:
    """The residuals of the fit whose `h` smallest squared residuals have the least sum that was found."""
    n, rng = len(y), np.random.default_rng(seed)
    # Several fits can be equally good, and the rounding error of another unit must not choose among them.
    x, unit = np.multiply(orthonormal, np.sqrt(n), order="C"), float(np.ptp(y)) or 1.0
    x, y, rank = x.round(9, out=x), ((y - np.median(y)) / unit).round(9), x.shape[1]
    shuffled = rng.permutation(n)
    # Each start costs rank ** 3, and on a wide design a random subset is hardly ever clean anyway.
    starts = int(np.clip(2e6 / rank**3, 2, STARTS))
    picks = shuffled[rng.integers(min(n, SAMPLES[-1]), size=(starts, rank + 1))]
    fits = np.vstack([_fits_to(x[picks[part]], y[picks[part]]) for part in blocks(starts, rank * rank, 1 << 15)])
    fits[0] = product(y, x) / n
    for size, survivors in zip(SAMPLES, SURVIVORS, strict=True):
        rows = shuffled[: max(size, 10 * rank)]
        fits, objective = _concentrate(x[rows], y[rows], -(-h * len(rows) // n), fits, 2 if size == SAMPLES[0] else 4)
        rounded = objective.round(12 - int(np.log10(objective.max() + 1e-300)))
        fits = fits[np.unique(rounded, return_index=True)[1][:survivors]]
        if len(rows) == n:
            break
    polished = [_polish(x, y, h, fit) for fit in fits[: max(1, min(10, 10_000 // n + 1))]]
    best = min(polished, key=lambda residuals: float(np.partition(residuals**2, h - 1)[:h].sum()))
    return _anchored(x, best, h) * unit


def _anchored(x: Floats, residuals: Floats, h: int) -> Floats:
    """An exact fit can leave a whole category out, and its coefficient to chance. Its middle row then sets it."""
    inside = x.take(np.argpartition(residuals**2, h - 1)[:h], axis=0)
    roots, axes = np.linalg.eigh(product(inside.T, inside))
    loose = x @ axes[:, roots < 1e-8]
    while len(rows := np.flatnonzero(np.vecdot(loose, loose) > 1e-8)):
        rows = rows[np.abs(loose[rows] - loose[rows[0]]).max(axis=1) < 1e-6]
        middle = rows[np.argsort(residuals[rows])[len(rows) // 2]]
        along = loose @ loose[middle] / (loose[middle] @ loose[middle])
        residuals, loose = residuals - residuals[middle] * along, loose - np.outer(along, loose[middle])
    return residuals


def _fits_to(x: Floats, y: Floats) -> Floats:
    return _solve(x.mT @ x, np.einsum("sij,si->sj", x, y), 1e-6)


def _solve(gram: Floats, moment: Floats, ridge: float = _RIDGE) -> Floats:
    """Spoils `gram`."""
    np.einsum("...ii->...i", gram)[...] += ridge
    return np.asarray(np.linalg.solve(gram, moment[..., None])[..., 0], dtype=float)


def _concentrate(x: Floats, y: Floats, h: int, fits: Floats, steps: int) -> tuple[Floats, Floats]:
    """Refit each start to its `h` best rows, a few times. Returns the fits and their objectives."""
    x, (squares, ordered) = np.asfortranarray(x), np.empty((2, len(fits), len(y)))
    for step in range(steps + 1):
        np.subtract(product(fits, x.T, out=squares), y, out=squares)
        ordered[:] = np.square(squares, out=squares)
        ordered.partition(h - 1, axis=1)
        if step < steps:
            inside = np.less_equal(squares, ordered[:, h - 1 : h], out=squares, casting="unsafe")
            fits = _solve(_grams(x, inside), product(inside, x * y[:, None]), 1e-8)
    return fits, ordered[:, :h].sum(axis=1)


def _grams(x: Floats, weights: Floats) -> Floats:
    rank = x.shape[1]
    if len(weights) < rank:
        return np.array([product(x.T * row, x) for row in weights])
    i, j = np.triu_indices(rank)
    total, grams = np.zeros((len(weights), len(i))), np.empty((len(weights), rank, rank))
    for rows in blocks(len(x), len(i), max(1 << 15, 32 * len(i))):
        total += product(weights[:, rows], (x.T[i, rows] * x.T[j, rows]).T)
    grams[:, i, j] = grams[:, j, i] = total
    return grams


def _polish(x: Floats, y: Floats, h: int, fit: Floats) -> Floats:
    """Concentrate until the subset settles, swap the best pair of rows across its edge, and repeat."""
    inside, residuals = np.zeros(len(y), bool), y - product(x, fit)
    gram, moment, least = _RIDGE * np.eye(x.shape[1]), np.zeros(x.shape[1]), np.inf
    for _ in range(200):
        squares, wanted = residuals**2, np.zeros(len(y), bool)
        order = np.argpartition(squares, h - 1)
        wanted[order[:h]] = True
        objective = float(product(squares, wanted))
        if objective >= least * (1 - 1e-12):
            break
        if (wanted == inside).all():
            least = objective
            if not _exchange(x, residuals, wanted, gram):
                break
        changed = np.flatnonzero(wanted != inside)
        moved = x.take(changed, axis=0)
        signed = moved.T * np.where(wanted[changed], 1.0, -1.0)
        gram, moment, inside = gram + product(signed, moved), moment + product(signed, y[changed]), wanted
        residuals = y - product(x, _solve(gram.copy(), moment))
    return np.asarray(residuals)


def _exchange(x: Floats, residuals: Floats, inside: Bools, gram: Floats) -> bool:
    """Make the swap that lowers the objective most, among the rows near the edge (Hawkins 1994)."""
    size, edge = np.abs(residuals), 40
    leaving, entering = np.flatnonzero(inside), np.flatnonzero(~inside)
    if not len(entering):
        return False
    leaving = leaving[np.argpartition(-size[leaving], min(edge, len(leaving)) - 1)[:edge]]
    entering = entering[np.argpartition(size[entering], min(edge, len(entering)) - 1)[:edge]]
    rows = x[np.r_[leaving, entering]]
    hat, m = rows @ np.linalg.solve(gram, rows.T), len(leaving)
    keep, add, cross = 1 - np.diagonal(hat)[:m, None], 1 + np.diagonal(hat)[m:], hat[:m, m:]
    old, new = residuals[leaving, None], residuals[entering]
    change = (new**2 * keep - old**2 * add + 2 * old * new * cross) / np.maximum(keep * add + cross**2, 1e-9)
    out, into = np.unravel_index(change.argmin(), change.shape)
    inside[leaving[out]], inside[entering[into]] = False, True
    return bool(change[out, into] < -1e-10 * size[leaving].max() ** 2)
