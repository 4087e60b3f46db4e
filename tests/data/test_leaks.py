import numpy as np
import polars as pl
import pytest

import effortframe as ef

RNG = np.random.default_rng(0)
SIZE = RNG.lognormal(4, 0.8, 120).round()
HISTORY = pl.DataFrame(
    {
        "size": SIZE,
        "effort": (10 * SIZE * RNG.lognormal(0, 0.5, 120)).round(),
        "people": RNG.integers(2, 9, 120),
        "daily": RNG.integers(4, 9, 120),
        "share": RNG.uniform(0.2, 0.8, 120),
    }
)
EFFORT = pl.col("effort")


def meeting_estimates(share):
    return HISTORY.with_columns(effort=pl.when(pl.int_range(120) % 20 < 20 * share).then("size").otherwise(EFFORT / 10))


@pytest.mark.parametrize(
    "leak",
    [
        EFFORT / 8,
        (EFFORT / 160).round(),
        EFFORT.sqrt(),
        EFFORT * pl.col("people"),
        (EFFORT / pl.col("people") / pl.col("daily") / 22).round(3),
    ],
    ids=str,
)
def test_an_estimate_refuses_a_column_made_from_the_effort(leak):
    with pytest.raises(ef.DataError, match=r"'oops'.*known=") as caught:
        HISTORY.with_columns(oops=leak).effort.fit(["size", "people", "daily", "oops"])
    assert caught.value.column == "oops"


def test_parts_that_add_up_to_the_effort_are_refused():
    parts = HISTORY.with_columns(build=EFFORT * pl.col("share"), test=EFFORT * (1 - pl.col("share")))
    with pytest.raises(ef.DataError, match="as a sum"):
        parts.effort.fit(["size", "build", "test"])


def test_the_size_can_be_the_leak_and_the_user_can_vouch_for_it():
    history = HISTORY.with_columns(size=EFFORT / 8)
    with pytest.raises(ef.DataError, match="'size' reproduces the effort"):
        history.effort.fit()
    estimate = history.effort.estimate(pl.DataFrame({"size": [50]}), None, ef.Auto(known="size"))["estimate"]
    assert estimate.item() == pytest.approx(400, rel=1e-3)


@pytest.mark.parametrize("share", [0.6, 0.9])
def test_meeting_estimates_is_no_leak_but_the_work_ratio_is(share):
    history = meeting_estimates(share)
    assert history.effort.backtest(folds=3).height == 120
    with pytest.raises(ef.DataError, match="'Work Ratio'"):
        history.with_columns((100 * EFFORT / pl.col("size")).floor().alias("Work Ratio")).effort.fit(
            ["size", "Work Ratio"]
        )


def test_an_error_near_zero_stops_a_backtest_and_is_noted_on_an_estimate():
    rate = pl.col("people") % 3
    history = HISTORY.with_columns(band=rate.cast(pl.String), effort=pl.col("size") * (2 + rate))
    with pytest.raises(ef.DataError, match=r"missed by only.*'band'"):
        history.effort.backtest(["size", "band", "daily"], "regression")
    assert "almost exactly" in history.effort.estimate(history.head(1), ["size", "band"], "regression")["notes"].item()


@pytest.mark.parametrize("leak", [pl.col("size") - EFFORT, (100 * (EFFORT / pl.col("size") - 1)).round(1)], ids=str)
def test_the_overrun_of_an_estimate_is_refused(leak):
    with pytest.raises(ef.DataError) as caught:
        HISTORY.with_columns(pl.col("size") * 10).with_columns(overrun=leak).effort.fit(["size", "overrun"])
    assert caught.value.column == "overrun"


def test_a_leak_in_borrowed_projects_is_refused():
    both = HISTORY.with_columns(days=EFFORT / 8)
    with pytest.raises(ef.DataError, match=r"others.*'days' reproduces the effort"):
        both.head(3).effort.fit(["size", "days"], others=both[3:])
