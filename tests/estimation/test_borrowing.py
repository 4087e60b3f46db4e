import pickle
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import effortframe as ef


def company(seed, n=60, rate=None, noise=None):
    rng = np.random.default_rng(seed)
    size, legacy = rng.lognormal(5.5, 0.9, n), rng.random(n) < 0.5
    level = rng.normal(np.log(10), 0.5) if rate is None else np.log(rate)
    errors = (noise or rng.lognormal(np.log(0.45), 0.3)) * rng.standard_t(6, n)
    effort = size * np.exp(level + rng.normal(-0.1, 0.1) * np.log(size / 250) + 0.6 * (legacy - 0.5) + errors)
    stack = np.where(legacy, "COBOL", "Java")
    return pl.DataFrame({"project_id": range(n), "size": size, "stack": stack, "effort": effort})


OTHERS = pl.concat(company(seed).with_columns(source=pl.lit(f"firm {seed}")) for seed in range(100, 112))
OWN, NEW = company(0, rate=16), pl.DataFrame({"size": [250.0, 250.0], "stack": ["java", "COBOL"]})


def miss(result):
    return (result["estimate"] / result["effort"]).log().abs().mean()


@pytest.mark.parametrize("length", [0, 1, 5])
def test_ranges_hold_over_generated_companies(length):
    held = []
    for seed in range(40):
        firm, others = company(seed), pl.concat(company(200 + seed + at).with_columns(source=at) for at in range(6))
        result = firm[:length].effort.estimate(firm[length:], others=others)
        held.append(result["effort"].is_between(result["low"], result["high"]).mean())
        assert (result["expected"] < 3 * result["estimate"]).all()
    assert 0.77 < np.mean(held) < (0.92 if length < 2 else 0.87)  # these differ less than the priors expect


def test_the_estimate_moves_from_the_others_to_ones_own_projects():
    results = [OWN[:n].effort.estimate(NEW[0], others=OTHERS) for n in (0, 1, 5, 19, 20, 60)]
    weights = [result["own_weight"].item() for result in results]
    assert weights[0] == 0
    assert 0.3 < weights[1] < weights[2] < weights[3] < weights[5] < 1
    assert results[0]["estimate"].item() == pytest.approx(250 * (OTHERS["effort"] / OTHERS["size"]).median(), rel=0.15)
    assert results[-1]["estimate"].item() == pytest.approx(OWN.effort.estimate(NEW[0])["estimate"].item(), rel=0.05)
    assert "720 projects of 12 other sources, beside 5 of your own" in results[2]["notes"].item()


def test_each_company_gets_its_own_spread():
    steady, wild = (
        company(1, 15, 10, noise).effort.estimate(NEW, ["size", "stack"], others=OTHERS) for noise in (0.1, 1.2)
    )
    assert (wild["high"] / wild["low"]).log()[0] > 3 * (steady["high"] / steady["low"]).log()[0]


@pytest.mark.parametrize("history", [pl.DataFrame(), OWN.clear(), OWN[:3].with_columns(effort=None), OWN[:2]])
def test_a_shared_feature_is_borrowed(history):
    java, cobol = ef.estimate(history, NEW, ["size", "stack"], others=OTHERS)["estimate"]
    assert cobol / java == pytest.approx(np.exp(0.6), rel=0.15)


def test_a_feature_that_the_others_lack_is_learnt_from_ones_own():
    java, cobol = OWN[:18].effort.estimate(NEW, ["size", "stack"], others=OTHERS.drop("stack"))["estimate"]
    assert cobol > 1.2 * java


def test_other_units_are_pointed_out_and_do_not_drag():
    history = OWN[:5].with_columns(pl.col("effort") / 152)
    with pytest.warns(ef.DataWarning, match="far outside them all"):
        months = history.effort.estimate(NEW, others=OTHERS)
    assert months["own_weight"][0] > 0.999
    assert months["estimate"][0] == pytest.approx(history.effort.estimate(NEW)["estimate"][0], rel=0.15)
    assert "Check the units" in months["notes"][0]
    stray = OTHERS.with_columns(effort=pl.when(source="firm 100").then(pl.col("effort") / 152).otherwise("effort"))
    with pytest.warns(ef.DataWarning, match="'firm 100'"):
        ef.fit(OWN[:5], others=stray)


def test_with_fifty_projects_borrowing_does_no_harm():
    pairs = [
        [miss(firm[:50].effort.estimate(firm[50:], ["size", "stack"], others=others)) for others in (OTHERS, None)]
        for firm in (company(seed, 250) for seed in range(6))
    ]
    assert np.divide(*np.sum(pairs, axis=0)) < 1.005


def test_a_long_history_stands_alone():
    history = company(3, 200)
    borrowed = history.effort.estimate(NEW, others=OTHERS)
    assert_frame_equal(borrowed.drop("own_weight"), history.effort.estimate(NEW))
    assert borrowed["own_weight"].to_list() == [1, 1]


