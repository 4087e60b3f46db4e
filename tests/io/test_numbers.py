import pytest

import effortframe as ef


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1.234,5", "12,5"], [1234.5, 12.5]),
        (["1,234.5", "1,200"], [1234.5, 1200]),
        (["1\u00a0234,5", "2 000"], [1234.5, 2000]),
        (["1'234.5", "\N{MINUS SIGN}2"], [1234.5, -2]),
        (["1.200.000", "1.200"], [1_200_000, 1200]),
        (["12,34,567", "5"], [1_234_567, 5]),
        (["0.125", "1.200"], [0.125, 1.2]),
        (["1,5E+03", ",5"], [1500, 0.5]),
        (["$1,200.50", "-$3"], [1200.5, -3]),
        (["1.200,50 €", "3 €"], [1200.5, 3]),
        (["\uff11\uff12\uff0e\uff15", "3"], [12.5, 3]),
        (["80%", "12.3 %"], [0.8, 0.123]),
        (["9007199254740993", "1"], [9007199254740993, 1]),
    ],
)
def test_spellings(read_column, cells, numbers):
    assert read_column(cells).to_list() == numbers


@pytest.mark.parametrize(
    ("name", "cell"),
    [("cycle", "11,12"), ("cycle", "11,12,14"), ("cycle", "11, 14"), ("cycle", "3;4"), ("Sprint", "101,104")],
)
def test_a_list_is_no_decimal(read_text, name, cell):
    assert read_text(f'spent,{name}\n7.75,5\n1.5,"{cell}"\n2.25,6\n')[name].to_list() == ["5", cell, "6"]


def test_decimal_commas_in_quotes(read_text):
    assert read_text('Version,spent\n1.2,"7,75"\n1.3,"11,12"\n')["spent"].to_list() == [7.75, 11.12]
    content = 'rate,spent\n0.5,"7,75"\n1.5,3\n'
    with pytest.warns(ef.DataWarning, match="decimal points"):
        assert read_text(content)["spent"][0] == "7,75"
    assert read_text(content, decimal=",").row(0) == (0.5, 7.75)


def test_lists_and_decimals_among_whole_numbers(read_column):
    assert read_column([5, '"11,12"'], between=",").to_list() == ["5", "11,12"]
    assert read_column([5, '"4,5"'], between=",").to_list() == [5, 4.5]
    assert read_column([0, 0, "2h"]).to_list() == ["0", "0", "2h"]
