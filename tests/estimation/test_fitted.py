import numpy as np
import polars as pl
import pytest

import effortframe as ef
from effortframe.datasets import FEATURES
from effortframe.models import MODELS

FRAME = ef.datasets.sample(3300, 5, gaps=0).drop("start_date", "finish_date")
HISTORY, NEW = FRAME.head(300), FRAME.tail(3000)
ONE = NEW.head(1).drop("effort").with_columns(size=250)
NAMES = [name for name in MODELS if name != "column"]


def width(result):
    return (result["high"] / result["low"]).item()


@pytest.mark.parametrize("model", NAMES)
def test_ranges_quantiles_and_means_are_calibrated(model):
    fitted = HISTORY.effort.fit(FEATURES, model)
    for level in (0.5, 0.9):
        assert fitted.estimate(NEW, level=level).effort.score()["coverage"].item() == pytest.approx(
            level, abs=3 * (level * (1 - level) / 300) ** 0.5
        )
    result = fitted.estimate(NEW, quantiles=[0.8])
    assert (result["effort"] <= result["p80"]).mean() == pytest.approx(0.8, abs=0.05)
    assert result["expected"].sum() == pytest.approx(NEW["effort"].sum(), rel=0.15)
    np.testing.assert_allclose(
        fitted.estimate(NEW.with_columns(budget=result["p80"]), budget="budget")["p_overrun"], 0.2, atol=1e-6
    )


def test_the_chance_of_overrun_falls_from_one_to_zero():
    fitted = HISTORY.effort.fit(FEATURES)
    chances = [fitted.estimate(ONE, budget=budget)["p_overrun"].item() for budget in np.geomspace(1, 1e8, 30)]
    assert chances == sorted(chances, reverse=True)
    assert (chances[0], chances[-1]) == pytest.approx((1, 0), abs=1e-6)


def test_a_second_run_leaves_no_stale_figure():
    first = HISTORY.effort.estimate(ONE, budget=100, quantiles=[0.8]).with_columns(p50=pl.lit("mine"))
    assert HISTORY.effort.estimate(first).columns == [
        *ONE.columns,
        "p50",
        "estimate",
        "low",
        "high",
        "expected",
        "notes",
    ]


@pytest.mark.parametrize("model", ["auto", "analogy", "regression"])
@pytest.mark.parametrize(
    ("change", "note"),
    [
        ({"language": None}, "inferred from the history: language"),
        ({"language": pl.lit("Fortran")}, "Unseen category, which the history does not have: language"),
        ({"size": 10**6}, "size is outside the history, above"),
        ({"size": None}, "size is missing"),
    ],
)
def test_less_evidence_widens_the_range_and_is_noted(model, change, note):
    fitted = HISTORY.effort.fit(FEATURES, model)
    known, doubtful = fitted.estimate(ONE), fitted.estimate(ONE.with_columns(**change))
    assert known["notes"].item() is None
    assert note in doubtful["notes"].item()
    assert width(doubtful) > 1.02 * width(known)


def test_other_notes():
    assert "own effort counts" in HISTORY.effort.estimate(HISTORY.head(1))["notes"].item()
    notes = HISTORY.effort.estimate(ONE.with_columns(team_size=900), FEATURES, "regression")["notes"].item()
    assert "Far outside the history's values: team_size" in notes
    assert "Do not rely" in notes


def test_rows_without_effort_or_size_are_counted():
    history = HISTORY.with_columns(pl.col("effort").shift(2), pl.col("size").shift(-1))
    with pytest.warns(ef.DataWarning, match="Left out 3 of 300"):
        summary = history.effort.fit(None, "analogy").summary()
    assert (summary["projects"], summary["left_out"]) == (297, 3)


def test_deleted_outliers_still_count_towards_the_range():
    result = HISTORY.effort.estimate(NEW, FEATURES, ef.Regression(outliers="lts"))
    assert result.effort.score()["coverage"].item() > 0.74


@pytest.mark.parametrize("model", NAMES)
@pytest.mark.parametrize("features", [FEATURES, FEATURES[1:]])
def test_factors_multiply_back(model, features):
    fitted, new = HISTORY.effort.fit(features, model), ef.datasets.sample(6, gaps=0.3)
    products = fitted.explain(new).group_by("project_id", maintain_order=True).agg(pl.col("factor").product())
    np.testing.assert_allclose(products["factor"], fitted.estimate(new)["estimate"])


