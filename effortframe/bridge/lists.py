"""The SQL functions over lists, for GROUP BY. Each takes arrays in which a gap is NaN."""

from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa

from effortframe import metrics
from effortframe.core import arrays, significance
from effortframe.core.arrays import Floats
from effortframe.errors import DataError
from effortframe.registry import check_between


def robust_z(numbers: Floats) -> list[float | None]:
    scores, seen = np.full(len(numbers), np.nan), ~np.isnan(numbers)
    if seen.any():
        scores[seen] = arrays.robust_z(numbers[None, seen])[0]
    return pl.Series(scores, nan_to_null=True).to_list()


def filtered_mean(numbers: Floats, trim: Floats) -> float | None:
    """The mean of what analogy's neighbourhood filter keeps; of everything, if `trim` is NULL."""
    numbers, limit = numbers[~np.isnan(numbers)], float(np.nan_to_num(trim[0], nan=1e300))
    check_between("trim", limit, 0)
    if not len(numbers):
        return None
    return float(numbers[arrays.within(numbers[None], limit)[0]].mean())


def wilcoxon(one: Floats, other: Floats | None = None) -> float | None:
    differences = one if other is None else _paired(one, other, "wilcoxon").select(pl.nth(0) - pl.nth(1)).to_numpy()
    differences = differences[~np.isnan(differences)]
    return significance.wilcoxon(differences) if len(differences) else None


def sa(actuals: Floats, estimates: Floats) -> float | None:
    accuracy: float | None = _paired(actuals, estimates, "sa").select(metrics.sa()).item()
    return accuracy


def _paired(one: Floats, other: Floats, name: str) -> pl.DataFrame:
    if len(one) != len(other):
        raise DataError(f"`{name}` pairs two lists of one length; got {len(one)} and {len(other)} values.")
    return pl.DataFrame({"effort": one, "estimate": other})


def for_each_group(function: Callable[..., Any], *columns: pa.ChunkedArray) -> pa.Array:
    """A NULL list gives NULL."""
    groups = zip(*(column.to_numpy() for column in columns), strict=True)
    return pa.array([None if any(part is None for part in lists) else function(*lists) for lists in groups])


# The SQL type that each returns.
FUNCTIONS: dict[Callable[..., Any], str] = {
    robust_z: "DOUBLE[]",
    filtered_mean: "DOUBLE",
    wilcoxon: "DOUBLE",
    sa: "DOUBLE",
}
