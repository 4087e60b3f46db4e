import numpy as np
import plain
import polars as pl
import pytest

import effortframe as ef

FEATURES = ["size", "team_size", "complexity", "platform"]
FIVE = pl.DataFrame({"size": [10] * 5, "effort": [90, 100, 110, 120, 500], "x": [1, 2, 3, 4, 5]})
TARGET = pl.DataFrame({"size": [10], "x": [0]})


@pytest.mark.parametrize(
    "options", [{}, {"k": 4}, {"trim": None}, {"adjust": "none"}, {"weights": {"size": 4, "platform": 0.25}}]
)
@pytest.mark.parametrize("ties", [False, True])
def test_equals_the_papers_equations(options, ties):
    frame = ef.datasets.sample(40, 3, gaps=0).sample(fraction=1, shuffle=True, seed=0)
    if ties:
        frame = frame.with_columns(pl.col("size") // 400 * 30 + 30, pl.col("team_size") // 6, pl.col("complexity") // 3)
    history, new = frame.head(32), frame.tail(8).drop("effort")
    found = history.effort.analogy(new, FEATURES, **options)["estimate"]
    np.testing.assert_allclose(found, plain.analogy(history, new, FEATURES, **options), rtol=1e-9)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, 105),
        ({"trim": None}, 184),
        ({"trim": None, "aggregate": "median"}, 110),
        ({"aggregate": "median"}, 105),
        ({"k": 2, "aggregate": "distance"}, (90 + 100 / 2) / 1.5),
    ],
)
def test_by_hand(options, expected):
    assert FIVE.effort.analogy(TARGET, ["x"], **{"k": 5, **options})["estimate"].item() == pytest.approx(expected)


def test_an_identical_project_takes_all_the_distance_weight():
    assert FIVE.effort.analogy(TARGET.with_columns(x=2), ["x"], k=3, aggregate="distance")["estimate"].item() == 100


def test_dummy_coding_puts_the_reference_level_nearer():
    history = pl.DataFrame({"size": [1, 1, 1], "effort": [1, 2, 3], "level": ["b", "a", "c"]})
    ranked = [
        history.effort.analogues(history[2], ["level"], ef.Analogy(k=3, coding=coding))["analogue_id"].to_list()
        for coding in ("onehot", "dummy")
    ]
    assert ranked == [[2, 0, 1], [2, 1, 0]]


@pytest.mark.parametrize("aggregate", ["mean", "median", "distance"])
def test_analogues_reproduce_the_estimate(aggregate):
    frame, model = ef.datasets.sample(90), ef.Analogy(aggregate=aggregate, k=8)
    fitted, new = frame.head(80).effort.fit(FEATURES, model), frame.tail(10)
    rows = fitted.analogues(new)
    totals = rows.group_by("project_id", maintain_order=True).agg((pl.col("weight") * pl.col("adjusted_effort")).sum())
    np.testing.assert_allclose(totals["weight"], fitted.estimate(new)["estimate"])
    dropped = rows.filter(~pl.col("kept"))
    assert dropped.height
    assert (dropped["weight"] == 0).all()
    assert not dropped["reason"].has_nulls()


def test_the_errors_are_the_leave_one_out_ratios():
    history = ef.datasets.sample(9, gaps=0)
    ratios = [
        row["effort"] / plain.average(row, plain.neighbours(history, ["size"], row, row["project_id"])[:3], 1.65)
        for row in history.to_dicts()
    ]
    errors = history.effort.fit(None, ef.Analogy(k=3)).learnt.main.held_out.errors
    assert errors.actual / errors.estimate == pytest.approx(ratios)


@pytest.mark.parametrize("select", ["forward", "mantel"])
def test_selection_finds_the_feature_that_matters(select):
    values = np.random.default_rng(0).random((80, 4))
    history = pl.DataFrame(values, schema=list("abcd")).with_columns(size=1, effort=1 + 9 * pl.col("c"))
    assert history.effort.fit(list("abcd"), ef.Analogy(select=select, known="c")).summary()["selected"] == ["c"]


def test_an_unseen_level_is_one_one_hot_column_away():
    history = pl.DataFrame({"size": [100, 120, 200], "risk": ["low", "mid", "high"], "effort": [500, 1200, 4000]})
    new = pl.DataFrame({"size": [100], "risk": ["dire"]})
    found = history.effort.analogues(new, ["size", "risk"], ef.Analogy(k=2))
    assert found["distance"].to_list() == pytest.approx([1, (1 + 0.2**2) ** 0.5])
