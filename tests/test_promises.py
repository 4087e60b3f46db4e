"""The promises in docs/promises.md, for every registered method. A new method inherits them all."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import effortframe as ef
from effortframe.data.names import FLAGGED
from effortframe.imputation import IMPUTERS
from effortframe.imputation.distances import METRICS
from effortframe.models import MODELS
from effortframe.outliers import DETECTORS

pytestmark = pytest.mark.filterwarnings("ignore::effortframe.DataWarning")

FEATURES = ["size", "language", "team", "risk", "tag"]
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


SEEDS = range(25)


def projects(seed, n=36, gaps=0.12, copies=3, running=0.1):
    """Tied sizes and efforts, gaps, a tag that is mostly blank, copied rows, running work, and ids out of order."""
    rng = np.random.default_rng(seed)
    size, tagged, done = rng.choice([50, 100, 150, 300, 700], n), rng.random(n) < 0.3, rng.random(n) >= running
    frame = pl.DataFrame(
        {
            "effort": np.round(size * np.exp(rng.normal(2 + tagged, 0.5, n)) * np.where(done, 1, 0.3)),
            "size": size,
            "language": rng.choice(["C", "Java", "SQL"], n),
            "team": rng.integers(1, 6, n),
            "risk": rng.integers(0, 30, n) / 10,
            "tag": ["db" if own or not row else None for row, own in enumerate(tagged)],
            "site": rng.choice(["north", "south"], n),
            "guess": size * rng.uniform(5, 10, n),
            "finished": done,
        }
    )
    frame = frame.with_columns(frame[name].set(pl.Series(rng.random(n) < gaps), None) for name in FEATURES[1:4])
    return frame[np.r_[: n - copies, :copies]].with_columns(project_id=rng.permutation(3 * n)[:n])


def shuffled(frame, seed):
    return frame.sample(fraction=1, shuffle=True, seed=seed % 1000).select(frame.columns[::-1])


def assert_same(left, right, columns=None):
    columns = columns or left.columns
    assert_frame_equal(
        left.sort("project_id").select(columns), right.sort("project_id").select(columns), rel_tol=1e-6, abs_tol=1e-9
    )


FIGURES = ["estimate", "low", "high", "expected"]


@imputations
def test_imputation_ignores_order_and_the_unit_of_size(method):
    if method == "sequential":  # order is its definition
        method = {"method": "sequential", "order_by": "project_id"}
    for seed in SEEDS:
        frame = projects(seed)
        other = shuffled(frame, seed).with_columns(pl.col("size") * 0.0137)
        assert_same(frame.effort.impute(FEATURES, method), other.effort.impute(FEATURES[::-1], method), FEATURES[1:])


@fillings
def test_imputation_fills_every_gap_touches_nothing_else_and_ignores_the_batch(method):
    for seed in SEEDS:
        donors, frame = projects(seed), projects(seed + 100, 8, gaps=0.4)
        filled = frame.effort.impute(FEATURES, method, donors=donors)
        assert_same(filled.tail(2), frame.tail(2).effort.impute(FEATURES, method, donors=donors))
        assert_frame_equal(filled.drop(*FEATURES, "imputed"), frame.drop(FEATURES))
        assert filled.select(FEATURES).null_count().sum_horizontal().item() == 0
        assert set(filled["language"]) <= {*donors["language"], *frame["language"]}
        for name in FEATURES:
            assert (filled[name] == frame[name]).all()
            assert filled["imputed"].list.contains(name).equals(frame[name].is_null(), check_names=False)
        assert_frame_equal(filled.effort.impute(FEATURES, method), filled)


@detectors
def test_outliers_ignore_order_and_units_and_judge_or_explain_every_row(method):
    features = FEATURES[:4]
    for seed in SEEDS:
        frame = projects(seed)
        flagged = frame.effort.flag_outliers(features, method)
        other = shuffled(frame, seed).with_columns(pl.col("size") * 0.0137, pl.col("effort") / 152)
        assert_same(flagged, other.effort.flag_outliers(features[::-1], method), ["is_outlier", "outlier_score"])
        assert_frame_equal(flagged.select(frame.columns), frame)
        assert not flagged["is_outlier"].has_nulls()
        explained = flagged["is_outlier"] | flagged["outlier_score"].is_null()
        assert flagged["outlier_reason"].is_not_null().equals(explained, check_names=False)
    assert_frame_equal(flagged.effort.flag_outliers(features, method), flagged)
    assert_frame_equal(
        frame.effort.drop_outliers(features, method), flagged.filter(~pl.col("is_outlier")).drop(FLAGGED)
    )


@models
def test_estimates_keep_their_promises(model):
    """One test, because the fits take nearly all the time."""
    held = []
    for seed in SEEDS:
        history, truth = projects(seed), projects(seed + 100, 40, copies=0, running=0)
        fitted, new = history.effort.fit(FEATURES, model), truth.drop("effort", "finished")
        result = fitted.estimate(new, quantiles=[0.1, 0.5, 0.8, 0.9])
        assert_frame_equal(result.select(new.columns), new)
        low, estimate, high = result.select("low", "estimate", "high").to_numpy().T
        assert ((low > 0) & (low <= estimate) & (estimate <= high) & np.isfinite(high)).all()
        held.append(truth["effort"].is_between(low, high).mean())

        units = pl.col("size") * 0.0137, pl.col("guess") / 152
        other = shuffled(history, seed).with_columns(*units, pl.col("effort") / 152).effort.fit(FEATURES[::-1], model)
        few = other.estimate(shuffled(new.head(3), seed).with_columns(*units))
        assert_same(result.head(3), few.with_columns(pl.col(FIGURES) * 152), FIGURES)
        assert_figures_agree(fitted, new.head(1), result.row(0, named=True))
    assert 0.72 < np.mean(held) < 0.89
    assert_frame_equal(
        history.effort.estimate(result, FEATURES, model, quantiles=[0.1, 0.5, 0.8, 0.9]), result, check_exact=True
    )


def assert_figures_agree(fitted, one, figures):
    assert (figures["low"], figures["high"]) == pytest.approx(
        (min(figures["p10"], figures["estimate"]), max(figures["p90"], figures["estimate"]))
    )
    assert not fitted.model.centred or figures["estimate"] == pytest.approx(figures["p50"])
    levels = ((np.arange(200) + 0.5) / 200).tolist()
    total = fitted.portfolio(one, budget=figures["p80"], quantiles=levels).row(0, named=True)
    assert [total[name] for name in FIGURES] == pytest.approx([figures[name] for name in FIGURES])
    assert total["p_overrun"] == pytest.approx(0.2)
    assert np.mean([total[f"p{100 * level:g}"] for level in levels]) == pytest.approx(figures["expected"], rel=0.15)


@models
def test_a_short_history_gives_no_range_and_says_so(model):
    history, new = projects(0), projects(1).drop("effort")
    result = history.drop_nulls().filter("finished").head(2).effort.estimate(new, ["size"], model)
    assert result["low"].is_null().all()
    assert result["high"].is_null().all()
    assert result["notes"].str.contains("too short").all()


@models
@pytest.mark.parametrize("cv", ["kfold", "halves"])
def test_a_projects_own_effort_never_moves_its_backtest(model, cv):
    frame = projects(1, 44, copies=0)
    before = frame.effort.backtest(FEATURES, model, cv=cv, folds=3, repeats=1)
    own = pl.col("project_id") == before["project_id"][0]
    after = frame.with_columns(pl.when(own).then(pl.col("effort") * 50).otherwise("effort")).effort.backtest(
        FEATURES, model, cv=cv, folds=3, repeats=1
    )
    assert_frame_equal(before.filter(own).drop("effort"), after.filter(own).drop("effort"), check_exact=True)


@fillings
def test_effort_is_imputed_only_on_request_and_never_scored(method):
    frame = (
        projects(2, copies=0)
        .drop("guess", "finished")
        .with_columns(pl.when(pl.int_range(pl.len()) >= 4).then("effort"))
    )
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
