"""Yenduri and Iyengar 2007, Tables 3 to 8: stepwise regression after each of 13 ways to treat gaps.

The paper's six data sets are private. Public ones stand in, cut to their sizes and given gaps shaped as in its Table 2.
"""

from typing import NamedTuple

import numpy as np
import polars as pl

from effortframe.datasets import load
from effortframe.errors import quietly
from effortframe.evaluation.imputers import PAPER_METHODS, compare_imputers
from effortframe.imputation.ampute import Mechanism, Pattern, ampute
from effortframe.progress import track
from effortframe.registry import check_count


class Shape(NamedTuple):
    stand_in: str
    projects: int
    variables: int
    gappy: int  # variables
    share: float  # of all cells
    mechanism: Mechanism
    pattern: Pattern


SHAPES = {
    "D1": Shape("desharnais", 21, 9, 4, 0.12, "mar", "arbitrary"),
    "D2": Shape("maxwell", 29, 12, 10, 0.32, "mar", "monotone"),
    "D3": Shape("desharnais", 17, 8, 1, 0.04, "mcar", "univariate"),
    "D4": Shape("maxwell", 42, 22, 12, 0.26, "mar", "arbitrary"),
    "D5": Shape("cocomo81", 67, 15, 11, 0.46, "mar", "arbitrary"),
    "D6": Shape("china", 103, 23, 9, 0.18, "nonignorable", "arbitrary"),
}

# As published, in the order of PAPER_METHODS: adjusted R-squared, then MMRE and Pred(25) in percent.
PUBLISHED = {
    "D1": (
        (0.32, 0.41, 0.43, 0.46, 0.69, 0.72, 0.84, 0.59, 0.64, 0.56, 0.71, 0.79, 0.8),
        (165, 109, 74, 89, 55, 61, 63, 67, 56, 59, 50, 41, 42),
        (21, 19, 37, 23, 46, 52, 41, 39, 47, 54, 38, 59, 61),
    ),
    "D2": (
        (0.4, 0.21, 0.11, 0.61, 0.6, 0.69, 0.71, 0.68, 0.7, 0.61, 0.66, 0.7, 0.72),
        (94, 102, 114, 63, 57, 61, 53, 50, 52, 53, 67, 44, 46),
        (18, 9, 6, 33, 34, 41, 44, 49, 47, 40, 39, 48, 40),
    ),
    "D3": (
        (0.79, 0.43, 0.5, 0.78, 0.88, 0.9, 0.89, 0.8, 0.91, 0.78, 0.88, 0.9, 0.87),
        (36, 71, 55, 35, 31, 30, 32, 37, 28, 39, 32, 29, 32),
        (58, 15, 21, 52, 61, 64, 65, 60, 71, 65, 61, 74, 70),
    ),
    "D4": (
        (0.25, 0.56, 0.51, 0.41, 0.52, 0.61, 0.68, 0.58, 0.55, 0.5, 0.49, 0.7, 0.6),
        (89, 57, 64, 70, 60, 50, 34, 62, 69, 63, 73, 32, 36),
        (16, 24, 31, 19, 40, 36, 35, 37, 42, 41, 56, 68, 66),
    ),
    "D5": (
        (0.1, 0.29, 0.16, 0.35, 0.36, 0.4, 0.44, 0.41, 0.32, 0.36, 0.38, 0.4, 0.52),
        (1125, 486, 986, 211, 105, 89, 90, 80, 96, 98, 103, 85, 55),
        (4, 9, 6, 12, 16, 19, 21, 20, 18, 23, 14, 22, 46),
    ),
    "D6": (
        (0.21, 0.35, 0.4, 0.41, 0.5, 0.52, 0.58, 0.54, 0.52, 0.5, 0.58, 0.59, 0.67),
        (218, 109, 87, 84, 68, 63, 70, 66, 60, 64, 65, 57, 48),
        (6, 11, 15, 14, 13, 21, 23, 24, 29, 31, 24, 30, 56),
    ),
}


def replicate(repeats: int = 5, seed: int = 0) -> dict[str, pl.DataFrame]:
    """Each table by its title. A figure is the median over `repeats` draws of the projects and the gaps."""
    check_count("repeats", repeats)
    check_count("seed", seed, least=0)
    tables = {}
    for name, shape in track(SHAPES.items(), len(SHAPES), "Replicating"):
        history = load(shape.stand_in)
        frame, features = history.drop_nulls(history.features), history.features[: shape.variables]
        runs = pl.concat(_run(frame, features, shape, seed * repeats + repeat) for repeat in range(repeats))
        ours = runs.group_by("method").agg(
            pl.col("adjusted_r_squared").median().round(2), (pl.col("mmre", "pred25").median() * 100).round()
        )
        columns = ["method", "paper_r_squared", "paper_mmre", "paper_pred25"]
        paper = pl.DataFrame([list(PAPER_METHODS), *PUBLISHED[name]], schema=columns, orient="col")
        title = (
            f"{name}: {min(shape.projects, frame.height)} {shape.stand_in} projects, {len(features)} features, "
            f"{shape.share:.0%} missing, {shape.mechanism}, {shape.pattern}"
        )
        tables[title] = ours.join(paper, on="method", how="right", maintain_order="right").select(
            "method", pl.exclude("method")
        )
    # A method that could not run, for want of complete cases, comes last.
    places = pl.concat(
        table.select("method", pl.col("mmre", "paper_mmre").fill_null(np.inf).rank()) for table in tables.values()
    )
    summary = places.group_by("method", maintain_order=True).agg(
        rank=pl.col("mmre").mean().round(1), paper_rank=pl.col("paper_mmre").mean().round(1)
    )
    return {**tables, "Mean rank by MMRE over the six, best first": summary.sort("rank", maintain_order=True)}


def _run(frame: pl.DataFrame, features: list[str], shape: Shape, seed: int) -> pl.DataFrame:
    rng = np.random.default_rng(seed)
    drawn = frame[rng.permutation(frame.height)[: shape.projects]]
    count = max(1, round(shape.gappy * len(features) / shape.variables))
    gappy = [features[1 + index] for index in rng.permutation(len(features) - 1)[:count]]
    share = shape.share * len(features) / len(gappy)
    with quietly():
        holed = ampute(
            drawn, gappy, share=share, mechanism=shape.mechanism, pattern=shape.pattern, driver="size", seed=seed
        )
        return compare_imputers(holed, features, PAPER_METHODS, repeats=1, seed=seed)
