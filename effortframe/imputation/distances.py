"""Yenduri and Iyengar's seven distances (3.4.3.4), on z-scores.

Each is a Euclidean or Manhattan distance after a change of coordinates, so one exact search serves them all.
A function here maps donors and recipients, which have the same columns and no gaps, to those coordinates.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from effortframe.core.arrays import Floats
from effortframe.core.design import Design
from effortframe.core.neighbours.points import Points
from effortframe.core.threads import product

MOST_DUMMIES = 100  # per category, where a metric needs them spelt out

Mapping = Callable[[Points, Points], tuple[Points, Points]]


class Metric(NamedTuple):
    mapping: Mapping | None = None
    power: int = 2
    mismatch: float = 2.0  # two one-hot columns differ


def mahalanobis(donors: Points, recipients: Points) -> tuple[Points, Points]:
    """Equation 5, with the pseudo-inverse of the donors' covariance."""
    past, own = _with_dummies(donors, recipients)
    centred = past - past.mean(axis=0)
    variances, axes = np.linalg.eigh(product(centred.T, centred) / max(len(past) - 1, 1))
    real = variances > 1e-10 * variances.max(initial=1e-10)
    whiten = axes[:, real] / np.sqrt(variances[real])
    return _numbers(product(past, whiten)), _numbers(product(own, whiten))


def cosine(donors: Points, recipients: Points) -> tuple[Points, Points]:
    """One minus equation 7."""
    past, own = _with_dummies(donors, recipients)
    return _numbers(_on_sphere(past, 0)), _numbers(_on_sphere(own, 1))


def correlation(donors: Points, recipients: Points) -> tuple[Points, Points]:
    """1 - (r + 1) / 2, with r from equation 6. A single column has no r, and is compared as it stands."""
    past, own = _with_dummies(donors, recipients)
    if past.shape[1] < 2:
        return donors, recipients
    past, own = (rows - rows.mean(axis=1, keepdims=True) for rows in (past, own))
    return _numbers(_on_sphere(past, 0) / np.sqrt(2)), _numbers(_on_sphere(own, 1) / np.sqrt(2))


def squared_chord(donors: Points, recipients: Points) -> tuple[Points, Points]:
    """Equation 8, after shifting by the donors' minimum."""
    least = donors.numbers.min(axis=0)
    past, own = (Points(np.sqrt((part.numbers - least).clip(0)), part.codes) for part in (donors, recipients))
    return past, own


def combination(donors: Points, recipients: Points) -> tuple[Points, Points]:
    """The categories that differ (equation 9), plus one minus the cosine of the numbers."""
    past, own = _on_sphere(donors.numbers, 0), _on_sphere(recipients.numbers, 1)
    return Points(past, donors.codes), Points(own, recipients.codes)


METRICS = {
    "euclidean": Metric(),
    "manhattan": Metric(power=1),
    "mahalanobis": Metric(mahalanobis),
    "correlation": Metric(correlation),
    "cosine": Metric(cosine),
    "squared_chord": Metric(squared_chord),
    "combination": Metric(combination, mismatch=1.0),
}


def _on_sphere(rows: Floats, side: int) -> Floats:
    """Coordinates whose squared distance is 1 - cos. A zero row gets its side's own axis, at right angles to all."""
    length = np.linalg.norm(rows, axis=1, keepdims=True)
    zero = length < 1e-10
    return np.asarray(np.hstack([rows / np.where(zero, np.inf, length), zero * np.eye(2)[side]]) / np.sqrt(2))


def _with_dummies(donors: Points, recipients: Points) -> tuple[Floats, Floats]:
    design = Design.learn(donors.codes.astype(float), np.ones(donors.codes.shape[1], bool), most=MOST_DUMMIES)
    past, own = (np.hstack([part.numbers, design(part.codes.astype(float))]) for part in (donors, recipients))
    return past, own


def _numbers(rows: Floats) -> Points:
    return Points(rows, np.empty((len(rows), 0), np.intp))
