import pickle

import numpy as np
import polars as pl
import pytest

import effortframe as ef
from effortframe.datasets import TICKET_FEATURES
from effortframe.models import auto_text

LANGUAGES = {
    "English": ("typo", "migration", " "),
    "Russian": ("опечатка", "миграция", " "),
    "Arabic": ("خطأ", "ترحيل", " "),
    "Chinese": ("错字", "迁移", ""),
    "Thai": ("พิมพ์ผิด", "ย้ายข้อมูล", ""),
}


def worded(n, language="English", effect=1.0, seed=0):
    """One word in each summary multiplies or divides an effort of about 4 by exp(`effect`)."""
    rng, (small, large, space) = np.random.default_rng(seed), LANGUAGES[language]
    filler = [f"w{number}" if space else chr(0x4E00 + number) * 2 for number in range(60)]
    big = rng.random(n) < 0.5
    texts = [space.join(rng.permutation([*rng.choice(filler, 5), large if own else small])) for own in big]
    return pl.DataFrame({"summary": texts, "effort": 4 * np.exp(effect * (2 * big - 1) + rng.normal(0, 0.4, n))})


def error(history, new, features, model="auto"):
    estimate = history.effort.estimate(new.drop("effort", "finish_date", strict=False), features, model)["estimate"]
    return (estimate / new["effort"]).log().abs().mean()


@pytest.fixture(scope="module")
def tickets():
    done = ef.datasets.tracker(800).filter("finished").drop("finished")
    return done.head(500), done.slice(500)


@pytest.mark.parametrize("language", LANGUAGES)
def test_words_are_learnt_in_any_language(language):
    assert error(worded(200, language), worded(200, language, seed=1), "summary") < 0.45  # the median's is 1


@pytest.mark.parametrize("model", ["regression", "analogy"])
@pytest.mark.parametrize("feature", ["summary", "labels"])
def test_other_models_read_text_and_labels_too(model, feature):
    history, new = (
        worded(300, seed=seed).with_columns(size=pl.lit(1.0), labels=pl.col("summary").str.split(" "))
        for seed in (0, 1)
    )
    assert error(history, new, feature, model) < 0.6


@pytest.mark.parametrize("seed", range(4))
def test_text_that_says_nothing_gives_the_median(seed):
    history = worded(300, effect=0, seed=seed)
    fitted = history.effort.fit("summary")
    assert fitted.summary()["only_the_median"]
    assert fitted.estimate(worded(5))["estimate"].to_list() == pytest.approx([history["effort"].median()] * 5)


def test_beside_a_size_text_counts_only_where_it_helps():
    def sized(frame):
        size = np.random.default_rng(9).lognormal(size=frame.height)
        return frame.with_columns(size=size, effort=pl.col("effort") * size)

    idle, new = sized(worded(300, effect=0)), sized(worded(100, seed=1))
    assert idle.effort.estimate(new, ["size", "summary"]).equals(idle.effort.estimate(new, "size"))
    assert error(sized(worded(300)), new, ["size", "summary"]) < 0.45


def test_points_help_the_tickets_that_have_them(tickets):
    history, new = tickets
    pointed, rest = new.drop_nulls("story_points"), new.filter(pl.col("story_points").is_null())
    features = ["summary", "assignee"]
    assert error(history, pointed, [*features, "story_points"]) < 0.9 * error(history, pointed, features)
    assert error(history, rest, [*features, "story_points"]) < 1.03 * error(history, rest, features)


def test_a_long_history_learns_from_its_older_rows(monkeypatch):
    monkeypatch.setattr(auto_text, "LATEST", 150)
    rng = np.random.default_rng(0)
    effects, word = rng.normal(size=400), rng.integers(400, size=3200)
    frame = pl.DataFrame(
        {"summary": [f"Fix the {own}" for own in word], "effort": np.exp(rng.normal(effects[word], 0.1))}
    )
    assert error(frame.head(3000), frame.tail(200), "summary") < 0.35  # most words are in none of the latest rows
    lines = frame.head(3000).effort.explain(frame.tail(200).sort("effort").tail(1), "summary")
    assert lines["value"][1].isdigit()


@pytest.mark.parametrize("extra", [[], ["story_points"], ["size"]])
def test_analogues_and_factors_give_the_estimate(tickets, extra):
    history, new = (part.with_columns(size="original_estimate") if "size" in extra else part for part in tickets)
    fitted, new = history.effort.fit([*TICKET_FEATURES, *extra]), new.head(6).drop("effort")
    estimates = fitted.estimate(new)["estimate"].to_list()
    each = fitted.analogues(new, top=500).group_by("project_id", maintain_order=True)
    sums = each.agg((pl.col("adjusted_effort").log() * pl.col("weight")).sum().exp(), pl.col("weight").sum())
    assert sums["adjusted_effort"].to_list() == pytest.approx(estimates)
    assert sums["weight"].to_list() == pytest.approx([1] * 6)
    products = fitted.explain(new).group_by("project_id", maintain_order=True).agg(pl.col("factor").product())
    assert products["factor"].to_list() == pytest.approx(estimates)


