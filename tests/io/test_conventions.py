from datetime import date

import pytest

import effortframe as ef


def test_thousands_or_decimals(read_column):
    with pytest.raises(ef.DataError, match=r"'1\.200' in row 2.*decimal="):
        read_column(["1.200", "850"])
    assert read_column(["1.200", "850"], decimal=",").to_list() == [1200, 850]
    assert read_column(["1.200", "850"], decimal=".").to_list() == [1.2, 850]


def test_another_column_shows_the_decimal_mark(read_text):
    assert read_text("size;team\n1.200;2,5\n850;3\n")["size"].to_list() == [1200, 850]


def test_a_comma_separated_file_has_decimal_points(read_text):
    assert read_text('size,rate\n"1,200",1.125\n850,3\n').row(0) == (1200, 1.125)


def test_one_slip_decides_nothing(read_column):
    with pytest.raises(ef.DataError, match="decimal="):
        read_column([f"1,{number}" for number in range(200, 250)] + ["12,00"])


def test_divided_evidence_decides_nothing(read_text):
    with pytest.raises(ef.DataError, match="decimal="):
        read_text("size;team;rate\n1.200;2,5;0.5\n850;3;1\n")


def test_day_or_month(read_column):
    with pytest.raises(ef.DataError, match=r"'01/02/2024' in row 2.*day_first="):
        read_column(["01/02/2024"])
    assert read_column(["01/02/2024"], day_first=True)[0] == date(2024, 2, 1)
    assert read_column(["01/02/2024"], day_first=False)[0] == date(2024, 1, 2)


def test_another_column_shows_the_order(read_text):
    assert read_text("start,finish\n01/02/2024,03/25/2024\n")["start"][0] == date(2024, 1, 2)
