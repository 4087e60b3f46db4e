import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from scipy import sparse
from scipy.optimize import linprog

import effortframe as ef
from effortframe.models import lp4ee


@pytest.mark.parametrize(
    ("name", "features", "published"),
    [
        ("desharnais", ["TeamExp", "ManagerExp", "Transactions", "Entities", "PointsNonAjust"], 2156),
        ("china", ["Input", "Output", "Enquiry", "File", "Interface"], 2507),
        ("kitchenham", ["size"], 1172),
        ("maxwell", ["Nlan", *(f"T{number:02}" for number in range(1, 16)), "size"], 3989),
    ],
)
def test_lp4ee_reproduces_its_published_errors(public, name, features, published):
    frame = public(name, all_columns=True).drop_nulls(features)
    assert frame.effort.backtest(features, ef.LP4EE(), cv="kfold", repeats=5).effort.score()[
        "mae"
    ].item() == pytest.approx(published, rel=0.03)


def test_lp4ee_by_hand():
    """With one feature the weight is the median rate, weighted by size."""
    history = pl.DataFrame({"size": [1, 1, 5], "effort": [2, 3, 40]})
    assert history.effort.fit(model="lp4ee").coefficients.row(0) == ("size", pytest.approx(8))


def test_lp4ee_on_a_long_history_equals_the_primal_programme(monkeypatch):
    monkeypatch.setattr(lp4ee, "DIRECT", 200)
    rng = np.random.default_rng(0)
    x = rng.lognormal(size=(2000, 3))
    y, eye = (x @ [2, 1, 0]) * rng.lognormal(0, 0.5, 2000), sparse.eye(2000)
    primal = linprog(np.r_[np.zeros(3), np.ones(4000)], A_eq=sparse.hstack([x, eye, -eye]), b_eq=y)
    np.testing.assert_allclose(lp4ee.least_absolute(x, y), primal.x[:3], atol=1e-7)


def test_atlm_picks_the_least_skewed_scales():
    rng = np.random.default_rng(0)
    a, b, c = rng.normal(5, 1, (3, 4000))
    history = pl.DataFrame({"size": np.exp(a), "b": b**2, "c": c, "effort": np.exp(a + b / 2 + rng.normal(size=4000))})
    fitted = history.effort.fit(["size", "b", "c"], ef.ATLM())
    assert fitted.coefficients["scale"].to_list() == ["none", "log", "sqrt", "none"]
    expected = sm.OLS(np.log(history["effort"].to_numpy()), sm.add_constant(np.column_stack([a, b, c]))).fit()
    np.testing.assert_allclose(fitted.estimate(history)["estimate"], np.exp(expected.fittedvalues))


def test_productivity_is_the_median_rate():
    history = pl.DataFrame({"size": [1, 2, 10], "effort": [3, 10, 900]})
    assert history.effort.estimate(pl.DataFrame({"size": [4]}), model=ef.Productivity())["estimate"].item() == 20


def test_kitchenhams_managers_score_711(public):
    results = public("kitchenham").effort.backtest(models=ef.Column("First.estimate"), cv="kfold")
    assert results.effort.score()["mae"].item() == pytest.approx(711, abs=0.5)


def test_column_needs_no_size_but_needs_its_values():
    history = pl.DataFrame({"project_id": [1, 2], "effort": [3, 10], "guess": [4, None]})
    assert history.effort.estimate(history.head(1), model=ef.Column("guess"))["estimate"].item() == 4
    with pytest.raises(ef.DataError, match=r"'guess'.*project 2"):
        history.effort.estimate(history, model=ef.Column("guess"))
