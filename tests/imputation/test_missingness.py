import numpy as np
import polars as pl
import pytest
from scipy import stats

import effortframe as ef
from effortframe.core.arrays import ranks
from effortframe.imputation.missingness import _chi_squared, _rank_sum

FULL = ef.datasets.sample(400, gaps=0)
COLUMNS = ["team_size", "team_experience", "language"]


def test_counts_by_hand():
    found = pl.DataFrame({"a": [1, None, None, 4], "b": ["x", None, "y", "z"]}).effort.missingness()
    assert found.columns.rows() == [("a", 2, 0.5), ("b", 1, 0.25)]
    assert found.patterns.rows() == [([], 2, 0.5), (["a"], 1, 0.25), (["a", "b"], 1, 0.25)]
    assert (found.complete_cases, found.listwise_loss) == (2, 0.5)
    assert (found.size_class, found.share_class, found.pattern) == ("small", "30-45%", "monotone")


def test_littles_test_equals_naniar(public):
    little = public("desharnais").effort.missingness(["size", "TeamExp", "ManagerExp", "Envergure"]).little
    assert little == pytest.approx((8.582728, 8, 0.3787), abs=5e-5)


def test_the_tests_of_predictors_equal_scipy():
    rng = np.random.default_rng(0)
    codes, missing = rng.integers(0, 4, 200).astype(float), rng.random(200) < 0.3
    assert _rank_sum(ranks(codes), missing)[0] == pytest.approx(
        stats.kruskal(codes[missing], codes[~missing]).statistic
    )
    expected = stats.chi2_contingency(stats.contingency.crosstab(codes, missing).count)
    assert _chi_squared(codes, missing) == pytest.approx((expected.statistic, expected.dof))


@pytest.mark.parametrize("pattern", ["univariate", "monotone", "arbitrary"])
@pytest.mark.parametrize(("mechanism", "verdict"), [("mcar", "MCAR"), ("mar", "MAR")])
def test_recognises_what_ampute_made(pattern, mechanism, verdict):
    gappy = FULL.effort.ampute(COLUMNS, share=0.25, mechanism=mechanism, pattern=pattern, driver="size")
    found = gappy.effort.missingness(["size", *COLUMNS])
    assert (found.mechanism, found.pattern) == (verdict, pattern)
    assert ("size" in found.predictors["predictor"]) == (mechanism == "mar")
    assert found.columns["missing"].sum() == (100 if pattern == "univariate" else 300)


def test_nonignorable_gaps_hide_large_values_and_are_declared():
    gappy = FULL.effort.ampute(["team_experience"], share=0.4, mechanism="nonignorable")
    assert gappy["team_experience"].mean() < 0.9 * FULL["team_experience"].mean()
    found = gappy.effort.missingness(COLUMNS, mechanism="nonignorable")
    assert (found.mechanism, found.recommendation) == ("non-ignorable", 'method="fiml"')


def test_names_stay_text_in_a_notebook():
    page = pl.DataFrame({"size": range(1, 41), "<script>": [None] * 20 + [1] * 20}).effort.missingness()._repr_html_()
    assert "&lt;script&gt;" in page
    assert "<script>" not in page
