"""A fitted model in a notebook."""

from contextlib import suppress
from typing import TYPE_CHECKING

import numpy as np

from effortframe import notebook
from effortframe.display import amount, percent, shortened
from effortframe.errors import DataError, counted, listing

if TYPE_CHECKING:
    from effortframe.estimation.fitted import Fitted

MOST_TERMS = 30
_COUNTS = {
    "left_out": "Left out, with no effort or size",
    "unfinished": "Unfinished, taken as lower bounds",
    "copies": "Copies, counted once",
    "without_size": "Without a size",
    "incomplete_dropped": "Dropped for gaps",
    "gaps": "Gaps in the features",
}


def card(fitted: "Fitted") -> str:
    summary, pipeline = fitted.summary(), fitted.learnt.main
    facts = {"Features": listing((f"{name} ({kind})" for name, kind in summary["kinds"].items()), most=20) or "none"}
    if len(effort := pipeline.history.effort[: summary["projects"]]):  # any that it borrowed come after
        facts["Past efforts"] = f"{amount(effort.min())} to {amount(effort.max())}, median {amount(np.median(effort))}"
    if len(ratio := np.abs(pipeline.held_out.errors.ratio)):
        half, most = map(amount, np.exp(np.quantile(ratio, [0.5, 0.8])))
        facts["Misses on past projects"] = (
            f"{percent(0.5)} within a factor of {half}, and {percent(0.8)} within {most}, each without its own effort. "
            "A backtest is stricter."
        )
    facts |= {words: f"{summary[name]:,}" for name, words in _COUNTS.items() if summary[name]}
    for name, value in summary.items():
        if name not in (*_COUNTS, "model", "features", "kinds", "projects") and (text := _brief(value)):
            facts[name.replace("_", " ").capitalize()] = text
    parts = [notebook.facts(facts)]
    with suppress(DataError):  # not every model has coefficients
        terms = fitted.coefficients
        parts.append(notebook.table(terms.head(MOST_TERMS)))
        if terms.height > MOST_TERMS:
            parts.append(notebook.paragraph(f"`coefficients` has all {terms.height:,} terms."))
    return notebook.card(f"{fitted.model!r}, fitted to {counted(summary['projects'], 'project')}", *parts)


def _brief(value: object) -> str:
    """Nothing for what needs more than a line."""
    if isinstance(value, dict):
        return listing((f"{shortened(name)}: {_brief(each)}" for name, each in value.items()), most=12)
    if isinstance(value, list):
        return listing(map(_brief, value), most=12)
    if isinstance(value, bool):
        return "yes" if value else "no"
    return amount(value) if isinstance(value, float) else str(value) if isinstance(value, str | int) else ""