def test_the_nearest_analogue_and_the_strongest_word():
    history = worded(200)
    fitted = history.effort.fit("summary")
    assert fitted.analogues(history[17].drop("effort"), top=1)["analogue_id"][0] == 17
    lines = fitted.explain(pl.DataFrame({"summary": ["w1 Migration w2", "w1 typo w2"]}))
    strongest = lines.group_by("project_id", maintain_order=True).agg(pl.col("value", "factor").get(1))
    assert strongest["value"].to_list() == ["migration", "typo"]
    assert strongest["factor"][0] > 1.5 > 0.67 > strongest["factor"][1]


def test_order_units_batches_and_pickling_change_nothing(tickets):
    history, new = tickets[0], tickets[1].head(30).drop("effort")
    fitted = history.effort.fit(TICKET_FEATURES)
    wanted = fitted.estimate(new)["estimate"].to_list()
    other = history.reverse().with_columns(pl.col("effort") * 60).effort.estimate(new, TICKET_FEATURES[::-1])
    assert (other["estimate"] / 60).to_list() == pytest.approx(wanted)
    assert pickle.loads(pickle.dumps(fitted)).estimate(new.tail(1))["estimate"][0] == pytest.approx(wanted[-1])


def test_a_backtest_learns_words_inside_each_fold():
    """Each text names its own effort, which would be a perfect feature if it were seen in training."""
    history = worded(200, effect=0).with_columns(
        summary=pl.format("ticket {} took {}", pl.int_range(200), pl.int_range(200))
    )
    scores = history.effort.backtest("summary", ef.Auto(), cv="kfold").effort.score()
    assert scores["log_error"][0] > 0.95 * (history["effort"] / history["effort"].median()).log().abs().mean()


@pytest.mark.parametrize("n", [1, 2, 3, 5, 12])
@pytest.mark.parametrize("size", [{}, {"size": pl.lit(2.0)}])
def test_tiny_histories_and_awkward_texts(n, size):
    new = pl.DataFrame({"summary": [None, "", "🙂 {code}\x00", "x" * 10**6], "labels": [None, [], ["b"], ["a"]]})
    history = worded(n).with_columns(labels=pl.lit(["a"]), **size)
    fitted, new = history.effort.fit(["summary", "labels"], ef.Auto(free_text="summary")), new.with_columns(**size)
    assert fitted.estimate(new)["estimate"].is_between(0.3, 50).all()
    assert fitted.explain(new)["factor"].is_finite().all()
    assert fitted.analogues(new, top=1)["distance"].is_finite().all()
    assert fitted.estimate(new.clear()).is_empty()
    assert fitted.explain(new.clear()).is_empty()
    assert fitted.analogues(new.clear()).is_empty()


def test_story_points_come_with_the_nearest_value_of_the_scale(tickets):
    history, new = tickets[0].drop_nulls("story_points"), tickets[1].drop("effort")
    assert "nearest_points" not in history.effort.estimate(new, "summary").columns
    result = history.with_columns(effort="story_points").effort.estimate(new, "issue_type")
    scale = np.array([1, 2, 3, 5, 8, 13])
    nearest = scale[np.abs(np.log(result["estimate"].to_numpy()[:, None] / scale)).argmin(axis=1)]
    assert result["nearest_points"].to_list() == nearest.tolist()
    unnamed = history.drop("effort").rename({"story_points": "effort"}).effort.estimate(result, "summary")
    assert set(unnamed["nearest_points"]) <= set(scale)


def test_text_beats_the_median_on_a_public_project(data):
    table = pl.read_parquet(data / "storypoints" / "mesos.parquet").rename({"storypoint": "effort"})
    history, new = table.head(1344), table.slice(1344)
    estimate = history.effort.estimate(new, ["title", "description"])["estimate"]
    assert (estimate - new["effort"]).abs().mean() < 0.95 * (history["effort"].median() - new["effort"]).abs().mean()


def test_the_slow_tickets_that_end_a_past_periods_export_are_no_drift():
    start, took = pl.int_range(1500) // 5, (pl.col("effort") * 8).cast(pl.Int64)
    history = worded(1500, effect=0.3).with_columns(
        start_date=start.cast(pl.Date), finish_date=(start + took).cast(pl.Date)
    )
    new = worded(500, effect=0.3, seed=1)
    result = history.effort.estimate(new, ["summary"])
    assert (result["estimate"] / new["effort"]).median() == pytest.approx(1, abs=0.1)
