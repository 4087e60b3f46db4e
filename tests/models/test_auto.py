from datetime import date

import numpy as np
import polars as pl
import pytest
from sklearn.ensemble import RandomForestRegressor

import effortframe as ef
from effortframe.datasets import FEATURES


def log_error(history, new, features, model="auto"):
    return history.effort.estimate(new, features, model).effort.score()["log_error"].item()


def generated(shape, n):
    rng = np.random.default_rng(0)
    x, size, noise = rng.normal(size=(n, 3)), rng.lognormal(5, 1, n), rng.normal(0, 0.3, n)
    cluster = rng.integers(0, n // 10, n)
    if shape == "clusters":
        x = x[cluster] + rng.normal(0, 0.03, x.shape)
    effect = {
        "interaction": 0.6 * x[:, 0] * x[:, 1],
        "steps": (x[:, 0] > 0.3) - 0.8 * (x[:, 1] > 0) * (x[:, 2] > 0),
        "clusters": rng.normal(0, 0.7, n)[cluster],
        "heavy tails": 0.3 * x[:, 0] + 0.3 * rng.standard_t(2, n),
    }[shape]
    return pl.DataFrame(x, schema=list("abc")).with_columns(size=size, effort=size * np.exp(effect + noise))


@pytest.mark.parametrize("n", [300, 3000])
@pytest.mark.parametrize("shape", ["interaction", "steps", "clusters", "heavy tails"])
def test_no_worse_than_a_forest_with_a_range_that_holds(shape, n):
    frame, features = generated(shape, n + 1000), ["size", "a", "b", "c"]
    history, new = frame.head(n), frame.tail(1000)
    forest = RandomForestRegressor(30, min_samples_leaf=2, random_state=0).fit(
        history.select(features).to_numpy(), history["effort"].log()
    )
    scores = history.effort.estimate(new, features).effort.score()
    assert (
        scores["log_error"].item()
        < np.abs(forest.predict(new.select(features).to_numpy()) - new["effort"].log().to_numpy()).mean()
    )
    assert 0.73 < scores["coverage"].item() < 0.87


def test_recovers_an_exact_power_law():
    history = pl.DataFrame({"size": np.geomspace(20, 2000, 40)}).with_columns(effort=3 * pl.col("size") ** 1.2)
    found = history.effort.estimate(pl.DataFrame({"size": [333.0, 6000]}))["estimate"]
    np.testing.assert_allclose(found, 3 * np.array([333.0, 6000]) ** 1.2, rtol=0.03)


def test_tenfold_errors_in_the_history_barely_matter():
    frame = ef.datasets.sample(1200, outliers=0)
    history, new = frame.head(200), frame.tail(1000)
    spoilt = history.with_columns(pl.col("effort") * pl.when(pl.col("project_id") % 20 == 0).then(10).otherwise(1))
    assert log_error(spoilt, new, FEATURES) < 1.05 * log_error(history, new, FEATURES)
    assert set(spoilt.effort.fit(FEATURES).summary()["softened"]) >= {20, 40, 60}


def test_with_gaps_it_beats_listwise_deletion_and_the_mean():
    frame = ef.datasets.sample(2200, gaps=0).drop("start_date", "finish_date").effort.ampute(FEATURES[1:], share=0.2)
    errors = [
        log_error(frame.head(200), frame.tail(2000), FEATURES, ef.Auto(impute=method))
        for method in ("auto", "mean", "listwise")
    ]
    assert errors == sorted(errors)


@pytest.mark.filterwarnings("ignore:.*could not be estimated")
def test_recent_projects_count_for_more_only_where_there_is_drift():
    steady = ef.datasets.sample(250, 1)
    drifting = steady.with_columns(pl.col("effort") * (-pl.col("project_id") / 250).exp())
    models = {"dated": ef.Auto(), "undated": ef.Auto(recency=False)}
    gains = [
        frame.effort.backtest(FEATURES, models, cv="time", folds=6).effort.score()["log_error"]
        for frame in (steady, drifting)
    ]
    assert gains[0][0] < 1.03 * gains[0][1]
    assert gains[1][0] < 0.85 * gains[1][1]


def test_corrects_a_habitual_bias_in_experts_estimates():
    frame = (
        ef.datasets.sample(400).drop("size").effort.prepare(size="manager_estimate").with_columns(pl.col("size") / 2)
    )
    assert log_error(frame.head(100), frame.tail(300), ["size"]) < 0.6 * log_error(
        frame.head(100), frame.tail(300), None, ef.Column("size")
    )


def habitual(n):
    rng = np.random.default_rng(0)
    size = rng.integers(1, 30, n)
    return pl.DataFrame({"size": size, "effort": size * np.where(rng.random(n) < 0.45, 1, rng.lognormal(0.2, 0.8, n))})


def test_sits_on_the_estimate_where_actuals_often_equal_it():
    assert habitual(400).effort.estimate(pl.DataFrame({"size": [8]}))["estimate"].item() == pytest.approx(8, rel=0.005)


@pytest.mark.parametrize(
    ("frame", "features"),
    [(ef.datasets.sample(60), FEATURES), (ef.datasets.sample(2700), FEATURES), (habitual(300), ["size"])],
)
def test_analogues_reproduce_the_estimate(frame, features):
    fitted, new = frame.head(-5).effort.fit(features), frame.tail(5)
    weight = pl.col("weight")
    rows = fitted.analogues(new).group_by("project_id", maintain_order=True)
    totals = rows.agg(total=weight.sum(), estimate=(weight * pl.col("adjusted_effort").log()).sum().exp())
    np.testing.assert_allclose(totals["total"], 1)
    np.testing.assert_allclose(totals["estimate"], fitted.estimate(new)["estimate"], rtol=1e-6)


def test_a_copy_of_a_project_is_its_first_analogue():
    history = ef.datasets.sample(80, gaps=0)
    found = history.effort.analogues(history[[7, 30]].drop("project_id"), FEATURES, top=3)
    assert found.filter(rank=1)["analogue_id"].to_list() == [8, 31]
    assert found.height == 6


def test_a_habit_does_not_count_as_an_overrun_and_skew_reaches_the_mean():
    frame = habitual(6000)
    new = frame.head(300).effort.estimate(frame.tail(5000), budget="size")
    assert new["p_overrun"].mean() == pytest.approx((new["effort"] > new["size"]).mean(), abs=0.06)
    assert new["expected"].sum() == pytest.approx(new["effort"].sum(), rel=0.1)


def test_an_experts_estimate_still_counts_outside_the_history():
    rng = np.random.default_rng(0)
    size, guess = rng.lognormal(5, 0.5, 100), rng.lognormal(7, 0.7, 100)
    history = pl.DataFrame({"size": size, "guess": guess, "effort": 1.2 * guess * rng.lognormal(0, 0.1, 100)})
    result = history.effort.estimate(
        pl.DataFrame({"size": [100], "guess": [20]}), ["size", "guess"], ef.Auto(known="guess")
    )
    assert result["estimate"].item() == pytest.approx(24, rel=0.4)
    assert "Far outside" in result["notes"].item()


def test_under_drift_a_distant_date_widens_the_range():
    history = ef.datasets.sample(200).with_columns(pl.col("effort") * (pl.col("project_id") / 200).exp())
    result = history.effort.estimate(pl.DataFrame({"size": 300, "start_date": [date(2025, 1, 1), date(2035, 1, 1)]}))
    soon, distant = result["high"] / result["low"]
    assert distant > 1.5 * soon
    assert result["notes"].to_list() == [None, "The date is far outside the history's period."]


@pytest.mark.filterwarnings("ignore::effortframe.DataWarning")
def test_the_estimate_never_falls_as_the_size_grows(public):
    history = public("usp05")
    fitted, sizes = history.effort.fit(history.features), np.geomspace(0.5, 5000, 40)
    for row in range(0, history.height, 10):
        new = history[[row] * len(sizes)].drop("project_id", "effort").with_columns(size=sizes)
        estimates = fitted.estimate(new)["estimate"].to_numpy()
        assert (np.diff(np.log(estimates)) > -1e-9).all()
    weighed = pl.col("weight") * pl.col("adjusted_effort").log()
    lines = (
        fitted.analogues(new, top=history.height).group_by("project_id", maintain_order=True).agg(weighed.sum().exp())
    )
    np.testing.assert_allclose(lines["weight"], estimates, rtol=1e-6)
