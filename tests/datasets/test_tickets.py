import polars as pl
import pytest
from polars.testing import assert_frame_equal

import effortframe as ef


def test_a_tracker_is_seeded_and_already_prepared():
    tickets = ef.datasets.tracker(300, seed=1)
    assert_frame_equal(tickets, ef.datasets.tracker(300, seed=1))
    assert not tickets.equals(ef.datasets.tracker(300, seed=2))
    assert_frame_equal(tickets.effort.prepare(preset="jira").drop("ticket_state"), tickets)


def test_it_has_running_and_open_work_and_partial_estimates():
    tickets = ef.datasets.tracker()
    backlog = tickets.filter(~pl.col("finished"))
    assert 0 < backlog["effort"].count() < backlog.height < 200
    assert backlog["finish_date"].count() == 0
    assert 300 < tickets["original_estimate"].count() < tickets["story_points"].count() < 700


def test_the_words_bear_on_the_effort():
    done = ef.datasets.tracker().filter("finished")
    typo, rewrite = (done.filter(pl.col("summary").str.starts_with(word))["effort"] for word in ("Typo", "Rewrite"))
    assert rewrite.median() > 5 * typo.median()


@pytest.mark.parametrize("n", [0, 1])
def test_tiny_trackers_have_the_same_columns(n):
    assert ef.datasets.tracker(n).schema == ef.datasets.tracker(50).schema
