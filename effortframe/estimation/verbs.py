"""The verbs that estimate. Each fits a model to the history and asks it one question."""

from typing import Any

import polars as pl

from effortframe.data.names import Columns, Frame, eager
from effortframe.estimation.fitted import Fitted, Quantiles
from effortframe.models import MODELS
from effortframe.models.base import ModelLike, as_model


def fit(history: Frame, features: Columns = None, model: ModelLike = "auto") -> Fitted:
    """Learn from a history once, to ask several questions of it.

    `features` defaults to `size` alone. `model` is a model such as `ef.Analogy(k=3)`, or its lower-case name. A past
    project with no effort or no size is left out, and counted in a warning and in `summary()`.
    """
    return Fitted(eager(history, "The history"), features, as_model(model))


def estimate(
    history: Frame,
    new: Frame,
    features: Columns = None,
    model: ModelLike = "auto",
    *,
    level: float = 0.8,
    budget: float | str | None = None,
    quantiles: Quantiles = (),
) -> pl.DataFrame:
    """`new`, with each project's `estimate`, its range from `low` to `high`, the mean `expected`, and `notes`.

    The range holds the actual effort with probability `level`; it is null where the history is too short to say.
    `quantiles=[0.8]` adds `p80`, a budget that is enough 80% of the time. `budget`, a number or a column of `new`,
    adds `p_overrun`. Add up `expected`, never `estimate`: overruns are larger than underruns.

    >>> history = pl.DataFrame({"size": [100, 200, 300], "effort": [1000, 2000, 3000]})
    >>> estimate(history, pl.DataFrame({"size": [250]}))["estimate"].round().to_list()
    [2500.0]
    """
    return fit(history, features, model).estimate(new, level=level, budget=budget, quantiles=quantiles)


def analogy(
    history: Frame,
    new: Frame,
    features: Columns = None,
    *,
    level: float = 0.8,
    budget: float | str | None = None,
    quantiles: Quantiles = (),
    **options: Any,
) -> pl.DataFrame:
    """`estimate` with `ef.Analogy(**options)`."""
    return estimate(
        history, new, features, MODELS.create("analogy", **options), level=level, budget=budget, quantiles=quantiles
    )


def analogues(
    history: Frame, new: Frame, features: Columns = None, model: ModelLike = "auto", *, top: int | None = None
) -> pl.DataFrame:
    """The past projects behind each estimate, one row per (`project_id`, `analogue_id`), most similar first.

    `adjusted_effort` is the analogue's effort at the new project's size, and the weights sum to 1. For `ef.Analogy`
    the estimate is the sum of `weight * adjusted_effort`, and a neighbour that the filter dropped has `kept` false and
    a `reason`. For `ef.Auto` every past project has a weight, and the estimate is the product of
    `adjusted_effort ** weight`. `top` keeps only the most similar few.
    """
    return fit(history, features, model).analogues(new, top=top)


def explain(history: Frame, new: Frame, features: Columns = None, model: ModelLike = "auto") -> pl.DataFrame:
    """One row per project and feature, with its `value`, the `typical` one and a `factor`.

    A project's first row is the effort of the typical project, which has the history's medians and commonest
    categories. The other rows follow, largest effect first. The product of a project's factors is its estimate.
    """
    return fit(history, features, model).explain(new)


def portfolio(
    history: Frame,
    new: Frame,
    features: Columns = None,
    model: ModelLike = "auto",
    *,
    level: float = 0.8,
    budget: float | None = None,
    quantiles: Quantiles = (),
) -> pl.DataFrame:
    """The total effort of all the projects in `new`, as one row with the columns that `estimate` adds.

    The range allows for the error that the projects share. `estimate` is about the total's median, which is usually
    above `sum_of_estimates`.
    """
    return fit(history, features, model).portfolio(new, level=level, budget=budget, quantiles=quantiles)
