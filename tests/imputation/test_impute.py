from datetime import date

import numpy as np
import plain
import polars as pl
import pytest

import effortframe as ef

FRAME = pl.DataFrame(
    {
        "project_id": [1, 2, 3, 4, 5, 6],
        "size": [10, 20, 30, 40, 50, 60],
        "team": [None, 2, None, 3, 10, None],
        "language": ["C", "Go", "Go", "C", "Go", None],
    }
)


@pytest.mark.parametrize(
    ("options", "team", "language"),
    [
        ({"method": "mean"}, [5, 2, 5, 3, 10, 5], "Go"),
        ({"method": "median"}, [3, 2, 3, 3, 10, 3], "Go"),
        ({"method": "sequential"}, [2, 2, 2, 3, 10, 10], "Go"),
        ({"method": "sequential", "order_by": "language"}, [3, 2, 2, 3, 10, 10], "Go"),
        ({"method": "srpi"}, [2, 2, 2, 3, 10, 10], "Go"),
        ({"method": "srpi", "match_on": ["language"]}, [3, 2, 2, 3, 10, 10], "Go"),
    ],
)
def test_by_hand(options, team, language):
    filled = FRAME.effort.impute(**options)
    assert filled["team"].to_list() == team
    assert filled["team"].dtype == pl.Float64
    assert filled.select("language", "imputed").row(5) == (language, ["team", "language"])


def test_listwise_counts_what_it_drops():
    with pytest.warns(ef.DataWarning, match="dropped 3 of 6"):
        assert FRAME.effort.impute(method="listwise")["project_id"].to_list() == [2, 4, 5]
    with pytest.raises(ef.DataError, match="No row is complete in 'team'"):
        FRAME.filter(pl.col("team").is_null()).effort.impute(["team"], "listwise")


def test_adjustment_cells_and_a_cell_with_no_donor():
    with pytest.warns(ef.DataWarning, match="same language has 'team' for project 6"):
        assert FRAME.effort.impute(["team"], "mean", by="language")["team"].to_list() == [3, 2, 6, 3, 10, 5]


def test_random_takes_a_whole_row_from_one_complete_donor():
    frame = ef.datasets.sample(120)
    cells = frame.effort.imputed_cells(ef.datasets.FEATURES, "random").explode("donors")
    assert cells.group_by("project_id").agg(pl.col("donors").n_unique())["donors"].max() == 1
    assert set(cells["donors"]) <= set(frame.drop_nulls()["project_id"])
    assert cells["donors"].n_unique() > 20
    assert not cells.equals(frame.effort.imputed_cells(ef.datasets.FEATURES, "random", seed=1).explode("donors"))


def test_donors_within_cells_are_reported_by_id():
    cells = FRAME.head(5).effort.imputed_cells(["size", "team"], "knn", k=1, by="language")
    assert cells.select("project_id", "value", "donors").rows() == [(1, "3", [4]), (3, "2", [2])]


def test_fiml_gives_conditional_means():
    values = np.random.default_rng(0).normal(20, 2, (50, 3)) @ (np.eye(3) + 0.5)
    values[np.random.default_rng(1).random(values.shape) < 0.1] = np.nan
    filled = pl.DataFrame(values, schema=list("abc")).effort.impute(method="fiml")
    np.testing.assert_allclose(filled.select(list("abc")), plain.expectation_maximisation(values)[2], atol=1e-5)


def test_fiml_states_its_prior():
    frame = pl.DataFrame(np.random.default_rng(0).normal(size=(8, 12))).effort.ampute()
    with pytest.warns(ef.DataWarning, match="ridge prior worth 6"):
        frame.effort.impute(method="fiml")


def test_types_survive():
    frame = pl.DataFrame(
        {
            "flag": [True, True, None],
            "grade": pl.Series(["b", "b", None], dtype=pl.Enum(["b", "a"])),
            "day": [date(2020, 1, 1), date(2020, 1, 3), None],
            "ratio": [1.0, 2, float("nan")],
        }
    )
    filled = frame.effort.impute(method="mean")
    assert filled.drop("imputed").schema == frame.schema
    assert filled.row(2)[:4] == (True, "b", date(2020, 1, 2), 1.5)
    assert frame["ratio"].is_nan().any()


def test_a_second_run_extends_the_list():
    twice = FRAME.effort.impute(["language"], "mean").effort.impute(["team"], "mean")
    assert twice["imputed"][5].to_list() == ["language", "team"]


def test_warns_above_half_missing_and_of_empty_columns():
    with pytest.warns(ef.DataWarning, match="Above 50%"):
        FRAME.head(3).effort.impute(["team"], "mean")
    with pytest.warns(ef.DataWarning, match="no values in 'blank'"):
        assert FRAME.with_columns(blank=None).effort.impute()["team"].null_count() == 0
