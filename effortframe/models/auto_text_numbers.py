"""What numbers add to a score from text and fields, for the tickets that have them."""

import numpy as np
from scipy.special import ndtri

from effortframe.core.arrays import Floats, ranks

SURE = 2.0  # standard errors


class Adjustment:
    """Each number counts by how far its normal score is from what the text led one to expect, and by being there at
    all. A gap is no surprise, so story points on a third of the tickets help that third and leave the rest alone."""

    def __init__(self, numbers: Floats, guess: Floats, scores: Floats) -> None:
        """`guess` must be held out."""
        self._scales: dict[int, tuple[Floats, Floats, Floats, float]] = {}
        for at, column in enumerate(numbers.T):
            there = ~np.isnan(column)
            if there.any():
                normal, (values, first) = ndtri(ranks(column[there])), np.unique(column[there], return_index=True)
                line = np.linalg.lstsq(np.c_[np.ones(len(normal)), guess[there]], normal)[0]
                self._scales[at] = values, normal[first], line.astype(float), there.mean()
        self.slopes = sure_slopes(self._columns(numbers, guess), scores - guess)

    def __call__(self, numbers: Floats, guess: Floats) -> Floats:
        return np.asarray(guess + self._columns(numbers, guess) @ self.slopes)

    def _columns(self, numbers: Floats, guess: Floats) -> Floats:
        columns = [np.empty((len(guess), 0))]
        for at, (values, normal, line, share) in self._scales.items():
            surprise = np.interp(numbers[:, at], values, normal) - line[0] - line[1] * guess
            there = ~np.isnan(numbers[:, at])
            columns += [np.where(there, surprise, 0), there - share]
        return np.column_stack(columns)


def sure_slopes(columns: Floats, y: Floats) -> Floats:
    """Least squares by forward selection, with 0 for each column that does not clearly help."""
    columns, y = columns - columns.mean(axis=0), y - y.mean()
    slopes, chosen, left, rest = np.zeros(columns.shape[1]), list[int](), columns, y
    while len(chosen) < min(len(slopes), len(y) // 10):
        length = np.linalg.norm(left, axis=0)
        units = left / np.where(length > 1e-4, length, np.inf)
        best = int(np.abs(rest @ units).argmax())
        if abs(rest @ units[:, best]) <= SURE * rest.std():
            break
        chosen.append(best)
        unit = units[:, best]
        left, rest = left - np.outer(unit, unit @ left), rest - unit * (unit @ rest)
    slopes[chosen] = np.linalg.lstsq(columns[:, chosen], y)[0]
    return slopes
