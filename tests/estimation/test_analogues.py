import polars as pl
import pytest

import effortframe as ef

SAMPLE = ef.datasets.sample(64, gaps=0).with_columns(name=pl.format("Job {}", "project_id"))
HISTORY, NEW, FEATURES = SAMPLE[:60], SAMPLE[60:].drop("effort"), ["size", "language"]


def test_the_heaviest_and_the_rest_give_the_estimate():
    fitted, new = HISTORY.effort.fit(FEATURES), NEW.with_columns(spent=pl.Series([0, 0, 0, 9000]))
    listed, everyone = fitted.analogues(new, rest=True), fitted.analogues(new)
    heaviest = everyone.filter(pl.col("weight").abs().rank("ordinal", descending=True).over("project_id") <= 5)
    assert listed.drop_nulls("analogue_id").drop("rank").equals(heaviest.drop("rank"))
    assert listed.drop_nulls("analogue_id").equals(fitted.analogues(new, top=5))
    assert listed["name"][:6].to_list() == [*(f"Job {id}" for id in listed["analogue_id"][:5]), "(all the rest)"]
    totals = listed.group_by("project_id", maintain_order=True).agg(
        pl.col("weight").sum(), estimate=(pl.col("adjusted_effort") ** pl.col("weight")).product()
    )
    assert totals["weight"].to_list() == pytest.approx([1] * 4)
    assert totals["estimate"].to_list() == pytest.approx(fitted.estimate(new)["estimate"].to_list())


def test_the_rest_of_a_published_analogy_adds_up():
    model = ef.Analogy(k=8)
    listed = HISTORY.effort.analogues(NEW[0], FEATURES, model, top=2, rest=True, label="language")
    assert listed["name"][0] in HISTORY["language"]
    assert (listed.height, listed["weight"].dot(listed["adjusted_effort"])) == pytest.approx(
        (3, HISTORY.effort.estimate(NEW[0], FEATURES, model)["estimate"].item())
    )


def test_an_estimate_and_a_driver_that_rest_on_one_project_say_so():
    odd = HISTORY[0].with_columns(project_id=pl.lit(99), language=pl.lit("Ada"), effort=pl.col("effort") * 2)
    steep = pl.col("effort") * pl.col("language").replace_strict({"Java": 0.2, "COBOL": 4}, default=1.0)
    history = pl.concat([HISTORY, odd], how="vertical_relaxed").with_columns(steep)
    fitted, new = history.effort.fit(FEATURES), NEW[:2].with_columns(language=pl.Series(["Ada", "Java"]))
    assert fitted.estimate(new)["notes"].str.contains(r"project 99 has \d+% of").fill_null(False).to_list() == [1, 0]
    noted = fitted.explain(new).drop_nulls("notes").select("value", "notes")
    assert noted.rows() == [("Ada", "This rests on one past project: 99.")]


def test_kitchenhams_project_143(public):
    history = ef.datasets.load("kitchenham")
    own = pl.col("project_id").cast(pl.Int64) == 143
    listed = history.filter(~own).effort.analogues(history.filter(own), history.features, top=5)
    assert listed["weight"].sum() > 0.7
