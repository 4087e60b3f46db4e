from datetime import timedelta

import numpy as np
import polars as pl
import pytest

from effortframe.data.copies import evidence_groups
from effortframe.data.encoding import encode_history

SCALE = np.array([0.5, 1, 2, 4, 8, 16, 24, 40, 80])


def pieces(frame, features):
    return len(np.unique(evidence_groups(encode_history(frame, features))))


@pytest.mark.parametrize("features", [["size"], ["size", "person"], ["size", "experience"]])
@pytest.mark.parametrize("digits", [9, -1])
def test_a_row_for_each_person_is_one_piece_of_evidence(features, digits):
    rng = np.random.default_rng(0)
    size = rng.lognormal(5, 0.8, 60)
    once = pl.DataFrame({"size": size.round(), "effort": (10 * size * rng.lognormal(0, 0.5, 60)).round(digits)})
    rows = np.repeat(np.arange(60), rng.integers(1, 7, 60))
    export = once[rows].with_columns(
        person=rng.choice(list("abcdef"), len(rows)), experience=rng.integers(1, 9, len(rows))
    )
    assert pieces(export, features) == 60


@pytest.mark.parametrize("features", [["size"], ["size", "type"], ["type"]])
@pytest.mark.parametrize("n", [30, 1000])
@pytest.mark.parametrize("booking", ["whole hours", "a scale", "the estimate"])
def test_tickets_that_are_merely_alike_stay_separate(booking, n, features):
    rng = np.random.default_rng(0)
    size = rng.choice([1.0, 2, 3, 5, 8], n)
    hours = 3 * size * rng.lognormal(0, 0.6, n)
    effort = {
        "whole hours": hours.round().clip(1),
        "a scale": SCALE[np.abs(np.log(hours[:, None] / SCALE)).argmin(axis=1)],
        "the estimate": np.where(rng.random(n) < 0.5, 4 * size, hours),
    }[booking]
    assert pieces(pl.DataFrame({"size": size, "type": rng.choice(list("abc"), n), "effort": effort}), features) == n


def dated(n=60):
    rng = np.random.default_rng(0)
    size, start = rng.lognormal(5, 0.8, n), pl.Series(np.arange(n) * 14).cast(pl.Date)
    effort, finish = 10 * size * rng.lognormal(0, 0.5, n), start + timedelta(60)
    return pl.DataFrame({"size": size, "effort": effort.round(), "start_date": start, "finish_date": finish})


@pytest.mark.parametrize(
    ("own", "features"),
    [
        ({"start_date": pl.col("start_date") + pl.duration(days="person")}, ["size"]),
        ({"finish_date": pl.col("finish_date") - pl.duration(days="person")}, ["size", "person"]),
        ({"skills": pl.concat_list(pl.format("skill {}", "person"))}, ["size", "skills"]),
        ({"finish_date": pl.when(pl.col("size") < 150).then("finish_date"), "finished": pl.col("size") < 150}, None),
    ],
    ids=["start", "finish", "labels", "running"],
)
def test_copies_may_have_dates_or_words_of_their_own_or_be_running(own, features):
    export = dated().join(pl.DataFrame({"person": [0, 3, 9]}), how="cross").with_columns(**own)
    assert len(np.unique(evidence_groups(encode_history(export, features, text=[])))) == 60


def test_a_routine_that_recurs_is_not_copied():
    yearly = dated(20).join(pl.DataFrame({"days": [0, 365, 730]}), how="cross")
    assert pieces(yearly.with_columns(pl.col("start_date", "finish_date") + pl.duration(days="days")), None) == 60
