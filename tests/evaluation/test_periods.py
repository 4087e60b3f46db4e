import polars as pl
import pytest

import effortframe as ef

pytestmark = pytest.mark.filterwarnings("ignore:.*could not be estimated")
HISTORY = ef.datasets.sample(150, gaps=0)
FIGURES = ["projects", "estimate", "low", "high"]


def test_a_periods_total_is_the_portfolio_that_was_known_then():
    results = HISTORY.effort.backtest(models="regression", totals="1y")
    assert results["period"].dt.year().to_list() == list(range(2017, 2026))[: results.height]
    row = results.row(3, named=True)
    own = HISTORY.filter(pl.col("start_date").dt.truncate("1y") == row["period"])
    known = HISTORY.filter(pl.col("finish_date") < own["start_date"].min())
    assert row["effort"] == own["effort"].sum()
    expected = ef.portfolio(known, own, model="regression").select(FIGURES).row(0)
    assert [row[name] for name in FIGURES] == pytest.approx(expected)
    assert results.effort.score()["n"].item() == results.height


def test_a_columns_total_is_held_out_whole():
    history = HISTORY.drop("start_date", "finish_date").with_columns(pl.col("industry").replace("Retail", None))
    with pytest.warns(ef.DataWarning, match="In no total"):
        results = history.effort.backtest(models="regression", totals="industry", cv="loo")
    assert results["industry"].to_list() == ["Banking", "Government", "Insurance", "Manufacturing"]
    rest, own = history.filter(pl.col("industry").ne_missing("Banking")), history.filter(industry="Banking")
    expected = ef.portfolio(rest, own, model="regression").select(FIGURES).row(0)
    assert results.select(FIGURES).row(0) == pytest.approx(expected)


def test_durations_are_scored_in_days():
    results = HISTORY.effort.backtest(outcome="duration", cv="kfold", folds=2)
    assert results["effort"].to_list() == (HISTORY["finish_date"] - HISTORY["start_date"]).dt.total_days().to_list()
    assert results.effort.score()["log_error"].item() < 0.3


@pytest.mark.parametrize(
    ("history", "options", "message"),
    [
        (HISTORY.drop("start_date", "finish_date"), {"totals": "1mo"}, "No finished project has a date"),
        (HISTORY, {"totals": "month"}, "period such as"),
        (HISTORY, {"totals": "1y", "outcome": "duration"}, "do not add up"),
    ],
)
def test_bad_input_is_named(history, options, message):
    with pytest.raises(ef.DataError, match=message):
        history.effort.backtest(**options)
