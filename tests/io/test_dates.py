from datetime import date, datetime

import pytest

import effortframe as ef


@pytest.mark.parametrize(
    "cell",
    [
        *("2024-01-31", "2024/1/31", "2024.01.31", "31/01/2024", "1/31/24", "31.01.24", "31-01-2024", "31-JAN-24"),
        *("31 January 2024", "Jan 31, 2024", "January 31st, 2024", "2024-01-31 00:00:00", "2024-01-31T00:00+01:00"),
    ],
)
def test_dates(read_column, cell):
    assert read_column([cell, ""]).to_list() == [date(2024, 1, 31), None]


@pytest.mark.parametrize("cell", ["31/Jan/24 3:45 PM", "2024-01-31T15:45:00.000Z", "31.01.2024 15:45"])
def test_times(read_column, cell):
    assert read_column([cell, "2024-02-01"]).to_list() == [datetime(2024, 1, 31, 15, 45), datetime(2024, 2, 1)]


def test_dots_put_the_day_first(read_column):
    assert read_column(["01.02.1998"]).to_list() == [date(1998, 2, 1)]


def test_a_short_year_that_could_come_first_is_not_guessed(read_column):
    cells = ["24/03/05", "23/11/28", ""]
    with pytest.raises(ef.DataError, match=r"'24/03/05' in row 2.*year_first=True"):
        read_column(cells)
    assert read_column(cells, year_first=True).to_list() == [date(2024, 3, 5), date(2023, 11, 28), None]
    assert read_column(cells, day_first=True)[0] == date(2005, 3, 24)


def test_days_of_the_month_show_that_a_short_year_comes_last(read_text):
    assert read_text("start,finish\n02/03/24,28/03/24\n").row(0) == (date(2024, 3, 2), date(2024, 3, 28))
