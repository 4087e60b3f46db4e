import polars as pl
import pytest

import effortframe as ef

FRAME = ef.datasets.sample(50).select("project_id", "effort", "size", "team_size", "platform")


def test_ranks_every_method():
    table = FRAME.effort.compare_imputers(repeats=1)
    assert table.height == 16
    assert table["cell_error"].drop_nulls().is_sorted()
    assert table.filter(method="median")["cell_error"].item() == 1
    assert table["mmre"].null_count() == 0


def test_accuracy_is_out_of_sample():
    model = ef.Regression(select="stepwise", impute="mean")
    expected = FRAME.effort.backtest(FRAME.columns[2:], model).effort.score().select("mmre", "pred25").row(0)
    assert FRAME.effort.compare_imputers(methods=["mean"]).select("mmre", "pred25").row(0) == pytest.approx(expected)


def test_a_method_that_cannot_run_says_why():
    odd = pl.col("project_id") % 2 == 1
    frame = FRAME.with_columns(pl.when(odd).then("team_size"), pl.when(~odd).then("platform"))
    assert "No project is complete" in frame.effort.compare_imputers(methods=["listwise"])["notes"].item()
