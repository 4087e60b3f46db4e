"""Dates as people and their tools write them."""

import re
from collections.abc import Mapping

import polars as pl

from effortframe.data.serials import from_serials
from effortframe.io.months import hours_ahead, month_numbers

LETTERS = r"[^\x00-\x40\x5b-\x60\x7b-\xb4\xb6-\xbf]+"  # with their combining marks, alike in Python and in Polars
WORD = f"(?:de |d')?(?:{LETTERS}[.]{LETTERS}|{LETTERS}(?: ?[0-9]{{1,2}})??|[0-9]{{1,2}}[月월])"
YEAR = "(?:[0-9]{4}|[0-9]{2})"
DAY = "[0-9]{1,2}(?:st|nd|rd|th|er)?"
SPELLINGS = "|".join(
    [
        "[0-9]{4}(?:[-/]|[.年년] ?)[0-9]{1,2}(?:[-/]|[.月월] ?)[0-9]{1,2}[.日일]?",
        f"[0-9]{{1,2}}[-/][0-9]{{1,2}}[-/]{YEAR}",
        r"[0-9]{1,2}\. ?[0-9]{1,2}\. ?[0-9]{4}|[0-9]{2}\.[0-9]{2}\.[0-9]{2}",  # but not a version such as 1.2.10
        "[0-9]{2}[a-z]{3}[0-9]{4}",
        f"{DAY}[-/. ]+{WORD}[-/., ]+(?:de )?{YEAR}",
        f"[0-9]{{4}}[-/. ]+{LETTERS}[-/. ]+[0-9]{{1,2}}[.]?",
        f"{LETTERS}[-/. ]+{DAY}(?:[-/, ]+[0-9]{{4}}|(?:[-/]|,? )[0-9]{{2}})",
    ]
)
HALF = rf"[ap]\.? ?m\.?|{LETTERS}\.?(?:{LETTERS}\.)?"
ZONES = {"z": 0, "ut": 0, "utc": 0, "gmt": 0, "wet": 0, "west": 1, "bst": 1, "cet": 1, "cest": 2, "eet": 2, "eest": 3}
ZONES |= {"est": -5, "edt": -4, "cst": -6, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7, "msk": 3, "jst": 9}
ZONES |= {"kst": 9, "sgt": 8, "hkt": 8, "awst": 8, "aest": 10, "aedt": 11, "nzst": 12, "nzdt": 13, "brt": -3}
DATE = re.compile(
    rf"(?i)^(?:{LETTERS}\.?,? )??(?P<date>{SPELLINGS})(?:\s?[\u0433\u0440]?\.)?"  # Slavic dates end in "year."
    rf"(?:(?:t|,? +(?:at )?)(?:(?P<before>{LETTERS}) ?)?"
    r"(?P<time>[0-9]{1,2}[:.][0-9]{2}(?:[:.][0-9]{2}(?:[.,][0-9]+)?)?)"
    rf"(?:\s?(?P<after>{HALF}))??\s?(?:\(?(?P<zone>{'|'.join(ZONES)}))? ?"
    r"(?:(?P<hours>[+-][0-9]{1,2})(?::?(?P<minutes>[0-9]{2}))?(?: [a-z]{3,5})?)?(?:\)| ?[(\[].*[)\]])?)?$"
)
YEAR_LAST = r"^(\w{3} \w{3} +[0-9]{1,2}) ([0-9:]{8}(?: \S+)?) ([0-9]{4})$"
"""Java, Git and C put the year after the time."""
MONTH_ONLY = re.compile(
    f"^(?:(?P<year>(?:19|20)[0-9]{{2}})[-/. 年mM](?P<month>[01]?[0-9]|[0-9]{{1,2}}月|{LETTERS})"
    f"|(?P<first>[01]?[0-9]|{LETTERS})[.]?"
    f"(?:(?:[-/. ]| de )(?P<long>(?:19|20)[0-9]{{2}})|(?:-| ?')(?P<short>[0-9]{{2}})))$"
)
SHORT_YEAR = "^[0-9]{2}[-/][0-9]{1,2}[-/][0-9]{2}(?:$|[^0-9])"
"""As in 24/03/05, where the year could be at either end."""
DATE_NAME = re.compile(
    r"(?i)^(?!.*(?:cost|hours|effort|budget|size|loc\b|amount|points|\bper\b|to.date|(?:front|back).end))"
    r".*?(?:(?:^|[^a-z])(?:date|datum|fecha|month|period|start(?:ed)?|begin|finish(?:ed)?|ende?|created|updated|resolved"
    r"|closed|opened|completed|delivered|due|deadline)(?:[ _.]?(?:on|at))?\W*$|(?-i:[a-z](?:Date|On|At)$)"
    r"|(?:start|end|finish)date$|datum$|^(?:date|fecha)(?![a-z])|^(?:début|fin|inicio|beginn)$)"
)
TELLING_YEARS = 10
_COULD_BE_DATE = re.compile("[^0-9]*+[0-9]++[^0-9]++[0-9]")


