import io
import sys
from datetime import date
from pathlib import Path
from types import SimpleNamespace

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import effortframe as ef


@pytest.mark.filterwarnings("ignore:.*could not be estimated")
def test_backtest_scores_as_polars_does(run):
    result = run(
        "backtest history.csv --model analogy --option k=3 --baselines productivity --manager manager_estimate"
    )
    models = {"analogy": ef.Analogy(k=3), "productivity": "productivity", "managers": ef.Column("manager_estimate")}
    expected = ef.score(ef.backtest(ef.read("history.csv"), None, models))
    assert_frame_equal(result.table.drop("coverage"), expected.drop("coverage"))


@pytest.mark.filterwarnings("ignore:.*could not be estimated")
@pytest.mark.parametrize(("option", "value"), [("totals", "1y"), ("outcome", "duration")])
def test_backtest_scores_totals_and_durations(run, option, value):
    found = run(f"backtest history.csv --model regression --baselines regression --folds 3 --{option} {value}")
    expected = ef.backtest(ef.read("history.csv"), None, "regression", folds=3, **{option: value})
    assert_frame_equal(found.table, ef.score(expected))


def test_backtest_refuses_a_feature_that_gives_the_effort_away(run):
    ef.read("history.csv").with_columns(days=pl.col("effort") / 8).write_csv("leaky.csv")
    result = run("backtest leaky.csv --features size,days")
    assert result.code == 1
    assert "'days' reproduces the effort" in result.err
    assert "--features" in result.err


def test_profile_needs_no_roles(run):
    (history := ef.read("history.csv").rename({"size": "UFP"})).write_csv("own.csv")
    result = run("profile own.csv")
    assert dict(result.table.select("column", "missing").rows()) == history.null_count().row(0, named=True)
    assert "Little's test" in result.err
    assert run("profile own.csv --size UFP --features UFP,language").table["column"].to_list() == ["size", "language"]


def test_a_draft_runs_from_anywhere_and_a_missed_threshold_has_its_own_code(run, monkeypatch):
    assert run("init history.csv new.csv --output config/report.toml").code == 0
    assert run("init history.csv --output config/report.toml").code == 1
    config = Path("config/report.toml").resolve()
    config.write_text(config.read_text().replace("folds = 20", "folds = 2") + "at_least = { projects = 1000 }")
    monkeypatch.chdir(config.anchor)
    result = run("report", str(config))
    assert (result.code, result.out) == (3, "")
    assert "is 240, and should be at least 1,000" in result.err
    assert "should be at least 1,000" in config.with_suffix(".html").read_text("utf-8")


def test_a_report_speaks_toml(run):
    Path("report.toml").write_text('history = "new.csv"')
    assert 'effort = "COLUMN"' in run("report report.toml").err


def test_a_repository_gives_the_numbers_of_its_file(run):
    assert run("load team.duckdb history.csv").table["inserted"].item() == 240
    assert run("load team.duckdb history.csv").table["unchanged"].item() == 240
    options = "new.csv --features size,language"
    assert run(f"estimate team.duckdb {options}").table.equals(run(f"estimate history.csv {options}").table)
    filtered = run(f"estimate team.duckdb {options} --quality").table
    history = ef.quality(ef.read("history.csv")).filter("passes")
    assert filtered["estimate"].equals(ef.estimate(history, ef.read("new.csv"), ["size", "language"])["estimate"])


def test_recorded_estimates_reach_the_report_once_they_finish(run):
    run("load team.duckdb history.csv")
    run("load team.duckdb new.csv")
    estimates = run("estimate team.duckdb --record").table
    estimates.select("project_id", effort=pl.col("estimate") * 2).write_csv("done.csv")
    assert run("load team.duckdb done.csv").table["updated"].item() == 5
    report = ef.report("team.duckdb", baselines=[], cv="kfold", folds=2)
    assert report.tables["ledger"].select("n", "mdmre").row(0) == (5, pytest.approx(0.5))
    assert "How earlier estimates turned out" in report.html


