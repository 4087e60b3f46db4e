import math
from datetime import date, datetime, timedelta
from itertools import product

import polars as pl
import pytest

import effortframe as ef
from effortframe.data.marks import was_imputed
from effortframe.data.validation import unfinished


def estimates(project, value):
    return pl.DataFrame({"project_id": [project], "estimate": [value], "low": [value / 2], "high": [value * 1.1]})


def test_estimates_meet_their_actuals_as_projects_finish(repo):
    assert repo.record(estimates(3, 200), model="first", features=["size"], level=0.8, at=date(2024, 1, 5)) == 1
    repo.record(estimates(3, 390), model="first", at=datetime(2024, 2, 1))
    assert repo.sql("FROM estimate_accuracy").is_empty()
    repo.load(pl.DataFrame({"project_id": [3], "effort": [400]}))
    repo.record(estimates(1, 100), model=ef.Analogy(k=2))
    found = repo.sql(
        "SELECT project_id, model, revision, error, mre, covered, hindsight, features FROM estimate_accuracy"
    )
    assert found.rows() == [
        (3, "first", 1, -200, 0.5, False, False, ["size"]),
        (3, "first", 2, -10, 0.025, True, False, None),
        (1, "Analogy(k=2)", 1, 0, 0, True, True, None),
    ]
    assert repo.sql("SELECT month, n, mmre, bias, coverage FROM accuracy_by_month").rows() == [
        (date(2024, 1, 1), 1, 0.5, math.log(0.5), 0)
    ]
    first, second, third = repo.sql("SELECT data_hash FROM estimate_ledger WHERE version IS NOT NULL").to_series()
    assert first == second != third


def test_an_imputed_effort_is_no_actual(repo):
    repo.record(estimates(3, 200))
    repo.load(ef.impute(repo.sql("FROM projects"), ["effort"], "mean"))
    assert repo.sql("FROM estimate_accuracy").is_empty()
    repo.load(pl.DataFrame({"project_id": [3], "effort": [400]}))
    assert repo.sql("SELECT effort FROM estimate_accuracy").item() == 400


@pytest.mark.filterwarnings("ignore:Taken as unfinished")
@pytest.mark.parametrize("absent", [(), ("finished",), ("start_date",), ("finish_date",), ("imputed",)])
@pytest.mark.parametrize("finishes", [[None], [None, date(2024, 2, 1)]])
def test_sql_and_python_agree_on_what_is_final(absent, finishes):
    marks = [None, "[]", '["size", "effort"]', "size;effort", "['size']"]
    schema = {"finished": pl.Boolean, "start_date": pl.Date, "finish_date": pl.Date, "imputed": pl.String}
    rows = list(product([True, False, None], [None, date(2024, 1, 1)], finishes, marks))
    frame = (
        pl.DataFrame(rows, schema, orient="row").with_columns(project_id=pl.row_index(), size=1, effort=5).drop(absent)
    )
    with ef.connect() as repo:
        found = repo.sql(
            "CREATE OR REPLACE TABLE projects AS FROM given; FROM project_outcomes ORDER BY 1", given=frame
        )
    assert found["finished"].to_list() == (~unfinished(frame)).to_list()
    assert (
        found["effort"].is_null().to_list()
        == (unfinished(frame).to_numpy() | was_imputed(frame, ["effort"])[:, 0]).tolist()
    )


def test_sql_alone_can_record(repo):
    repo.sql(
        """INSERT INTO estimate_ledger BY NAME
        SELECT project_id, estimate FROM estimate('past', 'projects') WHERE effort IS NULL""",
        past=ef.datasets.sample(30),
    )
    assert repo.sql("SELECT project_id, recorded_at IS NOT NULL FROM estimate_ledger").rows() == [("3", True)]


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (estimates(3, 200).drop("project_id"), "project_id"),
        (estimates(None, 200), "row 1"),
        (estimates(3, -1), "positive"),
    ],
)
def test_bad_estimates_are_refused(repo, frame, message):
    with pytest.raises(ef.DataError, match=message):
        repo.record(frame)


def test_a_default_model_has_one_name(repo):
    for model in (ef.Auto(), "auto", ef.Analogy(k=2)):
        repo.record(pl.DataFrame({"project_id": [3], "estimate": [250.0]}), model=model)
    repo.load(pl.DataFrame({"project_id": [3], "effort": [300]}))
    assert repo.sql("SELECT model, n FROM accuracy_by_month").rows() == [("Analogy(k=2)", 1), ("auto", 1)]


