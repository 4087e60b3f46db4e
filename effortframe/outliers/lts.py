"""Least trimmed squares (Tsunoda et al., 3.2): fit the best three quarters of the projects, and flag the rest."""

import math
from dataclasses import dataclass

import numpy as np
import polars as pl

from effortframe.core.least_squares import basis
from effortframe.core.lts import least_trimmed_squares
from effortframe.data.projects import Projects
from effortframe.outliers.base import CannotJudge, Detector, Verdict, regression_design, require
from effortframe.registry import check_between


@dataclass(frozen=True, kw_only=True)
class LeastTrimmedSquares(Detector):
    """`keep` is the share h / n. The score is the squared residual."""

    keep: float = 0.75
    log: bool = True

    def __post_init__(self) -> None:
        check_between("keep", self.keep, 0.499, 1)

    def judge(self, projects: Projects, seed: int) -> Verdict:
        require(projects, 4, "LTS")
        design, h = regression_design(projects), math.ceil(round(self.keep * len(projects), 9))
        found = basis(design)
        if h <= found.rank:
            raise CannotJudge(f"{len(projects)} projects are too few for LTS with this many terms")
        orthonormal = found(design)
        residuals = least_trimmed_squares(orthonormal, projects.effort, h, seed)
        # A project that lies on the fit is no outlier, even where more than h do.
        misfit = (np.abs(residuals) / projects.effort.std()).round(7)
        edge = np.partition(misfit, h - 1)[h - 1]
        flagged = misfit > edge
        if edge > 0:
            flagged[np.flatnonzero(misfit == edge)[h - (misfit < edge).sum() :]] = True
        how_far, value = self.against_peers(residuals, np.einsum("ij,ij->i", orthonormal, orthonormal))
        reason = pl.format(
            f"{{}}, which puts it among the {1 - self.keep:.0%} that fit the common trend worst.", how_far
        )
        return Verdict(flagged, residuals**2, reason, value)
