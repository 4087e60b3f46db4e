"""Ordinary histories, generated, on which default settings must give the right number."""

import pickle
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import effortframe as ef

pytestmark = pytest.mark.filterwarnings("ignore::effortframe.DataWarning")
ONE = pl.DataFrame({"size": [150.0]})
ID = pl.col("project_id")


def projects(seed, n):
    rng = np.random.default_rng(seed)
    size = rng.lognormal(5, 0.8, n)
    return pl.DataFrame({"project_id": np.arange(n), "size": size, "effort": 10 * size * rng.lognormal(0, 0.5, n)})


def with_running_third():
    start, running = pl.lit(date(2020, 1, 1)) + pl.duration(days=7 * ID), ID >= 80
    return projects(0, 120).with_columns(
        start_date=start,
        finish_date=pl.when(~running).then(start + timedelta(60)),
        effort=pl.when(running).then(pl.col("effort") / 5).otherwise("effort"),
    )


def coverage(treat, model="auto"):
    results = (treat(projects(seed, 80)).effort.estimate(projects(seed + 99, 200), None, model) for seed in range(12))
    return pl.concat(results).effort.score()["coverage"].item()


@pytest.mark.parametrize("model", ["auto", "analogy", "regression"])
def test_running_work_is_neither_learnt_as_finished_nor_scored(model):
    history = with_running_third()
    with pytest.warns(ef.DataWarning, match="unfinished.*40 projects.*finished="):
        found = history.effort.estimate(ONE, None, model)["estimate"].item()
    assert found == pytest.approx(history.head(80).effort.estimate(ONE, None, model)["estimate"].item(), rel=0.05)
    assert history.effort.backtest(None, model, folds=3)["project_id"].max() < 80
    assert history.with_columns(estimate=1.0).effort.score()["n"].item() == 80


def test_finished_overrides_the_dates_and_takes_an_expression_or_words():
    history = with_running_third().with_columns(state=pl.when(ID < 100).then(pl.lit("Yes")).otherwise(pl.lit("no")))
    for finished in ("state", pl.col("state") == "Yes"):
        assert history.effort.prepare(finished=finished).effort.fit().summary()["unfinished"] == 20
    with pytest.raises(ef.DataError, match=r"finished must be true or false: project 0 \(Done\)"):
        history.with_columns(finished=pl.lit("Done")).effort.fit()


def test_running_work_may_have_no_hours_yet():
    history = with_running_third().with_columns(effort=pl.when(ID >= 110).then(0).otherwise("effort"))
    assert history.effort.fit().summary()["unfinished"] == 30


def test_a_history_may_keep_its_effort_so_far_in_spent(tmp_path):
    history = with_running_third().with_columns(
        finished=ID < 80, effort=pl.when(ID < 80).then("effort").otherwise(9000)
    )
    apart = history.with_columns(spent="effort", effort=pl.when("finished").then("effort"))
    apart.effort.fit().save(tmp_path / "model")
    bounded, blind = history.effort.estimate(ONE), apart.drop("spent").effort.estimate(ONE)
    assert bounded["high"].item() > 1.1 * blind["high"].item()
    assert apart.effort.estimate(ONE).equals(bounded)
    assert ef.load(tmp_path / "model").estimate(ONE).equals(bounded)


def test_effort_so_far_is_a_floor_and_a_plain_effort_is_not():
    fitted = with_running_third().effort.fit()
    spent = fitted.estimate(ONE.with_columns(spent=4000), budget=3000).row(0, named=True)
    assert 4000 < spent["low"] < spent["estimate"] < spent["expected"]
    assert (spent["p_overrun"], spent["remaining"]) == (1, spent["estimate"] - 4000)
    assert fitted.estimate(ONE.with_columns(effort=4000, finished=False))["estimate"].item() == spent["estimate"]
    assert fitted.estimate(ONE.with_columns(effort=4000))["estimate"].item() == fitted.estimate(ONE)["estimate"].item()
    assert fitted.explain(ONE.with_columns(spent=4000))["factor"].product() == pytest.approx(spent["estimate"])
    with pytest.raises(ef.DataError, match="spent must be a finite number, not below zero"):
        fitted.estimate(ONE.with_columns(spent=-1))


@pytest.mark.parametrize("model", ["auto", "regression", "productivity"])
def test_repeated_sizes_keep_their_mean_and_their_totals_hold(model):
    rng, size, held = np.random.default_rng(0), np.repeat([1.0, 2, 3, 5, 8], 60), []
    means = []
    for _ in range(10):
        history = pl.DataFrame({"size": size, "effort": 100 * size * rng.lognormal(0, 0.7, 300)})
        fitted = history.effort.fit(None, model)
        means.append(fitted.estimate(pl.DataFrame({"size": size[::60]}))["expected"].to_numpy() / size[::60])
        low, high = fitted.portfolio(pl.DataFrame({"size": np.full(30, 3.0)})).select("low", "high").row(0)
        totals = 300 * rng.lognormal(0, 0.7, (200, 30)).sum(axis=1)
        held.append(((low <= totals) & (totals <= high)).mean())
    np.testing.assert_allclose(np.mean(means, axis=0), 100 * np.exp(0.7**2 / 2), rtol=0.08)
    assert 0.72 < np.mean(held) < 0.9