def looks_like_date(cell: str) -> bool:
    """Most cells are spared the long pattern, which would also backtrack through a paragraph without spaces."""
    return len(cell) < 100 and bool(_COULD_BE_DATE.match(cell) and (DATE.match(cell) or re.match(YEAR_LAST, cell)))


def parse_dates(
    columns: Mapping[str, pl.Series], year_first: bool = False, locale: str | None = None
) -> dict[str, dict[bool, pl.Series]]:
    """For each column, the moments that its cells would be with the day first (True) and with the month first.

    Times in one zone stay as written, since converting could move a project to another day. Mixed zones become UTC.

    >>> readings = parse_dates({"start": pl.Series(["1/2/2024", "13/Mar/24 3:45 PM"])})["start"]
    >>> [str(moment) for moment in readings[True]], str(readings[False][0])
    (['2024-02-01 00:00:00', '2024-03-13 15:45:00'], '2024-01-02 00:00:00')
    """
    if not columns:
        return {}
    distinct = pl.concat([column.alias("") for column in columns.values()]).drop_nulls().unique()
    whole = distinct.str.replace(YEAR_LAST, "$1 $3 $2").str.replace("^[0-9]{4}-[0-9]{2}$", "$0-01")
    parts = whole.str.to_lowercase().str.extract_groups(DATE.pattern)
    cells = parts.struct.unnest()
    days, times = cells["date"].unique(), cells.select("time", half=pl.coalesce("after", "before"))
    since_midnight = _clock(times, locale) - _offset(cells)
    serials = from_serials(distinct.cast(pl.Float64, strict=False))
    readings = [
        (cells["date"].replace_strict(days, day).cast(pl.Datetime("us")) + since_midnight).fill_null(serials)
        for day in _days(days, year_first, locale)
    ]
    return {
        name: {
            day_first: text.replace_strict(distinct, reading, default=None)
            for day_first, reading in zip((True, False), readings, strict=True)
        }
        for name, text in columns.items()
    }


def _days(text: pl.Series, year_first: bool, locale: str | None) -> pl.DataFrame:
    """Dates without their times: one column with the day first, and one with the month first."""
    text = text.str.replace(r"([0-9])(?:st|nd|rd|th|er)\b", "$1").str.replace_all(r"\bde |\bd'", "")
    text = text.str.replace(r"(\p{Thai})\.(\p{Thai})", "$1$2")
    text = text.str.replace("^([0-9]{2})([a-z]{3})([0-9]{4})$", "$1-$2-$3")  # SAS and Stata
    text = text.str.replace("^([0-9]{4})[年년] ?([0-9]+)[月월]", "$1-$2-").str.strip_chars_end(".日일")
    text = text.str.replace(f"^([0-9]+)/{LETTERS} ?([0-9]+)/|^([0-9]+)/([0-9]+)[月월]/", "$1$3.$2$4.")  # "thg 8", "8月"
    word, date = text.str.extract(f"({LETTERS})"), pl.col("date")
    names = month_numbers(word.drop_nulls().unique().to_list(), locale)
    month = word.replace_strict({name: f"m{number}" for name, number in names.items()}, default="?")
    parts = pl.DataFrame({"date": text, "month": month.cast(pl.String)}).select(
        date.str.replace(LETTERS, pl.col("month")).str.replace_all("[-/., ]+", "-"),
        dotted=date.str.contains(".", literal=True),
    )

    def ending_in_year(start: str) -> pl.Expr:
        # %Y would take "24" for the year 24.
        return pl.coalesce(date.str.to_date(f"{start}-{year}", strict=False) for year in ("%y", "%Y"))

    short = date.str.to_date("%y-%m-%d", strict=False) if year_first else None
    long = date.str.replace("m", "").str.to_date("%Y-%m-%d", strict=False)
    plain = pl.coalesce(
        pl.when(date.str.contains("^[0-9]{4}")).then(long).otherwise(short),
        ending_in_year("%d-m%m"),
        ending_in_year("m%m-%d"),
        pl.when("dotted").then(ending_in_year("%d-%m")),
    )
    return parts.select(pl.coalesce(plain, ending_in_year(order)).alias(order) for order in ("%d-%m", "%m-%d"))


