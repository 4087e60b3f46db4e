from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import effortframe as ef
from effortframe.planning.pace import Pace, effort_share

MONDAY = date(2024, 1, 1)
DATES = ["done_low", "done", "done_high"]


def team(seed=0, days=400, drift=0.0, batch=1, bound=True):
    """Generated tickets, two to a working day until MONDAY. If `bound`, each takes as long as its effort."""
    rng = np.random.default_rng(seed)
    size = np.exp(rng.normal(1.5, 0.7, 8 * days))
    effort = size * np.exp(rng.normal(0, 0.4, len(size)))
    work = np.cumsum(effort / effort.mean() if bound else rng.exponential(size=len(size)))
    day = np.searchsorted(np.cumsum(2 * np.exp(np.cumsum(rng.normal(0, drift, days)))), work)
    day = (day // batch + 1) * batch - 1
    finish = np.busday_offset(MONDAY, day - days)
    return pl.DataFrame({"size": size, "effort": effort, "finish_date": finish}).filter(day < days), day[day < days]


HISTORY = team()[0]
BACKLOG = HISTORY.select("size").sample(60, seed=0)


def forecast(history=HISTORY, backlog=BACKLOG, **options):
    return ef.forecast(history, backlog, model="productivity", **{"start": MONDAY, **options})


def working_days(plan, column="done"):
    return np.busday_count(MONDAY, plan[column][-1]) + 1


def test_a_finished_item_with_no_finish_date_counts_from_its_start():
    whole = HISTORY.with_columns(start_date=pl.col("finish_date") - timedelta(7), finished=True)
    half = whole.with_columns(finish_date=pl.when(pl.int_range(pl.len()).reverse() % 2 == 0).then("finish_date"))
    assert working_days(forecast(half)) == working_days(forecast(whole))
    with pytest.warns(ef.DataWarning, match=f"leaves out {half['finish_date'].null_count()} finished items"):
        forecast(half.drop("start_date"))


def test_a_given_capacity_by_hand():
    exact = pl.DataFrame({"size": range(1, 401), "effort": [n * (1 + n % 3 / 1e4) for n in range(1, 401)]})
    backlog, model = pl.DataFrame({"size": [7, 14, 15, 8]}), ef.Productivity(known=["size"])

    def days(**options):
        return [day.day for day in ef.forecast(exact, backlog, model=model, start=MONDAY, **options)["done"]]

    assert days(capacity=40) == [1, 3, 5, 8]  # 7, 21, 36 and 44 hours, at 8 a day
    assert days(capacity=40, holidays=[date(2024, 1, 2)]) == [1, 4, 8, 9]
    assert days(capacity=41, allowance=1) == [2, 8, 11, 15]
    assert days(capacity=16, working_days=["tue", "Saturday"]) == [2, 9, 16, 20]


def test_dates_and_chances_agree():
    plan = forecast(deadline=date(2024, 1, 31), budget=200)
    assert plan["size"].equals(BACKLOG["size"])
    assert all(plan[name].is_sorted() for name in (*DATES, "cumulative", "cumulative_low", "cumulative_high"))
    assert plan["p_done"].is_sorted(descending=True)
    assert plan.select((pl.col("done_low") <= pl.col("done")) & (pl.col("done") <= pl.col("done_high"))).min().item()
    assert plan["done"].dt.weekday().max() == 5
    assert (plan["p_done"][0], plan["p_within_budget"][0]) == pytest.approx((1, 1), abs=0.01)
    for name, chance in zip(DATES, (0.1, 0.5, 0.9), strict=True):
        due = plan[name][-1]
        assert forecast(deadline=due - timedelta(1))["p_done"][-1] < chance <= forecast(deadline=due)["p_done"][-1]


def test_the_last_row_is_the_portfolio():
    total, last = ef.portfolio(HISTORY, BACKLOG, model="productivity", budget=380), forecast(budget=380).tail(1)
    found = last.select("cumulative_low", "cumulative_high", 1 - pl.col("p_within_budget")).row(0)
    assert found == pytest.approx(total.select("low", "high", "p_overrun").row(0), rel=0.01)


def test_a_learnt_pace_follows_the_items_sizes():
    usual = working_days(forecast())
    assert usual == pytest.approx(BACKLOG["size"].sum() / HISTORY["size"].mean() / 2, rel=0.12)
    assert working_days(forecast(backlog=BACKLOG * 2)) == pytest.approx(2 * usual, rel=0.15)
    assert working_days(forecast(allowance=0.5)) == pytest.approx(1.5 * usual, rel=0.1)


def test_the_share_of_effort_is_learnt():
    (bound, day), (free, other) = team(), team(bound=False)
    assert effort_share(day, bound["effort"].to_numpy()) > 0.85
    assert effort_share(other, free["effort"].to_numpy()) < 0.3


def test_tickets_with_no_logged_effort_count_towards_the_pace():
    with pytest.warns(ef.DataWarning, match="no effort"):
        half = forecast(HISTORY.with_columns(pl.when(pl.int_range(pl.len()) % 2 == 0).then("effort")))
    assert working_days(half) == pytest.approx(working_days(forecast()), rel=0.15)


def test_one_mistyped_effort_does_not_speed_the_team_up():
    typo = HISTORY.with_columns(HISTORY["effort"].clone().scatter(HISTORY.height - 20, 50_000))
    assert working_days(forecast(typo)) == pytest.approx(working_days(forecast()), rel=0.25)


def test_a_team_that_has_slowed_is_later():
    slowed = HISTORY.filter((pl.col("finish_date") < date(2023, 9, 1)) | (pl.int_range(pl.len()) % 2 == 0))
    assert working_days(forecast(slowed)) > 1.5 * working_days(forecast())


@pytest.mark.parametrize(("drift", "batch", "most"), [(0.04, 1, 0.88), (0.02, 10, 0.97)])
def test_ranges_hold_with_drift_and_batches(drift, batch, most):
    """Batches on a fixed beat make the range too wide, since it does not know where in the beat it starts."""
    held, luck = [], (np.arange(200) + 0.5) / 200
    for seed in range(40):
        tickets, day = team(seed, 700, drift, batch, bound=False)
        effort = tickets["effort"].to_numpy()
        for today in (153, 304, 457):
            if (done := int((day < today).sum())) + 60 <= len(day):
                work = np.full((1, 200), effort[done : done + 60].sum())
                days = Pace(day[:done], effort[:done], today).days_for(np.array([60]), work, luck)
                low, high = np.ceil(np.quantile(days, [0.1, 0.9]))
                held.append(low <= day[done + 59] - today + 1 <= high)
    assert 0.72 <= np.mean(held) <= most


def test_work_that_is_done_takes_no_more_time():
    backlog = pl.DataFrame({"size": [9.0] * 4, "finished": [True, False, True, False], "spent": [9, 0, 9, 0]})
    plan, rest = forecast(backlog=backlog, capacity=10), forecast(backlog=backlog.filter(finished=False), capacity=10)
    assert plan["done"].to_list() == [MONDAY, rest["done"][0], *rest["done"]]
    assert plan["notes"].to_list() == ["It is closed already.", None] * 2
    started = forecast(backlog=backlog.filter(finished=False).with_columns(spent=6), capacity=10)
    assert started["cumulative"][-1] < 0.6 * rest["cumulative"][-1]


def test_the_backlogs_order_counts_and_not_its_ids():
    backlog = pl.DataFrame({"project_id": [2, 1], "size": [20.0, 2]})
    alone = ef.estimate(HISTORY, backlog, model="productivity")["estimate"][0]
    assert forecast(backlog=backlog)["cumulative"][0] == pytest.approx(alone, rel=0.05)


def test_the_unit_of_effort_and_the_order_of_rows_change_nothing():
    minutes = HISTORY.with_columns(pl.col("effort") * 60).reverse()
    assert_frame_equal(forecast(minutes).select(DATES), forecast().select(DATES))


def test_the_days_until_a_later_start_are_not_idle():
    weeks = (date.today() - MONDAY).days // 7
    current = HISTORY.with_columns(pl.col("finish_date") + timedelta(weeks=weeks))
    start = MONDAY + timedelta(weeks=weeks + 52)
    assert 25 < (forecast(current, start=start)["done"][-1] - start).days < 75


def test_a_lull_is_noted():
    assert "Nothing has finished for 31 days" in forecast(start=date(2024, 1, 29))["notes"][0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"start": date(2024, 6, 1)}, "Nothing has finished since 2023-12-29"),
        ({"history": HISTORY.drop("finish_date")}, "no finish dates"),
        ({"history": HISTORY.tail(4)}, "at least 5 finished items"),
        ({"history": HISTORY.with_columns(start_date=date(2025, 1, 1))}, "before"),
        ({"deadline": date(2023, 12, 31)}, "in the past"),
        ({"deadline": "Friday"}, "takes a date"),
        ({"capacity": 0}, "capacity.* above 0"),
        ({"allowance": -0.1}, "allowance"),
        ({"working_days": 0}, "working_days"),
        ({"working_days": ["mon", "someday"]}, "working_days"),
        ({"backlog": BACKLOG.clear()}, "empty"),
        ({"backlog": BACKLOG.with_columns(spent=-2)}, "spent"),
        ({"backlog": BACKLOG.with_columns(done=True)}, "Rename"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(ef.DataError, match=message):
        forecast(**options)


def test_plans_go_into_the_ledger():
    tickets = ef.datasets.tracker(150)
    done, backlog = tickets.filter("finished"), tickets.filter(finished=False)
    plan = done.effort.forecast(backlog, start=MONDAY, capacity=80)
    totals = done.effort.portfolio(backlog, by="epic", total=True)
    with ef.connect() as repo:
        repo.load(tickets)
        repo.record(plan, name="Release")
        repo.record(totals, members=backlog, name="Release")
        assert repo.sql("SELECT max(done) FROM forecast_history").item() == plan["done"][-1]
        assert repo.sql("SELECT estimate FROM total_history WHERE group_name IS NULL").item() == totals["estimate"][-1]


def test_copied_rows_do_not_quicken_the_pace():
    with pytest.warns(ef.DataWarning, match="repeated"):
        assert_frame_equal(forecast(pl.concat([HISTORY] * 3)), forecast())


def test_dropped_outliers_still_count_towards_the_pace():
    kept = HISTORY.effort.drop_outliers(method="lts")
    assert kept.height < 0.85 * HISTORY.height
    assert working_days(forecast(kept)) == pytest.approx(working_days(forecast()), rel=0.08)


def test_a_stray_early_date_is_not_years_of_idleness():
    stray = pl.concat([HISTORY.head(1).with_columns(finish_date=date(1970, 1, 1), effort=5.0), HISTORY])
    for column in DATES:
        assert working_days(forecast(stray), column) == pytest.approx(working_days(forecast(), column), abs=1)


def test_a_second_forecast_replaces_the_first():
    assert_frame_equal(forecast(backlog=forecast(budget=50, allowance=1)), forecast())