@pytest.mark.parametrize("model", ["auto", "analogy", "regression", "productivity"])
def test_a_missing_size_follows_the_other_features(model):
    rng = np.random.default_rng(0)
    size = np.repeat([25.0, 150, 1000], 50) * rng.lognormal(0, 0.2, 150)
    history = pl.DataFrame(
        {"size": size, "shirt": np.repeat(list("SML"), 50), "effort": 10 * size * rng.lognormal(0, 0.3, 150)}
    )
    new = pl.DataFrame({"size": [None, 150.0, None], "shirt": list("SML")})
    result = history.effort.estimate(new, ["size", "shirt"], model)
    np.testing.assert_allclose(result["estimate"], [250, 1500, 10_000], rtol=0.25)
    assert result["notes"].is_null().to_list() == [False, True, False]


@pytest.mark.parametrize("model", ["auto", "analogy", "regression"])
@pytest.mark.parametrize("hours", [{None: 2, "db": 40}, {None: 6, "db": 40, "ui": 1}])
def test_a_blank_can_be_a_level(model, hours):
    new = pl.DataFrame({"size": 1.0, "tag": list(hours)}, schema_overrides={"tag": pl.String})
    noise = np.random.default_rng(0).lognormal(0, 0.2, 60 * len(hours))
    history = new[np.repeat(np.arange(len(hours)), 60)].with_columns(effort=np.repeat(list(hours.values()), 60) * noise)
    for frame in (history, history.effort.impute(["tag"])):
        np.testing.assert_allclose(
            frame.effort.estimate(new, ["size", "tag"], model)["estimate"], list(hours.values()), rtol=0.2
        )


def test_a_blank_at_random_stays_a_gap():
    assert ef.datasets.sample(300).effort.fit(ef.datasets.FEATURES).summary()["blank_is_a_level"] == []


def test_copies_change_no_estimate_and_share_a_fold():
    once = projects(0, 50)
    thrice = pl.concat([once] * 3).with_columns(project_id=pl.int_range(150))
    with pytest.warns(ef.DataWarning, match="100 rows only repeated"):
        assert_frame_equal(thrice.effort.estimate(ONE), once.effort.estimate(ONE))
    results = thrice.effort.backtest(None, "analogy", folds=3)
    assert results.group_by("effort").agg(pl.col("fold").n_unique())["fold"].max() == 1


@pytest.mark.parametrize(("method", "model"), [("lts", "analogy"), ("lts", "auto"), ("cooks", "regression")])
def test_ranges_hold_after_outliers_are_dropped(method, model):
    assert 0.74 < coverage(lambda history: history.effort.drop_outliers(method=method), model) < 0.88


def test_dropped_outliers_still_count_through_a_file_a_filter_and_sql(tmp_path):
    history = projects(0, 80)
    kept = history.effort.drop_outliers(method="lts")
    expected = kept.effort.estimate(ONE)["high"].item()
    assert expected > 1.1 * kept.drop("dropped_outliers").effort.estimate(ONE)["high"].item()
    kept.write_csv(tmp_path / "kept.csv")
    flagged = history.effort.flag_outliers(method="lts")
    query = "WITH kept AS (FROM drop_outliers('past', method := 'lts')) FROM estimate('kept', 'bids')"
    for result in (
        ef.read(tmp_path / "kept.csv").effort.estimate(ONE),
        flagged.filter(~pl.col("is_outlier")).effort.estimate(ONE),
        ef.connect().sql(query, past=history, bids=ONE),
    ):
        assert result["high"].item() == pytest.approx(expected)
    assert_frame_equal(flagged.effort.estimate(ONE), history.effort.estimate(ONE))


@pytest.mark.parametrize("save", ["xlsx", "joined", "json"])
def test_an_imputed_effort_stays_marked_in_a_file(save, tmp_path):
    filled = projects(0, 60).with_columns(effort=pl.when(ID >= 20).then("effort")).effort.impute(["size", "effort"])
    path = tmp_path / ("filled.xlsx" if save == "xlsx" else "filled.csv")
    if save == "xlsx":
        filled.write_excel(path)
    else:
        names = pl.col("imputed").list.join(", ")
        filled.with_columns(imputed=names if save == "joined" else pl.format('["{}"]', names)).write_csv(path)
    for frame in (ef.read(path), ef.read(path).effort.prepare()):
        assert frame.effort.backtest(None, "productivity").height == 40


