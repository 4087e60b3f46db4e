"""What a macro was asked, as the arguments of a Python verb."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from inspect import Parameter
from pathlib import Path
from typing import Any

import polars as pl

from effortframe.errors import DataError, Option, unknown
from effortframe.estimation import saving
from effortframe.io.archive import is_archive
from effortframe.verb import Verb
from effortframe.verbs import MACROS


@dataclass(frozen=True)
class Call:
    macro: str
    tables: dict[str, str]  # by the verb's argument
    options: dict[str, Any]

    @classmethod
    def parse(cls, request: str) -> "Call":
        macro, arguments, extra = json.loads(request)
        verb = MACROS[macro]
        if not isinstance(extra, dict | None):
            raise DataError(Option("options"), f" must be a struct, such as {{k: 5}}; got {extra!r}.")
        options = {
            name: value for name, value in arguments.items() if value is not None or name in ("source", verb.new)
        }
        for name in options.keys() & (extra or {}):
            raise DataError(Option(name), " is given twice: by itself, and in ", Option("options"), ".")
        options = {**verb.defaults, **options, **(extra or {})}
        for name, parameter in verb.parameters.items():
            if parameter.default is Parameter.empty and name not in options:
                raise DataError(f"{macro} needs ", Option(name), ".")
        _refuse_padded_structs(options)
        tables = {name: options.pop(name) for name in ("source", *verb.tables) if name in options}
        for name, table in tables.items():
            if not isinstance(table, str):
                raise DataError(Option(name), f" must be the name of a table, view or CTE, in quotes; got {table!r}.")
        return cls(macro, tables, _routed(verb, verb.typed(options)))

    @property
    def verb(self) -> Verb:
        return MACROS[self.macro]

    @property
    def saved(self) -> str | None:
        """The file of a saved model, if that stands where the history would."""
        source = self.tables["source"]
        return source if Path(source).suffix and is_archive(source) else None

    @property
    def saved_tables(self) -> Mapping[str, pl.DataFrame]:
        return saving.opened(self.saved).tables if self.saved else {}

    def run(self, frames: Mapping[str, pl.DataFrame]) -> pl.DataFrame:
        others = {name: frame for name, frame in frames.items() if name != "source"}
        if self.saved:
            return saving.ask(saving.load(self.saved), self.verb, others | self.options)
        return self.verb.table(self.verb.function(frames["source"], **others, **self.options))

    def words(self) -> Iterator[str]:
        """Every piece of text in the options, since any of them may name a column."""
        held = [name for table in self.saved_tables.values() for name in table.columns]
        return (part for part in _parts([*self.options.values(), *held]) if isinstance(part, str))


def _routed(verb: Verb, options: dict[str, Any]) -> dict[str, Any]:
    """Options that the verb does not take belong to its model."""
    if verb.passes_options_on:
        return options
    own = {name: value for name, value in options.items() if name in verb.parameters}
    if rest := {name: value for name, value in options.items() if name not in own}:
        argument = next((name for name in ("model", "models") if name in verb.parameters), "")
        model = own.get(argument, verb.parameters[argument].default) if argument else None
        model = {"method": model} if isinstance(model, str) else model
        if not isinstance(model, dict) or "method" not in model:
            raise unknown(f"{verb.name} option", next(iter(rest)), verb.parameters)
        own[argument] = model | rest
    return own


def _parts(value: Any) -> Iterator[Any]:
    yield value
    for part in [*value, *value.values()] if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _parts(part)


def _refuse_padded_structs(options: dict[str, Any]) -> None:
    """DuckDB gives the structs of a list each other's fields, as NULL, and NULL is a setting: `trim: NULL`."""
    for listed in (part for part in _parts(options) if isinstance(part, list) and len(part) > 1):
        if any(isinstance(item, dict) and None in _parts(item) for item in listed):
            raise DataError(
                "The structs of a list must all have the same fields. Name each one instead: "
                "{near: {method: 'analogy', k: 3}, linear: 'regression'}."
            )
