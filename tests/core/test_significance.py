import numpy as np
import pytest
from statsmodels.stats.multitest import multipletests

from effortframe.core.significance import holm, wilcoxon


def test_holm_equals_statsmodels():
    p_values = np.random.default_rng(0).random(12) ** 3
    np.testing.assert_allclose(holm(p_values), multipletests(p_values, method="holm")[1])


def test_wilcoxon_by_hand():
    assert wilcoxon(np.array([1.0, 2, 3, 4, 5, 0])) == pytest.approx(2 / 32)
    assert wilcoxon(np.zeros(4)) == 1
