"""The verbs that estimate. Each fits a model to the history and asks it one question."""

from typing import Any

import polars as pl

from effortframe.data.names import Columns, Frame, eager
from effortframe.estimation.figures import Quantiles
from effortframe.estimation.fitted import Fitted, Vary
from effortframe.models import MODELS
from effortframe.models.base import ModelLike, as_model


def fit(
    history: Frame,
    features: Columns = None,
    model: ModelLike = "auto",
    *,
    others: Frame | None = None,
    label: str | None = None,
) -> Fitted:
    """Learn from a history once, to ask several questions of it.

    `features` defaults to `size` alone. `model` is a model such as `ef.Analogy(k=3)`, or its lower-case name. A past
    project with no effort or no size is left out, and counted in a warning and in `summary()`.

    `others` has other organisations' projects to borrow from, in the same units, with a column `source` that names
    each. The history may then be empty. `label` is the column of names that `analogues` shows.
    """
    return Fitted(eager(history, "The history"), features, as_model(model), others, label)


def estimate(
    history: Frame,
    new: Frame,
    features: Columns = None,
    model: ModelLike = "auto",
    *,
    level: float = 0.8,
    budget: float | str | None = None,
    quantiles: Quantiles = (),
    others: Frame | None = None,
) -> pl.DataFrame:
    """`new`, with each project's `estimate`, its range from `low` to `high`, the mean `expected`, and `notes`.

    The range holds the actual effort with probability `level`; it is null where the history is too short to say.
    `quantiles=[0.8]` adds `p80`, a budget that is enough 80% of the time. `budget`, a number or a column of `new`,
    adds `p_overrun`. Add up `expected`, never `estimate`: overruns are larger than underruns.

    `size_low` and `size_high` on `new` are the 10th and 90th percentile of a size that is not yet counted. `others`
    borrows from other organisations, as for `fit`, and adds `own_weight`.

    >>> history = pl.DataFrame({"size": [100, 200, 300], "effort": [1000, 2000, 3000]})
    >>> estimate(history, pl.DataFrame({"size": [250]}))["estimate"].round().to_list()
    [2500.0]
    """
    return fit(history, features, model, others=others).estimate(new, level=level, budget=budget, quantiles=quantiles)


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
    history: Frame,
    new: Frame,
    features: Columns = None,
    model: ModelLike = "auto",
    *,
    top: int | None = None,
    rest: bool = False,
    label: str | None = None,
    others: Frame | None = None,
) -> pl.DataFrame:
    """The past projects behind each estimate, one row per (`project_id`, `analogue_id`), most similar first.

    `adjusted_effort` is the analogue's effort at the new project's size, and the weights sum to 1. For `ef.Analogy`
    the estimate is the sum of `weight * adjusted_effort`, and a neighbour that the filter dropped has `kept` false and
    a `reason`. For `ef.Auto` every past project has a weight, and the estimate is the product of
    `adjusted_effort ** weight`.

    `top` keeps the few with the most weight. `rest` adds a last row, with no `analogue_id`, for all that is not
    listed, so that the list still gives the estimate; `top` is then 5 unless given. Where `others` carry weight, that
    row is always there. `name` is from the column `label`, by default `name`, `title` or `summary`.
    """
    return fit(history, features, model, others=others, label=label).analogues(new, top=top, rest=rest)


def what_if(
    history: Frame,
    new: Frame,
    features: Columns = None,
    model: ModelLike = "auto",
    *,
    vary: Vary,
    level: float = 0.8,
    others: Frame | None = None,
) -> pl.DataFrame:
    """One row per project and scenario, with its `estimate`, `low`, `high`, `change`, `outside` and `notes`.

    `vary` lists the values to try for each feature, and every combination is a scenario. `change` is against the
    project as it stands: 0.25 is a quarter more. It shows how past projects differed, not what a decision would cause.
    `outside` marks a scenario with a value that lies beyond those of the history.

    >>> history = pl.DataFrame({"size": [100, 200, 300], "effort": [1000, 2000, 3000]})
    >>> what_if(history, pl.DataFrame({"size": [200]}), vary={"size": [150, 250]})["change"].round(2).to_list()
    [-0.25, 0.25]
    """
    return fit(history, features, model, others=others).what_if(new, vary=vary, level=level)


def explain(
    history: Frame, new: Frame, features: Columns = None, model: ModelLike = "auto", *, others: Frame | None = None
) -> pl.DataFrame:
    """One row per project and feature, with its `value`, the `typical` one and a `factor`.

    A project's first row is the effort of the typical project, which has the history's medians and commonest
    categories. The other rows follow, largest effect first. The product of a project's factors is its estimate.
    For a guessed size, `width_share` is the share of the 80% range that counting it would remove. `notes` says when a
    factor rests on one past project.
    """
    return fit(history, features, model, others=others).explain(new)
