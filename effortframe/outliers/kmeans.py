"""k-means (Tsunoda et al., 3.3): flag projects that fit their cluster badly, or that form a tiny one.

k is the one with the greatest mean silhouette. The paper says least, which would pick the worst clustering.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl

from effortframe.core.arrays import first_minimum, min_max
from effortframe.core.design import Design
from effortframe.core.kmeans import k_means, silhouettes
from effortframe.core.pairs import refuse_too_many
from effortframe.data.projects import Projects
from effortframe.outliers.base import Detector, Verdict, require
from effortframe.registry import check_between, check_choice, check_count

MOST_DUMMIES = 100  # per category


@dataclass(frozen=True, kw_only=True)
class KMeans(Detector):
    """Flags a silhouette below `threshold`, or a cluster of `tiny` projects or fewer. The score is the silhouette."""

    threshold: float = 0.0
    tiny: int = 2
    max_k: int = 10
    restarts: int = 10
    coding: str = "onehot"

    def __post_init__(self) -> None:
        check_between("threshold", self.threshold, -1.001, 1)
        check_count("tiny", self.tiny, least=0)
        check_count("max_k", self.max_k, least=2)
        check_count("restarts", self.restarts)
        check_choice("coding", self.coding, ("onehot", "dummy"))

    def judge(self, projects: Projects, seed: int) -> Verdict:
        require(projects, 2 * self.tiny + 2, "k-means")
        refuse_too_many(len(projects), "k-means with silhouettes")
        design = Design.learn(
            projects.values, projects.is_category, drop_first=self.coding == "dummy", most=MOST_DUMMIES
        )
        table = np.column_stack([design(projects.values), projects.effort])
        low, factor = min_max(table)
        points = (table - low) * factor
        # More clusters than this would make tiny ones inevitable.
        ks = range(2, min(self.max_k, len(points) // (self.tiny + 1)) + 1)
        clusterings = k_means(points, ks, self.restarts, seed)
        scores = silhouettes(points, clusterings)
        best = first_minimum(-np.array([score.mean() for score in scores]).round(7))
        company = np.bincount(clusterings[best])[clusterings[best]]
        reason = (
            pl.when(pl.col("value") <= self.tiny)
            .then(
                pl.format(
                    "It is unlike the rest: its cluster holds {} of the projects.", pl.col("value").cast(pl.Int64)
                )
            )
            .otherwise(
                pl.format("It falls between clusters of similar projects (silhouette {}).", pl.col("score").round(3))
            )
        )
        return Verdict(
            (scores[best] < self.threshold) | (company <= self.tiny), scores[best], reason, company.astype(float)
        )
