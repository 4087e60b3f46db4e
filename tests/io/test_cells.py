import polars as pl
import pytest

import effortframe as ef


def test_stray_text_is_reported_with_its_row_and_both_mends(read_column):
    cells = [*range(10, 5010), "about 40"]
    with pytest.raises(ef.DataError, match=r"'value'.*'about 40' in row 5002.*null_values=\['about 40'\].*text="):
        read_column(cells)
    assert read_column(cells, null_values="about 40").tail(2).to_list() == [5009, None]
    assert read_column(cells, text="VALUE").tail(2).to_list() == ["5009", "about 40"]


@pytest.mark.parametrize(
    "cells",
    [
        ["about 40", 12, 7],
        [12, "about 40"],
        [12, "40h", 7],
        [12, "3-5", 7],
        [1.5, "inf", 2],
        [12, "-", "-", 7, 9],
        [12, "None", 7],
        ["1,5", "2.5", "3,5"],
        ["$5", "$6", "€7"],
        ["2024-01-31", "ongoing", "2024-02-01"],
        ["2024-01-31", "2024-02-30", "2024-02-01"],
    ],
)
def test_strays(read_column, cells):
    with pytest.raises(ef.DataError, match=r"holds (numbers|dates), but has"):
        read_column(cells)


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("locations", ["3", "<2", "1", ">5", "5"]),
        ("delivered", ["14-Jun-10", "Aug-10", "9-Jul-10"]),
        ("Task ID", ["12", "12a", "13", "14"]),
        ("name", ["Billing", "2048", "Payroll"]),
        ("client", ["007", "12", "120"]),
        ("Fix Version/s", ["1.9", "1.10", "2.0"]),
        ("Labels", ["2024", "2025", "web"]),
        ("WBS", ["1.9", "1.10", "1.11"]),
        ("account", ["12345678901234567890", "12345678901234567891"]),
        ("tool", ["1.2.10", "1.3.11"]),
    ],
)
def test_honest_text_is_kept(read_column, name, cells):
    assert read_column(cells, name).to_list() == cells


def test_first_column_of_ids(read_text):
    assert read_text("item,size\n1.1,1.1\n1.10,1.10\n").rows() == [("1.1", 1.1), ("1.10", 1.1)]
    assert read_text("item,size\n12,5\n12a,6\n13,7\n")["item"].to_list() == ["12", "12a", "13"]
    with pytest.raises(ef.DataError, match="'40h' in row 3"):
        read_text("effort,size\n12,5\n40h,6\n13,7\n")


@pytest.mark.parametrize("cells", [[*range(20), ">1000"], [*range(6), "a few", "many", "some"]])
def test_numbers_never_become_text_unannounced(read_column, cells):
    with pytest.warns(ef.DataWarning, match="read as text"):
        assert read_column(cells).dtype == pl.String


@pytest.mark.parametrize(
    ("cells", "dtype"),
    [
        (["1.0", "2e2"], pl.Int64),
        (["1", "2.5"], pl.Float64),
        (["TRUE", "false"], pl.Boolean),
        (["Yes", "No"], pl.String),
        (["", ""], pl.String),
        (["b'1'", "b'2'"], pl.Int64),
    ],
)
def test_types(read_column, cells, dtype):
    assert read_column(cells).dtype == dtype


def test_phases_hold_hours(read_text):
    assert read_text("Project,Code,Test,Release\n1,5.0,7.4,2.0\n2,13.40,6.5,2.5\n").row(1) == (2, 13.4, 6.5, 2.5)
    assert read_text("Project,Release,Effort\n1,2.0,7.4\n2,2.1,6.5\n")["Release"].to_list() == ["2.0", "2.1"]
