"""Mantel's correlation (Tsunoda et al., 3.4): do similar projects have similar efforts, and which one distorts that?

With categories, only the pairs that share all of them count.
"""

import math
from dataclasses import dataclass

import numpy as np
import polars as pl

from effortframe.core import mantel
from effortframe.core.arrays import Floats, Ints, combine, min_max
from effortframe.core.pairs import refuse_too_many
from effortframe.data.encoding import encode_history
from effortframe.data.names import Columns, Frame, eager
from effortframe.data.projects import Projects
from effortframe.errors import DataError, Option, counted, warn
from effortframe.outliers.base import CannotJudge, Detector, Verdict, require
from effortframe.registry import check_between, check_count

_UNDEFINED = "Mantel's correlation needs a numeric feature that varies among projects of the same categories"
MOST_SHUFFLED_PAIRS = 10**11


@dataclass(frozen=True, kw_only=True)
class Mantel(Detector):
    """Flags a project whose removal moves the correlation by more than `threshold` standard deviations, either way.

    The score is that standard score.
    """

    threshold: float = 4.0

    def __post_init__(self) -> None:
        check_between("threshold", self.threshold, 0)

    def judge(self, projects: Projects, seed: int) -> Verdict:
        # Among n values, no standard score can pass (n - 1) / sqrt(n).
        least = math.floor(((self.threshold + math.hypot(self.threshold, 2)) / 2) ** 2) + 1
        require(projects, max(least, 4), f"Mantel's method with a threshold of {self.threshold:g}")
        without = mantel.jackknife(*inputs(projects))
        known = without[~np.isnan(without)]
        if len(known) < 3:
            raise CannotJudge(_UNDEFINED)
        score = (without - known.mean()) / (known.std(ddof=1) if np.ptp(known) > 1e-10 else np.inf)
        reason = pl.format(
            "On its own it {} the link between similar features and similar effort ({} standard deviations).",
            pl.when(pl.col("score") > 0).then(pl.lit("weakens")).otherwise(pl.lit("exaggerates")),
            pl.col("score").abs().round(1),
        )
        return Verdict(
            np.abs(score) > self.threshold, score, reason, without, "without it the other projects do not vary"
        )


def inputs(projects: Projects) -> tuple[Floats, Floats, Ints]:
    """The scaled numbers, the effort, and the cells of equal categories."""
    cells = combine(projects.codes)
    refuse_too_many(int(np.unique(cells, return_counts=True)[1].max()), "Mantel's correlation")
    low, factor = min_max(projects.numbers)
    return (projects.numbers - low) * factor, projects.effort / np.abs(projects.effort).max(), cells


def mantel_test(
    frame: Frame, features: Columns = None, *, permutations: int = 999, log: bool = False, seed: int = 0
) -> pl.DataFrame:
    """Test whether projects with similar features have similar efforts, which is what analogy assumes.

    Returns one row: `n`, the correlation `r`, the one-sided `p_value` from shuffling the efforts, and `suits_analogy`
    (p below 0.05). Rows with gaps are left out, with a warning.

    >>> frame = pl.DataFrame({"size": range(1, 21), "effort": range(10, 210, 10)})
    >>> mantel_test(frame).select("p_value", "suits_analogy").row(0)
    (0.001, True)
    """
    check_count("permutations", permutations)
    check_count("seed", seed, least=0)
    everything = encode_history(eager(frame), features, text=())
    everything = everything.select(everything.is_plain)
    projects = everything.take(everything.measured & everything.complete)
    if len(projects) < 4:
        raise DataError(
            f"The Mantel test needs 4 projects with an effort and every feature; there are {len(projects)}."
        )
    if len(projects) < len(everything):
        warn(f"The Mantel test left out {counted(len(everything) - len(projects), 'project')} with gaps.")
    points, effort, cells = inputs(projects.logged() if log else projects)
    if permutations * (np.unique(cells, return_counts=True)[1] ** 2).sum() > MOST_SHUFFLED_PAIRS:
        raise DataError(
            f"{permutations:,} permutations of {len(projects):,} projects pass the limit of {MOST_SHUFFLED_PAIRS:.0e} "
            "pairs. Use fewer ",
            Option("permutations"),
            ", or a sample.",
        )
    if np.isnan(r := mantel.correlation(points, effort, cells)):
        raise DataError(f"{_UNDEFINED}, and efforts that vary too.")
    as_strong = mantel.permuted(points, effort, cells, permutations, seed) >= r - 1e-12
    p_value = (1 + int(as_strong.sum())) / (1 + permutations)
    return pl.DataFrame({"n": len(projects), "r": r, "p_value": p_value, "suits_analogy": p_value < 0.05})
