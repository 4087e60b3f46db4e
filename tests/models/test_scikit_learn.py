import sys

import numpy as np
import polars as pl
import pytest
from lightgbm import LGBMRegressor
from polars.testing import assert_frame_equal
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import GammaRegressor, LinearRegression, LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR

import effortframe as ef

pytestmark = pytest.mark.filterwarnings("ignore::effortframe.DataWarning")

FEATURES = ["size", "language", "team_size"]
FRAME = ef.datasets.sample(86).drop_nulls(["size", "effort"])
HISTORY, NEW = FRAME.head(-6), FRAME.tail(6).select("project_id", *FEATURES)
LIGHT = LGBMRegressor(n_estimators=10, min_child_samples=5, n_jobs=1)


def test_linear_regression_is_the_power_law():
    slope, intercept = np.polyfit(np.log(HISTORY["size"]), np.log(HISTORY["effort"]), 1)
    found = ef.estimate(HISTORY, NEW, model=LinearRegression())["estimate"]
    np.testing.assert_allclose(found, np.exp(intercept) * NEW["size"].to_numpy() ** slope)


@pytest.mark.parametrize(
    "regressor", [RandomForestRegressor(3), LIGHT, GammaRegressor(), make_pipeline(StandardScaler(), SVR())], ids=repr
)
def test_any_regressor_gets_ranges_totals_and_explanations(regressor, capfd):
    fitted = ef.fit(HISTORY, FEATURES, regressor)
    found = fitted.estimate(NEW)
    assert (found["low"] < found["high"]).all()
    assert_frame_equal(found, ef.estimate(HISTORY, NEW, FEATURES, regressor))  # seeded
    assert fitted.portfolio(NEW)["expected"].item() == pytest.approx(found["expected"].sum())
    factors = fitted.explain(NEW).group_by("project_id", maintain_order=True).agg(pl.col("factor").product())
    np.testing.assert_allclose(factors["factor"], found["estimate"])
    assert not hasattr(regressor, "n_features_in_")
    assert capfd.readouterr().out == ""


def test_a_tree_scales_to_a_larger_project_than_any_before():
    new = pl.DataFrame({"size": [1e5, 2e5]})
    smaller, larger = ef.estimate(HISTORY, new, model=RandomForestRegressor(3))["estimate"]
    assert larger == pytest.approx(2 * smaller)


def test_the_ranges_of_a_regressor_that_memorises_still_hold():
    results = ef.backtest(ef.datasets.sample(300), FEATURES, [KNeighborsRegressor(1), LIGHT], cv="kfold", folds=2)
    scores = ef.score(results)
    assert scores["model"].to_list() == ["KNeighborsRegressor", "LGBMRegressor"]
    assert scores["coverage"].is_between(0.72, 0.88).all()


def test_a_name_does_for_an_instance():
    named = {"method": "sklearn", "regressor": "Ridge", "params": {"alpha": 30}}
    assert_frame_equal(ef.estimate(HISTORY, NEW, FEATURES, named), ef.estimate(HISTORY, NEW, FEATURES, Ridge(30)))


def test_in_the_report():
    report = ef.report(
        HISTORY, NEW, features=FEATURES, model=Ridge(30), cv="kfold", folds=2, baselines=["productivity"]
    )
    assert report.tables["estimates"]["estimate"].equals(ef.estimate(HISTORY, NEW, FEATURES, Ridge(30))["estimate"])
    assert "Ridge" in report.html


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (LogisticRegression(), "must be a regressor"),
        (StandardScaler(), "must be a regressor"),
        (Ridge, r"brackets: Ridge\(\)"),
        (Ridge(alpha=-1), "Ridge refused"),
        ({"method": "sklearn", "regressor": "Rigde"}, "Did you mean 'Ridge'"),
        ({"method": "sklearn", "params": {"depth": 1}}, "Invalid parameter 'depth'"),
    ],
)
def test_what_cannot_work_is_refused(model, message):
    with pytest.raises(ef.DataError, match=message):
        ef.fit(HISTORY, FEATURES, model)


def test_a_missing_library_names_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "lightgbm", None)
    with pytest.raises(ef.DataError, match=r"effortframe\[lightgbm\]"):
        ef.Sklearn("LGBMRegressor")
