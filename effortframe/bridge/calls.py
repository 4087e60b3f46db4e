"""What a macro was asked, as the arguments of a Python verb."""

import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from inspect import Parameter, signature
from typing import Any

import polars as pl

from effortframe.data.prepare import prepare
from effortframe.errors import DataError, unknown
from effortframe.estimation.percentiles import productivity
from effortframe.estimation.verbs import analogues, analogy, estimate, explain, fit, portfolio
from effortframe.evaluation.backtest import backtest
from effortframe.evaluation.compare import compare
from effortframe.evaluation.imputers import compare_imputers
from effortframe.evaluation.score import score
from effortframe.imputation.ampute import ampute
from effortframe.imputation.impute import impute, imputed_cells
from effortframe.imputation.missingness import Missingness, missingness
from effortframe.outliers.flag import drop_outliers, flag_outliers
from effortframe.outliers.mantel import mantel_test
from effortframe.quality_rules.verbs import quality

TABLES = ("source", "new", "donors", "bids")
_VERBS: dict[str, Callable[..., Any]] = {
    verb.__name__: verb
    for verb in (
        *(prepare, quality, missingness, impute, imputed_cells, ampute, compare_imputers),
        *(flag_outliers, drop_outliers, mantel_test),
        *(fit, estimate, analogy, analogues, explain, portfolio, productivity),
        *(backtest, score, compare),
    )
}


def _summary(found: Missingness) -> pl.DataFrame:
    figures = {name: value for name, value in vars(found).items() if isinstance(value, str | int | float)}
    return pl.DataFrame([figures | {"little_p_value": found.little.p_value if found.little else None}])


# The macros whose verb returns an object: the verb, and the table to take from it.
_PARTS: dict[str, tuple[str, Callable[[Any], pl.DataFrame]]] = {
    "missingness": ("missingness", lambda found: found.columns),
    "missingness_patterns": ("missingness", lambda found: found.patterns),
    "missingness_summary": ("missingness", _summary),
    "fit": ("fit", lambda fitted: fitted.coefficients),
}


@dataclass(frozen=True)
class Call:
    macro: str
    tables: dict[str, str]  # by the verb's argument
    options: dict[str, Any]

    @classmethod
    def parse(cls, request: str) -> "Call":
        macro, arguments, extra = json.loads(request)
        if not isinstance(extra, dict | None):
            raise DataError(f"`options` must be a struct, such as {{k: 5}}; got {extra!r}.")
        options = {name: value for name, value in arguments.items() if value is not None or name in TABLES[:2]}
        for name in options.keys() & (extra or {}):
            raise DataError(f"`{name}` is given twice: by itself, and in `options`.")
        options |= extra or {}
        _refuse_padded_structs(options)
        tables = {name: options.pop(name) for name in TABLES if name in options}
        for name, table in tables.items():
            if not isinstance(table, str):
                raise DataError(f"`{name}` must be the name of a table, view or CTE, in quotes; got {table!r}.")
        return cls(macro, tables, _routed(macro, options))

    def run(self, frames: Mapping[str, pl.DataFrame]) -> pl.DataFrame:
        others = {name: frame for name, frame in frames.items() if name != "source"}
        result = _verb(self.macro)(frames["source"], **others, **self.options)
        table: pl.DataFrame = _PARTS[self.macro][1](result) if self.macro in _PARTS else result
        return table

    def words(self) -> Iterator[str]:
        """Every piece of text in the options, since any of them may name a column."""
        return (part for part in _parts(list(self.options.values())) if isinstance(part, str))


def _verb(macro: str) -> Callable[..., Any]:
    return _VERBS[_PARTS[macro][0] if macro in _PARTS else macro]


def _routed(macro: str, options: dict[str, Any]) -> dict[str, Any]:
    """Options that the verb does not take belong to its model."""
    parameters = signature(_verb(macro)).parameters
    if any(parameter.kind == Parameter.VAR_KEYWORD for parameter in parameters.values()):
        return options
    own = {name: value for name, value in options.items() if name in parameters}
    if rest := {name: value for name, value in options.items() if name not in own}:
        argument = next((name for name in ("model", "models") if name in parameters), "")
        model = own.get(argument, parameters[argument].default) if argument else None
        model = {"method": model} if isinstance(model, str) else model
        if not isinstance(model, dict) or "method" not in model:
            raise unknown(f"{macro} option", next(iter(rest)), list(parameters)[1:])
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
