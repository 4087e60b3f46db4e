"""Spots what makes a backtest flatter: steps run before the split, and errors too small to be honest."""

import numpy as np
import polars as pl

from effortframe.core.arrays import Floats, ranks
from effortframe.data.leaks import ALL_BUT_A_FEW
from effortframe.data.marks import dropped_outliers, imputed_lists
from effortframe.data.names import FLAGGED, has_own
from effortframe.data.projects import Projects
from effortframe.errors import DataError, FlatteryWarning, Option, warn
from effortframe.estimation.notes import EXACT, EXACT_FROM
from effortframe.models.base import Model


def warn_of_earlier_steps(frame: pl.DataFrame) -> None:
    if (lists := imputed_lists(frame)) is not None and lists.list.len().sum():
        warn(
            FlatteryWarning(
                "This frame was imputed before the backtest, so held-out projects helped to fill the history and the "
                "scores will flatter. Backtest the frame with its gaps, and put the step in the model: ",
                Option("impute", "knn", of="model"),
                ".",
            )
        )
    if has_own(frame, FLAGGED) or dropped_outliers(frame) is not None:
        warn(
            FlatteryWarning(
                "Outliers were flagged before the backtest. If any were removed, the hardest projects go unscored and "
                "the scores will flatter. Backtest all rows, and put the step in the model: ",
                Option("outliers", "cooks", of="model"),
                ".",
            )
        )


def refuse_exact(held: Projects, estimate: Floats, model: Model) -> None:
    """No formula that `refuse_leaks` knows may fit, and yet nobody estimates nearly all projects to a few percent."""
    error = np.abs(np.log(estimate / held.effort))[~np.isnan(estimate)]
    if model.known or len(error) < EXACT_FROM or not np.ptp(held.effort):
        return
    if np.quantile(error, ALL_BUT_A_FEW) < 3 * EXACT and np.median(error) < EXACT:
        name = _likeliest_leak(held, model)
        raise DataError(
            f"The model {model.name!r} missed by only {np.median(error):.1%} in the backtest, so a column gives the "
            f"effort away, most likely {name!r}. Leave it out; if it really is known beforehand, say so with ",
            Option("known", [name], of="model"),
            ".",
            column=name,
        )


def _likeliest_leak(held: Projects, model: Model) -> str:
    """The column that best orders the efforts, or their rates."""
    if not model.reads_features or held.is_size.all():
        return next(iter(model.other_columns[::-1]), "size")
    targets = [ranks(held.effort), ranks(held.effort / held.size)]

    def strength(column: int) -> float:
        own = held.values[:, column]
        codes = np.fmax(own + 1, 0).astype(np.intp) if held.is_category[column] else (ranks(own) * 10).astype(np.intp)
        count = np.maximum(np.bincount(codes), 1)
        return max(float((np.bincount(codes, target - 0.5) ** 2 / count).sum()) for target in targets)

    return held.names[max(np.flatnonzero(~held.is_size).tolist(), key=strength)]
