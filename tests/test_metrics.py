import numpy as np
import polars as pl
import pytest
from sklearn import metrics as sklearn

from effortframe import metrics


def test_by_hand():
    frame = pl.DataFrame({"y": [100, 100, 100], "guess": [50, 125, 400]})
    found = frame.select(f("y", "guess") for f in (metrics.mre, metrics.mer, metrics.bre))
    assert found.to_dict(as_series=False) == {"mre": [0.5, 0.25, 3], "mer": [1, 0.2, 0.75], "bre": [1, 0.25, 3]}
    assert frame.select(metrics.pred("y", "guess")).item() == pytest.approx(1 / 3)


def test_against_scikit_learn_and_all_pairs():
    actual, estimate = np.random.default_rng(0).lognormal(5, 1, (2, 60))
    guessing = np.abs(actual[:, None] - actual).mean()
    found = pl.DataFrame({"effort": actual, "estimate": estimate}).select(metrics.mre().mean(), metrics.sa()).row(0)
    mae = sklearn.mean_absolute_error(actual, estimate)
    assert found == pytest.approx((sklearn.mean_absolute_percentage_error(actual, estimate), 1 - mae / guessing))


def test_guessing_error_on_desharnais(public):
    assert public("desharnais").drop_nulls().select(metrics.guessing_error()).item() == pytest.approx(4079.5, abs=0.05)
