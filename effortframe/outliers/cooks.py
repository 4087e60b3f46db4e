"""Cook's distance (Tsunoda et al., 3.1): how far a regression's fitted values move when one project is left out."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from effortframe.core.least_squares import least_squares
from effortframe.data.projects import Projects
from effortframe.outliers.base import CannotJudge, Detector, Verdict, regression_design, require, rounded
from effortframe.registry import check_between


@dataclass(frozen=True, kw_only=True)
class Cooks(Detector):
    """Flags a distance above `threshold`, by default 4 / n."""

    threshold: float | None = None
    log: bool = True

    def __post_init__(self) -> None:
        if self.threshold is not None:
            check_between("threshold", self.threshold, 0)

    def judge(self, projects: Projects, seed: int) -> Verdict:
        require(projects, 4, "Cook's distance")
        fit = least_squares(regression_design(projects), projects.effort)
        if fit.freedom < 2:
            raise CannotJudge(f"{len(projects)} projects are too few for a regression with this many terms")
        if fit.variance <= 1e-20 * projects.effort.var():
            raise CannotJudge("the features predict every effort exactly")
        distance = fit.residuals**2 * fit.leverage / (fit.basis.rank * fit.variance * fit.slack**2)
        limit = self.threshold or 4 / len(projects)
        how_far, value = self.against_peers(fit.residuals / fit.slack, fit.leverage)
        reason = pl.format(
            f"{{}}, and pulls the regression towards itself (Cook's distance {{}}, limit {limit:.2g}).",
            how_far,
            rounded(pl.col("score"), 2),
        )
        alone = "no other project is comparable, as when it is the only one in a category"
        return Verdict(np.greater(distance, limit), distance, reason, value, alone)
