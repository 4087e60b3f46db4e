import tomllib

import polars as pl
import pytest

import effortframe as ef
from effortframe.workflow.draft import draft
from effortframe.workflow.job import job_from
from effortframe.workflow.options import Reading
from effortframe.workflow.settings import settings_from


def test_what_gives_the_effort_away_is_drafted_only_as_a_comment(tmp_path):
    history = ef.datasets.sample(50, seed=1).select(
        pl.col("project_id").alias("Project ID"),
        pl.col("manager_estimate").alias("Estimated effort"),
        pl.col("effort").alias("Work Effort (hours)"),
        pl.col("team_size").alias('Team "size"'),
        pl.col("size").alias("UFP"),
        innocent=pl.col("effort") * 95,
        Duration=(pl.col("finish_date") - pl.col("start_date")).dt.total_days(),
    )
    history.write_csv(path := tmp_path / "history.csv")
    text = draft(path, None, Reading(null_values=("-1",)), tmp_path)
    settings = settings_from(tomllib.loads(text))
    assert (settings.id, settings.effort, settings.size) == ("Project ID", "Work Effort (hours)", "UFP")
    assert (settings.manager, settings.unit, settings.null_values) == ("Estimated effort", "hours", ("-1",))
    assert settings.features == ("size", 'Team "size"')
    assert '# "innocent",  # gives the effort away' in text
    assert '# "Duration",  # by its name, known only afterwards' in text


@pytest.mark.parametrize("name", ["china", "kitchenham"])
def test_public_data_gets_its_honest_features(data, name):
    settings, about = tomllib.loads(draft(data / f"{name}.arff", None, Reading(), data)), ef.datasets.PUBLIC[name]
    assert set(settings["features"]) == set(about.features)
    assert {role: settings[role] for role in about.columns} == about.columns


def test_a_draft_that_cannot_run_says_so(tmp_path):
    (path := tmp_path / "history.csv").write_text("a,b\n1,2\n3,4\n")
    with pytest.warns(ef.DataWarning, match="will not run"):
        text = draft(path, None, Reading(), tmp_path)
    assert '# effort = "COLUMN"  # required' in text
    assert tomllib.loads(text)["features"] == []


@pytest.mark.parametrize(
    "decoy",
    [
        pl.col("size").alias("Size of organization"),
        pl.col("size").alias("Actual story points"),
        pl.when(pl.int_range(pl.len()) < 5).then("size").alias("Function points"),
        (pl.col("effort") / 8).alias("Story points"),
    ],
    ids=lambda decoy: decoy.meta.output_name(),
)
def test_a_decoy_is_not_taken_for_the_size_and_the_draft_runs(tmp_path, decoy):
    history = ef.datasets.sample(40).select("effort", "language", decoy)
    pl.concat([history, history.head(1).with_columns(pl.col("effort") * -1)]).write_csv(path := tmp_path / "h.csv")
    with pytest.warns(ef.DataWarning, match="sets aside"):
        settings = settings_from(tomllib.loads(draft(path, None, Reading(), tmp_path)))
    assert settings.size is None
    with pytest.warns(ef.DataWarning, match="Set aside 1 of"):
        assert job_from(path, settings).fitted.summary()["projects"] == 40


def test_isbsgs_codes_are_recognised(data):
    settings = tomllib.loads(draft(data / "isbsg10.arff", None, Reading(), data))
    assert (settings["preset"], settings["features"][0]) == ("isbsg", "size")
    assert "duration" not in settings["features"]


def test_a_guessed_size_stays_a_feature_and_a_reference_is_the_id(tmp_path):
    (tmp_path / "past.csv").write_text("Ref,UFP,Hours\nA,100,900\nB,250,2700\nC,80,500\nD,400,5100\nE,150,1100\n")
    (tmp_path / "bid.csv").write_text("Ref,size_low,size_high\nF,200,500\n")
    drafted = tomllib.loads(draft(tmp_path / "past.csv", tmp_path / "bid.csv", Reading(), tmp_path))
    assert (drafted["id"], drafted["features"]) == ("Ref", ["size"])
