import joblib
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import effortframe as ef
from effortframe.evaluation import backtest as module

DATED = ef.datasets.sample(60)
FRAME = DATED.drop("start_date", "finish_date")
FEATURES = ["size", "language", "team_size"]
PIPELINE = ef.Analogy(impute="knn", outliers="cooks", select="forward")
FIGURES = ["estimate", "low", "high"]


@pytest.mark.parametrize("model", [PIPELINE, ef.Auto()], ids=repr)
def test_every_fold_equals_a_fresh_fit(model):
    results = FRAME.effort.backtest(FEATURES, model, folds=3)
    assert results["project_id"].equals(FRAME["project_id"])
    for fold in results.partition_by("fold"):
        held = pl.col("project_id").is_in(fold["project_id"].implode())
        assert_frame_equal(
            fold.select(FIGURES),
            FRAME.filter(~held).effort.estimate(FRAME.filter(held), FEATURES, model).select(FIGURES),
        )


@pytest.mark.parametrize(
    ("options", "rows", "folds"), [({"repeats": 2}, 120, 10), ({"cv": "loo"}, 60, 60), ({"cv": "halves"}, 300, 1)]
)
def test_shapes(options, rows, folds):
    results = FRAME.effort.backtest(models={"a": "productivity", "b": ef.Analogy(k=2)}, **options)
    assert results.select("model", "repeat", "project_id").n_unique() == results.height == 2 * rows
    assert results["fold"].n_unique() == folds


def test_groups_stay_together():
    frame = FRAME.with_columns(client=pl.col("project_id") // 4)
    results = frame.effort.backtest(models="productivity", group="client").with_columns(frame["client"])
    assert results.group_by("client").agg(pl.col("fold").n_unique())["fold"].max() == 1


@pytest.mark.parametrize("folds", [None, 4])
def test_time_order_learns_only_from_what_had_finished(folds):
    with pytest.warns(ef.DataWarning, match="could not be estimated"):
        results = DATED.effort.backtest(models="productivity", folds=folds)
    dated = results.join(DATED.select("project_id", "size", "start_date"), on="project_id")
    for size, estimate, start in dated.select("size", "estimate", pl.col("start_date").min().over("fold")).rows():
        past = DATED.filter(pl.col("finish_date") < start)
        assert past.height >= 10
        assert estimate == pytest.approx(size * (past["effort"] / past["size"]).median())
    assert results["fold"].n_unique() == (folds or dated["start_date"].n_unique())


def test_time_order_needs_dates():
    with pytest.raises(ef.DataError, match="needs dates"):
        FRAME.effort.backtest(cv="time")


@pytest.mark.parametrize(
    "leak",
    [
        pl.col("effort"),
        pl.col("effort") / 8,
        pl.col("effort") * 50 + 20_000,
        pl.col("effort").log(),
        pl.col("effort").log10(),
        (pl.col("effort") / pl.col("size")).round(1),
        pl.col("size") / pl.col("effort"),
    ],
)
def test_a_feature_that_reproduces_the_effort_is_refused(leak):
    with pytest.raises(ef.DataError, match=r"'oops'.* reproduces"):
        FRAME.with_columns(oops=leak).effort.backtest(["size", "oops"], "analogy")


def test_a_near_leak_warns_and_honest_features_do_not(public):
    with pytest.warns(ef.DataWarning, match="'N_effort' is nearly the effort"):
        public("china", all_columns=True).effort.backtest(["size", "N_effort"], "analogy")
    for name in ("albrecht", "china", "cocomo81", "desharnais", "kemerer", "maxwell"):
        assert public(name).effort.backtest(public(name).features, ef.Analogy(impute="mean"), folds=2).height
    assert public("kitchenham").effort.backtest(["size", "First.estimate"], "analogy", cv="kfold").height


def test_steps_before_the_split_draw_a_warning():
    with pytest.warns(ef.DataWarning, match="flatter.*impute="):
        FRAME.effort.impute(FEATURES).effort.backtest(models="productivity")
    with pytest.warns(ef.DataWarning, match="flatter.*outliers="):
        FRAME.effort.flag_outliers().effort.backtest(models="productivity")


def test_processes_give_the_serial_result():
    assert_frame_equal(
        FRAME.effort.backtest(FEATURES, [PIPELINE, "auto"], n_jobs=2),
        FRAME.effort.backtest(FEATURES, [PIPELINE, "auto"]),
        check_exact=True,
    )


@pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore:.*could not be estimated:effortframe.DataWarning")
def test_a_dask_cluster_gives_the_serial_result():
    from distributed import Client, LocalCluster, get_task_stream

    others = ef.datasets.sample(90, seed=1).with_columns(source=pl.int_range(90) % 3)
    tickets = ef.datasets.tracker(80).filter("finished").drop_nulls("effort")
    calls = [
        lambda: FRAME.effort.backtest(FEATURES, PIPELINE),
        lambda: DATED.effort.backtest(FEATURES, totals="1y", folds=3),
        lambda: DATED.effort.backtest(FEATURES, outcome="duration", folds=3),
        lambda: FRAME.head(12).effort.backtest(FEATURES, others=others, folds=3),
        lambda: tickets.effort.backtest(["summary", "components", "issue_type"], folds=3),
        lambda: FRAME.effort.rank_features(["language"], folds=3),
    ]
    cluster = LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0")
    with cluster, Client(cluster):
        for call in calls:
            with get_task_stream() as stream, joblib.parallel_config(backend="dask"):
                spread = call()
            assert stream.data
            assert_frame_equal(spread, call(), check_exact=True)


def test_an_interrupt_stops_the_run_and_leaves_it_usable(monkeypatch):
    calls = []

    def interrupted(*_):
        calls.append(1)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(module, "learn", interrupted)
        with pytest.raises(KeyboardInterrupt):
            FRAME.effort.backtest()
    assert len(calls) == 1
    assert FRAME.effort.backtest(models="productivity").height == 60


def test_models_that_share_an_imputer_score_as_they_do_alone():
    history, features = FRAME, ["size", "language", "team_size"]
    models = {
        "near": ef.Analogy(impute="knn"),
        "linear": ef.Regression(impute="knn"),
        "plain": ef.Analogy(impute="mean"),
    }
    alone = pl.concat(history.effort.backtest(features, {name: model}, folds=3) for name, model in models.items())
    assert history.effort.backtest(features, models, folds=3).equals(alone)


def test_a_quantile_is_read_from_the_same_distribution_as_the_range():
    results = ef.datasets.sample(40, seed=1).effort.backtest(cv="kfold", folds=2, quantiles=[0.8, 0.9])
    assert results["p90"].to_list() == pytest.approx(results["high"].to_list())
    assert results["p80"].is_between(results["estimate"], results["high"], closed="none").all()


@pytest.mark.filterwarnings("ignore:.*could not be estimated")
def test_a_long_history_takes_few_fits_and_is_not_scored_on_a_stale_start():
    history = ef.datasets.sample(5000, gaps=0)
    timed, shuffled = (history.effort.backtest(None, "productivity", cv=cv) for cv in ("time", "kfold"))
    assert (timed["fold"].n_unique(), shuffled["fold"].n_unique()) == (6, 3)
    assert (timed["fold"] == 0).mean() < 0.03
