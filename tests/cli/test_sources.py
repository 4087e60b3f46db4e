"""Which rows a command learns from, and which it estimates."""

import gzip
import io
import sys
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import effortframe as ef

FIGURES = ["project_id", "estimate", "low", "high", "expected"]


@pytest.fixture
def parts(history):
    history.head(100).write_csv("part-1.csv")
    Path("part-2.csv.gz").write_bytes(gzip.compress(history[100:200].write_csv().encode()))
    history[200:].write_json("part-3.json")
    return "part-1.csv part-2.csv.gz part-3.json"


def test_several_files_are_one_history(run, parts):
    whole = run("estimate history.csv new.csv").table
    assert_frame_equal(run("estimate part-1.csv new.csv --also part-2.csv.gz --also part-3.json").table, whole)
    assert_frame_equal(run("estimate part-* new.csv").table, whole)
    assert_frame_equal(run(f"profile {parts}").table, run("profile history.csv").table)
    assert run(f"load team.duckdb {parts}").table["inserted"].item() == 240
    assert run("sql :memory: --table t=part-*", "SELECT count(*) FROM t").table.item() == 240
    assert run("estimate part-* new.csv -o part-1.csv").code == 1
    assert "Name it alone" in run("profile team.duckdb part-1.csv").err


def test_several_files_in_toml(run, parts):
    Path("r.toml").write_text(f'history = {parts.split()}\nnew = "new.csv"\nbaselines = []\nfolds = 2')
    assert run("report r.toml -o out.parquet").code == 0
    assert_frame_equal(pl.read_parquet("out.parquet")[FIGURES], run("estimate history.csv new.csv").table[FIGURES])


@pytest.mark.parametrize("files", ["history.csv new.csv", "history.csv --also new.csv"])
def test_where_picks_past_and_new_rows_and_new_where_only_the_new(run, history, new, files):
    def estimated(*options):
        return run(f"estimate {files}", *options).table[FIGURES]

    java, recent = pl.col("language") == "Java", pl.col("finish_date").dt.year() >= 2019
    assert 0 < new.filter(java).height < new.height
    expected = ef.estimate(history.filter(java, recent), new.filter(java))[FIGURES]
    assert_frame_equal(estimated("--where", "Language = 'Java' AND finish_date >= '2019-01-01'"), expected)
    assert_frame_equal(estimated("--new-where", "language = 'Java'"), ef.estimate(history, new.filter(java))[FIGURES])


def test_where_knows_a_column_by_either_name(run, history):
    history.rename({"size": "Function Points"}).write_csv("own.csv")
    for name in ('"function points"', "size"):
        result = run("productivity own.csv", "--size", "Function Points", "--where", f"{name} > 300")
        assert result.table["n"].item() == (history["size"] > 300).sum()


@pytest.mark.parametrize(
    ("condition", "words"),
    [
        ("langauge = 'Java'", '"language"'),
        ("size", "true or false"),
        ("size >", "--where cannot be applied"),
        ("true FROM projects; SELECT 1", "--where cannot be applied"),
        ("size < 0", "No past project meets"),
    ],
)
def test_a_bad_condition_is_explained(run, condition, words):
    result = run("estimate history.csv new.csv --where", condition)
    assert (result.code, words in result.err) == (1, True), result.err


def test_an_open_project_of_the_history_is_never_set_aside(run, history, new):
    spoilt = history.with_columns(size=pl.when(pl.int_range(pl.len()) == 3).then(0).otherwise("size"))
    pl.concat([spoilt, new], how="diagonal_relaxed").write_csv("all.csv")
    assert run("estimate all.csv --invalid drop").table.height == 5
    pl.concat([spoilt, new.with_columns(size=pl.Series([1, 0, 3, 4, 5]))], how="diagonal_relaxed").write_csv("all.csv")
    result = run("estimate all.csv --invalid drop")
    assert (result.code, result.out) == (1, "")
    assert "P1242" in result.err
    assert "--invalid" not in result.err


def test_running_work_is_both_estimated_and_learnt_from(run, history):
    running = history.with_columns(Closed=pl.int_range(pl.len()) % 4 > 0).drop("size")
    running.write_csv("all.csv")
    prepared = ef.prepare(running, finished="Closed")
    expected = ef.estimate(prepared, prepared.filter(~pl.col("finished")), "language")
    found = run("estimate all.csv --finished closed --features language").table
    assert_frame_equal(found[[*FIGURES, "remaining"]], expected[[*FIGURES, "remaining"]])
    assert "remaining" in run("estimate all.csv --finished closed", terminal=True).out


@pytest.mark.parametrize("command", ["estimate", "portfolio", "explain"])
def test_a_night_with_nothing_to_estimate_is_no_failure(run, command):
    result = run(f"{command} history.csv")
    assert (result.code, result.out.count("\n") <= 1) == (0, True)
    assert "nothing to estimate" in result.err


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_sql_on_standard_input_ignores_the_locale(run, monkeypatch, encoding):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO("SELECT 'Équipe' AS t".encode(encoding)), "cp1252"))
    assert run("sql :memory:").table.item() == "Équipe"


@pytest.mark.parametrize("own", [0, 6])
def test_others_lend_to_a_short_history(run, history, new, own):
    others = history.tail(60).select("size", "effort", source=pl.lit("elsewhere"))
    others.write_csv("others.csv")
    pl.concat([history.head(own), new], how="diagonal_relaxed").write_csv("all.csv")
    expected = ef.estimate(history.head(own), new, others=others)
    assert_frame_equal(run("estimate all.csv --others others.csv").table[FIGURES], expected[FIGURES])
    total = run("portfolio all.csv --others others.csv").table
    assert total["estimate"].item() == ef.portfolio(history.head(own), new, others=others)["estimate"].item()


def test_a_guessed_size_needs_no_column_of_the_historys(run, history):
    history.rename({"size": "UFP"}).write_csv("own.csv")
    (guess := pl.DataFrame({"size_low": [100], "size_high": [300]})).write_csv("guess.csv")
    found = run("estimate own.csv guess.csv --size UFP").table
    assert found["high"].item() == ef.estimate(history, guess)["high"].item()
