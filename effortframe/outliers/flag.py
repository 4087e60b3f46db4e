"""The verbs that find outliers."""

from typing import Any

import numpy as np
import polars as pl

from effortframe.data.encoding import encode_history
from effortframe.data.names import FLAGGED, Columns, Frame, eager, has_own, refuse_overwrite
from effortframe.data.projects import Projects
from effortframe.outliers import DETECTORS
from effortframe.outliers.base import Findings
from effortframe.registry import Spec, check_count


def flag_outliers(
    frame: Frame, features: Columns = None, method: Spec = "cooks", *, seed: int = 0, **options: Any
) -> pl.DataFrame:
    """Add `is_outlier`, `outlier_score` and `outlier_reason`.

    `features` defaults to `size`. `is_outlier` is never null: a row that cannot be judged, such as one with a gap, is
    kept, with a null score and the reason. Every method takes `by=` to judge within groups, and `log=` to take logs
    of effort and size first: the default for the two regressions, Cook's distance and LTS.

    >>> frame = pl.DataFrame({"size": [1, 2, 3, 4, 5, 6, 7, 8], "effort": [11, 19, 31, 39, 520, 58, 71, 80]})
    >>> flag_outliers(frame).filter("is_outlier")["effort"].to_list()
    [520]
    """
    frame = eager(frame)
    if not (again := has_own(frame, FLAGGED)):
        refuse_overwrite(frame, FLAGGED, "flag_outliers")
    projects, findings = _examine(frame, features, method, seed, options)
    order = projects.source_order
    added = [
        pl.Series("is_outlier", findings.flagged[order]),
        pl.Series("outlier_score", findings.score[order], nan_to_null=True),
        findings.reasons(projects.names)[order].alias("outlier_reason"),
    ]
    return frame.with_columns(added) if again else frame.hstack(added)


def drop_outliers(
    frame: Frame, features: Columns = None, method: Spec = "cooks", *, seed: int = 0, **options: Any
) -> pl.DataFrame:
    """The rows that `flag_outliers` does not flag, with the frame's own columns."""
    projects, findings = _examine(eager(frame), features, method, seed, options)
    return projects.source[np.sort(projects.rows[~findings.flagged])]


def _examine(
    frame: pl.DataFrame, features: Columns, method: Spec, seed: int, options: dict[str, Any]
) -> tuple[Projects, Findings]:
    detector = DETECTORS.create(method, **options)
    check_count("seed", seed, least=0)
    projects = encode_history(frame, features)
    return projects, detector.examine(projects, seed)
