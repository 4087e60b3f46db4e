"""Accuracy measures as Polars expressions. Each takes the actual effort first, then the estimate.

>>> frame = pl.DataFrame({"effort": [100.0], "estimate": [80.0]})
>>> frame.select(mre(), mer(), bre()).row(0)
(0.2, 0.25, 0.25)
"""

import polars as pl

Column = str | pl.Expr


def _number(column: Column) -> pl.Expr:
    return (pl.col(column) if isinstance(column, str) else column).cast(pl.Float64).fill_nan(None)


def ae(actual: Column = "effort", estimate: Column = "estimate") -> pl.Expr:
    """Absolute error."""
    return (_number(actual) - _number(estimate)).abs().alias("ae")


def mre(actual: Column = "effort", estimate: Column = "estimate") -> pl.Expr:
    """Magnitude of relative error: the error over the actual. It favours underestimates."""
    return (ae(actual, estimate) / _number(actual)).alias("mre")


def mer(actual: Column = "effort", estimate: Column = "estimate") -> pl.Expr:
    """Magnitude of error relative to the estimate. It favours overestimates."""
    return (ae(actual, estimate) / _number(estimate)).alias("mer")


def bre(actual: Column = "effort", estimate: Column = "estimate") -> pl.Expr:
    """Balanced relative error: the error over the smaller of the two."""
    return (ae(actual, estimate) / pl.min_horizontal(_number(actual), _number(estimate))).alias("bre")


def log_ratio(actual: Column = "effort", estimate: Column = "estimate") -> pl.Expr:
    """log(estimate / actual): above zero for an overestimate."""
    return (_number(estimate) / _number(actual)).log().alias("log_ratio")


def pred(actual: Column = "effort", estimate: Column = "estimate", level: float = 0.25) -> pl.Expr:
    """The share of projects whose MRE is at most `level`."""
    return (mre(actual, estimate) <= level + 1e-12).mean().alias("pred")


def sa(actual: Column = "effort", estimate: Column = "estimate") -> pl.Expr:
    """Standardised accuracy (Shepperd and MacDonell 2012): 0 for guessing some project's effort, 1 for no error."""
    error = ae(actual, estimate)
    return (1 - error.mean() / guessing_error(_number(actual).filter(error.is_not_null()))).alias("sa")


def guessing_error(actual: Column = "effort") -> pl.Expr:
    """The exact mean of |y_i - y_j| over all n * n pairs. Null where the efforts do not differ."""
    ordered = _number(actual).drop_nulls().sort()
    n, below = ordered.len().cast(pl.Float64), ordered.cum_count().cast(pl.Float64) - 1
    total = (ordered.diff() * below * (n - below)).sum()
    return pl.when(total > 0).then(2 * total / (n * n)).alias("guessing_error")
