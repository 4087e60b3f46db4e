"""A tracker's export needs no settings."""

import json
import shutil
import tomllib
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import effortframe as ef
from effortframe.cli import main

FIGURES = ["project_id", "estimate", "low", "high", "expected"]


@pytest.fixture
def tickets():
    shutil.copy(Path(__file__).parents[2] / "examples" / "jira.csv", "jira.csv")
    return ef.prepare(ef.read("jira.csv"), preset="jira")


@pytest.fixture
def parts(tickets):
    """Two exports that overlap."""
    rows = pl.read_csv("jira.csv", has_header=False, infer_schema=False)
    header, middle = rows.head(1), rows.height // 2
    rows[: middle + 20].write_csv("a.csv", include_header=False)
    pl.concat([header, rows[middle:]]).write_csv("b.csv", include_header=False)


def test_open_tickets_are_estimated_from_the_drafted_features(run, tickets):
    settings = tomllib.loads(run("init jira.csv").out)
    assert (settings["preset"], settings["unit"], settings["features"][0]) == ("jira", "hours", "summary")
    expected = ef.estimate(
        tickets.drop_nulls(["finished", "effort"]), tickets.filter(~pl.col("finished")), settings["features"]
    )
    assert_frame_equal(run("estimate jira.csv").table[FIGURES], expected[FIGURES])
    assert f"{expected.height} open" in run("profile jira.csv").err


def test_nightly_loads_give_the_report_of_the_files(run, parts):
    assert run("load team.duckdb b.csv").code == run("load team.duckdb a.csv").code == 0
    for name, history in {"files": "a.csv b.csv", "stored": "team.duckdb"}.items():
        assert run(f"report {history} --folds 2 -o {name}.parquet").code == 0
    for table in ("", "-portfolio", "-scores"):
        files, stored = (pl.read_parquet(f"{name}{table}.parquet") for name in ("files", "stored"))
        columns = files.columns if table else FIGURES
        assert_frame_equal(files[columns], stored[columns], check_row_order=False)


def test_points_are_not_taken_for_effort_spent_in_a_repository(run, tickets):
    run("load team.duckdb jira.csv")
    files, stored = (run(f"estimate {name} --effort story_points").table for name in ("jira.csv", "team.duckdb"))
    assert_frame_equal(files[FIGURES], stored[FIGURES], check_row_order=False)
    assert stored["effort"].count() == 0


def test_new_work_is_an_export_or_a_plain_list(run, tickets, parts):
    result = run("estimate a.csv b.csv")
    assert set(result.table["finished"]) == {False}
    assert "--also" in result.err
    Path("ideas.csv").write_text("summary\nFix the login page\n")
    assert run("estimate jira.csv ideas.csv").table["estimate"].item() > 0


def test_a_preset_of_ones_own_lies_beside_the_toml(run, tickets):
    Path("config").mkdir()
    Path("config/mine.toml").write_text('extends = "jira"\nfeatures = ["issue_type"]')
    assert run("init jira.csv --preset config/mine.toml -o config/report.toml").code == 0
    assert tomllib.loads(Path("config/report.toml").read_text())["features"] == ["issue_type"]
    assert run("report config/report.toml --folds 2").code == 0


def test_the_parts_of_a_real_export_are_drafted_as_one_history(run, data):
    files = [str(data / "jira" / f"spring-{part}.csv") for part in (1, 2)]
    settings = tomllib.loads(run("init", *files).out)
    assert (settings["history"], settings["preset"], "new" in settings) == (files, "jira", False)
    assert not {"Work Ratio", "story_points", "time_spent"} & set(settings["features"])


@pytest.mark.filterwarnings("ignore::effortframe.DataWarning")
def test_a_forecast_is_the_same_from_an_export_a_repository_and_a_saved_model(tickets):
    ef.read("jira.csv").reverse().write_parquet("ranked.parquet")
    backlog = tickets.filter(~pl.col("finished")).reverse()
    start = tickets["finish_date"].max().date()
    expected = ef.forecast(tickets, backlog, ["issue_type"], start=start)["project_id", "done", "done_high"]
    features = ["--features", "issue_type"]
    assert main(["load", "team.duckdb", "ranked.parquet"]) == 0
    assert main(["save", "ranked.parquet", "--path", "team.efm", *features]) == 0
    for source in (["ranked.parquet", *features], ["team.duckdb", *features], ["team.efm", "team.duckdb"]):
        assert main(["forecast", *source, "--start", str(start), "-o", "dates.parquet"]) == 0
        assert_frame_equal(pl.read_parquet("dates.parquet")[expected.columns], expected)


def test_the_baselines_stay_within_reason_on_tickets(tickets):
    assert main(["backtest", "jira.csv", "--model", "regression", "--baselines", "analogy", "-o", "scores.json"]) == 0
    assert max(row["mae"] for row in json.loads(Path("scores.json").read_text())["scores"]) < tickets["effort"].max()


def test_a_firm_with_no_past_project_borrows_for_its_new_ones(tmp_path):
    others, new = ef.read(Path(__file__).parents[2] / "examples" / "history.csv"), pl.DataFrame({"size": [300]})
    others.select("size", "effort", source=pl.lit("sister")).write_csv(tmp_path / "others.csv")
    new.write_csv(tmp_path / "new.csv")
    arguments = [str(tmp_path / name) for name in ("new.csv", "others.csv", "bid.csv")]
    assert main(["estimate", arguments[0], "--others", arguments[1], "-o", arguments[2]]) == 0
    bid = pl.read_csv(arguments[2]).row(0, named=True)
    assert bid["own_weight"] == 0
    assert bid["low"] < 300 * (others["effort"] / others["size"]).median() < bid["high"]
