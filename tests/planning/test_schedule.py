from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy.stats import multivariate_normal, norm

import effortframe as ef
from effortframe.planning.schedule import both


def projects(count, seed, correlation=0.6):
    rng = np.random.default_rng(seed)
    size = np.exp(rng.normal(5, 0.8, count))
    errors = rng.multivariate_normal([0, 0], [[1, correlation], [correlation, 1]], count)
    days = (20 * size**0.4 * np.exp(0.35 * errors[:, 1])).round()
    return pl.DataFrame({"size": size, "effort": 10 * size * np.exp(0.5 * errors[:, 0]), "duration": days})


HISTORY, NEW = projects(60, 0), pl.DataFrame({"size": [100, 300]})
DATED = HISTORY.with_columns(start_date=date(2020, 1, 1)).select(
    "size", "effort", "start_date", finish_date=pl.col("start_date") + pl.duration(days="duration")
)


@pytest.mark.parametrize("correlation", [-0.7, 0, 0.45, 0.95])
def test_the_joint_chance_equals_scipys(correlation):
    chances = np.array([[0.1, 0.9], [0.6, 0.7], [0.99, 0.02]])
    expected = multivariate_normal(cov=[[1, correlation], [correlation, 1]]).cdf(norm.ppf(chances))
    np.testing.assert_allclose(both(*chances.T, correlation), expected, atol=1e-4)


@pytest.mark.parametrize("correlation", [0, 0.7])
def test_the_joint_chance_is_the_true_frequency(correlation):
    future = projects(20_000, 2, correlation).with_columns(due=21 * pl.col("size") ** 0.4, cap=11 * pl.col("size"))
    new = future.select("size", "due", "cap").head(2000)
    result = ef.schedule(projects(1500, 1, correlation), new, deadline="due", budget="cap")
    met = ((future["duration"] <= future["due"]) & (future["effort"] <= future["cap"])).mean()
    assert result["p_both"].mean() == pytest.approx(met, abs=0.05)
    gain = (result["p_both"] - result["p_done"] * result["p_within_budget"]).mean()
    assert gain == pytest.approx(np.arcsin(correlation) / 2 / np.pi, abs=0.025)
    assert future["duration"].head(2000).is_between(
        result["duration_low"], result["duration_high"]
    ).mean() == pytest.approx(0.8, abs=0.05)


def test_dates_and_a_column_in_any_unit_agree():
    expected = ef.schedule(HISTORY, NEW, deadline=150)
    weeks = HISTORY.select("size", "effort", Length=pl.col("duration") / 7)
    assert_frame_equal(ef.schedule(weeks, NEW, deadline=150, duration="Length", duration_unit="weeks"), expected)
    due = date(2021, 1, 1) + timedelta(150)
    assert_frame_equal(ef.schedule(DATED, NEW, deadline=due, start=date(2021, 1, 1)), expected, rel_tol=0.01)
    own = ef.schedule(HISTORY, NEW.with_columns(start_date=date(2021, 1, 1), due=due), deadline="due")
    assert_frame_equal(own.drop("start_date", "due"), expected)


def test_effort_is_the_estimate_and_staff_follows():
    result = ef.schedule(HISTORY, NEW, model="regression", budget=2000, hours_per_week=35)
    alone = ef.estimate(HISTORY, NEW, model="regression", budget=2000)
    assert_frame_equal(result.select("estimate", "low", "high"), alone.select("estimate", "low", "high"))
    np.testing.assert_allclose(result["p_within_budget"], 1 - alone["p_overrun"])
    np.testing.assert_allclose(result["staff"], result["estimate"] / result["duration"] / 5)


def test_an_unprecedented_deadline_is_noted():
    result = ef.schedule(HISTORY, NEW, deadline=HISTORY["duration"].min() + 1)
    quickest = HISTORY.filter(pl.col("effort") >= result["estimate"][1] / 2)["duration"].min()
    assert result["notes"][1].endswith(f"achieved: the quickest took {quickest:.0f} days.")
    assert ef.schedule(HISTORY, NEW, deadline=400)["notes"].null_count() == 2


def test_a_running_project_has_lasted_until_now():
    running = NEW.with_columns(start_date=date(2021, 1, 1), spent=500)
    result = ef.schedule(DATED, running, start=date(2022, 1, 1), deadline=300)
    assert result["duration_low"].min() >= 365
    assert result["p_done"].to_list() == [0, 0]


@pytest.mark.parametrize(
    ("history", "options", "message"),
    [
        (HISTORY.drop("duration"), {}, "no durations"),
        (HISTORY.with_columns(duration=-1), {}, "'duration' needs a positive number"),
        (HISTORY, {"features": ["size", "duration"]}, "cannot be a feature"),
        (DATED.with_columns(finish_date=date(2019, 1, 1)), {}, "before"),
        (HISTORY, {"deadline": date(2020, 1, 1)}, "in the past"),
        (HISTORY, {"deadline": 0}, "deadline.* above 0"),
        (HISTORY, {"duration_unit": "years"}, "months"),
    ],
)
def test_bad_input_is_named(history, options, message):
    with pytest.raises(ef.DataError, match=message):
        ef.schedule(history, NEW, **options)


@pytest.mark.filterwarnings("ignore::effortframe.DataWarning")
@pytest.mark.parametrize(("name", "column"), [("desharnais", "Length"), ("maxwell", "Duration")])
def test_durations_keep_up_with_a_line_on_size(public, name, column):
    history = public(name, all_columns=True)
    errors = [
        ef.backtest(history, features, model, outcome=column, folds=5).effort.score()["log_error"].item()
        for features, model in ((history.features, "auto"), (["size"], "regression"))
    ]
    assert errors[0] < 1.04 * errors[1]


def test_a_deadline_that_has_passed_is_missed_though_no_hours_are_booked():
    waiting = NEW.with_columns(start_date=date(2024, 1, 1), finished=False)
    result = HISTORY.effort.schedule(waiting, start=date(2024, 12, 31), deadline=date(2024, 9, 1))
    assert result["p_done"].to_list() == [0, 0]
    assert (result["duration_low"] >= 365).all()


def test_a_second_schedule_replaces_the_first():
    assert_frame_equal(
        DATED.effort.schedule(DATED.effort.schedule(NEW, deadline=90, budget=900)), DATED.effort.schedule(NEW)
    )
