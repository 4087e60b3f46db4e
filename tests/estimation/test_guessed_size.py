import numpy as np
import polars as pl
import pytest

import effortframe as ef

RNG = np.random.default_rng(0)
SIZE = RNG.lognormal(5.5, 1, 400)
HISTORY = pl.DataFrame({"size": SIZE, "effort": 40 * SIZE**0.7 * RNG.lognormal(0, 0.3, 400)})
FITTED = HISTORY.effort.fit()
GUESS = pl.DataFrame({"size_low": [100.0], "size_high": [625.0]})
COUNTED = pl.DataFrame({"size": [250.0]})


def width(result):
    return (result["high"] / result["low"]).log().item()


def test_the_range_takes_in_the_size_through_the_models_own_exponent():
    guessed, counted = FITTED.estimate(GUESS), FITTED.estimate(COUNTED)
    assert guessed["estimate"].item() == pytest.approx(counted["estimate"].item())
    assert width(guessed) == pytest.approx(np.hypot(width(counted), 0.7 * np.log(6.25)), rel=0.05)
    assert guessed.columns == ["size_low", "size_high", *counted.columns[1:]]
    share = FITTED.explain(GUESS).filter(feature="size")["width_share"].item()
    spans = [(result["high"] - result["low"]).item() for result in (counted, guessed)]
    assert share == pytest.approx(1 - spans[0] / spans[1])
    assert not FITTED.explain(COUNTED)["width_share"].count()


@pytest.mark.parametrize("model", ["auto", "productivity", "regression"])
def test_the_range_holds_when_the_size_turns_out_otherwise(model):
    result, rng = HISTORY.effort.estimate(GUESS, model=model), np.random.default_rng(1)
    actual = 40 * rng.lognormal(np.log(250), np.log(2.5) / 1.2816, 20_000) ** 0.7 * rng.lognormal(0, 0.3, 20_000)
    held = ((result["low"].item() < actual) & (actual < result["high"].item())).mean()
    assert 0.76 < held < (0.95 if model == "productivity" else 0.84)  # whose exponent is 1


def test_a_lopsided_guess_widens_its_own_side_and_leaves_other_rows_alone():
    both = FITTED.estimate(pl.DataFrame({"size": [250, 250], "size_high": [None, 900]}))
    assert both["high"][0] == pytest.approx(FITTED.estimate(COUNTED)["high"].item())
    assert both["low"][1] == pytest.approx(both["low"][0], rel=1e-3)
    assert both["high"][1] > 1.5 * both["high"][0]


def test_totals_and_dates_widen_and_effort_spent_still_counts():
    guessed, counted = (pl.concat([frame] * 3) for frame in (GUESS, COUNTED))
    assert width(FITTED.portfolio(guessed)) > 1.5 * width(FITTED.portfolio(counted))
    dated = ef.datasets.sample(80)
    late, early = (dated.effort.forecast(backlog, capacity=100)["done_high"][-1] for backlog in (guessed, counted))
    assert late > early
    assert dated.effort.schedule(GUESS)["duration_high"].item() > dated.effort.schedule(COUNTED)["duration_high"].item()
    assert FITTED.estimate(GUESS.with_columns(spent=3000))["low"].item() > 3000


@pytest.mark.parametrize(
    "row",
    [
        {"size_low": 300, "size_high": 200},
        {"size": 100, "size_low": 150, "size_high": 200},
        {"size": 300, "size_high": 200},
        {"size_low": 100},
        {"size_low": 0, "size_high": 200},
        {"size_low": "few", "size_high": 200},
    ],
)
def test_sizes_that_make_no_range_are_refused(row):
    with pytest.raises(ef.DataError, match="size_low must"):
        FITTED.estimate(pl.DataFrame([row]))
