"""The exception types, and the phrases that their messages share."""

import difflib
import inspect
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from itertools import islice
from typing import Self

_NO_VALUE = object()


@dataclass(frozen=True)
class Option:
    """An option that a message names, so that each interface can spell it its own way.

    `value` is the one to suggest, or `...` for the user's own. `of` is the call that takes the option, if that is not
    the one that failed: `"prepare"`, `"read"`, `"connect"`, or `"model"` for an option of any model.

    >>> print(Option("features"), Option("size", ..., of="prepare"), Option("invalid", "drop"))
    `features` prepare(size=...) invalid="drop"
    """

    name: str
    value: object = _NO_VALUE
    of: str | None = None

    @property
    def has_value(self) -> bool:
        return self.value is not _NO_VALUE

    def __str__(self) -> str:
        if not self.has_value:
            return f"`{self.name}`"
        value = "..." if self.value is ... else f'"{self.value}"' if isinstance(self.value, str) else repr(self.value)
        call = {"prepare": "prepare({})", "model": "ef.Auto({})"}.get(self.of or "", "{}")
        return call.format(f"{self.name}={value}")


class Message(Exception):
    """Text, options and other messages, in order; and the `column` and project `ids` that they are about."""

    def __init__(self, *parts: "str | Option | Message", column: str | None = None, ids: Iterable[object] = ()) -> None:
        self._clauses = parts
        inner = [part for part in parts if isinstance(part, Message)]
        self.parts: tuple[str | Option, ...] = tuple(
            piece for part in parts for piece in (part.parts if isinstance(part, Message) else [part])
        )
        self.column: str | None = column or next((part.column for part in inner if part.column), None)
        self.ids: tuple[object, ...] = tuple(ids) or next((part.ids for part in inner if part.ids), ())
        super().__init__(self.worded(str))

    @property
    def options(self) -> list[Option]:
        return [part for part in self.parts if isinstance(part, Option)]

    def worded(self, spell: Callable[[Option], str]) -> str:
        return "".join(part if isinstance(part, str) else spell(part) for part in self.parts)

    def spelt(self, spell: Callable[[Option], str]) -> Self:
        """The same message, which prints in another interface's spelling."""
        message = self._with(self._clauses)
        message.args = (self.worded(spell),)
        return message

    def with_options(self, change: Callable[[Option], Option]) -> Self:
        return self._with(change(part) if isinstance(part, Option) else part for part in self.parts)

    def without(self, name: str) -> Self:
        """Where an option does not apply: leaves out each inner message that names it."""

        def names_it(part: object) -> bool:
            return isinstance(part, Message) and any(getattr(each, "name", None) == name for each in part._clauses)

        kept = (part for part in self._clauses if not names_it(part))
        return self._with(part.without(name) if isinstance(part, Message) else part for part in kept)

    def _with(self, parts: "Iterable[str | Option | Message]") -> Self:
        return type(self)(*parts, column=self.column, ids=self.ids)


class DataError(Message, ValueError):
    """The data or the options cannot give a right answer. The message says how to mend them."""


class DataWarning(Message, UserWarning):
    """The answer stands, but something about the data deserves a look."""


class FlatteryWarning(DataWarning):
    """A backtest's scores are likely to be better than real estimates will be."""


_collector: ContextVar[list[DataWarning] | None] = ContextVar("collector", default=None)


def warn(*parts: str | Option | Message, column: str | None = None, ids: Iterable[object] = ()) -> None:
    """Issue a `DataWarning` that points at the caller's own line. One that was collected is issued as it is."""
    whole = parts[0] if len(parts) == 1 else None
    warning = whole if isinstance(whole, DataWarning) else DataWarning(*parts, column=column, ids=ids)
    if (collected := _collector.get()) is not None:
        collected.append(warning)
        return
    frame, depth = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] in ("effortframe", "functools", "contextlib"):
        frame, depth = frame.f_back, depth + 1
    warnings.warn(warning, stacklevel=depth)


@contextmanager
def quietly() -> Iterator[list[DataWarning]]:
    """Collect what `warn` is given instead of issuing it. Unlike warning filters, this is safe in threads."""
    collected: list[DataWarning] = []
    token = _collector.set(collected)
    try:
        yield collected
    finally:
        _collector.reset(token)


def distinct(messages: Iterable[DataWarning]) -> list[DataWarning]:
    """Each once, in order."""
    return list({str(message): message for message in messages}.values())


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


def unknown(kind: str, name: object, known: Iterable[str], most: int = 20) -> DataError:
    """The error for a misspelt name, with the first few of those that are known.

    >>> print(unknown("method", "knm", ["knn", "mean"]))
    There is no method 'knm'. Did you mean 'knn'? Available: 'knn', 'mean'.
    """
    names = {option.casefold(): option for option in known}
    close = difflib.get_close_matches(str(name).casefold(), names, n=1)
    hint = f" Did you mean {names[close[0]]!r}?" if close else ""
    available = f" Available: {listing(map(repr, names.values()), most=most) or 'none'}." if most else ""
    column = str(name) if kind == "column" else None
    return DataError(f"There is no {kind} {name!r}.{hint}{available}", column=column)
