"""Outlier deletion: one file per method, and one line here."""

from typing import TYPE_CHECKING

from effortframe.registry import Registry

if TYPE_CHECKING:
    from effortframe.outliers.base import Detector

DETECTORS: "Registry[Detector]" = Registry(
    "outlier method",
    __name__,
    cooks="cooks.Cooks",
    lts="lts.LeastTrimmedSquares",
    kmeans="kmeans.KMeans",
    mantel="mantel.Mantel",
    eid="eid.EffortInconsistency",
)
