"""Missing data: one file per method, and one line here."""

from typing import TYPE_CHECKING

from effortframe.registry import Registry

if TYPE_CHECKING:
    from effortframe.imputation.base import Imputer

IMPUTERS: "Registry[Imputer]" = Registry(
    "imputation method",
    __name__,
    auto="auto.Blend",
    listwise="central.Listwise",
    mean="central.Mean",
    median="central.Median",
    sequential="hot_deck.Sequential",
    random="hot_deck.Random",
    srpi="srpi.SimilarResponse",
    knn="knn.NearestNeighbours",
    fiml="fiml.FullInformation",
    pmm="pmm.MeanMatching",
)
