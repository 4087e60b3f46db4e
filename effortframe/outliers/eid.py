"""Effort inconsistency degree (Tsunoda et al., 3.5): flag projects whose effort disagrees with mutual neighbours'.

In each repeat of 10-fold cross-validation a project's neighbours come from the other folds. Where two projects are in
each other's lists, the d-th neighbour gains 1 / d if their efforts differ by more than that repeat's threshold, and
loses 1 / d otherwise (equation 6).
"""

from dataclasses import dataclass

import numpy as np
import polars as pl

from effortframe.core.arrays import TIE, Floats, Ints
from effortframe.core.neighbours import nearest, nearest_others
from effortframe.core.neighbours.points import Points
from effortframe.data.projects import Projects
from effortframe.data.similarity import Space
from effortframe.outliers.base import Detector, Verdict, require
from effortframe.registry import check_between, check_choice, check_count

FOLDS = 10


@dataclass(frozen=True, kw_only=True)
class EffortInconsistency(Detector):
    """Flags a degree strictly above the `percentile`-th."""

    k: int = 5
    repeats: int = 20
    percentile: float = 90
    coding: str = "onehot"

    def __post_init__(self) -> None:
        check_count("k", self.k)
        check_count("repeats", self.repeats)
        check_between("percentile", self.percentile, 0, 100)
        check_choice("coding", self.coding, ("onehot", "dummy"))

    def judge(self, projects: Projects, seed: int) -> Verdict:
        require(projects, max(FOLDS, 2 * self.k), "EID")
        n, rng = len(projects), np.random.default_rng(seed)
        space = Space.learn(projects, dummies=self.coding == "dummy")
        points, effort = space(projects), np.exp(projects.effort) if self.log else projects.effort
        # One search serves every repeat: few of a project's nearest share its fold.
        candidates = nearest_others(points, min(n - 1, 2 * self.k + 6), space.costs).row
        degree = np.zeros(n)
        for _ in range(self.repeats):
            degree += inconsistency(self._neighbours(points, space, candidates, rng.permutation(n) % FOLDS), effort)
        degree = degree.round(9)
        reason = pl.format(
            "Its effort keeps disagreeing with that of the projects most like it (inconsistency {}).",
            pl.col("score").round(1),
        )
        return Verdict(degree > np.percentile(degree, self.percentile), degree, reason, degree)

    def _neighbours(self, points: Points, space: Space, candidates: Ints, fold: Ints) -> Ints:
        outside = fold.astype(np.int8)[candidates] != fold.astype(np.int8)[:, None]
        count = np.cumsum(outside, axis=1, dtype=np.int32)
        enough = count[:, -1] >= self.k
        found = np.empty((len(fold), self.k), np.intp)
        found[enough] = candidates[outside & (count <= self.k) & enough[:, None]].reshape(-1, self.k)
        for own in np.unique(fold[~enough]):
            rows, others = np.flatnonzero(~enough & (fold == own)), np.flatnonzero(fold != own)
            found[rows] = others[nearest(points.take(others), points.take(rows), self.k, space.costs).row]
        return found


def inconsistency(neighbours: Ints, effort: Floats) -> Floats:
    """One repeat of steps 2 to 4."""
    error = np.abs(effort[:, None] - effort[neighbours]) / effort[:, None]
    threshold = np.percentile(error[:, 0], 25)
    own, mutual = np.arange(len(effort))[:, None], np.zeros(neighbours.shape, bool)
    for column in np.ascontiguousarray(neighbours.T):
        mutual |= column.take(neighbours) == own
    change = mutual * np.where(error > threshold + TIE, 1, -1) / np.arange(1, neighbours.shape[1] + 1)
    return np.bincount(neighbours.ravel(), change.ravel(), len(effort)).astype(float)