def test_a_dated_backtest_lets_no_later_project_teach_an_earlier_one():
    history = with_running_third().head(80)
    changed = history.with_columns(pl.col("effort") * pl.when(ID >= 60).then(3).otherwise(1))
    before, after = (frame.effort.backtest(folds=5).filter(ID < 60) for frame in (history, changed))
    assert_frame_equal(before, after)


def test_a_history_too_short_for_a_range_gives_no_chance_either():
    result = projects(0, 2).effort.estimate(ONE, quantiles=[0.8], budget=1000)
    assert result.select("low", "high", "expected", "p80", "p_overrun").row(0) == (None,) * 5


def test_a_fitted_model_holds_no_column_that_it_never_used():
    fitted = projects(0, 30).with_columns(client=pl.lit("a secret client")).effort.fit()
    expected = fitted.estimate(ONE)
    assert b"secret" not in pickle.dumps(fitted)
    assert_frame_equal(pickle.loads(pickle.dumps(fitted)).estimate(ONE), expected)


def test_a_gap_in_the_managers_column_leaves_only_that_project_unscored():
    history = projects(0, 30).with_columns(guess=pl.when(ID != 5).then(9 * pl.col("size")))
    assert history.effort.backtest(None, [ef.Column("guess"), "productivity"]).effort.score()["n"].to_list() == [29, 30]


def test_names_match_across_separators():
    history, new = ef.datasets.sample(40).rename({"team_size": "Team Size"}), ef.datasets.sample(2, 1)
    figures = [
        history.effort.estimate(own, ["size", "Team Size"])["estimate"]
        for own in (new, new.rename({"team_size": "Team Size"}))
    ]
    assert figures[0].equals(figures[1])


def test_pmm_ignores_the_columns_names():
    frame, names = ef.datasets.sample(60)[["team_size", "complexity", "team_experience"]], ["z", "m", "a"]
    renamed = frame.rename(dict(zip(frame.columns, names, strict=True)))
    assert (
        frame.effort.impute(method="pmm").drop("imputed").rows()
        == renamed.effort.impute(method="pmm").drop("imputed").rows()
    )


def test_too_many_terms_are_refused_before_they_are_built():
    history = pl.DataFrame({"size": 1.0, "effort": np.arange(1.0, 40_001), "code": np.arange(40_000) // 2})
    with pytest.raises(ef.DataError, match="19,999 terms"):
        history.effort.prepare(categorical="code").effort.fit(["code"], "regression")


def test_an_infinite_date_is_named():
    history = projects(0, 3).with_columns(start_date=pl.Series([0, 1, 2**31 - 1], dtype=pl.Int32).cast(pl.Date))
    with pytest.raises(ef.DataError, match="'start_date' has an infinite date"):
        history.effort.fit()


def test_sizes_imputed_from_the_effort_do_not_narrow_the_range():
    def filled(history):
        return history.with_columns(pl.when(ID % 2 == 0).then("size")).effort.impute(["size", "effort"])

    assert 0.74 < coverage(filled) < 0.87


def test_three_equal_efforts_do_not_make_a_certainty():
    history = pl.DataFrame({"effort": [8, 8, 8]})
    fresh, over = history.effort.estimate(pl.DataFrame({"spent": [0, 20]})).iter_rows(named=True)
    assert fresh["low"] < 6.5 < fresh["estimate"] < 10 < fresh["high"]
    assert over["remaining"] > 0


def test_the_teams_estimate_stands_in_for_a_size_where_it_is_filled():
    history = projects(0, 200).with_columns(size=pl.when(ID % 2 == 0).then("size"), noise=1 + ID % 7)
    new, renamed = pl.DataFrame({"size": [150.0, None], "noise": 3}), {"size": "guess"}
    fitted = history.rename(renamed).effort.fit(["guess", "noise"])
    assert (fitted.summary()["size_from"], fitted.summary()["projects"]) == ("guess", 200)
    figures = fitted.estimate(new.rename(renamed)).select("estimate", "low", "high")
    assert_frame_equal(figures, history.effort.estimate(new, ["size", "noise"]).select(figures.columns))
    assert fitted.explain(new.rename(renamed).head(1))["factor"].product() == pytest.approx(figures["estimate"][0])


def test_a_few_sizes_do_not_silence_a_long_history():
    rng, kind = np.random.default_rng(0), np.arange(300) % 3
    history = pl.DataFrame(
        {
            "size": [1.0, 2, 3, 5, 2, 3] + [None] * 294,
            "kind": kind.astype(str),
            "effort": 5.0**kind * rng.lognormal(0, 0.3, 300),
        }
    )
    found = history.effort.estimate(pl.DataFrame({"size": 3.0, "kind": ["0", "2"]}), ["size", "kind"])
    np.testing.assert_allclose(found["estimate"], [1, 25], rtol=0.15)
