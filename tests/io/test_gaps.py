import pytest

import effortframe as ef


def test_markers(read_column):
    assert read_column(["?", "NA", " N/A ", "NULL", "", "NaN", "#N/A", 3]).to_list() == [None] * 7 + [3]
    assert read_column(["None", "NULL", "OO"]).to_list() == ["None", None, "OO"]


@pytest.mark.parametrize("spelling", ["-1", "-1.0", "-1,00"])
@pytest.mark.parametrize("code", [-1, "-1", -1.0])
def test_numeric_code(read_column, spelling, code):
    assert read_column([3, spelling]).to_list() == [3, -1]
    assert read_column([3, spelling], null_values=[code]).to_list() == [3, None]


def test_failed_formula_is_announced_unless_expected(read_column):
    with pytest.warns(ef.DataWarning, match="'#DIV/0!' in row 3"):
        assert read_column([3, "#DIV/0!"]).to_list() == [3, None]
    assert read_column([3, "#DIV/0!"], null_values=["#DIV/0!"]).to_list() == [3, None]


@pytest.mark.parametrize("gap", ["<NA>", "\\N", "#NV", "NaT", "0000-00-00"])
def test_gaps_of_pandas_databases_and_excel_abroad(read_column, gap):
    assert read_column(["3", gap, "4"]).to_list() == [3, None, 4]
    assert read_column(["2024-01-02", gap, "2024-01-03"]).dt.day().to_list() == [2, None, 3]
