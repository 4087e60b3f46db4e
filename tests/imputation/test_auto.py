import numpy as np
import polars as pl
import pytest

import effortframe as ef
from effortframe.imputation.auto_normals import conditionals, scaled_normals


def errors(truth, columns, methods):
    """Each method's mean error on hidden cells: absolute for numbers, the share wrong for categories."""
    gappy, found = truth.effort.ampute(columns), {}
    for method in methods:
        filled = gappy.effort.impute(truth.columns, method)
        found[method] = np.mean(
            [
                ((filled[c] != truth[c]) if truth[c].dtype == pl.String else (filled[c] - truth[c]).abs()).mean()
                for c in columns
            ]
        )
    return found


RNG = np.random.default_rng(0)
U = RNG.random(300)
CLUSTERS = RNG.lognormal(size=(50, 5))[RNG.integers(0, 50, 300)]
PARTS = RNG.lognormal(3, 1, (300, 2))


@pytest.mark.parametrize(
    ("truth", "rival", "share"),
    [
        (
            pl.DataFrame({"y": 3 + np.sin(9 * U) + RNG.normal(0, 0.05, 300), "u": U, "noise": RNG.random(300)}),
            "fiml",
            0.25,
        ),
        (pl.DataFrame(CLUSTERS, schema=list("yabcd")), "fiml", 0.1),
        (pl.DataFrame({"y": PARTS[:, 0], "b": PARTS[:, 1], "total": PARTS.sum(axis=1)}), "knn", 0.1),
    ],
    ids=["curve", "near-copies", "exact sum"],
)
def test_follows_whichever_structure_there_is(truth, rival, share):
    found = errors(truth, ["y"], ["auto", rival])
    assert found["auto"] < share * found[rival]


def test_categories_beat_the_mode_and_knn():
    truth = ef.datasets.sample(600, gaps=0).select(ef.datasets.FEATURES)
    found = errors(truth, ["development_type", "language", "platform"], ["auto", "mean", "knn"])
    assert found["auto"] < min(found["mean"], found["knn"])


def test_an_ordinal_gets_one_of_its_levels():
    assert set(ef.datasets.sample(200).effort.impute(ef.datasets.FEATURES)["complexity"]) <= {1, 2, 3, 4, 5}


def test_a_wide_table_finds_its_one_relevant_column():
    truth = pl.DataFrame(RNG.random((300, 40))).with_columns(y=pl.col("column_31") * 3 + 1)
    found = errors(truth, ["y"], ["auto", "median"])
    assert found["auto"] < 0.1 * found["median"]


def test_near_copies_are_found_beyond_the_window_of_a_long_history():
    rng = np.random.default_rng(1)
    truth = pl.DataFrame(rng.lognormal(size=(400, 6))[rng.integers(0, 400, 3_000)], schema=list("abcdef"))
    found = errors(truth, list("abcde"), ["auto", "median"])
    assert found["auto"] < 0.15 * found["median"]


@pytest.mark.parametrize("column", [0, 2])
def test_a_donor_is_guessed_as_if_it_lacked_the_column(column):
    rng = np.random.default_rng(2)
    values = rng.lognormal(size=(80, 1)) * rng.lognormal(0, 0.4, (80, 4))
    values[:, 2:] = values[:, 2:].clip(0, 2).round()
    values[rng.random(values.shape) < 0.2] = np.nan
    normals, donors = scaled_normals(values, np.arange(4) >= 2), np.flatnonzero(~np.isnan(values[:, column]))
    hidden = np.where(np.arange(4) == column, np.nan, values)
    for whole, blanked in zip(conditionals(normals, values), conditionals(normals, hidden), strict=True):
        expected = blanked.of_gaps(donors, column, len(donors)).value
        np.testing.assert_allclose(whole.left_out(donors, column, len(donors)).fitted, expected, atol=1e-6)
