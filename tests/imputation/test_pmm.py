import numpy as np
import polars as pl
import pytest

import effortframe as ef
from effortframe.imputation.pmm import _match
from effortframe.models.regression import rubin


def test_matches_are_drawn_evenly_from_the_closest():
    fitted, draws = np.array([9.0, 1, 4, 2, 7, 3]), (np.arange(300) + 0.5) / 300
    assert np.bincount(_match(fitted, np.full(300, 3.4), 3, draws), minlength=6).tolist() == [0, 0, 100, 100, 0, 100]
    assert set(_match(np.zeros(20), np.ones(300), 3, draws)) == set(range(20))


def test_copies_are_stacked_and_hold_observed_values():
    frame = ef.datasets.sample(60)
    copies = frame.effort.impute(ef.datasets.FEATURES, "pmm", m=3)
    assert copies["imputation"].to_list() == [1] * 60 + [2] * 60 + [3] * 60
    assert set(copies["team_experience"]) <= set(frame["team_experience"])
    assert not copies["team_experience"][:60].equals(copies["team_experience"][60:120])
    with pytest.raises(ef.DataError, match="several imputed copies"):
        copies.drop("project_id").effort.fit()


def test_rubins_rules_by_hand():
    estimate, error, freedom = rubin(np.array([[1.0], [2], [3]]), np.ones((3, 1)), 10**9)
    assert (estimate[0], error[0] ** 2, freedom[0]) == pytest.approx((2, 1 + 4 / 3, 2 * (1 + 3 / 4) ** 2))


def test_pooled_intervals_cover_95_percent():
    truth, covered = np.array([50, 1.0, -0.5]), []
    for seed in range(400):
        rng = np.random.default_rng(seed)
        x = rng.normal(size=(150, 2)) @ [[1, 0.5], [0, 1]]
        effort = truth[0] + x @ truth[1:] + rng.normal(size=150)
        x[rng.random(150) < np.where(effort > 50, 0.35, 0.15), 0] = np.nan  # missing at random, given the effort
        x[rng.random(150) < 0.2, 1] = np.nan
        frame = pl.DataFrame({"effort": effort, "a": x[:, 0], "b": x[:, 1]})
        model = ef.Regression(log=False, impute={"method": "pmm", "m": 5, "iterations": 3}, seed=seed)
        table = frame.effort.fit(["a", "b"], model).coefficients
        covered.append((table["low"].to_numpy() <= truth) & (truth <= table["high"].to_numpy()))
    assert 0.93 <= np.mean(covered) <= 0.97
