"""Durations, as trackers and time sheets write them, in hours."""

from dataclasses import dataclass

import polars as pl

from effortframe.errors import DataError, Option, listing

_AMOUNT = "[0-9]+(?:[.,][0-9]+)?"
_UNITS = {
    "weeks": "w|wks?|weeks?|weken|wochen?|sem|semanas?|semaines?|settiman[ae]",
    "days": "d|days?|dagen|dag|tagen?|tage?|j|jours?|d[ií]as?|giorn[oi]",
    "hours": "h|hrs?|hours?|std|stunden?|horas?|heures?|or[ae]|u|uur|uren",
    "minutes": "m|mins?|minutes?|minuten|minut[oi]s?|minuut",
    "seconds": "s|secs?|seconds?",
}
_WORDS = (
    "^" + "".join(rf"(?:(?P<{unit}>{_AMOUNT}) ?(?:{names})\.?,? ?(?:and )?)?" for unit, names in _UNITS.items()) + "$"
)
_CLOCK = (
    r"^(?:(?P<days>[0-9]+)(?: days?,? |\.))?"
    r"(?P<hours>[0-9]+):(?P<minutes>[0-5][0-9])(?::(?P<seconds>[0-5][0-9](?:[.,][0-9]+)?))?(?: ?h)?$"
)
_ISO = "^p{weeks}{days}(?:t{hours}{minutes}{seconds})?$".format_map(
    {unit: f"(?:(?P<{unit}>{_AMOUNT}){unit[0]})?" for unit in _UNITS}
)


@dataclass(frozen=True)
class WorkingWeek:
    hours_per_day: float = 8
    days_per_week: float = 5

    def __post_init__(self) -> None:
        for name, most in (("hours_per_day", 24), ("days_per_week", 7)):
            value = getattr(self, name)
            if isinstance(value, bool) or not isinstance(value, int | float) or not 0 < value <= most:
                raise DataError(Option(name, of="prepare"), f" takes a number above 0 and up to {most}; got {value!r}.")


def in_hours(column: pl.Series, week: WorkingWeek) -> pl.Series:
    """Durations as hours. A column that holds none is returned as it is, and so is any cell that is not one.

    Days and weeks are working ones, except as programs write them: `1 day, 2:00:00` and `P1DT2H` are 26 hours.

    >>> in_hours(pl.Series(["02:15:00", "1w 2d 3h", "45m", "PT1H30M", None]), WorkingWeek()).to_list()
    [2.25, 59.0, 0.75, 1.5, None]
    """
    if column.dtype == pl.Duration:
        return column.dt.total_milliseconds() / 3_600_000
    if column.dtype == pl.Time:
        return column.to_physical() / 3.6e12
    if column.dtype not in (pl.String, pl.Categorical):
        return column
    text = column.cast(pl.String).str.strip_chars().str.to_lowercase().str.replace_all(r"\s+", " ")
    words = _in_plain_words(text)
    hours = _summed(text, _CLOCK, 24, 0).fill_null(_summed(text, _ISO, 24, 7))
    hours = hours.fill_null(_summed(words, _WORDS, week.hours_per_day, week.days_per_week))
    if not hours.count():
        return column
    for mark in ".,":
        doubtful = words.str.contains(f"^[1-9][0-9]{{0,2}}[{mark}][0-9]{{3}} ?[^0-9 .,]") & hours.is_not_null()
        if doubtful.any() and not words.filter(~doubtful).str.contains(f"[0-9][{mark}][0-9]+ ?[a-z]").any():
            raise DataError(
                f"Column {column.name!r} has {listing(map(repr, column.filter(doubtful)))}, where the mark could be "
                "for decimals or for thousands. Write these without a thousands mark, or as plain numbers.",
                column=column.name,
            )
    # Trackers differ on whether a bare 30 is minutes or hours.
    bare = text.cast(pl.Float64, strict=False)
    if (bare > 0).any():
        raise DataError(
            f"Column {column.name!r} has durations such as {column.filter(hours.is_not_null())[0]!r}, and numbers "
            f"without a unit: {listing(column.filter(bare > 0))}. Give each a unit, as in 4h.",
            column=column.name,
        )
    hours = hours.fill_null(bare).alias(column.name)
    unread = hours.is_null() & (text != "").fill_null(False)
    return hours.cast(pl.String).fill_null(column.cast(pl.String)) if unread.any() else hours


def _in_plain_words(text: pl.Series) -> pl.Series:
    """Without the spellings that mean different things in different languages, where the column shows which."""
    text = text.str.replace("h ?([0-5][0-9])$", "h${1}m").str.strip_suffix("?")  # 2h30; MS Project's "2 days?"
    text = text.str.replace(r"^([0-9]{1,3}),([0-9]{3}(?:\.[0-9]+)? (?:hrs|hours|days|mins))", "$1$2")
    if text.str.contains(r"[0-9] ?(?:j\b|s,? [0-9.,]+ ?[dhm])").any():  # semaine, semana
        text = text.str.replace(r"^([0-9.,]+) ?s\b", "${1}w")
    if text.str.contains(
        "[0-9] ?(?:h|std)"
    ).any():  # Tag; but with no other unit for hours, it could be the Nordic time
        text = text.str.replace(r"([0-9]) ?t\b", "${1}d")
    return text


def _summed(text: pl.Series, pattern: str, day: float, days_per_week: float) -> pl.Series:
    seconds = {"weeks": 3600 * day * days_per_week, "days": 3600 * day, "hours": 3600, "minutes": 60, "seconds": 1}
    parts = text.str.extract_groups(pattern).struct.unnest()
    amounts = (pl.col(unit).str.replace(",", ".").cast(pl.Float64) * seconds[unit] for unit in parts.columns)
    return parts.select(pl.when(pl.any_horizontal(pl.all().is_not_null())).then(pl.sum_horizontal(amounts) / 3600))[
        :, 0
    ]
