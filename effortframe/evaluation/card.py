"""A backtest in a notebook: its scores, above its rows."""

from functools import partial

import polars as pl

from effortframe import notebook
from effortframe.display import amount, percent
from effortframe.errors import DataError, quietly
from effortframe.evaluation.score import score


def with_card(results: pl.DataFrame, cv: str, level: float) -> pl.DataFrame:
    """Set on this one frame, where a subclass would also show scores for `results.head()`, and change its type."""
    vars(results)["_repr_html_"] = partial(_card, results, cv, level)
    return results


def _card(results: pl.DataFrame, cv: str, level: float, **options: bool) -> str:
    rows = pl.DataFrame._repr_html_(results, **options)
    try:
        with quietly():
            scores = score(results).sort("log_error")
    except (DataError, pl.exceptions.ColumnNotFoundError):  # it was changed in place
        return rows
    table = {
        "Model": scores.to_series(),
        "Estimates": [f"{count:,}" for count in scores["n"]],
        "Typical miss": [f"\N{MULTIPLICATION SIGN}{factor:.2f}" for factor in scores["log_error"].exp()],
        "Mean absolute error": list(map(amount, scores["mae"])),
        "Within 25%": list(map(percent, scores["pred25"])),
        "Bias": [f"{bias:+z.0%}" for bias in scores["bias"].exp() - 1],
        f"In the {100 * level:g}% range": list(map(percent, scores["coverage"])),
    }
    key = (
        "Smallest miss first. The miss is the factor between estimate and actual, as a geometric mean; a bias above "
        "zero overestimates. score() has every measure, and compare() says whether the differences are real."
    )
    return notebook.card(f'Backtest, cv="{cv}"', notebook.table(pl.DataFrame(table)), notebook.paragraph(key), rows)
