import math
from datetime import date, datetime

import polars as pl
import pytest

import effortframe as ef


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
