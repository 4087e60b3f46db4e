"""The promises in docs/promises.md, for every registered method. A new method inherits them all."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import effortframe as ef
from effortframe.data.names import FLAGGED
from effortframe.imputation import IMPUTERS
from effortframe.imputation.distances import METRICS
from effortframe.models import MODELS
from effortframe.outliers import DETECTORS

pytestmark = pytest.mark.filterwarnings("ignore::effortframe.DataWarning")

FEATURES = ["size", "language", "team", "risk"]
IMPUTATIONS = [*IMPUTERS, *({"method": "knn", "metric": metric} for metric in METRICS), {"method": "knn", "by": "site"}]
FILLING = [spec for spec in IMPUTATIONS if spec != "listwise"]
ALL_MODELS = [
    *(ef.Column("guess") if name == "column" else MODELS.create(name) for name in MODELS),
    ef.Analogy(impute="knn", outliers="cooks", select="forward"),
    ef.Regression(select="stepwise", impute="pmm"),
    ef.Regression(missing="fiml"),
    ef.Regression(impute={"method": "pmm", "m": 2}),
]
imputations = pytest.mark.parametrize("method", IMPUTATIONS, ids=str)
fillings = pytest.mark.parametrize("method", FILLING, ids=str)
detectors = pytest.mark.parametrize("method", list(DETECTORS))
models = pytest.mark.parametrize("model", ALL_MODELS, ids=repr)


def seeded(test):
    return settings(max_examples=3)(given(seed=st.integers(0, 2**32 - 1))(test))


def projects(seed, n=36, gaps=0.12):
    """Coarse values, so that ties and duplicates abound; and ids out of order."""
    rng = np.random.default_rng(seed)
    size = rng.choice([50, 100, 150, 300, 700], n)
    frame = pl.DataFrame(
        {
            "project_id": rng.permutation(3 * n)[:n],
            "effort": np.round(size * np.exp(rng.normal(2, 0.5, n))),
            "size": size,
            "language": rng.choice(["C", "Java", "SQL"], n),
            "team": rng.integers(1, 6, n),
            "risk": rng.integers(0, 30, n) / 10,
            "site": rng.choice(["north", "south"], n),
            "guess": size * rng.uniform(5, 10, n),
        }
    )
    return frame.with_columns(frame[name].set(pl.Series(rng.random(n) < gaps), None) for name in FEATURES[1:])


def split(seed):
    frame = projects(seed)
    return frame.head(30), frame.tail(6).drop("effort")


def shuffled(frame, seed):
    return frame.sample(fraction=1, shuffle=True, seed=seed % 1000).select(frame.columns[::-1])


def assert_same(left, right, columns=None):
    columns = columns or left.columns
    assert_frame_equal(
        left.sort("project_id").select(columns), right.sort("project_id").select(columns), rel_tol=1e-6, abs_tol=1e-9
    )


FIGURES = ["estimate", "low", "high", "expected"]


@imputations
@seeded
def test_imputation_ignores_row_and_column_order(method, seed):
    if method == "sequential":  # order is its definition
        method = {"method": "sequential", "order_by": "project_id"}
    frame = projects(seed)
    assert_same(
        frame.effort.impute(FEATURES, method), shuffled(frame, seed).effort.impute(FEATURES[::-1], method), FEATURES
    )


@fillings
@seeded
def test_imputation_ignores_the_rest_of_the_batch(method, seed):
    donors, new = projects(seed), projects(seed + 1, 6, gaps=0.4)
    alone = pl.concat(row.effort.impute(FEATURES, method, donors=donors) for row in new.iter_slices(1))
    assert_same(new.effort.impute(FEATURES, method, donors=donors), alone)


@fillings
@seeded
def test_imputation_fills_every_gap_and_touches_nothing_else(method, seed):
    frame = projects(seed).with_columns(pl.when(pl.col("project_id") % 9 > 0).then("effort"))
    filled = frame.effort.impute(FEATURES, method)
    assert_frame_equal(filled, frame.effort.impute(FEATURES, method))
    assert_frame_equal(filled.drop(*FEATURES, "imputed"), frame.drop(FEATURES))
    assert filled.select(FEATURES).null_count().sum_horizontal().item() == 0
    assert set(filled["language"]) <= set(frame["language"])
    for name in FEATURES:
        assert (filled[name] == frame[name]).all()
        assert filled["imputed"].list.contains(name).equals(frame[name].is_null(), check_names=False)
    assert_frame_equal(filled.effort.impute(FEATURES, method), filled)


@fillings
@seeded
def test_imputation_ignores_the_unit_of_size(method, seed):
    frame = projects(seed)
    rescaled = frame.with_columns(pl.col("size") * 0.0137)
    assert_same(frame.effort.impute(FEATURES, method), rescaled.effort.impute(FEATURES, method), FEATURES[1:])


@detectors
@seeded
def test_outliers_ignore_order_and_units(method, seed):
    frame = projects(seed)
    other = shuffled(frame, seed).with_columns(pl.col("size") * 0.0137, pl.col("effort") / 152)
    assert_same(
        frame.effort.flag_outliers(FEATURES, method),
        other.effort.flag_outliers(FEATURES[::-1], method),
        ["is_outlier", "outlier_score"],
    )


@detectors
@seeded
def test_outliers_judge_or_explain_every_row(method, seed):
    frame = projects(seed)
    flagged = frame.effort.flag_outliers(FEATURES, method)
    assert_frame_equal(flagged.select(frame.columns), frame)
    assert_frame_equal(flagged.effort.flag_outliers(FEATURES, method), flagged)
    assert_frame_equal(
        frame.effort.drop_outliers(FEATURES, method), flagged.filter(~pl.col("is_outlier")).drop(FLAGGED)
    )
    assert not flagged["is_outlier"].has_nulls()
    assert (
        flagged["outlier_reason"]
        .is_not_null()
        .equals(flagged["is_outlier"] | flagged["outlier_score"].is_null(), check_names=False)
    )


@models
@seeded
def test_estimates_ignore_order_and_batch(model, seed):
    history, new = split(seed)
    fitted = shuffled(history, seed).effort.fit(FEATURES[::-1], model)
    alone = pl.concat(fitted.estimate(row) for row in shuffled(new, seed).iter_slices(1))
    assert_same(history.effort.estimate(new, FEATURES, model), alone, FIGURES)


@models
@seeded
def test_estimates_are_positive_ordered_and_repeatable(model, seed):
    history, new = split(seed)
    result = history.effort.estimate(new, FEATURES, model)
    assert_frame_equal(result.select(new.columns), new)
    assert_frame_equal(history.effort.estimate(result, FEATURES, model), result, check_exact=True)
    low, estimate, high = result.select("low", "estimate", "high").to_numpy().T
    assert ((low > 0) & (low <= estimate) & (estimate <= high) & np.isfinite(high)).all()


@models
@seeded
def test_estimates_follow_the_unit_of_effort_and_not_of_size(model, seed):
    history, new = split(seed)
    units = pl.col("size") * 0.0137, pl.col("guess") / 152
    other = history.with_columns(*units, pl.col("effort") / 152).effort.estimate(
        new.with_columns(*units), FEATURES, model
    )
    assert_same(history.effort.estimate(new, FEATURES, model), other.with_columns(pl.col(FIGURES) * 152), FIGURES)


@models
def test_a_short_history_gives_no_range_and_says_so(model):
    history, new = split(0)
    result = history.drop_nulls().head(2).effort.estimate(new, ["size"], model)
    assert result["low"].is_null().all()
    assert result["high"].is_null().all()
    assert result["notes"].str.contains("too short").all()


@models
@pytest.mark.parametrize("cv", ["kfold", "halves"])
def test_a_projects_own_effort_never_moves_its_backtest(model, cv):
    frame = projects(1, 44)
    before = frame.effort.backtest(FEATURES, model, cv=cv, folds=3, repeats=1)
    own = pl.col("project_id") == before["project_id"][0]
    after = frame.with_columns(pl.when(own).then(pl.col("effort") * 50).otherwise("effort")).effort.backtest(
        FEATURES, model, cv=cv, folds=3, repeats=1
    )
    assert_frame_equal(before.filter(own).drop("effort"), after.filter(own).drop("effort"), check_exact=True)


@fillings
def test_effort_is_imputed_only_on_request_and_never_scored(method):
    frame = projects(2).drop("guess").with_columns(pl.when(pl.int_range(pl.len()) >= 4).then("effort"))
    assert frame.effort.impute(method=method)["effort"].null_count() == 4
    filled = frame.effort.impute(["effort", "size"], method)
    assert filled["effort"].null_count() == 0
    assert set(filled.effort.backtest(models="productivity")["project_id"]) == set(frame["project_id"][4:])
    assert filled.with_columns(estimate=1.0).effort.score()["n"].item() == frame.height - 4


@pytest.mark.parametrize(
    ("column", "verb"),
    [
        ("imputed", lambda frame: frame.effort.impute(FEATURES)),
        ("outlier_score", lambda frame: frame.effort.flag_outliers()),
        *((name, lambda frame: frame.effort.estimate(frame)) for name in ("estimate", "low", "notes", "expected")),
    ],
)
def test_a_users_column_is_never_overwritten(column, verb):
    with pytest.raises(ef.DataError, match=f"'{column}'.*Rename"):
        verb(projects(0).with_columns(pl.lit("mine").alias(column)))
