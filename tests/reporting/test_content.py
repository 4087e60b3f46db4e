"""What the page tells a manager."""

import math
import re
from datetime import date, timedelta
from pathlib import Path

import polars as pl
import pytest
from pages import FEATURES, HISTORY, NEW, QUICK, tables, words

import effortframe as ef
from effortframe.display import amount, percent
from effortframe.reporting.page import day
from effortframe.workflow.findings import track_record

pytestmark = pytest.mark.filterwarnings("ignore::effortframe.DataWarning")

NAME = pl.format("Job {}", "project_id").alias("job")
PAST, BIDS = HISTORY.with_columns(NAME), NEW.drop("start_date", "finish_date").with_columns(NAME)
TOTAL = ef.portfolio(PAST, BIDS, FEATURES, quantiles=[0.5, 0.8, 0.9]).row(0, named=True)
BUDGET = round(TOTAL["estimate"])
PLAIN = HISTORY.select("project_id", "size", "effort")
TRACKER = Path(__file__).parents[2] / "examples" / "jira.csv"


@pytest.fixture(scope="module")
def report():
    return ef.report(PAST, BIDS, features=FEATURES, label="job", unit="hours", total_budget=BUDGET, **QUICK)


def test_it_opens_with_the_budgets_and_how_they_held(report):
    assert report.html.index('id="decision"') < report.html.index("<nav") < report.html.index('id="estimates"')
    opening = f"will take about {amount(TOTAL['estimate'])} hours. To be 80% sure, budget {amount(TOTAL['p80'])} hours."
    assert opening in words(report, "decision")
    assert TOTAL["estimate"] < TOTAL["p80"] < TOTAL["high"]
    sets = PAST.sort("start_date", "project_id").with_columns(set=pl.int_range(pl.len()) // 4)
    past = ef.backtest(sets, FEATURES, cv="kfold", folds=2, totals="set", quantiles=[0.5, 0.8, 0.9])
    expected = [[amount(TOTAL[name]), percent((past[name] >= past["effort"]).mean())] for name in ("p50", "p80", "p90")]
    assert [row[1:] for row in tables(report, "Budgets")[0][1:]] == expected
    assert "15 past sets of 4 projects" in words(report, "decision")
    each = ef.estimate(PAST, BIDS, FEATURES, quantiles=0.8)
    assert [row[4] for row in tables(report, "Estimates")[0][1:-1]] == list(map(amount, each["p80"]))


def test_it_warns_when_past_budgets_fell_short():
    rising = HISTORY.sort("start_date").with_columns(pl.col("effort") * 1.1 ** pl.int_range(pl.len()))
    report = ef.report(rising, BIDS.head(1), model="productivity", baselines=[], folds=3)
    assert report.tables["budgets"]["held_for_projects"][1] < 0.6
    assert "fallen short more often than they should" in words(report, "decision")


def test_projects_get_a_date_each_and_what_fits(report):
    longest = ef.schedule(PAST, BIDS, FEATURES).sort("duration").row(-1, named=True)
    end = date.today() + timedelta(round(longest["duration"]))
    assert f"Counted from today, it ends around {day(end)}" in words(report, "decision")
    chances = [ef.portfolio(PAST, BIDS.head(n), FEATURES, budget=BUDGET)["p_overrun"][0] for n in range(1, 5)]
    assert report.tables["fits"]["p_within_budget"].to_list() == pytest.approx([1 - p for p in chances], abs=0.03)
    assert f"80% sure of the first {sum(p < 0.2 for p in chances)} projects" in words(report, "dates")


def test_tickets_get_groups_running_work_a_burn_up_and_what_fits():
    start, deadline, features = date(2024, 12, 24), date(2025, 2, 15), ["issue_type"]
    report = ef.report(
        TRACKER, features=features, forecast={"start": start}, deadline=deadline, **QUICK | {"baselines": []}
    )
    tickets = ef.read(TRACKER).effort.prepare(preset="jira").drop_nulls("finished")
    past, backlog = (
        tickets.filter(pl.col("finished") | pl.col("effort").is_not_null()),
        tickets.filter(~pl.col("finished")),
    )
    plan = ef.forecast(past, backlog, features, start=start, deadline=deadline)
    decision = words(report, "decision")
    assert f"the {backlog.height} tickets will take" in decision
    assert f"includes {amount(backlog['effort'].sum())} hours spent so far" in decision
    assert f"done around {day(plan['done'][-1])}" in decision
    assert f"15 Feb 2025, is {percent(plan['p_done'][-1])}" in decision
    assert f"80% sure of the first {(plan['p_done'] >= 0.8).sum()} tickets" in words(report, "dates")
    assert 'aria-label="Chart: Burn-up"' in report.html
    epics = ef.portfolio(past, backlog, features, by="epic")
    shown = {row[0]: row[2] for row in tables(report, "Groups")[0][1:-1]}
    assert shown == {epic: amount(estimate) for epic, estimate in epics.select("epic", "estimate").rows()}
    assert "not the sum of its columns" in words(report, "groups")
    assert tables(report, "Estimates")[0][0][:2] == ["Ticket", "Estimate"]  # and no empty size


def test_an_idle_team_gets_the_reason_in_place_of_a_date():
    report = ef.report(TRACKER, features="issue_type", baselines=[], folds=2, detail=0)
    assert "No date can be given" in words(report, "decision")
    assert "Nothing has finished since 2024-12-23" in words(report, "dates")
    assert "forecast" in ef.report(TRACKER, features="issue_type", baselines=[], folds=2, detail=0, capacity=40).tables


def test_a_deadline_names_the_project_most_at_risk_and_once_past_is_said_to_be():
    quick, deadline = QUICK | {"baselines": [], "detail": 0}, date.today() + timedelta(200)
    worst = ef.schedule(PAST, BIDS, deadline=deadline).sort("p_done").row(0, named=True)
    said = f"is lowest for Project {worst['project_id']}: {percent(worst['p_done'])}"
    assert said in words(ef.report(PAST, BIDS, deadline=deadline, **quick), "decision")
    late = words(ef.report(PAST, BIDS, deadline=date(2020, 1, 1), **quick), "decision")
    assert "it ends around" in late
    assert "The deadline, 1 Jan 2020, has passed." in late


def test_borrowing_is_said_and_its_file_lies_beside_the_settings(tmp_path):
    others = ef.datasets.sample(90, seed=5).select("size", "effort", source=(pl.int_range(pl.len()) % 3).cast(str))
    for name, frame in {"own": PLAIN.head(2), "new": BIDS, "others": others}.items():
        frame.write_csv(tmp_path / f"{name}.csv")
    (config := tmp_path / "r.toml").write_text('history = "own.csv"\nnew = "new.csv"\nothers = "others.csv"')
    report, weight = ef.report(config), ef.estimate(PLAIN.head(2), BIDS, others=others)["own_weight"].mean()
    assert "borrow from 90 projects of other organisations" in words(report, "decision")
    assert f"carries {percent(weight)} of the weight" in words(report, "decision")
    assert "These chances are untested" in words(report, "decision")


def test_each_project_has_a_few_what_ifs(report):
    larger = ef.estimate(PAST, BIDS.with_columns(pl.col("size") * 1.25), FEATURES)["estimate"]
    shown = tables(report, "What if")
    assert [table[2][:2] for table in shown] == [["A quarter larger", amount(value)] for value in larger]
    assert max(map(len, shown)) == 5
    asked = ef.report(PLAIN, BIDS, what_if={"vary": {"size": [100]}}, **QUICK)
    at_100 = ef.estimate(PLAIN, pl.DataFrame({"size": [100]}))["estimate"][0]
    assert tables(asked, "What if")[0][1][:2] == ["Size: 100", amount(at_100)]


def test_past_projects_go_by_their_label(report):
    first = report.tables["analogues"]["analogue_id"][0]
    similar = tables(report, "Similar past projects")[0]
    assert similar[1][0] == f"Job {first} {first}"
    assert similar[-1][0] == "All the rest"


@pytest.mark.parametrize(
    ("options", "key", "treatment"), [({}, "softened", "discounted"), ({"outliers": "lts"}, "outliers", "left out")]
)
def test_the_doubted_are_all_those_that_the_model_doubted(options, key, treatment):
    spoilt = pl.when(pl.int_range(pl.len()) % 12 == 0).then(60).otherwise(1) * pl.col("effort")
    history = ef.datasets.sample(300, seed=4).select("project_id", "size", NAME, effort=spoilt)
    report = ef.report(history, label="job", options=options, **QUICK)
    doubted = ef.fit(history, model=ef.Auto(**options)).summary()[key]
    assert len(doubted) > 20
    listed = [row[0] for row in tables(report, "Doubted projects")[0] if row[-1] == treatment]
    assert sorted(listed) == sorted(f"Job {one} {one}" for one in doubted)
    assert "<details><summary>All " in report.html


def test_a_model_that_doubts_none_lists_none():
    report = ef.report(PLAIN, model="productivity", **QUICK)
    assert report.tables["outliers"].height
    assert "It discounted none" in words(report, "data")


def test_a_total_says_why_it_is_not_the_sum(report):
    said = f"The total is not the sum of the estimates, {amount(TOTAL['sum_of_estimates'])}. A project can overrun"
    assert said in words(report, "estimates")


def test_the_typical_project_is_one_figure_and_leads_to_each_estimate():
    new = NEW.with_columns(size=pl.when(pl.int_range(pl.len()) > 0).then("size"))
    report = ef.report(HISTORY, new, features=FEATURES, **QUICK)
    assert report.tables["drivers"].filter(feature="(typical project)")["factor"].round().n_unique() > 1
    shown = tables(report, "What moves the estimate")
    assert len({table[1][1] for table in shown}) == 1
    products = [math.prod(float(re.sub(r"[^\d.]", "", row[1])) for row in table[1:]) for table in shown]
    assert products == pytest.approx(report.tables["estimates"]["estimate"].to_list(), rel=0.04)


@pytest.mark.parametrize(
    ("column", "settings"), [("total", {"unit": "euros"}), ("Cost (EUR)", {}), ("x", {"unit": "€"})]
)
def test_money_is_headed_cost(column, settings):
    report = ef.report(PLAIN.head(12).rename({"effort": column}), BIDS, effort=column, **settings, **QUICK)
    page = words(report).partition("These details")[0]
    assert page.startswith("Cost estimate")
    assert "will cost about" in page
    assert "effort" not in page.lower()


def test_charts_say_what_is_better_and_terms_come_with_their_meaning(report):
    captions = dict(re.findall(r"<figcaption><strong>(.*?)</strong>(.*?)</figcaption>", report.html))
    for title in ("Actual against estimate", "Methods compared", "How often the ranges held"):
        assert "is better" in captions[title]
    jargon = r"(?i)\b(mdmre|mmre|pred25|wilcoxon|holm|cook|calibration|quantile|analogue|median|log scale|hash|p80)\b"
    assert re.findall(jargon, words(report).partition("These details")[0]) == []


def test_it_names_only_the_files_that_it_wrote(tmp_path):
    PLAIN.write_csv(history := tmp_path / "past.csv")
    (config := tmp_path / "r.toml").write_text(f'history = "{history.name}"\ndetail = 1')
    for outputs, named in ((["r.html"], set()), (["r.html", "r.json"], {"r.json"})):
        page = words(ef.report(config, BIDS, output=[tmp_path / name for name in outputs], **QUICK))
        assert set(re.findall(r"\w+\.(?:csv|json|toml|html|xlsx)", page)) == named
        assert "data file" not in page


def test_it_says_in_which_order_it_was_tested(report):
    assert "later ones included" in words(report, "trust")
    assert "had finished before it started" in words(ef.report(HISTORY, baselines=[], folds=2), "trust")
    assert "later ones included" in words(ef.report(HISTORY.head(12), baselines=[], folds=2), "trust")


def test_a_long_history_is_tested_on_its_later_part(monkeypatch):
    monkeypatch.setattr(track_record, "LONG", 100)
    history = ef.datasets.sample(200, seed=1)
    results = ef.report(history, baselines=[]).tables["backtest"]
    assert results.equals(ef.backtest(history, folds=2, min_history=120))
