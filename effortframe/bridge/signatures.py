"""Writes each verb's macro. Its parameters are the function's own, with `source` for the frame."""

from functools import cache
from inspect import Parameter

from effortframe.database import identifier, literal, script
from effortframe.verbs import MACROS

# A call may give its arguments by position, so these keep the places that they had in the first release, before
# `options`. Whatever else their functions take comes after it.
_RELEASED = {
    "prepare": "id effort size start finish categorical ordinal invalid",
    "quality": "rules",
    **dict.fromkeys(["missingness", "missingness_patterns"], "features"),
    "missingness_summary": "features mechanism",
    **dict.fromkeys(["impute", "imputed_cells"], "features method donors seed"),
    "ampute": "features share mechanism pattern driver seed",
    "compare_imputers": "features methods share repeats seed",
    **dict.fromkeys(["flag_outliers", "drop_outliers"], "features method log seed"),
    "mantel_test": "features permutations log seed",
    **dict.fromkeys(["estimate", "portfolio"], "new features model level budget quantiles"),
    "analogy": "new features level budget quantiles k",
    "analogues": "new features model top",
    "explain": "new features model",
    "productivity": "by min_count bids bid",
    "fit": "features model",
    "backtest": "features models cv folds repeats level seed",
    "score": "by",
    "compare": "baseline metric alpha",
}


def parameters(macro: str) -> list[str]:
    """
    >>> parameters("missingness")
    ['source', 'features', 'options', 'mechanism']
    """
    own = MACROS[macro].parameters
    return list(dict.fromkeys(["source", *(_RELEASED[macro].split() if macro in _RELEASED else own), "options", *own]))


@cache
def definitions() -> str:
    return "".join(map(_definition, MACROS))


def _definition(macro: str) -> str:
    names = parameters(macro)
    required = ["source", *(name for name, each in MACROS[macro].parameters.items() if each.default is Parameter.empty)]
    leading = next(place for place, name in enumerate(names) if name not in required)
    return script(
        "macro.sql",
        name=identifier(macro),
        verb=literal(macro),
        parameters=", ".join(identifier(name) + " := NULL" * (place >= leading) for place, name in enumerate(names)),
        arguments=", ".join(f"{literal(name)}: {identifier(name)}" for name in names if name != "options"),
    )
