from datetime import date

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy.stats import norm

import effortframe as ef
from effortframe.estimation.factors import factors_of
from effortframe.estimation.totals import Futures

SAMPLE = ef.datasets.sample(160, gaps=0).drop("start_date", "finish_date")
FITTED = SAMPLE.head(100).effort.fit(model="regression")
NEW = SAMPLE.tail(60).drop("effort").with_columns(epic=pl.Series(["b", "A", "a ", None, "b", "A"] * 10))
MIXED = pl.DataFrame(
    {
        "project_id": ["done", "also done", "running", "new"],
        "size": [100, 200, 150, 120],
        "effort": [700.0, 900, 5000, None],
        "finished": [True, True, False, False],
        "epic": ["closed", "open", "open", "open"],
    }
)
FIGURES = ["estimate", "low", "high", "expected"]


def test_there_is_one_row_for_each_group():
    result = FITTED.portfolio(NEW, by="epic")
    assert result.select("epic", "projects").rows() == [("A", 30), ("b", 20), (None, 10)]
    alone = FITTED.portfolio(NEW.filter(epic="b")).select(FIGURES).row(0)
    assert result.select(FIGURES).row(1) == pytest.approx(alone, rel=0.02)


def test_the_grand_total_is_the_call_without_groups():
    result = FITTED.portfolio(NEW, by="epic", total=True, budget=2e5, quantiles=0.7)
    assert_frame_equal(result.tail(1).drop("epic"), FITTED.portfolio(NEW, budget=2e5, quantiles=0.7))
    parts, whole = result.head(3).select(FIGURES).sum().row(0, named=True), result.row(-1, named=True)
    assert parts["expected"] == pytest.approx(whole["expected"])
    assert parts["low"] < whole["low"] < whole["high"] < parts["high"]


def test_groups_and_their_total_share_their_draws():
    futures, rows = Futures(FITTED.batches(FITTED.encode(NEW))), np.random.default_rng(0).permutation(60)
    parts = futures.sums(rows, np.array([0, 7, 8, 60]))
    np.testing.assert_allclose(parts.sum(axis=0), futures.sums(np.arange(60), np.array([0, 60]))[0], rtol=1e-3)


@pytest.mark.parametrize("count", [3, 1500])
def test_a_total_agrees_with_a_plain_simulation(count):
    new = ef.datasets.sample(count, 1, gaps=0).select("size")
    batches, rng = FITTED.batches(FITTED.encode(new)), np.random.default_rng(0)
    each, futures = batches[0].distribution(), 3_000_000 // (count + 100)
    factors = factors_of(batches, each)
    scores = factors @ rng.normal(size=(factors.shape[1], futures))
    scores += np.sqrt(1 - (factors**2).sum(axis=1))[:, None] * rng.normal(size=scores.shape)
    plain = np.quantile(each.quantile(norm.cdf(scores).clip(5e-4, 1 - 5e-4)).sum(axis=0), [0.1, 0.5, 0.9])
    assert FITTED.portfolio(new, quantiles=0.5).select("low", "p50", "high").row(0) == pytest.approx(plain, rel=0.03)


def test_finished_work_counts_at_its_actual():
    closed, running = FITTED.portfolio(MIXED, by="epic", budget=699).to_dicts()
    assert [closed[name] for name in (*FIGURES, "remaining_high", "p_overrun")] == [700, 700, 700, 700, 0, 1]
    rest = FITTED.portfolio(MIXED.tail(2)).row(0, named=True)
    assert [running[name] for name in FIGURES] == pytest.approx([rest[name] + 900 for name in FIGURES])
    assert running["remaining"] == pytest.approx(running["estimate"] - 5900)
    assert running["remaining_low"] > 0
    assert FITTED.portfolio(MIXED.head(2)).select("estimate", "high", "remaining").row(0) == (1600, 1600, 0)


def test_a_plain_effort_stays_ignored():
    assert_frame_equal(FITTED.portfolio(MIXED.drop("finished")), FITTED.portfolio(MIXED.drop("finished", "effort")))


def test_finished_work_with_no_effort_is_estimated_but_does_not_remain():
    unlogged = MIXED.with_columns(pl.col("effort").replace(700, None))
    result, known = (FITTED.portfolio(frame).row(0, named=True) for frame in (unlogged, MIXED))
    assert result["remaining"] == pytest.approx(known["remaining"], rel=0.03)
    assert result["high"] - result["remaining_high"] > 5900
    assert "For project done: It is finished, but has no recorded effort" in result["notes"]


def test_a_dropped_ticket_counts_for_nothing_and_an_unmarked_one_is_new():
    extra = pl.DataFrame({"project_id": ["duplicate", "idea"], "size": 100, "finish_date": [date(2024, 1, 1), None]})
    result = FITTED.portfolio(pl.concat([MIXED, extra], how="diagonal_relaxed"), by="project_id")
    rows = {row["project_id"]: row for row in result.to_dicts()}
    assert (rows["duplicate"]["high"], rows["duplicate"]["remaining"]) == (0, 0)
    assert rows["idea"]["remaining"] == pytest.approx(FITTED.estimate(extra)["estimate"][1])
    assert "counts as work to do" in rows["idea"]["notes"]


def test_a_column_of_budgets_is_added_up():
    by_column = FITTED.portfolio(NEW.with_columns(allowed=2500), by="epic", budget="allowed")["p_overrun"]
    assert by_column[1] == FITTED.portfolio(NEW, by="epic", budget=50_000)["p_overrun"][1]


def test_a_note_goes_to_its_own_group():
    notes = FITTED.portfolio(MIXED.drop("finished").with_columns(pl.col("size").replace(100, 10**6)), by="epic")[
        "notes"
    ]
    assert notes[0].startswith("For project done: The size is outside")
    assert notes[1] is None


@pytest.mark.parametrize(
    ("new", "by", "message"),
    [
        (MIXED.with_columns(spent=-1), None, "spent must be .* not below zero"),
        (MIXED.with_columns(effort=-5), None, "not below zero|positive"),
        (MIXED.with_columns(labels=["a", "b"]), "labels", "several values"),
        (MIXED.rename({"epic": "low"}), "low", "Rename"),
        (MIXED, "epics", "Did you mean 'epic'"),
    ],
)
def test_bad_input_is_named(new, by, message):
    with pytest.raises(ef.DataError, match=message):
        FITTED.portfolio(new, by=by)


def test_dates_that_show_running_work_also_show_finished_work():
    start, finish = date(2024, 1, 1), pl.when("finished").then(date(2024, 3, 1))
    dated = MIXED.with_columns(start_date=start, finish_date=finish).drop("finished")
    assert_frame_equal(FITTED.portfolio(dated, by="epic"), FITTED.portfolio(MIXED, by="epic"))
    assert FITTED.portfolio(dated, by="epic").select("estimate", "remaining").row(0) == (700, 0)
    held_out = dated.head(2)
    assert_frame_equal(FITTED.portfolio(held_out), FITTED.portfolio(held_out.drop("effort")))


def test_nothing_remains_of_a_finished_project():
    remaining = FITTED.estimate(MIXED).select("remaining", "remaining_low", "remaining_high").to_numpy()
    assert (remaining[:2] == 0).all()
    assert (remaining[2:] > 0).all()
    assert FITTED.estimate(MIXED.head(1).with_columns(effort=0))["remaining"].item() == 0
