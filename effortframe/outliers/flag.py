"""The verbs that find outliers."""

from typing import Any

import numpy as np
import polars as pl

from effortframe.core.arrays import Bools, Floats, Ints, blocks, spaced, stable_order
from effortframe.core.design import Standardised
from effortframe.core.threads import product
from effortframe.data.encoding import encode_history
from effortframe.data.marks import dropped_column
from effortframe.data.names import FLAGGED, Columns, Frame, as_list, eager, has_own, refuse_overwrite
from effortframe.data.projects import Projects
from effortframe.outliers import DETECTORS
from effortframe.outliers.base import Findings
from effortframe.registry import Spec, check_count

SAMPLE = 500


def flag_outliers(
    frame: Frame, features: Columns = None, method: Spec = "cooks", *, seed: int = 0, **options: Any
) -> pl.DataFrame:
    """Add `is_outlier`, `outlier_score`, `outlier_reason`, and `dropped_outliers` for if you filter them out.

    `features` defaults to `size`. `is_outlier` is never null: a row that cannot be judged, such as one with a gap, is
    kept, with a null score and the reason. Every method takes `by=` to judge within groups, and `log=` to take logs
    of effort and size first: the default for the two regressions, Cook's distance and LTS.

    >>> frame = pl.DataFrame({"size": [1, 2, 3, 4, 5, 6, 7, 8], "effort": [11, 19, 31, 39, 520, 58, 71, 80]})
    >>> flag_outliers(frame).filter("is_outlier")["effort"].to_list()
    [520]
    """
    frame = eager(frame)
    if not has_own(frame, FLAGGED):
        refuse_overwrite(frame, FLAGGED, "flag_outliers")
    projects, findings = _examine(frame, features, method, seed, options)
    order = projects.source_order
    added = [
        pl.Series("is_outlier", findings.flagged[order]),
        pl.Series("outlier_score", findings.score[order], nan_to_null=True),
        findings.reasons(projects.names)[order].alias("outlier_reason"),
    ]
    return frame.with_columns(*added, _stand_ins(frame, projects, findings.flagged))


def drop_outliers(
    frame: Frame, features: Columns = None, method: Spec = "cooks", *, seed: int = 0, **options: Any
) -> pl.DataFrame:
    """The rows that `flag_outliers` does not flag, plus `dropped_outliers`.

    The next project may be an outlier too, so that column keeps the ranges of later estimates honest: each dropped row
    is recorded on a kept one of about its expected effort, as the factor between the two, such as `x2.4`.
    """
    frame = eager(frame)
    projects, findings = _examine(frame, features, method, seed, options)
    frame = frame.with_columns(_stand_ins(frame, projects, findings.flagged))
    return frame[np.sort(projects.rows[~findings.flagged])]


def _stand_ins(frame: pl.DataFrame, projects: Projects, flagged: Bools) -> pl.Series:
    """The column `dropped_outliers`, with those of earlier calls."""
    hosts, factors = projects.origin.dropped or (np.empty(0, np.intp), np.empty(0))
    judged = projects.measured & projects.complete
    if flagged.any() and (kept := np.flatnonzero(judged & ~flagged)).size:
        gone = np.flatnonzero(flagged)
        kept = kept[spaced(len(kept), max(SAMPLE, 2 * len(gone)))]  # enough hosts for each to carry about one
        logged = projects.take(rows := np.sort(np.r_[kept, gone])).logged()
        kept, gone = np.searchsorted(rows, kept), np.searchsorted(rows, gone)
        fitted = _trend(logged, kept[spaced(len(kept), SAMPLE)])
        kept = kept[stable_order(np.rint((fitted[kept] - fitted[kept[0]]) * 1e7))]
        host = kept[np.searchsorted(fitted[kept], fitted[gone] - 1e-6).clip(0, len(kept) - 1)]
        residual, moved, shift = logged.effort - fitted, np.arange(frame.height), np.zeros(frame.height)
        moved[logged.rows[gone]], shift[logged.rows[gone]] = logged.rows[host], residual[gone] - residual[host]
        hosts = np.r_[hosts, logged.rows[gone]]
        hosts, factors = moved[hosts], np.r_[factors, np.zeros(len(gone))] + shift[hosts]
    return dropped_column(frame.height, hosts, factors)


def _trend(logged: Projects, sample: Ints) -> Floats:
    """Each project's log effort, by a ridge regression on the sample."""
    design = Standardised.learn(logged.values[sample], logged.is_category)
    matrix = design(logged.values[sample])
    slopes = np.linalg.solve(
        product(matrix.T, matrix) + np.eye(matrix.shape[1]),
        matrix.T @ (logged.effort[sample] - logged.effort[sample].mean()),
    )
    return np.concatenate([product(design(logged.values[rows]), slopes) for rows in blocks(len(logged), len(slopes))])


def _examine(
    frame: pl.DataFrame, features: Columns, method: Spec, seed: int, options: dict[str, Any]
) -> tuple[Projects, Findings]:
    detector = DETECTORS.create(method, **options)
    check_count("seed", seed, least=0)
    projects = encode_history(frame, features, carry=as_list(detector.by), text=())
    projects = projects.select(projects.is_plain)  # as in a model's own step
    return projects, detector.examine(projects, seed)
