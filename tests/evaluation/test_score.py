import math

import polars as pl
import pytest

import effortframe as ef

RESULTS = pl.DataFrame(
    {"effort": [100, 200, 400], "estimate": [50, 250, 400], "low": [40, 150, None], "high": [90, 300, None]}
)


def test_by_hand():
    assert RESULTS.effort.score().row(0, named=True) == pytest.approx(
        {
            "n": 3,
            "mae": 100 / 3,
            "mdae": 50,
            "sa": 1 - 100 / 3 / (1200 / 9),
            "mmre": 0.25,
            "mdmre": 0.25,
            "mmer": 0.4,
            "mdmer": 0.2,
            "mbre": 1.25 / 3,
            "mdbre": 0.25,
            "pred25": 2 / 3,
            "bias": math.log(0.5 * 1.25) / 3,
            "coverage": 0.5,
            "log_error": math.log(2 * 1.25) / 3,
        }
    )


def test_groups_by_model_and_repeats_change_only_n():
    once = RESULTS.with_columns(project_id=pl.int_range(3))
    table = pl.concat(once.with_columns(model=pl.lit(name)) for name in "bbba").effort.score()
    assert table.select("model", "n").rows() == [("b", 9), ("a", 3)]
    assert table.row(0)[2:] == pytest.approx(table.row(1)[2:])


def test_rows_without_an_actual_are_counted():
    with pytest.warns(ef.DataWarning, match="Left out 1 row"):
        assert RESULTS.with_columns(pl.col("effort").shift()).effort.score()["n"].item() == 2
