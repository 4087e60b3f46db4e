import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests

from effortframe.core.significance import holm, wilcoxon


def test_holm_equals_statsmodels():
    p_values = np.random.default_rng(0).random(12) ** 3
    np.testing.assert_allclose(holm(p_values), multipletests(p_values, method="holm")[1])


def test_wilcoxon_by_hand():
    assert wilcoxon(np.array([1.0, 2, 3, 4, 5, 0])) == pytest.approx(2 / 32)
    assert wilcoxon(np.zeros(4)) == 1


@pytest.mark.parametrize("count", [51, 400])
def test_wilcoxon_on_many_tied_differences_equals_scipy(count):
    differences = np.random.default_rng(count).choice([-3.0, -2, -1, 1, 2, 3, 4], count)
    assert wilcoxon(differences) == pytest.approx(stats.wilcoxon(differences).pvalue)
