"""The names of months, and of the halves of the day, in every language that Babel knows."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from functools import cache

from effortframe.errors import DataError, Option, listing

Names = dict[str, int]

_ENGLISH = "january february march april may june july august september october november december"
_ROMAN = "i ii iii iv v vi vii viii ix x xi xii"
# Java's own tables, which older Jira servers use, where they differ from the CLDR.
_JAVA = {
    "de": {"mrz": 3},
    "cs": {name: month for month, name in enumerate(_ROMAN.split(), 1)},
}
_LOCAL = (None, "official_regional")


def month_numbers(words: Collection[str], locale: str | None = None) -> Names:
    """The month of each word that names one.

    >>> month_numbers(["ago", "ene", "soon"])
    {'ago': 8, 'ene': 1}
    """
    english = {name: month for month, name in enumerate(_ENGLISH.split(), 1)}
    return _meanings(words, english, _months, locale)


def hours_ahead(words: Collection[str], locale: str | None = None) -> Names:
    """0 for each word that means AM, and 12 for PM."""
    return _meanings(words, {"am": 0, "pm": 12}, _halves, locale)


def _meanings(words: Collection[str], english: Names, names: Callable[[str], Names], locale: str | None) -> Names:
    """Each word is read in those of the languages that know it which know most of the others."""
    if len(plain := _known(words, english)) == len(words) and not locale:
        return plain
    readings = [_known(words, names(language)) for language in ([locale] if locale else _languages())]
    meanings = {}
    for word in words:
        by_reach = defaultdict(set)
        for reading in readings:
            if word in reading:
                by_reach[len(reading)].add(reading[word])
        best = by_reach[max(by_reach, default=0)]
        if word in plain and (plain[word] in best or not best):
            best = {plain[word]}
        if len(best) > 1:
            raise DataError(
                f"Its dates have {word!r}, which is {listing(sorted(best))} in different languages. ",
                "Name theirs, as in ",
                Option("locale", "pl", of="read"),
                ".",
            )
        if best:
            meanings[word] = best.pop()
    return meanings


def _known(words: Collection[str], names: Names) -> Names:
    """The words that are a name, or the first three or more letters of only one."""
    known = {}
    for word in words:
        key = _key(word)
        found = {names[key]} if key in names else {names[name] for name in names if name.startswith(key) and key[2:]}
        if len(found) == 1:
            known[word] = found.pop()
    return known


@cache
def _key(name: str) -> str:
    bare = re.sub(r"^(?:de |d['’])", "", name.lower())  # noqa: RUF001
    return re.sub(r"[\s.\u0307]", "", unicodedata.normalize("NFKC", bare))


@cache
def _languages() -> list[str]:
    """Those that are official in some country: the rest would only add chance matches."""
    from babel import core, localedata

    spoken = core.get_global("territory_languages").values()
    official = {name for land in spoken for name, use in land.items() if use["official_status"] not in _LOCAL}
    return sorted(filter(localedata.exists, official | {"de_AT", "eu", "gl", "cy", "af"}))


@cache
def _months(language: str) -> Names:
    return {_key(name): int(month) for month, name in _entries(language, "months")} | _JAVA.get(language[:2], {})


@cache
def _halves(language: str) -> Names:
    hours = {"am": 0, "pm": 12, "morning2": 0, "afternoon2": 12}
    return {_key(name): hours[period] for period, name in _entries(language, "day_periods") if period in hours}


def _entries(language: str, table: str) -> Iterator[tuple[str, str]]:
    from babel import Locale, UnknownLocaleError

    try:
        contexts = getattr(Locale.parse(language.replace("-", "_")), table)
    except (UnknownLocaleError, ValueError):
        raise DataError(Option("locale"), f' takes a code such as "de" or "pt_BR"; got {language!r}.') from None
    for context in ("format", "stand-alone"):
        for width in ("abbreviated", "wide"):
            yield from contexts.get(context, {}).get(width, {}).items()
