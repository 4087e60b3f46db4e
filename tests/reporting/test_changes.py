"""A report on a repository records its plan, and the next one says what moved it."""

import polars as pl
import pytest
from pages import tables, words

import effortframe as ef
from effortframe.display import amount

pytestmark = pytest.mark.filterwarnings("ignore::effortframe.DataWarning")

ALL = ef.datasets.sample(48, seed=3).select("project_id", "size", "effort", "team_experience").drop_nulls()
PAST, OPEN, LATER = ALL[:25], ALL[25:29], ALL[29:]
BOTH = ["size", "team_experience"]


def load(path, frame):
    with ef.connect(path, write=True) as repository:
        repository.load(frame)


def nightly(path, **settings):
    return ef.report(path, baselines=[], folds=2, detail=0, record=True, **settings)


def causes(report):
    return dict(report.tables["changes"].select("cause", "change").rows())


def summed(history, new, features=None):
    return ef.estimate(history, new.drop("effort"), features)["estimate"].sum()


@pytest.fixture
def path(tmp_path):
    load(path := tmp_path / "team.duckdb", pl.concat([PAST, OPEN.with_columns(effort=None)]))
    return path


def test_a_run_records_totals_and_dates_and_the_next_sees_no_change(path):
    first = nightly(path, capacity=400)
    assert "changes" not in first.tables
    with ef.connect(path) as repository:
        assert repository.sql("SELECT estimate FROM total_history").item() == first.tables["portfolio"]["estimate"][0]
        assert repository.sql("SELECT done FROM forecast_history").item() == first.tables["forecast"]["done"][-1]
    slower = nightly(path, capacity=200)
    assert "the total has not changed" in words(slower, "decision")
    slip = (slower.tables["forecast"]["done"][-1] - first.tables["forecast"]["done"][-1]).days
    assert f"The date has moved {slip:,} days later" in words(slower, "changes")


def test_new_work_new_actuals_and_new_settings_each_get_their_share(path):
    before = nightly(path).tables["portfolio"]["estimate"][0]
    load(path, pl.concat([OPEN[:1], LATER[1:], LATER[:1].with_columns(effort=None)]))
    report, past, kept = nightly(path, features=BOTH), pl.concat([PAST, OPEN[:1], LATER[1:]]), OPEN[1:]
    found, now = causes(report), report.tables["portfolio"]["estimate"][0]
    assert sum(found.values()) == pytest.approx(now - before)
    del found["adding"]
    assert found == pytest.approx(
        {
            "left": -summed(PAST, OPEN[:1]),
            "new": summed(past, LATER[:1], BOTH),
            "actuals": summed(past, kept) - summed(PAST, kept),
            "settings": summed(past, kept, BOTH) - summed(past, kept),
        }
    )
    rows = tables(report, "Changes")[0]
    assert (rows[1][1:], rows[-1][1:]) == (["4", amount(before)], ["4", amount(now)])
    assert "now rest on size, team_experience. Before, they rested on size." in words(report, "changes")


def test_an_edit_a_model_and_a_filter_are_told_apart(path):
    nightly(path)
    load(path, OPEN[:1].select("project_id", pl.col("size") * 2))
    assert set(causes(nightly(path))) == {"edits", "adding"}
    report = nightly(path, model="productivity")
    assert set(causes(report)) == {"settings", "adding"}
    assert "The model is now productivity. Before, it was auto." in words(report, "changes")
    assert "changes" not in nightly(path, where="size > 50").tables  # another plan


def test_estimates_that_were_recorded_without_a_total_are_a_last_run(path):
    with ef.connect(path, write=True) as repository:
        repository.record(ef.estimate(PAST, OPEN[1:].drop("effort")), model="auto")
    assert causes(nightly(path))["new"] == pytest.approx(summed(PAST, OPEN[:1]))
