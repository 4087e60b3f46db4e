import pickle

import numpy as np
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MaxAbsScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import effortframe as ef
from effortframe.estimator import EXPECTED_FAILED_CHECKS

pytestmark = pytest.mark.filterwarnings("ignore::effortframe.DataWarning")

FEATURES = ["size", "language", "team_size"]
FRAME = ef.datasets.sample(60).select("effort", *FEATURES).drop_nulls(["effort", "size"])
X, Y = FRAME.drop("effort"), FRAME["effort"].to_numpy()
EXPECTED = ef.estimate(FRAME, X, FEATURES)


@parametrize_with_checks(
    [ef.EffortRegressor()], expected_failed_checks=lambda _: EXPECTED_FAILED_CHECKS, xfail_strict=True
)
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("table", [X, X.to_pandas().rename_axis("key"), X.to_arrow()], ids=type)
def test_it_gives_the_numbers_of_estimate(table):
    regressor = pickle.loads(pickle.dumps(ef.EffortRegressor().fit(table, Y)))
    np.testing.assert_allclose(regressor.predict(table), EXPECTED["estimate"])
    np.testing.assert_allclose(regressor.predict_interval(table), EXPECTED.select("low", "high"))
    assert list(regressor.feature_names_in_) == regressor.fitted_.summary()["features"] == FEATURES


def test_the_size_goes_by_name_or_position():
    expected = ef.estimate(FRAME, X, ["size", "team_size"], "productivity")["estimate"]
    renamed, array = X.rename({"size": "UFP"}), X.select("team_size", "size").to_numpy()
    by_name = ef.EffortRegressor("productivity", size="ufp", features=["UFP", "team_size"]).fit(renamed, Y)
    np.testing.assert_allclose(by_name.predict(renamed), expected)
    np.testing.assert_allclose(ef.EffortRegressor("productivity", size=1).fit(array, Y).predict(array), expected)
    with pytest.raises(ef.DataError, match="position below 2"):
        ef.EffortRegressor(size=2).fit(array, Y)


def test_the_effort_cannot_be_in_x():
    with pytest.raises(ef.DataError, match="Drop it from X"):
        ef.EffortRegressor().fit(FRAME, Y)


def test_in_a_pipeline():
    numbers = FunctionTransformer(lambda frame: frame.select(pl.selectors.numeric()).to_numpy())
    pipeline = make_pipeline(numbers, MaxAbsScaler(), ef.EffortRegressor(size=0))
    assert cross_val_score(pipeline, X, Y, cv=2, error_score="raise").min() > 0


def test_a_search_reaches_the_options_of_the_model():
    grid = [{"model": ["analogy"], "model__k": [1, 5]}, {"model": [Ridge()], "model__alpha": [1e6]}]
    search = GridSearchCV(ef.EffortRegressor(), grid, cv=KFold(2), error_score="raise").fit(X.to_pandas(), Y)
    direct = [
        cross_val_score(ef.EffortRegressor(model), X, Y, cv=KFold(2)).mean()
        for model in (ef.Analogy(k=1), ef.Analogy(k=5), Ridge(1e6))
    ]
    np.testing.assert_allclose(search.cv_results_["mean_test_score"], direct)
    assert len(set(direct)) == 3
    with pytest.raises(ef.DataError, match="lacks an option"):
        clone(search.estimator).set_params(model__k=3)
