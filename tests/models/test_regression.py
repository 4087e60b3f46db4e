import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm

import effortframe as ef

FRAME = ef.datasets.sample(60, gaps=0)


def test_equals_statsmodels():
    fitted = FRAME.effort.fit(["team_size", "size", "platform"], ef.Regression())
    dummies = [FRAME["platform"] == level for level in ("MR", "Multi", "PC")]
    expected = sm.OLS(
        np.log(FRAME["effort"].to_numpy()),
        sm.add_constant(np.column_stack([FRAME["team_size"], FRAME["size"].log(), *dummies])),
    ).fit()
    table, summary = fitted.coefficients, fitted.summary()
    assert table["term"].to_list() == ["intercept", "team_size", "size", "platform=MR", "platform=Multi", "platform=PC"]
    np.testing.assert_allclose(
        table.drop("term", "scale"),
        np.column_stack([expected.params, expected.bse, expected.pvalues, expected.conf_int()]),
    )
    np.testing.assert_allclose(fitted.estimate(FRAME)["estimate"], np.exp(expected.fittedvalues))
    assert summary["adjusted_r_squared"] == pytest.approx(expected.rsquared_adj) == fitted.statsmodels.rsquared_adj
    assert "OLS Regression Results" in str(summary)


def test_fiml_equals_lavaan(public):
    fitted = public("desharnais").effort.fit(["size", "TeamExp", "ManagerExp"], ef.Regression(missing="fiml"))
    np.testing.assert_allclose(fitted.coefficients["coefficient"], [2.80891, 0.95868, 0.08012, -0.04438], atol=1e-5)
    assert fitted.summary()["residual_variance"] == pytest.approx(0.37111, abs=1e-5)
    assert fitted.summary()["ridge_prior"] == 0


def test_stepwise_reports_its_steps():
    frame = FRAME.with_columns(noise=np.random.default_rng(1).random(60))
    fitted = frame.effort.fit(["noise", "size", "language"], ef.Regression(select="stepwise"))
    assert fitted.summary()["steps"].select("action", "feature").rows() == [("enter", "size"), ("enter", "language")]
    assert "noise" not in fitted.coefficients["term"]


def test_a_term_that_others_determine_is_null():
    table = FRAME.with_columns(twin="team_size").effort.fit(["team_size", "twin"], ef.Regression()).coefficients
    assert table["coefficient"].is_null().to_list() == [False, False, True]


def test_an_estimate_below_zero_is_floored_and_noted():
    history = pl.DataFrame({"size": [10, 20, 30], "effort": [10, 110, 210]})
    estimate, notes = (
        history.effort.estimate(pl.DataFrame({"size": [1]}), model=ef.Regression(log=False))
        .select("estimate", "notes")
        .row(0)
    )
    assert estimate == 1
    assert "Do not rely" in notes
