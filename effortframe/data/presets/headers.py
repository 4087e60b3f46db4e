"""Finding a preset's headers among an export's columns."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

from effortframe.data.names import as_list, find, resolve
from effortframe.errors import DataError

# A column's short name, and its header or the headers that it may have.
Headers = Mapping[str, str | Sequence[str]]


@lru_cache(4096)
def key(text: str) -> str:
    """Headers and statuses differ in case, line breaks, underscores and apostrophes."""
    return "".join(letter for letter in text.casefold() if letter.isalnum() or letter == "*")


def matching(names: Iterable[str], patterns: Iterable[str]) -> list[str]:
    """The names that fit a pattern, in the patterns' order. A star stands for any text.

    >>> matching(["Status", "Σ Time Spent", "WONT_FIX"], ["Won't *", "Σ *"])
    ['WONT_FIX', 'Σ Time Spent']
    """
    keys = {name: key(name) for name in names}
    fits = (re.compile(key(pattern).replace("*", ".*")).fullmatch for pattern in patterns)
    return list(dict.fromkeys(name for fit in fits for name, own in keys.items() if fit(own)))


def renames(columns: Sequence[str], known: Headers, headers: Headers) -> dict[str, str]:
    """The short name for each column that has one. The user's `headers` come before the `known` ones."""
    found: dict[str, str] = {}
    for name, own in headers.items():
        present = [header for header in as_list(own) if find(columns, header)]
        column = resolve(columns, (present or as_list(own) or [name])[0])
        if found.setdefault(column, name) != name:
            raise DataError(f"Column {column!r} cannot be both {found[column]} and {name}.")
    for name, usual in known.items():
        free = [column for column in columns if column not in found]
        matches = (
            match
            for header in (*as_list(usual), name)
            for match in [header] * (header in free) or matching(free, [header])
        )
        if name not in headers and (match := name if name in free else next(matches, None)):  # prepared before
            found[match] = name
    for name in set(found.values()).intersection(columns).difference(found):
        raise DataError(f"The frame has another column named {name!r}. Rename or drop it first.")
    return found
