"""The worked cases, run as their users would."""

import os
import runpy
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import effortframe as ef

EXAMPLES = Path(__file__).parents[1] / "examples"


def run(script, monkeypatch, *arguments):
    monkeypatch.setattr(sys, "argv", [script, *map(str, arguments)])
    return runpy.run_path(str(EXAMPLES / script))


def test_the_example_files_are_the_generated_ones(monkeypatch):
    for frame, name in zip(
        run("generate.py", monkeypatch)["generate"](), ("history.csv", "new_projects.csv"), strict=True
    ):
        assert_frame_equal(ef.read(EXAMPLES / name), frame)
    assert (EXAMPLES / "jira.csv").read_text("utf-8") == run("generate.py", monkeypatch)["jira_export"]()


def test_an_analysts_bid(data, monkeypatch):
    with pl.Config():
        results = run("bid.py", monkeypatch, data / "kitchenham.arff")
    assert results["verdicts"]["verdict"].to_list() == ["worse", "worse", "no clear difference"]
    assert results["bids"].drop_nulls("high").height == 3


def test_a_teams_backlog(monkeypatch):
    with pl.Config():
        results = run("tickets.py", monkeypatch, EXAMPLES / "jira.csv")
    assert results["errors"]["estimate"].item() < 0.85 * results["errors"]["median"].item()
    assert results["similar"].height == 5


def test_a_release_is_followed(monkeypatch, tmp_path):
    run("release.py", monkeypatch, tmp_path / "release.duckdb")
    with ef.connect(tmp_path / "release.duckdb") as repo:
        assert repo.sql("SELECT revision FROM forecast_history")["revision"].to_list() == [1, 2, 3, 4]
        totals = repo.sql("FROM total_accuracy WHERE group_name IS NULL")
    assert (totals["high"] - totals["low"])[-1] < (totals["high"] - totals["low"])[0] / 2


@pytest.mark.parametrize("source", ["sample", "generated"])
def test_a_sql_users_review(source, request, tmp_path):
    if source == "sample":
        export = request.getfixturevalue("data") / "isbsg10.arff"
    else:
        export = tmp_path / "export.csv"
        headers = {
            "project_id": "ISBSG Project ID",
            "data_quality": "Data Quality Rating",
            "platform": "Development Platform",
            "language": "Primary Programming Language",
            "count_approach": "Count Approach",
            "size": "Functional Size",
            "effort": "Summary Work Effort",
            "normalised_effort": "Normalised Work Effort",
            "resource_level": "Resource Level",
        }
        ef.datasets.sample(10_000).select(list(headers)).rename(headers).write_csv(export, separator=";")
    environment = {**os.environ, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(
        ["sh", EXAMPLES / "isbsg.sh", export, tmp_path / "isbsg.duckdb"],
        env=environment,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert source == "sample" or "times the effort that its features predict" in done.stdout
    assert done.stdout.splitlines()[-1].startswith("recommended,")
    assert source == "sample" or done.stdout.endswith(",better\n")


@pytest.mark.usefixtures("public")
def test_a_nightly_script(monkeypatch, tmp_path):
    run("nightly.py", monkeypatch, tmp_path / "sip.duckdb")
    with ef.connect(tmp_path / "sip.duckdb") as repo:
        assert repo.sql("FROM loads").height == 12
        assert repo.sql("FROM accuracy_by_month").height >= 10
        assert repo.sql("FROM total_history").height == repo.sql("FROM forecast_history").height == 12
        assert 0.6 < repo.sql("FROM estimate_accuracy")["covered"].mean() < 0.9
