"""What a verb is: a typed function and its line in `verbs.py`. Every interface reads its options from here."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass, field
from datetime import date, datetime
from functools import cached_property
from inspect import Parameter, signature
from pkgutil import resolve_name
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin

import polars as pl

Options = Mapping[str, Any]


@dataclass(frozen=True)
class Verb:
    """docs/architecture.md has the notation of `columns`. Nothing is imported until the function is needed."""

    path: str  # "module:function", within the package
    returns: str  # in words, for the reference and for --help
    columns: str | Callable[[Options], str]  # of the result, which SQL must know before the verb runs
    _: KW_ONLY
    reads: str = ""  # an option, without which it reads every column
    reorders: bool = False  # it repeats or reorders the rows of `table.*`; any verb may leave some out
    defaults: Options = field(default_factory=dict)  # in SQL and at a shell, where only `table` is returned
    table: Callable[[Any], pl.DataFrame] = lambda result: result  # from a result that is an object

    @property
    def name(self) -> str:
        return self.path.partition(":")[2]

    @cached_property
    def function(self) -> Callable[..., Any]:
        function: Callable[..., Any] = resolve_name(f"effortframe.{self.path}")
        return function

    @cached_property
    def parameters(self) -> dict[str, Parameter]:
        """All but the first, which is the frame, and `**options`."""
        later = list(signature(self.function).parameters.values())[1:]
        return {parameter.name: parameter for parameter in later if parameter.kind != Parameter.VAR_KEYWORD}

    @cached_property
    def passes_options_on(self) -> bool:
        """Whether it takes `**options`, for its method."""
        return any(each.kind == Parameter.VAR_KEYWORD for each in signature(self.function).parameters.values())

    @cached_property
    def tables(self) -> list[str]:
        """The parameters that take a frame."""
        return [name for name in self.parameters if pl.DataFrame in self.kinds(name)]

    @property
    def new(self) -> str | None:
        """The table of work to be estimated: the one that has no default."""
        return next((name for name in self.tables if self.parameters[name].default is Parameter.empty), None)

    def kinds(self, name: str) -> set[Any]:
        """The types in a parameter's annotation: `Sequence[str] | None` has Sequence, str and NoneType."""
        return set(kinds_in(self.parameters[name].annotation)) if name in self.parameters else set()

    def typed(self, options: Options) -> dict[str, Any]:
        """Options from SQL or a shell, where a date arrives as text."""
        return {name: _dated(value) if date in self.kinds(name) else value for name, value in options.items()}


def kinds_in(annotation: Any) -> Iterator[Any]:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin not in (Union, UnionType):
        yield str if origin is Literal else origin or annotation
    for argument in () if origin is Literal else arguments:
        yield from () if isinstance(argument, list) else kinds_in(argument)


def _dated(value: Any) -> Any:
    """
    >>> _dated(["2024-12-24", "2024-12-25 00:00:00", "due"])
    [datetime.date(2024, 12, 24), datetime.date(2024, 12, 25), 'due']
    """
    if isinstance(value, list):
        return list(map(_dated, value))
    if isinstance(value, str) and re.match(r"\d{4}-\d\d-\d\d", value):
        with suppress(ValueError):  # the verb says what is wrong with it
            return datetime.fromisoformat(value).date()
    return value