def test_factors_by_hand():
    history = pl.DataFrame(
        {"size": [10, 20, 40, 20, 10], "language": ["C", "C", "C", "Go", "Go"], "effort": [50, 100, 200, 300, 150]}
    )
    rows = history.effort.explain(pl.DataFrame({"size": [40], "language": ["Go"]}), ["size", "language"], "regression")
    assert rows.select("feature", "value", "typical").rows()[1:] == [("language", "Go", "C"), ("size", "40", "20")]
    assert rows["factor"].to_list() == pytest.approx([100, 3, 2])


def test_a_portfolio_allows_for_shared_error():
    """Two hundred projects from a history of forty: nearly all the doubt is shared, and the range must still hold."""
    held = []
    for seed in range(60):
        frame = ef.datasets.sample(240, seed, gaps=0)
        total = frame.head(40).effort.portfolio(frame.tail(200), ["size", "team_size"], "regression").row(0, named=True)
        held.append(total["low"] <= frame["effort"].tail(200).sum() <= total["high"])
    assert 0.68 <= np.mean(held) <= 0.95


def test_a_portfolio_adds_up():
    new = NEW.head(12)
    each, total = (
        HISTORY.effort.estimate(new, FEATURES),
        HISTORY.effort.portfolio(new, FEATURES, budget=1e9, quantiles=0.8).row(0, named=True),
    )
    assert (total["expected"], total["sum_of_estimates"]) == pytest.approx(
        (each["expected"].sum(), each["estimate"].sum())
    )
    assert each["low"].sum() < total["low"] < total["estimate"] < total["p80"] < total["high"] < each["high"].sum()
    assert total["p_overrun"] < 1e-4
    assert HISTORY.effort.portfolio(new.reverse(), FEATURES)["high"].item() == pytest.approx(total["high"])


def test_expected_totals_hold_on_tasks_with_wild_overruns(public):
    tasks = public("sip")
    shuffled = tasks.sample(5000, shuffle=True, seed=0)
    total = shuffled.head(2500).effort.portfolio(shuffled.tail(2500), tasks.features)
    assert total["expected"].item() == pytest.approx(shuffled["effort"].tail(2500).sum(), rel=0.3)
    assert width(total) < 2


def test_cells_imputed_beforehand_are_still_doubted():
    gappy = ONE.with_columns(size=None).effort.impute(FEATURES, donors=HISTORY)
    result = HISTORY.effort.estimate(gappy, FEATURES)
    assert "size is missing" in result["notes"].item()
    assert width(result) > 1.2 * width(HISTORY.effort.estimate(gappy.drop("imputed"), FEATURES))


def test_a_portfolio_passes_on_its_projects_notes():
    notes = HISTORY.effort.portfolio(ONE.with_columns(size=10**6))["notes"].item()
    assert notes.startswith("For project 301: The size is outside")


def test_one_mistyped_effort_does_not_swamp_the_mean():
    typo = HISTORY.with_columns(HISTORY["effort"].clone().scatter(3, HISTORY["effort"][3] * 1000))
    clean, spoilt = (history.effort.estimate(NEW, FEATURES)["expected"].sum() for history in (HISTORY, typo))
    assert spoilt < 1.3 * clean


def test_a_managers_three_point_estimate_is_not_taken_for_ours():
    with pytest.raises(ef.DataError, match="Rename yours"):
        HISTORY.effort.estimate(ONE.with_columns(estimate=5.0, low=1.0, high=9.0, notes=pl.lit("mine")))


@pytest.mark.parametrize("model", ["auto", "regression", "analogy"])
def test_a_portfolio_agrees_with_its_projects(model):
    fitted, figures = HISTORY.effort.fit(FEATURES, model), ["estimate", "low", "high", "expected", "p_overrun"]
    giant = ONE.with_columns(size=20_000)
    alone = fitted.estimate(giant, budget=150_000).select(figures).row(0)
    assert fitted.portfolio(giant, budget=150_000).select(figures).row(0) == pytest.approx(alone, rel=1e-3)
    together = (
        fitted.portfolio(pl.concat([giant, NEW.tail(2).drop("effort")], how="vertical_relaxed"), budget=150_000)
        .select(figures)
        .row(0)
    )
    assert all(own < total < 1.5 * own for own, total in zip(alone[:4], together, strict=False))
    assert together[4] >= alone[4]


def test_a_note_names_the_quantile_that_is_out_of_reach():
    result = HISTORY.head(12).effort.estimate(ONE.with_columns(size=HISTORY["size"][0]), quantiles=[0.5, 0.99])
    assert result["notes"].item().startswith("The history is too short to show p99,")


def test_a_departure_from_a_constant_feature_is_noted():
    notes = HISTORY.with_columns(sites=1).effort.estimate(ONE.with_columns(sites=4), ["size", "sites"])["notes"]
    assert notes.item() == "Far outside the history's values: sites."