def test_a_backtest_scores_only_ones_own_and_cannot_find_them_among_the_others():
    models, own = ["auto", "productivity"], OWN[:8]
    results = own.effort.backtest(None, models, others=OTHERS, cv="loo")
    assert results["project_id"].to_list() == [*range(8)] * 2
    assert results["estimate"][0] == pytest.approx(own[1:].effort.estimate(own[0], others=OTHERS)["estimate"].item())
    assert_frame_equal(results[8:], own.effort.backtest(None, "productivity", cv="loo"))
    with pytest.warns(ef.DataWarning, match="Left out 8 projects"):
        again = own.effort.backtest(None, models, others=pl.concat([OTHERS, own], how="diagonal"), cv="loo")
    assert_frame_equal(again, results)


def test_the_doubt_about_ones_level_does_not_average_out_in_a_total():
    new, held = company(9, 30).drop("effort"), []
    none, five = (OWN[:n].effort.portfolio(new, others=OTHERS).row(0, named=True) for n in (0, 5))
    assert none["own_weight"] == 0 < five["own_weight"]
    assert none["high"] / none["low"] > max(3, 1.5 * five["high"] / five["low"])
    for firm in (company(seed, 25) for seed in range(40)):
        total = firm[:3].effort.portfolio(firm[3:], others=OTHERS)
        held.append(total["low"].item() < firm[3:]["effort"].sum() < total["high"].item())
    assert 0.65 <= np.mean(held) <= 0.95


@pytest.mark.parametrize("length", [0, 4, 30])
def test_analogues_and_factors_give_the_estimate(length):
    fitted = pickle.loads(pickle.dumps(OWN[:length].effort.fit(["size", "stack"], others=OTHERS)))
    estimate, listed = fitted.estimate(NEW[0])["estimate"].item(), fitted.analogues(NEW[0])
    assert (listed["adjusted_effort"] ** listed["weight"]).product() == pytest.approx(estimate)
    assert listed["analogue_id"].count() == fitted.summary()["projects"] == length
    assert fitted.explain(NEW[0])["factor"].product() == pytest.approx(estimate)


def test_unfinished_work_raises_the_estimate_and_a_missing_size_widens_it():
    running = OWN[:4].with_columns(finished=pl.col("project_id") < 3, effort=pl.col("effort") * pl.Series([1, 1, 1, 3]))
    new = pl.DataFrame({"size": [250, None]})
    plain, bounded = (history.effort.estimate(new, others=OTHERS) for history in (OWN[:3], running))
    assert bounded["estimate"][0] > plain["estimate"][0]
    assert (plain["high"] / plain["low"]).diff()[1] > 0


@pytest.mark.parametrize("length", [0, 3])
def test_a_feature_that_a_short_history_cannot_read_is_named(length):
    own, others, new = (frame.with_columns(tags=pl.concat_list("stack"), same=1) for frame in (OWN, OTHERS, NEW))
    notes = own[:length].effort.estimate(new, ["size", "tags", "same"], others=others)["notes"]
    assert notes[0].endswith("so few of your own: tags.")


def test_the_order_of_the_others_and_a_missing_source_do_not_matter():
    one = OTHERS.filter(source="firm 100")
    assert_frame_equal(*(OWN[:3].effort.estimate(NEW, others=others) for others in (one, one.reverse().drop("source"))))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"others": OTHERS.clear()}, "is empty"),
        ({"others": OTHERS.drop("effort")}, "In `others`.*no column 'effort'"),
        ({"others": OTHERS.drop("size")}, "has none"),
        ({"others": OTHERS.with_columns(effort=-1)}, "In `others`.*failed validation"),
        ({"others": OTHERS.with_columns(effort=None)}, "no finished project"),
        ({"others": OTHERS, "model": "analogy"}, "Only the default model"),
        ({"others": company(5, 2_001).with_columns(source="project_id")}, "limit of 2,000"),
    ],
)
def test_others_that_cannot_be_used_are_refused(options, message):
    with pytest.raises(ef.DataError, match=message):
        OWN[:5].effort.estimate(NEW, **options)


def test_the_reference_is_in_hours_and_function_points(public):
    reference = ef.datasets.reference()
    rates = reference.group_by("source").agg(rate=(pl.col("effort") / pl.col("size")).median())["rate"]
    assert (len(rates), reference["project_id"].n_unique()) == (6, 826)
    assert rates.is_between(5, 35).all()


def test_the_manuals_bid(public):
    page, found = (Path(__file__).parents[2] / "docs" / "short-histories.md").read_text("utf-8"), {}
    exec(page.partition("```py\n")[2].partition("```")[0], found)
    for name in ("bid", "counted"):
        *hours, weight = found[name]["estimate", "low", "high", "p80", "own_weight"].row(0)
        assert " | ".join([*(f"{round(amount, -2):,.0f}" for amount in hours), f"{weight:.2f}"]) in page
    assert f"`width_share` of {found['fitted'].explain(found['tender'])['width_share'][1]:.2f}" in page


def test_sizes_that_only_the_others_have_are_not_ignored_in_silence():
    with pytest.warns(ef.DataWarning, match="no size is used"):
        OWN.head(5).drop("size").effort.estimate(NEW, others=OTHERS)
