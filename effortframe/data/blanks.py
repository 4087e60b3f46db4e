"""Learns whether a blank category is a gap, or a level of its own that means "none"."""

import numpy as np

from effortframe.core.arrays import Floats, Ints, spaced
from effortframe.core.design import Standardised
from effortframe.core.threads import product
from effortframe.data.projects import Projects

SAMPLE = 2_000
EVIDENCE = 4.0  # the log likelihood ratio that makes a level: nearly three standard errors


def blank_levels(history: Projects) -> list[int]:
    """The categories whose blank rows do not behave like a mix of the other levels.

    In a column with one level, such as a tag, blank can only mean none.
    """
    candidates = np.flatnonzero(history.is_category & history.is_plain & history.unrecorded.any(axis=0))
    if not len(candidates):
        return []
    found = []
    sample = history.take(_balanced(history, candidates.tolist()))
    offset, shown = sample.outcome.offset(sample.size), np.flatnonzero(sample.is_plain & ~sample.is_size)
    values = np.column_stack(
        [np.where(sample.unrecorded & sample.is_category, -1, sample.values)[:, shown] + 1, offset]
    )
    design = Standardised.learn(values, np.r_[sample.is_category[shown], False])
    source, matrix = np.r_[shown, -1][design.design.source], design(values)
    y = np.log(sample.effort) - offset
    y -= y.mean()
    slopes = np.linalg.solve(product(matrix.T, matrix) + np.eye(matrix.shape[1]), matrix.T @ y)
    residual = y - matrix @ slopes
    variance = float(residual @ residual) / max(len(y) - matrix.shape[1] / 2, 1) + 1e-4
    for column in candidates.tolist():
        own, blank = np.flatnonzero(source == column), sample.unrecorded[:, column]
        effect = matrix[:, own] @ slopes[own]
        seen = history.values[~history.unrecorded[:, column], column]
        if len(seen) and (
            not np.ptp(seen) or _evidence((effect + residual)[blank], effect[~blank], variance) > EVIDENCE
        ):
            found.append(column)
    return found


def _balanced(history: Projects, columns: list[int]) -> Ints:
    """A sample in which rare blanks still have their say."""
    blank = np.flatnonzero(history.unrecorded[:, columns].any(axis=1))
    return np.union1d(spaced(len(history), SAMPLE), blank[spaced(len(blank), SAMPLE // 10)])


def _evidence(blank: Floats, effects: Floats, variance: float) -> float:
    """The log likelihood of the blank rows around their own centre, less that around the levels in their usual mix."""
    levels, count = np.unique(effects.round(9), return_counts=True)
    if len(blank) < 2 or not len(levels):
        return 0.0

    def density(gap: Floats) -> Floats:  # Student's t, so that a few outliers decide nothing
        return np.asarray((1 + gap * gap / (6 * variance)) ** -4.5)

    mixed = density(blank[:, None] - levels) @ (count / count.sum())
    # The levels' own effects are estimates too.
    return float(np.log(density(blank - np.median(blank)) / mixed).sum() / (1 + len(blank) / len(effects)))