@pytest.mark.filterwarnings("ignore:Taken as unfinished")
@pytest.mark.parametrize(
    ("running", "done"),
    [
        ({"finished": False}, {"finished": True}),
        ({"start_date": date(2024, 1, 1)}, {"finish_date": date(2024, 2, 1)}),
    ],
)
def test_effort_so_far_is_no_actual(repo, running, done):
    repo.load(pl.DataFrame({"project_id": [1], "finish_date": date(2023, 1, 1)}))
    repo.load(pl.DataFrame({"project_id": [3], "effort": 50, **running}))
    repo.record(estimates(3, 200))
    assert repo.sql("FROM estimate_accuracy").is_empty()
    assert repo.sql("SELECT n FROM productivity_percentiles").item() == 2
    repo.load(pl.DataFrame({"project_id": [3], "effort": 400, **done}))
    assert repo.sql("SELECT n, mmre FROM accuracy_by_month").rows() == [(1, 0.5)]


@pytest.mark.parametrize(
    ("mark", "imputed"),
    [('["size", "effort"]', True), ("[effort, size]", True), ("Effort", True), ('["normalised_effort"]', False)],
)
def test_an_imputed_mark_holds_as_text(repo, mark, imputed):
    repo.sql("ALTER TABLE projects ADD imputed VARCHAR; UPDATE projects SET imputed = ? WHERE project_id = 1", [mark])
    repo.record(estimates(1, 200))
    assert repo.sql("FROM estimate_accuracy").is_empty() == imputed
    assert repo.sql("SELECT hindsight FROM estimate_ledger").item() != imputed


def test_totals_move_and_meet_their_actuals(repo):
    def totals(counts, values):
        table = pl.DataFrame({"epic": ["a", "b", None], "projects": counts, "estimate": values})
        return table.with_columns(low=pl.col("estimate") / 2, high=pl.col("estimate") * 2)

    plan = pl.DataFrame({"project_id": [1, 3, 4, 5], "epic": ["a", "A", "b", "b"]})
    assert repo.record(totals([2, 1, 3], [150, 50, 210]), members=plan[:3], name="Q3", at=date(2024, 1, 1)) == 3
    repo.record(totals([1, 2, 3], [250, 80, 340]), members=plan[1:], name="Q3", at=date(2024, 2, 1))
    assert repo.sql("SELECT group_name, added, removed, change FROM total_history WHERE revision = 2").rows() == [
        ("a", 0, 1, 100),
        ("b", 1, 0, 30),
        (None, 1, 1, 130),
    ]
    assert repo.sql("FROM total_accuracy").is_empty()
    repo.load(pl.DataFrame({"project_id": [3, 4], "size": 1, "effort": [300, 40]}))
    repo.record(pl.DataFrame({"projects": [2], "estimate": 400}), members=plan[:2])
    assert repo.sql("SELECT group_name, revision, effort, error, covered, hindsight FROM total_accuracy").rows() == [
        ("a", 1, 400, -250, False, False),
        ("b", 1, 40, 10, True, False),
        (None, 1, 440, -230, False, False),
        ("a", 2, 300, -50, True, False),
        (None, 1, 400, 0, None, True),
    ]


def test_a_portfolio_is_recorded_with_its_own_members(repo):
    history = ef.datasets.sample(40)
    new = history.head(3).drop("effort")
    total = ef.portfolio(history.tail(37), new, model="productivity")
    with pytest.raises(ef.DataError, match="total of 3 projects, but `members` has 2"):
        repo.record(total, members=new.head(2))
    with pytest.warns(ef.DataWarning, match="never be scored"):
        repo.record(total)
    repo.record(total, members=new)
    assert repo.sql("SELECT estimate, members FROM total_ledger").row(1) == (
        total["estimate"][0],
        ["1", "2", "3"],
    )


def test_forecasts_move_and_meet_their_dates(repo):
    def forecast(*days):
        done = pl.Series([date(2024, 3, day) for day in days])
        margin = timedelta(2)
        return pl.DataFrame(
            {"project_id": [3, 2, 9], "done": done, "done_low": done - margin, "done_high": done + margin}
        )

    repo.record(forecast(5, 10, 15), name="Q1", at=date(2024, 1, 1))
    repo.record(forecast(8, 12, 22), name="Q1", at=date(2024, 2, 1))
    assert repo.sql("SELECT revision, items, day(done), slip_days FROM forecast_history").rows() == [
        (1, 3, 15, None),
        (2, 3, 22, 7),
    ]
    repo.load(pl.DataFrame({"project_id": [2], "finish_date": date(2024, 3, 1)}))
    assert repo.sql("FROM forecast_accuracy").is_empty()
    repo.load(pl.DataFrame({"project_id": [3], "finish_date": date(2024, 3, 9)}))
    assert repo.sql("SELECT revision, project_id, day(actual), error_days, covered FROM forecast_accuracy").rows() == [
        (1, "3", 9, -4, False),
        (1, "2", 9, 1, True),
        (2, "3", 9, -1, True),
        (2, "2", 9, 3, False),
    ]
    repo.record(forecast(9, 9, 20))
    assert repo.sql("SELECT hindsight FROM forecast_ledger").to_series().to_list() == [False] * 6 + [True, True, False]
    with pytest.raises(ef.DataError, match="own order"):
        repo.record(forecast(9, 8, 20))
