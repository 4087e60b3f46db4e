"""The exception types, and the phrases that their messages share."""

import difflib
import inspect
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import islice

_collector: ContextVar[list[str] | None] = ContextVar("collector", default=None)


class DataError(ValueError):
    """The data or the options cannot give a right answer. The message says how to mend them."""


class DataWarning(UserWarning):
    """The answer stands, but something about the data deserves a look."""


def warn(message: str) -> None:
    """Issue a `DataWarning` that points at the caller's own line."""
    if (collected := _collector.get()) is not None:
        collected.append(message)
        return
    frame, depth = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] in ("effortframe", "functools", "contextlib"):
        frame, depth = frame.f_back, depth + 1
    warnings.warn(message, DataWarning, stacklevel=depth)


@contextmanager
def quietly() -> Iterator[list[str]]:
    """Collect the messages of `warn` instead of issuing them. Unlike warning filters, this is safe in threads."""
    collected: list[str] = []
    token = _collector.set(collected)
    try:
        yield collected
    finally:
        _collector.reset(token)


def listing(items: Iterable[object], total: int | None = None, most: int = 5) -> str:
    """The first few items, and how many more there are.

    >>> listing(range(8), most=3)
    '0, 1, 2 and 5 more'
    """
    rest = iter(items)
    shown = [str(item) for item in islice(rest, most)]
    hidden = sum(1 for _ in rest) if total is None else total - len(shown)
    return ", ".join(shown) + (f" and {hidden:,} more" if hidden > 0 else "")


def counted(n: int, noun: str) -> str:
    """
    >>> counted(1, "project"), counted(1200, "row")
    ('1 project', '1,200 rows')
    """
    return f"{n:,} {noun}{'' if n == 1 else 's'}"


def unknown(kind: str, name: object, known: Iterable[str]) -> DataError:
    """The error for a misspelt name.

    >>> print(unknown("method", "knm", ["knn", "mean"]))
    There is no method 'knm'. Did you mean 'knn'? Available: 'knn', 'mean'.
    """
    names = {option.casefold(): option for option in known}
    close = difflib.get_close_matches(str(name).casefold(), names, n=1)
    hint = f" Did you mean {names[close[0]]!r}?" if close else ""
    available = listing(map(repr, names.values()), most=20) or "none"
    return DataError(f"There is no {kind} {name!r}.{hint} Available: {available}.")
