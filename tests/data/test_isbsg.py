import pandera.polars as pa
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import effortframe as ef
from effortframe.resources import SCHEMAS

EXPORT = pl.DataFrame(
    {
        "ISBSG Project ID": [10001, 10002, 10003],
        "Data Quality Rating": ["A", "b", "D"],
        "UFP rating": ["A", None, "B"],
        "Industry Sector": ["Banking;", "Don't know", "Banking"],
        "Language Type": ["ApG", "APG", "ApG"],
        "Count Approach": ["IFPUG", "IFPUG", "IFPUG"],
        "FP Standard": ["IFPUG 4.1;", "IFPUG 3.4;", None],
        "Functional Size": [100, 200, 300],
        "Summary Work\nEffort": [900, 2100, 2800],
        "Normalised Work Effort": [900, 2300, 2800],
        "Resource Level": [1, 1, 4],
        "Max Team Size": ["0.5", "Don't Know", "7"],
        "Organisation Type": ["Telecommunications;", "Banking;Insurance;", None],
    }
)


def test_an_export_gets_short_names_and_one_spelling():
    assert EXPORT.effort.prepare(preset="isbsg").to_dict(as_series=False) == {
        "project_id": [10001, 10002, 10003],
        "data_quality": ["A", "B", "D"],
        "ufp_rating": ["A", None, "B"],
        "industry": ["Banking", None, "Banking"],
        "language_type": ["ApG"] * 3,
        "count_approach": ["IFPUG 4+", "IFPUG old", "IFPUG"],
        "fp_standard": ["IFPUG 4.1", "IFPUG 3.4", None],
        "size": [100, 200, 300],
        "effort": [900, 2100, 2800],
        "normalised_effort": [900, 2300, 2800],
        "resource_level": [1, 1, 4],
        "max_team_size": [0.5, None, 7.0],
        "Organisation Type": ["Telecommunications", "Banking;Insurance", None],
    }


def test_preparing_twice_changes_nothing():
    once = ef.prepare(EXPORT, preset="isbsg")
    assert_frame_equal(ef.prepare(once, preset="isbsg"), once)


@pytest.mark.parametrize("file", ["isbsg10.arff", "forms/isbsg10-pipe.csv"])
def test_short_headers(data, file):
    projects = ef.read(data / file).effort.prepare(preset="isbsg")
    assert projects.select("project_id", "ufp_rating", "size", "effort").row(1) == (11245, "B", 599, 10083)


def test_a_row_number_called_id_is_not_taken_for_the_id():
    export = pl.DataFrame({"id": [1], "ID": [10592], "FS": [80]})
    assert ef.prepare(export, preset="isbsg").row(0, named=True) == {"id": 1, "project_id": 10592, "size": 80}


def test_users_extend_the_headers():
    export = EXPORT.rename({"Max Team Size": "Peak Staff"}).with_columns(AFP=pl.lit(50), Client=pl.lit("x"))
    headers = {"max_team_size": ["Most Staff", "peak staff"], "customer": "Client"}
    projects = ef.prepare(export, preset="isbsg", size="AFP", headers=headers)
    assert projects.select("max_team_size", "customer", "size", "Functional Size").row(0) == (0.5, "x", 50, 100)
    with pytest.raises(ef.DataError, match="Did you mean 'Peak Staff'"):
        ef.prepare(export, preset="isbsg", headers={"max_team_size": "Peek Staff"})


def test_an_unknown_header_that_matters_is_reported():
    with pytest.warns(ef.DataWarning, match="no column for 'data_quality'"):
        ef.prepare(EXPORT.rename({"Data Quality Rating": "DQR"}), preset="isbsg")


def test_values_meet_the_schema():
    bad = EXPORT.with_columns(pl.Series("Data Quality Rating", ["A", "E", "A"]), pl.Series("Resource Level", [1, 1, 5]))
    with pytest.raises(ef.DataError, match=r"(?s)A, B, C or D: project 10002 \(E\).*or 4: project 10003"):
        ef.prepare(bad, preset="isbsg")
    with pytest.warns(ef.DataWarning, match="Set aside 2 of 3"):
        assert ef.prepare(bad, preset="isbsg", invalid="drop")["project_id"].to_list() == [10001]
    assert "data_quality" in pa.DataFrameSchema.from_json(SCHEMAS / "isbsg.json").columns


@pytest.mark.parametrize(
    ("options", "message"),
    [({"preset": "isbgs"}, "Did you mean 'isbsg'"), ({"headers": {"a": "b"}}, "extends a preset")],
)
def test_wrong_options(options, message):
    with pytest.raises(ef.DataError, match=message):
        ef.prepare(EXPORT, **options)
