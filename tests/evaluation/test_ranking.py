import tomllib

import numpy as np
import polars as pl
import pytest
from scipy import stats

import effortframe as ef
from effortframe.evaluation.ranking import relative_gain
from effortframe.workflow.draft import draft
from effortframe.workflow.options import Reading

SAMPLE = ef.datasets.sample(120, gaps=0)
DAYS = (pl.col("finish_date") - pl.col("start_date")).dt.total_days()


def test_a_gain_is_that_of_two_backtests():
    row = SAMPLE.effort.rank_features(["language"]).row(0, named=True)
    before, after = (
        SAMPLE.effort.backtest(features, cv="kfold", folds=5).effort.score()["log_error"].item()
        for features in (["size"], ["size", "language"])
    )
    assert 0 < row["gain_low"] < row["gain"] < row["gain_high"]
    assert (row["gain"], row["recommended"]) == (pytest.approx(1 - after / before), True)


def test_the_standard_error_is_near_the_bootstraps():
    rng = np.random.default_rng(0)
    after = (before := rng.exponential(size=300)) * rng.uniform(0.3, 1.3, 300)
    theirs = stats.bootstrap((before, after), lambda a, b: b.mean() / a.mean(), paired=True, n_resamples=1000, rng=0)
    assert relative_gain(before, after)[1] == pytest.approx(theirs.standard_error, rel=0.1)


def test_noise_is_seldom_recommended():
    rng = np.random.default_rng(0)
    noise = {f"n{at}": rng.normal(size=40) if at % 2 else rng.choice(list("abc"), 40) for at in range(40)}
    ranking = SAMPLE[:40].select("size", "effort").hstack(pl.DataFrame(noise)).effort.rank_features()
    assert (ranking.height, ranking["hindsight"].any()) == (40, False)
    assert ranking["recommended"].sum() <= 2


def test_hindsight_is_marked_and_never_recommended():
    done = pl.int_range(pl.len()) < 60
    history = SAMPLE[:70].with_columns(
        a=pl.col("effort") * 95, b=DAYS / 7, c=pl.when(done).then("complexity"), defects="team_size", finished=done
    )
    ranking = history.effort.rank_features(["a", "b", "c", "defects", "size"], folds=2)
    assert dict(ranking.select("feature", "notes").rows()) == {
        "size": None,
        "a": "It gives the effort away.",
        "b": "It follows the time from start to finish.",
        "c": "Only finished projects have it.",
        "defects": "By its name, it is known only afterwards.",
    }
    assert ranking["recommended"].to_list() == (~ranking["hindsight"]).to_list() == [True] + [False] * 4


def test_text_and_labels_are_ranked():
    ranking = ef.datasets.tracker(150).effort.rank_features(["summary", "components"], folds=2)
    assert ranking["gain"].count() == 2


def test_a_column_that_cannot_be_ranked_leaves_the_others():
    with pytest.warns(ef.DataWarning, match="'empty' could not be ranked"):
        ranking = SAMPLE[:30].with_columns(empty=None).effort.rank_features(["empty", "platform"], folds=2)
    assert ranking["gain"].is_null().to_list() == [False, True]
    with pytest.raises(ef.DataError, match="at least 5"):
        SAMPLE[:4].effort.rank_features()


def test_a_draft_shows_the_ranking(tmp_path):
    history = SAMPLE.select("size", "effort", "language", "start_date", "finish_date", span=DAYS)
    history.write_csv(path := tmp_path / "history.csv")
    text = draft(path, None, Reading(), tmp_path)
    assert tomllib.loads(text)["features"] == ["size", "language"]
    assert '"language",  # worth collecting: gain in a backtest' in text
