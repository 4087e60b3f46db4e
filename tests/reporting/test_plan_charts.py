from datetime import date

import polars as pl
import pytest

import effortframe as ef
from effortframe.reporting import plan_charts

DAYS = [date(2024, 3, day) for day in range(1, 9)]
PLAN = pl.DataFrame({"done_low": DAYS[2:4], "done": DAYS[4:6], "done_high": DAYS[6:]})
TOTAL = pl.DataFrame({"projects": [4], "estimate": [100.0], "low": [50.0], "high": [400.0]})
TIMED = TOTAL.with_columns(duration=30, duration_low=20, duration_high=60)


def test_a_burn_up_goes_on_from_the_history():
    history = pl.DataFrame({"finish_date": [date(2020, 1, 1), DAYS[0], DAYS[1], DAYS[1]]})
    band, past, _, deadline = plan_charts.burn_up(PLAN, history, DAYS[5]).layers
    assert past.table.rows() == [(DAYS[0], 1), (DAYS[1], 3)]
    assert band.table["items"].to_list() == [4, 5]
    assert deadline.table.item() == DAYS[5]


def test_an_s_curve_runs_through_the_totals_figures():
    curve = plan_charts.s_curve(TOTAL.with_columns(p99=900.0)).layers[0].table
    assert [*curve.row(0), *curve.row(-1)] == pytest.approx([50, 0.1, 900, 0.99])
    assert curve.filter(pl.col("total") >= 100)["chance"][0] == pytest.approx(0.5, abs=0.03)
    with pytest.raises(ef.DataError, match="one total"):
        plan_charts.s_curve(pl.concat([TOTAL] * 3))


def test_the_limits_are_drawn():
    *_, deadline, budget = plan_charts.effort_by_duration(TIMED, budget=120, deadline=45).layers
    assert (deadline.table[deadline.x].item(), budget.table[budget.y].item()) == (45, 120)


def test_each_is_a_valid_chart():
    fan = PLAN.effort.plot.burn_up().to_dict()["layer"][0]["encoding"]
    assert fan["y"]["stack"] is None
    assert TOTAL.effort.plot.s_curve(120).to_dict()["title"]["text"] == "The total for 4 projects"
    assert len(TIMED.effort.plot.effort_by_duration(120, 45).to_dict()["layer"]) == 5
