import polars as pl
import pytest

import effortframe as ef
from effortframe.data.encoding import encode, encode_like
from effortframe.data.features import category

HISTORY = pl.DataFrame(
    {"project_id": range(1, 9), "size": range(10, 18), "effort": range(20, 28), "team": [2, 3, 5, 8, 4, 6, 7, 9]}
)


def test_spellings_and_codes_match_across_frames():
    past = encode(pl.DataFrame({"l": ["Java", "java", "Java ", "Java", " ", None], "c": ["1", "2"] * 3}), ["l", "c"])
    assert [feature.levels for feature in past.features] == [("1", "2"), ("Java",)]
    assert past.gaps[:, 1].tolist() == [False] * 4 + [True] * 2
    assert encode_like(pl.DataFrame({"L ": ["JAVA", "Go"], "c": [2.0, 1.0]}), past).values.tolist() == [[1, 0], [0, 1]]


def test_ids_sort_as_numbers_even_when_text():
    assert encode(pl.DataFrame({"project_id": ["b", "10", "9", "a"]}), []).ids.to_list() == ["9", "10", "a", "b"]


def test_text_in_a_numeric_column_is_refused_with_its_project():
    stray = HISTORY.with_columns(pl.col("team").cast(pl.String).replace("4", "about 40"))
    for history, new in ((stray, HISTORY), (HISTORY, stray)):
        with pytest.raises(ef.DataError, match=r"'team'.*'about 40' in project 5"):
            history.effort.estimate(new, ["size", "team"])
    assert stray.effort.prepare(categorical="team").effort.fit(["size", "team"]).summary()["projects"] == 8


def test_infinity_is_refused():
    with pytest.raises(ef.DataError, match=r"'team'.*project 1"):
        HISTORY.with_columns(pl.col("team") / (pl.col("project_id") - 1)).effort.impute()


def test_minus_one_as_a_gap_is_named(data):
    path, features = data / "forms" / "desharnais-kaggle.csv", ["size", "TeamExp", "ManagerExp"]
    with pytest.raises(ef.DataError, match=r"has -1 .*null_values=\[-1\]"):
        ef.read(path).effort.prepare(size="PointsAjust").effort.fit(features)
    assert (
        ef.read(path, null_values=[-1]).effort.prepare(size="PointsAjust").effort.fit(features).summary()["gaps"] == 5
    )


def test_a_rating_scale_may_hold_minus_one():
    assert encode(pl.DataFrame({"mood": [-1, 0, 1, 2]}), ["mood"]).values.min() == -1


def test_too_many_levels_are_refused(monkeypatch):
    monkeypatch.setattr(category, "MOST_LEVELS", 2)
    with pytest.raises(ef.DataError, match="'l' has 3 categories"):
        encode(pl.DataFrame({"l": ["a", "b", "c"]}), ["l"])
