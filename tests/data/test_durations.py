from datetime import time, timedelta

import polars as pl
import pytest

import effortframe as ef


def hours(*cells, **options):
    return ef.prepare(pl.DataFrame({"Spent": cells}), effort="Spent", **options)["effort"].to_list()


@pytest.mark.parametrize(
    "cell",
    [
        *("02:15:00", "2:15", "2h15", "2h 15m", "2H15M", "2 hours, 15 minutes", "2 hrs 15 mins", "135 min", "2,25 h"),
        *("PT2H15M", "8100s", "0 days 02:15:00", "2 Std. 15 Min.", timedelta(minutes=135), time(2, 15)),
    ],
)
def test_spellings(cell):
    assert hours(cell, None) == [2.25, None]


def test_days_are_working_days_except_before_a_clock():
    assert hours("1w 2d 3h", "0.5d", "1 day, 2:00:00", "1.02:00:00", "130:30") == [59, 4, 26, 26, 130.5]
    assert hours("1w 2d 3h", "1 day, 2:00:00", hours_per_day=7.5, days_per_week=4) == [48, 26]


def test_what_is_no_duration():
    assert hours("12", "3.5") == [12, 3.5]
    with pytest.raises(ef.DataError, match="without a unit: 30"):
        hours("2h", "30")
    with pytest.raises(ef.DataError, match=r"must be a number: row 2 \(3 months\)$|3 months"):
        hours("2h", "3 months")
    with pytest.raises(ef.DataError, match="hours_per_day"):
        hours("2h", hours_per_day=0)


def test_effort_so_far_is_a_duration_too():
    assert ef.prepare(pl.DataFrame({"size": [5], "spent": ["1d 1h"]}))["spent"][0] == 9


@pytest.mark.parametrize(
    ("cells", "hours"),
    [
        (["1,200 hrs", "800.5 hrs", "2 days?"], [1200, 800.5, 16]),
        (["1.125h", "2.5h"], [1.125, 2.5]),
        (["1s 2j 3h", "2s"], [59, 80]),
        (["1s 2d", "3h"], [56, 3]),
        (["1m 30s", "36s"], [0.025, 0.01]),
        (["1t 2h", "2t"], [10, 16]),
        (["2u 30m", "1 dag"], [2.5, 8]),
        (["2 ore", "30 minuti"], [2, 0.5]),
        (["P1DT2H0M0S", "PT26H"], [26, 26]),
    ],
)
def test_other_tools_and_languages(cells, hours):
    assert ef.prepare(pl.DataFrame({"effort": cells}))["effort"].to_list() == pytest.approx(hours)


@pytest.mark.parametrize(
    ("cells", "message"), [(["1.200 h", "800 h"], "decimals or for thousands"), (["2 t 30 min", "1 t"], "a number")]
)
def test_what_could_be_two_durations_is_refused(cells, message):
    with pytest.raises(ef.DataError, match=message):
        ef.prepare(pl.DataFrame({"effort": cells}))
