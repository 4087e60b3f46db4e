from datetime import date, datetime

import pytest
from babel.dates import format_datetime

import effortframe as ef

LOCALES = "de de_AT es fr it nl pt pl cs fi sv da nb ru uk tr hu ro el ca ja ko zh vi hi"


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


@pytest.mark.parametrize(
    "locale",
    [
        "de",
        "de_AT",
        "es",
        "fr",
        "it",
        "nl",
        "pt",
        "pl",
        "cs",
        "fi",
        "sv",
        "da",
        "nb",
        "ru",
        "uk",
        "tr",
        "hu",
        "ro",
        "el",
        "ca",
        "ja",
        "ko",
        "zh",
        "vi",
        "hi",
    ],
)
@pytest.mark.parametrize("pattern", ["dd/MMM/yy h:mm a", "dd/MMM/yyyy HH:mm"])
def test_jira_dates_in_the_users_language(read_column, locale, pattern):
    moments = [datetime(2025, month, month + 3, 2 * month - 2, 15) for month in range(1, 13)]
    assert read_column([format_datetime(moment, pattern, locale=locale) for moment in moments]).to_list() == moments


@pytest.mark.parametrize(
    "cell",
    [
        *("Fri Mar 14 2025 16:05:00 GMT+0100 (Central European Standard Time)", "Fri, 14 Mar 2025 16:05:00 GMT"),
        *("Fri Mar 14 16:05:00 CET 2025", "Friday, March 14, 2025 at 4:05\u202fPM", "2025-03-14 16:05:00+00"),
        *(
            "14/Mrz/25 4:05 PM",
            "14. März 2025 16:05 Uhr",
            "14/mar/25 16.05",
            "14/mars/25 4:05 PM",
            "14 de marzo de 2025 4:05 p. m.",
        ),
        *("14/三月/25 4:05 下午", "2025年3月14日 16:05", "2025. 3. 14. 오후 4:05", "14 марта 2025 16:05"),
        *("2025-03-14T16:05:00.000+0530", "2025-03-14 16:05:00 UTC", "2025-03-14T16:05+01:00[Europe/Paris]"),
    ],
)
def test_tools_and_languages(read_column, cell):
    assert read_column([cell]).to_list() == [datetime(2025, 3, 14, 16, 5)]


def test_a_month_that_two_languages_read_differently(read_column):
    with pytest.raises(ef.DataError, match=r"'lip'.*locale="):
        read_column(["14/lip/25"])
    assert [read_column(["14/lip/25"], locale=locale)[0].month for locale in ("pl", "hr")] == [7, 6]
    assert read_column(["14/lip/25", "02/paź/25"])[0].month == 7
    with pytest.raises(ef.DataError, match="takes a code"):
        read_column(["14/lip/25"], locale="Polish")


def test_mixed_zones_become_utc_in_every_column(read_text):
    frame = read_text(
        "start,finish\n2024-03-01T10:00+09,2024-03-01T08:00-03:30\n2024-03-01T11:00+09,Fri Mar 01 2024 09:00:00 EST\n"
    )
    assert [[moment.strftime("%H:%M") for moment in row] for row in frame.rows()] == [
        ["01:00", "11:30"],
        ["02:00", "14:00"],
    ]


@pytest.mark.parametrize(
    "cells",
    [
        ("2011-08", "2012-01"),
        ("2011M08", "2012M01"),
        ("2011/08", "2012/01"),
        ("08/2011", "1/2012"),
        ("Aug-11", "Jan-12"),
        ("August 2011", "Jan 2012"),
        ("août 2011", "janv. 2012"),
        ("2011-Aug", "2012-Jan"),
    ],
)
def test_months_without_a_day(read_column, cells):
    assert read_column(cells).to_list() == [date(2011, 8, 1), date(2012, 1, 1)]


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("year", ["2010-11", "2011-12"]),
        ("Project ID", ["2024-01", "2024-02"]),
        ("team", ["3-10", "5-12"]),
        ("epic", ["MAR-12", "MAR-13"]),
        ("team", ["10 to 20", "20 to 30"]),
        ("plan", ["Sprint 3 2024", "Sprint 4 2024"]),
    ],
)
def test_what_only_resembles_dates(read_column, name, cells):
    assert read_column(cells, name).to_list() == cells


def test_serial_numbers(read_column):
    for name in ("Start", "End date", "closedAt", "Startdatum", "finish_date"):
        assert read_column([45322, ""], name).to_list() == [date(2024, 1, 31), None]
    assert read_column(["45322.5"], "Created")[0] == datetime(2024, 1, 31, 12)
    assert read_column(["2024-01-30", 45322])[1] == date(2024, 1, 31)
    for name in ("Effort", "Cost to date", "Hours per month", "Spend", "Update"):
        assert read_column([45322], name)[0] == 45322
    assert read_column([2024], "Start")[0] == 2024


def test_a_dates_name_settles_doubtful_spellings(read_column):
    for cell in ("08.2011", "2011-8", "Aug-11", "20110801"):
        assert read_column([cell], "Start")[0] == date(2011, 8, 1)
    assert read_column(["08.2011"])[0] == 8.2011
    assert read_column(["2011-08", "2011-09-15"])[0] == date(2011, 8, 1)


def test_serial_numbers_that_prepare_is_told_are_dates(read_text):
    assert read_text("size,Kickoff\n5,45322\n").effort.prepare(start="Kickoff")["start_date"][0] == date(2024, 1, 31)


@pytest.mark.parametrize(
    ("cells", "hours"),
    [
        (["March 16, 2024 4:00 PM (GMT+2)", "March 16, 2024 4:00 PM (GMT-5)"], [14, 21]),
        (["2024-03-16 16:00:00 +0200 CEST", "2024-03-16 16:00:00 +0000 UTC"], [14, 16]),
        (["16 мар. 2024 \u0433., 15:00:00", "16.03.2024 \u0433. 9:00"], [15, 9]),
        (["16. 03. 2024. 15:00", "16. 03. 2024. 9:00"], [15, 9]),
        (["16/มี.ค./24 3:00 PM", "16/มี.ค./24 9:00 AM"], [15, 9]),
        (["2024/3/16 下午3:00", "2024/3/16 上午9:00"], [15, 9]),
        (["16MAR2024", "16mar2024 9:00"], [0, 9]),
    ],
)
def test_other_tools_and_languages(read_column, cells, hours):
    assert read_column(cells).to_list() == [datetime(2024, 3, 16, hour) for hour in hours]