def _clock(times: pl.DataFrame, locale: str | None) -> pl.Series:
    """The time since midnight; null where the word beside it means neither AM nor PM."""
    words = times["half"].drop_nulls().unique().to_list()
    ahead = pl.col("half").replace_strict(hours_ahead(words, locale) | {"uhr": -1, "h": -1}, default=None)
    text = pl.col("time").fill_null("0:00").str.replace(r"^([0-9]+)\.([0-9]+)\.|^([0-9]+)\.([0-9]+)$", "$1$3:$2$4:")
    text = text.str.strip_suffix(":").str.replace(",", ".").str.replace("^([0-9]+:[0-9]+)$", "$1:00")
    clock = text.str.to_time("%H:%M:%S%.f", strict=False)
    shift = pl.when(pl.col("half").is_null() | (ahead < 0)).then(0).when(clock.dt.hour() <= 12)
    hours = shift.then(ahead - 12 * (clock.dt.hour() == 12)).when(ahead == 12).then(0)
    return times.select(pl.duration(hours=hours, microseconds=clock.to_physical() // 1000)).to_series()


def _offset(cells: pl.DataFrame) -> pl.Series:
    """How far each time is ahead of UTC, or nothing if all are in one zone."""
    hours, minutes = pl.col("hours"), pl.col("minutes").cast(pl.Int64).fill_null(0)
    written = hours.cast(pl.Int64) * 60 + pl.when(hours.str.starts_with("-")).then(-minutes).otherwise(minutes)
    offset = pl.coalesce(written, pl.col("zone").replace_strict(ZONES, return_dtype=pl.Int64) * 60)
    mixed = offset.drop_nulls().n_unique() > 1
    return cells.select(pl.duration(minutes=offset.fill_null(0) * mixed)).to_series()


def parse_months(text: pl.Series, locale: str | None = None) -> pl.Series | None:
    """The first day of each month, if every cell names one and no day: `2011-08`, `08/2011`, `Aug 2011`, `Aug-11`."""
    distinct = text.drop_nulls().unique()
    parts = distinct.str.to_lowercase().str.extract_groups(MONTH_ONLY.pattern).struct.unnest()
    year = pl.coalesce(pl.coalesce("year", "long").cast(pl.Int32), pl.col("short").str.to_date("%y").dt.year())
    parts = parts.select("short", year=year, month=pl.coalesce("month", "first").str.strip_suffix("月"))
    numbers = parts["month"].cast(pl.Int32, strict=False)
    words = parts["month"].filter(numbers.is_null()).unique()
    # 2010-11 and 2011-12 are financial years, 3-10 is a range, and WEB-12 is a key.
    if words.has_nulls() or (numbers == (parts["year"] + 1) % 100).fill_null(False).all():
        return None
    if parts["short"].filter(numbers.is_not_null()).count():
        return None
    doubtful = distinct.str.contains(r"^[0-9]+[. ][0-9]+$|^[0-9]{4}.[0-9]$").any() or (
        len(words) == 1 and parts["short"].count()
    )
    if doubtful and not DATE_NAME.search(text.name):
        return None
    names = month_numbers(words.to_list(), locale)
    numbers = numbers.fill_null(parts["month"].replace_strict(names, default=None, return_dtype=pl.Int32))
    if numbers.has_nulls() or not numbers.is_between(1, 12).all():
        return None
    return text.replace_strict(distinct, parts.select(pl.date("year", pl.lit(numbers), 1)).to_series())


def could_begin_with_year(text: pl.Series) -> bool:
    """Whether cells such as 24/03/05 fail to show that their year comes last.

    A day that is taken for a year is impossible, or scatters the dates over many more years.

    >>> [could_begin_with_year(pl.Series(["24/03/05", cell])) for cell in ("23/11/28", "03/11/06", "24/13/05")]
    [True, False, False]
    """
    parts = text.filter(text.str.contains(SHORT_YEAR)).unique().str.extract_all("[0-9]+")
    first, month, last = (parts.list.get(place).cast(pl.Int64).to_list() for place in range(3))
    return bool(first) and max(month) <= 12 and max(last) <= 31 and _spread(first) < _spread(last) + TELLING_YEARS


def _spread(numbers: list[int]) -> int:
    return max(numbers) - min(numbers)


def date_if_possible(moments: pl.Series) -> pl.Series:
    """Date where no cell has a time of day, because a spreadsheet stores every date with one."""
    dates = moments.cast(pl.Date)
    return dates if dates.cast(moments.dtype).equals(moments) else moments.dt.cast_time_unit("us")
