"""What some work totals."""

import polars as pl

from effortframe.data.names import Columns, Frame
from effortframe.estimation.figures import Quantiles
from effortframe.estimation.verbs import fit
from effortframe.models.base import ModelLike


def portfolio(
    history: Frame,
    new: Frame,
    features: Columns = None,
    model: ModelLike = "auto",
    *,
    by: Columns = None,
    total: bool = False,
    level: float = 0.8,
    budget: float | str | None = None,
    quantiles: Quantiles = (),
    others: Frame | None = None,
) -> pl.DataFrame:
    """The total effort of the projects in `new`, with the columns that `estimate` adds: one row, or one for each group.

    The range allows for the error that the projects share. `estimate` is about the total's median, which is usually
    above `sum_of_estimates`. A project whose `finished` is true counts at its effort, and a running one at no less than
    it has `spent`; `remaining` is then what is still to come.

    `by` names the columns that make groups, such as an epic. `total` adds a last row for all of them together, from the
    same draws. `budget` is a number, which each row is held against, or a column of budgets to add up.
    """
    fitted = fit(history, features, model, others=others)
    return fitted.portfolio(new, by=by, total=total, level=level, budget=budget, quantiles=quantiles)
