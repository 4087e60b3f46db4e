"""The columns of a result, read from a distribution."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from effortframe.core.arrays import Floats
from effortframe.data.encoding import positive_column
from effortframe.data.names import find
from effortframe.data.projects import Projects
from effortframe.registry import check_between
from effortframe.uncertainty.distribution import Distribution

Quantiles = float | Sequence[float]
REMAINING = ("remaining", "remaining_low", "remaining_high")


def figures(
    distribution: Distribution,
    level: float,
    quantiles: Mapping[str, float],
    budget: Floats | float | None,
    mean: Floats | None = None,
) -> dict[str, Floats]:
    """The columns that every estimate and every total has. A total's `mean` is the sum of its parts', exactly."""
    low, high = distribution.interval(level)
    expected = distribution.mean() if mean is None else mean
    columns = {"estimate": distribution.point, "low": low, "high": high, "expected": expected}
    columns |= {name: distribution.quantile(probability) for name, probability in quantiles.items()}
    return columns if budget is None else columns | {"p_overrun": distribution.survival(budget)}


def quantile_names(quantiles: Quantiles) -> dict[str, float]:
    """0.8 becomes the column p80."""
    probabilities = list(quantiles) if isinstance(quantiles, Sequence) else [quantiles]
    for probability in probabilities:
        check_between("quantiles", probability, 0, 1)
    return {f"p{100 * probability:g}": probability for probability in probabilities}


def budgets(budget: float | str, projects: Projects) -> Floats:
    if not isinstance(budget, str):
        check_between("budget", budget, 0)
        return np.full(len(projects), float(budget))
    return positive_column(projects, budget, gaps=True)


def has_progress(frame: pl.DataFrame, projects: Projects) -> bool:
    """Whether a result should say what remains."""
    return bool(find(frame.columns, "spent") or find(frame.columns, "finished") or projects.outcome.at_least.any())
