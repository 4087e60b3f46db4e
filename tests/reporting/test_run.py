import json
import re

import polars as pl
import pytest
from pages import FEATURES, HISTORY, NEW, QUICK, words
from polars.testing import assert_frame_equal

import effortframe as ef
from effortframe.display import amount


@pytest.fixture
def config(tmp_path):
    HISTORY.write_csv(tmp_path / "history.csv")
    NEW.write_csv(tmp_path / "new.csv")
    (path := tmp_path / "report.toml").write_text(
        f'history = "history.csv"\nnew = "new.csv"\nfeatures = {FEATURES}\nunit = "days"\ncv = "kfold"\nfolds = 2\n'
        'baselines = "productivity"\noutput = ["out/r.html", "out/r.json", "out/r.csv", "out/r.xlsx"]\n'
    )
    return path


def test_the_page_and_the_files_hold_the_verbs_numbers(config):
    report, out = ef.report(config), config.parent / "out"
    estimates, total = ef.estimate(HISTORY, NEW, FEATURES), ef.portfolio(HISTORY, NEW, FEATURES)
    assert pl.read_csv(out / "r.csv")["estimate"].equals(estimates["estimate"])
    assert json.loads((out / "r.json").read_text("utf-8"))["portfolio"] == total.to_dicts()
    assert_frame_equal(pl.read_excel(out / "r.xlsx", sheet_name="scores"), report.tables["scores"], check_dtypes=False)
    assert f"will take about {amount(total['estimate'][0])} days" in words(report)
    for estimate, low, high in estimates.select("estimate", "low", "high").rows():
        assert f"{amount(estimate)} {amount(low)} to {amount(high)}" in words(report)
    assert re.findall(r'<section id="(\w+)"', report.html) == [
        "decision",
        *re.findall(r'<li><a href="#(\w+)"', report.html),
    ]
    assert sorted(report.files) == sorted(out.iterdir())
    assert str(config.parent) not in report.html
    assert ef.report(config).html == report.html


def test_a_failed_run_leaves_the_last_good_report(config):
    (page := config.parent / "out" / "r.html").parent.mkdir()
    page.write_text("last week's")
    with pytest.raises(ef.DataError, match="Cannot write"):
        ef.report(config, output=[page, page / "r.csv"])
    assert page.read_text() == "last week's"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("levle = 0.9", "no setting 'levle'. Did you mean 'level'"),
        ('level = "high"', "`level` cannot be .high.. Input should be a valid number"),
        ("at_most = { mdmer_ = 1 }", "no threshold 'mdmer_'. Did you mean 'mdmre'"),
        ("options = { impte = 1 }", "Did you mean 'impute'"),
        ('productivity_by = "langauge"', "Did you mean 'language'"),
        ("level = ", "as TOML"),
    ],
)
def test_a_bad_config_is_refused(config, line, message):
    config.write_text(config.read_text() + line)
    with pytest.raises(ef.DataError, match=message):
        ef.report(config)


def test_a_data_file_beside_the_output_never_replaces_an_input(tmp_path):
    HISTORY.write_csv(history := tmp_path / "r-scores.csv")
    with pytest.raises(ef.DataError, match="also an input"):
        ef.report(history, NEW, output=tmp_path / "r.csv", **QUICK)
    assert list(tmp_path.iterdir()) == [history]


def test_it_says_when_the_managers_did_better_and_on_how_many():
    boss = pl.when(pl.int_range(pl.len()) >= 10).then(pl.col("effort") * 1.01)
    with pytest.warns(ef.DataWarning, match="no figure for 10 projects"):
        report = ef.report(HISTORY.with_columns(boss=boss), NEW, manager="boss", model=ef.Regression(seed=1), **QUICK)
    assert report.tables["scores"].filter(model="managers").select("n", "mdmre").row(0) == (50, pytest.approx(0.01))
    for expected in (
        "It did worse than the managers",
        "no figure for 10 projects",
        "Regression(seed=1)",
        "has no analogues",
    ):
        assert expected in words(report)


@pytest.mark.parametrize("count", [1, 2])
def test_a_tiny_history_with_no_ids_or_dates(count):
    report = ef.report(HISTORY.select("size", "effort").head(count), NEW.select("size"), at_least={"coverage": 0.5})
    assert "too short to put a range" in words(report)
    assert "could not be measured" in report.breaches[0]
    assert not re.search(r"\b(None|nan)\b", words(report))


def test_long_lists_are_capped_on_the_page_and_whole_in_the_tables():
    new = ef.datasets.sample(200, seed=3).select("size")
    with pytest.warns(ef.DataWarning, match="the latest 40 of 60"):
        report = ef.report(HISTORY, new, detail=2, backtest_rows=40, **QUICK)
    assert "30 largest of 200 projects" in words(report)
    assert report.html.count("<article>") == 2
    assert {report.tables[name]["project_id"].n_unique() for name in ("estimates", "analogues", "drivers")} == {200}
    assert report.tables["scores"]["n"].to_list() == [40, 40]
