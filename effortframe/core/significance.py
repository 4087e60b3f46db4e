"""Significance tests and their corrections."""

import math

import numpy as np

from effortframe.core.arrays import Floats, ranks

MOST_EXACT = 50  # past this many differences, the signed-rank statistic is taken to be normal


def holm(p_values: Floats) -> Floats:
    """Holm's step-down adjustment.

    >>> holm(np.array([0.01, 0.04, 0.03])).tolist()
    [0.03, 0.06, 0.06]
    """
    order = np.argsort(p_values, kind="stable")
    adjusted = np.empty(len(order))
    adjusted[order] = np.minimum(np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1)), 1)
    return adjusted


def wilcoxon(differences: Floats) -> float:
    """The two-sided p-value of the signed-rank test. Zeros are dropped; with nothing left, it is 1."""
    differences = differences[differences != 0]
    if (n := len(differences)) > MOST_EXACT:  # as SciPy does, which takes a second to import
        signed = np.sign(differences) * (ranks(np.abs(differences)) * n + 0.5)
        return math.erfc(abs(signed.sum()) / math.sqrt(2 * signed @ signed))
    from scipy import stats

    return float(stats.wilcoxon(differences).pvalue) if len(differences) else 1.0
