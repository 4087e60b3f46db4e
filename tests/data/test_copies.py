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
