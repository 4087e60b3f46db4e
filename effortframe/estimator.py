"""effortframe's models as a scikit-learn estimator."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
import polars as pl

from effortframe.core.arrays import Floats
from effortframe.data.names import Columns, descriptive, eager, find, resolve
from effortframe.errors import DataError, Option
from effortframe.estimation.learnt import distribution_of
from effortframe.estimation.verbs import fit
from effortframe.extras import needs_extra
from effortframe.models.base import Model, ModelLike, as_model
from effortframe.registry import check_between

with needs_extra("sklearn", "ef.EffortRegressor"):
    from sklearn.base import BaseEstimator, RegressorMixin
    from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d, validate_data

# For `check_estimator(..., expected_failed_checks=)`.
EXPECTED_FAILED_CHECKS = {
    "check_regressors_no_decision_function": "Its y is a column of X, which is refused as a leak of the effort."
}


class EffortRegressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """`y` is the effort. `X` is a frame, with its categories, text and gaps as they are, or an array of numbers.

    `size` is the name or position of the size's column; by default the one named `size`, if any is. `features` defaults
    to every column but ids, dates and the other roles. An array's columns are named x0, x1 and so on. In a search,
    `model__k` is the option `k` of `model`. `fitted_` is the `ef.Fitted`, for explanations, totals and saving.

    >>> X, y = pl.DataFrame({"size": [100, 200, 300]}), [1000, 2000, 3000]
    >>> EffortRegressor().fit(X, y).predict(pl.DataFrame({"size": [250]})).round()
    array([2500.])
    """

    def __init__(self, model: ModelLike = "auto", *, features: Columns = None, size: str | int | None = None) -> None:
        self.model, self.features, self.size = model, features, size

    def fit(self, X: Any, y: Any) -> Self:
        frame = self._frame(X, reset=True)
        if y is None:
            raise DataError("EffortRegressor requires y to be passed, but the target y is None.")
        effort = column_or_1d(y, dtype=np.float64, warn=True)
        check_consistent_length(frame, effort)
        if not np.isfinite(effort).all():
            raise DataError("y has NaN or infinity. Leave out the projects with no effort.", column="effort")
        if (own := find(frame.columns, "effort")) is not None:
            raise DataError(f"X has the column {own!r}, which is what y holds. Drop it from X.", column=own)
        features = self.features
        if features is None:
            features = descriptive(frame)
        elif self.size is not None and not isinstance(features, pl.Expr):
            listed = [features] if isinstance(features, str) else features
            features = ["size" if isinstance(name, str) and name == self._size else name for name in listed]
        self.fitted_ = fit(frame.with_columns(effort=effort), features, self.model)
        return self

    def predict(self, X: Any) -> Floats:
        """The `estimate` of `ef.estimate`."""
        return self._estimates(X)["estimate"].to_numpy(writable=True)

    def predict_interval(self, X: Any, level: float = 0.8) -> Floats:
        """A row of `low` and `high` for each project; NaN where the history is too short to say."""
        return self._estimates(X, level).select("low", "high").to_numpy(writable=True)

    def set_params(self, **params: Any) -> Self:
        nested = {key: params.pop(key) for key in list(params) if key.startswith("model__")}
        super().set_params(**params)
        if hasattr(self.model, "set_params"):
            super().set_params(**nested)
        elif nested:
            model: Model = as_model(self.model)
            try:
                self.model = replace(model, **{key.removeprefix("model__"): value for key, value in nested.items()})
            except TypeError as error:
                raise DataError(f"{model!r} lacks an option: {error}") from None
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.target_tags.positive_only = True
        return tags

    def _estimates(self, X: Any, level: float = 0.8) -> pl.DataFrame:
        check_is_fitted(self, "fitted_")
        check_between("level", level, 0, 1)
        new = self.fitted_.encode(self._frame(X, reset=False))
        each, order = distribution_of(self.fitted_.batches(new)), new.source_order
        low, high = each.interval(level)
        return pl.DataFrame({"estimate": each.point[order], "low": low[order], "high": high[order]})

    def _frame(self, X: Any, reset: bool) -> pl.DataFrame:
        if isinstance(X, pl.LazyFrame) or hasattr(X, "__arrow_c_stream__"):
            is_pandas = hasattr(X, "reset_index")  # whose index is no feature, and whose columns may have no names
            frame = eager(X.reset_index(drop=True) if is_pandas else X, "X")
            validate_data(self, X if is_pandas else frame, reset=reset, skip_check_array=True)
        else:
            numbers = validate_data(self, X, reset=reset, dtype=np.float64, ensure_all_finite="allow-nan")
            names = [f"x{index}" for index in range(numbers.shape[1])]
            frame = pl.DataFrame(numbers, names, orient="row").fill_nan(None)
        if reset:
            self._names, self._size = frame.columns, self._size_among(frame.columns)
        # Where either side has no names, columns go by position.
        frame = frame.rename(dict(zip(frame.columns, self._names, strict=True)))
        return frame if self._size is None else frame.rename({self._size: "size"})

    def _size_among(self, names: list[str]) -> str | None:
        if self.size is None:
            return None
        if not isinstance(self.size, str) and self.size not in range(-len(names), len(names)):
            raise DataError(Option("size"), f" must be a name, or a position below {len(names)}; got {self.size!r}.")
        name = resolve(names, self.size) if isinstance(self.size, str) else names[self.size]
        if (other := find(names, "size")) not in (None, name):
            raise DataError(f"X has a column {other!r} beside the size, {name!r}. Rename it.", column=other)
        return name
