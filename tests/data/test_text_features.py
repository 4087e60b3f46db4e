"""Text and labels as kinds of feature."""

import numpy as np
import polars as pl
import pytest

import effortframe as ef
from effortframe.data.encoding import encode_history, encode_like
from effortframe.data.features.text import LONGEST

N = 120
SENTENCES = [f"Fix the page number {n}" for n in range(N)]


def history(values, dtype=None):
    return pl.DataFrame({"x": pl.Series(values, dtype=dtype), "effort": np.random.default_rng(0).lognormal(size=N)})


@pytest.mark.parametrize(
    ("values", "dtype", "kind"),
    [
        (SENTENCES, None, "text"),
        (SENTENCES[:10] + [None] * (N - 10), None, "text"),
        ([f"修复登录页面的错误{chr(0x4E00 + n)}" for n in range(N)], None, "text"),
        (["As a user I want to log in with my phone", "As an admin I want to see all the users"] * 60, None, "text"),
        (SENTENCES, pl.Categorical, "category"),
        (SENTENCES, pl.Enum(SENTENCES), "category"),
        ([f"Person {n // 2}" for n in range(N)], None, "category"),
        (["Management information system", "Electronic data interchange"] * 60, None, "category"),
        ([f"client-{n}" for n in range(N)], None, "category"),
        ([["a", "b"], [], None] * 40, None, "labels"),
    ],
)
def test_the_summary_says_what_kind_a_column_is(values, dtype, kind):
    assert history(values, dtype).effort.fit("x").summary()["kinds"] == {"x": kind}


def test_the_kind_can_be_overridden():
    assert history(SENTENCES).effort.prepare(categorical=["x"]).effort.fit("x").summary()["kinds"] == {"x": "category"}
    short = history(["add login", "fix login"] * 60)
    assert short.effort.fit("x", ef.Auto(free_text="x")).summary()["kinds"] == {"x": "text"}
    with pytest.raises(ef.DataError, match="'y'"):
        short.effort.fit("x", ef.Auto(free_text="y"))


def test_only_the_start_of_a_text_is_kept():
    feature = encode_history(history([text + " log" * 250_000 for text in SENTENCES[:2]] * 60), "x", text=()).features[
        0
    ]
    assert feature.texts.str.len_chars().max() <= LONGEST


def test_a_set_has_no_order_and_a_string_is_one_label():
    past = encode_history(history([["b", "a", "a"], ["a ", "b", None], [], None, ["a"], [""]] * 20), "x", text=())
    assert past.features[0].decoded(past.values[:6, 0]).to_list() == ["a, b", "a, b", "", "", "a", ""]
    assert encode_like(pl.DataFrame({"x": ["a", None]}), past).values[:, 0].tolist() == [past.values[4, 0], 0]


def test_unseen_labels_are_noted():
    notes = history([["a"], ["b"]] * 60).effort.estimate(pl.DataFrame({"x": [["A", "z"], ["z"], []]}), "x")["notes"]
    assert notes.to_list() == [None, "Only labels that the history does not have: x.", None]


def test_the_verbs_that_clean_data_take_a_tickets_features():
    tickets = ef.datasets.tracker(150).filter("finished").drop_nulls("story_points")
    features = ["story_points", "summary", "labels"]
    scores = [tickets.effort.flag_outliers(own)["outlier_score"].to_list() for own in (features, features[:1])]
    assert scores[0] == scores[1]
    assert tickets.effort.missingness(features).columns["missing"].max() == (tickets["labels"].list.len() == 0).sum()
    with pytest.raises(ef.DataError, match="'labels' holds List"):
        tickets.effort.impute(features)
