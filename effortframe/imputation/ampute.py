"""Makes gaps on purpose, to test methods on data whose true values are known."""

from typing import Literal

import numpy as np
import polars as pl

from effortframe.core.arrays import Bools, Floats, ranks
from effortframe.data.encoding import encode
from effortframe.data.keyed_draws import keys, uniform
from effortframe.data.names import Columns, Frame, chosen, descriptive, eager, find, resolve, values_of
from effortframe.errors import DataError, Option
from effortframe.registry import check_between, check_choice, check_count

Mechanism = Literal["mcar", "mar", "nonignorable"]
Pattern = Literal["univariate", "monotone", "arbitrary"]


def ampute(
    frame: Frame,
    features: Columns = None,
    *,
    share: float = 0.2,
    mechanism: Mechanism = "mcar",
    pattern: Pattern = "arbitrary",
    driver: str | None = None,
    seed: int = 0,
) -> pl.DataFrame:
    """Hide `share` of the observed cells in `features`, which default to the columns without a role.

    Under `"mcar"` every cell is as likely to go. Under `"mar"` the odds rise twenty-fold from the lowest to the highest
    value of `driver` (by default effort, or else size), and under `"nonignorable"` with the hidden value itself.
    `"univariate"` hides cells in the first feature alone. With `"monotone"`, a row that loses one feature loses all
    the later ones.

    >>> ampute(pl.DataFrame({"team": range(10)}), share=0.3)["team"].null_count()
    3
    """
    check_between("share", share, 0, 1)
    check_choice("mechanism", mechanism, ("mcar", "mar", "nonignorable"))
    check_choice("pattern", pattern, ("univariate", "monotone", "arbitrary"))
    check_count("seed", seed, least=0)
    frame = eager(frame)
    size = find(frame.columns, "size")
    names = (
        chosen(frame, features)
        if features is not None
        else [name for name in descriptive(frame) if name not in (size, driver)]
    )
    if not names:
        raise DataError("There is no column to make gaps in. Name some in ", Option("features"), ".")
    names = names[:1] if pattern == "univariate" else names
    projects = encode(frame, names)
    values = projects.values[:, projects.listed]
    causes = values if mechanism == "nonignorable" else np.zeros(values.shape)
    if mechanism == "mar":
        driver = resolve(frame.columns, driver or find(frame.columns, "effort") or "size")
        if driver in names:
            raise DataError(
                f"Under MAR the driver {driver!r} must stay observed. Name another with ", Option("driver"), "."
            )
        causes = causes + encode(frame, [driver]).values
    row_keys = keys(projects)
    draws = np.column_stack([uniform(row_keys, seed, 7, column) for column in projects.listed])
    # Taking the least exponential draws over their rates samples without replacement, in proportion to the rates.
    turn = -np.log1p(-draws) / 20 ** np.column_stack([ranks(cause) for cause in causes.T])
    hidden = _monotone(turn[:, -1], share, len(names)) if pattern == "monotone" else _arbitrary(turn, values, share)
    hidden = hidden[projects.source_order]
    return frame.with_columns(
        values_of(frame, name).set(pl.Series(gone), None).alias(name)
        for name, gone in zip(names, hidden.T, strict=True)
    )


def _arbitrary(turn: Floats, values: Floats, share: float) -> Bools:
    turn = np.where(np.isnan(values), np.inf, turn)
    place = turn.argsort(axis=0).argsort(axis=0)
    return np.asarray(place < np.round(share * np.isfinite(turn).sum(axis=0)))


def _monotone(turn: Floats, share: float, width: int) -> Bools:
    steps = (2 * np.arange(1, width + 1) - width - 1) / (width + 1)
    counts = np.round(len(turn) * (share + min(share, 1 - share) * steps))
    return np.asarray(turn.argsort().argsort()[:, None] < counts)
