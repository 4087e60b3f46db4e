"""Methods by name, so that one spelling serves Polars, SQL, TOML and the command line."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import MISSING, fields
from importlib import import_module
from numbers import Integral, Real
from typing import Any, Generic, TypeVar

from effortframe.errors import DataError, Option, unknown

Method = TypeVar("Method")

# A name, or a name with options: {"method": "knn", "k": 3}.
Spec = str | Mapping[str, Any]


class Registry(Generic[Method]):
    """Maps names to dataclasses of options, each given as "module.Class" and imported on first use."""

    def __init__(self, kind: str, package: str, **classes: str) -> None:
        self.kind, self._package, self._classes = kind, package, classes

    def __iter__(self) -> Iterator[str]:
        return iter(self._classes)

    def __getitem__(self, name: str) -> type[Method]:
        if (key := str(name).strip().casefold()) not in self._classes:
            raise unknown(self.kind, name, self._classes)
        module, _, attribute = self._classes[key].partition(".")
        found: type[Method] = getattr(import_module(f"{self._package}.{module}"), attribute)
        return found

    def create(self, spec: Spec, /, **options: Any) -> Method:
        """The method that `spec` describes. A misspelt name or option raises, with a suggestion."""
        options = {"method": spec, **options} if isinstance(spec, str) else {**self._mapping(spec), **options}
        name = options.pop("method")
        method: Any = self[name]
        known = {field.name: field for field in fields(method)}
        for option in options.keys() - known.keys():
            raise unknown(f"{name} option", option, known)
        for option, field in known.items():
            if option not in options and field.default is MISSING:
                raise DataError(f"The {self.kind} {name!r} needs the option {option!r}.")
        created: Method = method(**options)
        return created

    def _mapping(self, spec: object) -> Mapping[str, Any]:
        if not isinstance(spec, Mapping) or "method" not in spec:
            example = f"{{'method': {next(iter(self))!r}, ...}}"
            raise DataError(f"Give the {self.kind} as a name, or with its options as {example}; got {spec!r}.")
        return spec


def check_choice(option: str, value: object, choices: Sequence[str | None]) -> None:
    if value not in choices:
        raise unknown(option, value, [choice for choice in choices if choice is not None])


def check_count(option: str, value: object, least: int = 1) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise DataError(Option(option), f" must be a whole number of at least {least}; got {value!r}.")


def check_between(option: str, value: object, low: float, high: float = float("inf")) -> None:
    """Both ends are excluded."""
    if isinstance(value, bool) or not isinstance(value, Real) or not low < float(value) < high:
        bounds = f"above {low:g}" if high == float("inf") else f"between {low:g} and {high:g}"
        raise DataError(Option(option), f" must be a number {bounds}; got {value!r}.")


def is_period(value: object) -> bool:
    """
    >>> is_period("2w"), is_period("1mo"), is_period("epic")
    (True, True, False)
    """
    return bool(re.fullmatch(r"[1-9]\d{0,3}(d|w|mo|q|y)", str(value)))