def test_sql_reads_files_and_writes_only_when_told(run, monkeypatch):
    run("load team.duckdb history.csv")
    result = run("sql team.duckdb --table bids=new.csv", "SELECT estimate FROM estimate('projects', 'bids')")
    assert result.table["estimate"].equals(ef.estimate(ef.read("history.csv"), ef.read("new.csv"))["estimate"])
    assert run("sql team.duckdb --table query=new.csv", "FROM query").code == 1
    assert "--write" in run("sql team.duckdb", "DELETE FROM projects").err
    assert run("sql team.duckdb --write", "DELETE FROM projects WHERE project_id = 'P1001'").code == 0
    monkeypatch.setattr(sys, "stdin", io.StringIO("-- how many?\nSELECT count(*) FROM projects"))
    assert run("sql team.duckdb").table.item() == 239


def test_load_with_its_arguments_swapped_touches_nothing(run, folder):
    before = {path: path.read_bytes() for path in folder.iterdir()}
    assert run("load history.csv team.duckdb").code == 1
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_the_isbsg_preset(run, data):
    export = str(data / "isbsg10.arff")
    result = run("estimate --preset isbsg --quality --features size,platform", export, export)
    projects = ef.prepare(ef.read(export), preset="isbsg")
    expected = ef.estimate(ef.quality(projects).filter("passes"), projects, ["size", "platform"])
    assert result.table["estimate"].equals(expected["estimate"])


@pytest.mark.parametrize(("paper", "count"), [("tsunoda", "halvings"), ("yenduri", "repeats")])
def test_replicate_passes_its_options_on_and_pipes_every_table(run, monkeypatch, paper, count):
    def replicate(**options):
        return {"Table 1": pl.DataFrame({"a": [options[count]]}), "Table 2": pl.DataFrame({"b": [options["seed"]]})}

    monkeypatch.setitem(sys.modules, f"effortframe.replication.{paper}", SimpleNamespace(replicate=replicate))
    assert run(f"replicate {paper} --{count} 3 --seed 7").table.rows() == [("Table 1", 3, None), ("Table 2", None, 7)]


def test_without_a_size_the_median_is_a_baseline(run):
    (history := ef.read("history.csv").select("project_id", "effort", "language")).write_csv("plain.csv")
    assert run("backtest plain.csv --features language --folds 2 -o out.parquet").code == 0
    rows = pl.read_parquet("out-backtest.parquet").filter(model="median", fold=0)
    assert set(rows["estimate"]) == {history.join(rows, "project_id", "anti")["effort"].median()}


def test_a_total_is_recorded_with_its_members(run):
    run("load team.duckdb history.csv new.csv")
    total = run("portfolio team.duckdb --record").table
    assert run("sql team.duckdb", "SELECT estimate FROM total_history").table.item() == total["estimate"].item()


def test_fit_gives_a_regression_by_default(run):
    expected = ef.fit(ef.read("history.csv"), model="regression").coefficients
    assert_frame_equal(run("fit history.csv").table, expected)


def test_a_verbs_options_take_the_forms_that_their_types_allow(run):
    history = ef.read("history.csv")
    assert run("quality history.csv --rules", "big=size > 100").table["passes"].equals(history["size"] > 100)
    found = run("forecast history.csv new.csv --start 2030-01-01 --capacity 900 --working-days 4 --holidays 2030-01-02")
    options = {"start": date(2030, 1, 1), "capacity": 900, "working_days": 4, "holidays": [date(2030, 1, 2)]}
    assert found.table["done"].str.to_date().equals(ef.forecast(history, ef.read("new.csv"), **options)["done"])


def test_each_nights_forecast_is_a_revision_in_the_ledger(run):
    run("load team.duckdb history.csv new.csv")
    for capacity in (900, 450):
        assert run(f"forecast team.duckdb --capacity {capacity} --record").code == 0
    assert run("sql team.duckdb", "SELECT max(revision) FROM forecast_history").table.item() == 2
