"""The chosen model's backtest, beside the baselines and the managers."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from effortframe.core.arrays import Floats, medians_without
from effortframe.data.encoding import encode, positive_column
from effortframe.data.names import resolve
from effortframe.data.projects import Projects
from effortframe.errors import DataError, Option, counted, quietly, warn
from effortframe.estimation.figures import Quantiles
from effortframe.evaluation.backtest import backtest
from effortframe.evaluation.compare import compare
from effortframe.evaluation.score import score
from effortframe.models.base import Model, ModelLike, Prediction, Predictor, as_model
from effortframe.workflow.job import Job
from effortframe.workflow.options import Backtesting, Testing

MANAGERS = "managers"


@dataclass(frozen=True, kw_only=True, repr=False)
class Median(Model):
    """The history's median effort: the baseline where there is no size to multiply by a rate."""

    @property
    def reads_features(self) -> bool:
        return False

    def fit(self, history: Projects) -> Predictor:
        return _MedianOf(history.effort)


class _MedianOf(Predictor):
    def __init__(self, effort: Floats) -> None:
        self.effort = effort

    def predict(self, new: Projects) -> Prediction:
        return Prediction.even(np.full(len(new), np.median(self.effort)))

    def held_out(self) -> Prediction:
        return Prediction.even(medians_without(self.effort))


def against_baselines(
    work: Job, history: pl.DataFrame, options: Testing, quantiles: Quantiles = ()
) -> dict[str, pl.DataFrame]:
    """`scores`, a `comparison` of each rival with the chosen model, and the `backtest` that both come from."""
    models: dict[str, Model] = {work.model.name: work.model}
    for baseline in map(as_model, options.baselines):
        lacks_size = baseline.needs_size and "size" not in history and options.baselines == Testing.baselines
        if baseline not in models.values() and not lacks_size:
            models[f"default {baseline.name}" if baseline.name in models else baseline.name] = baseline
    if "size" not in history and options.baselines == Testing.baselines:
        models["median"] = Median()
    try:
        results = backtested(work, history, models, options, quantiles=quantiles)
    except DataError:
        # A baseline that this history cannot support is no reason to leave the chosen model untested.
        failures = {name: _failure(work, history, {name: models[name]}, options) for name in list(models)[1:]}
        if not any(failures.values()):
            raise
        results = backtested(
            work,
            history,
            {name: one for name, one in models.items() if not failures.get(name)},
            options,
            quantiles=quantiles,
        )
        for name, failure in failures.items():
            if failure:
                warn(f"Left out the baseline {name!r}. ", failure)
    asked = _asked(work, options)
    if options.manager and asked:
        raise DataError(Option("manager"), " is for single efforts, so it cannot go with ", Option(min(asked)), ".")
    if options.manager:
        own = results.filter(pl.col("model") == work.model.name)
        results = pl.concat([results, _managers(own, history, resolve(history.columns, work.column(options.manager)))])
    rivals = {"comparison": compare(results)} if results["model"].n_unique() > 1 and "totals" not in asked else {}
    return {"scores": score(results), **rivals, "backtest": results}


def backtested(
    work: Job, history: pl.DataFrame, models: Mapping[str, ModelLike], options: Testing, **instead: Any
) -> pl.DataFrame:
    """`instead` has arguments of `backtest` that go before the options."""
    arguments = {name: getattr(options, name) for name in ("cv", "folds", "repeats", "min_history", "level", "seed")}
    arguments |= {"group": [work.column(name) for name in options.group], "others": work.others}
    return backtest(history, work.features, models, **arguments | _asked(work, options) | instead)


def _asked(work: Job, options: Testing) -> dict[str, Any]:
    """What to score in place of each project's effort. A report always scores that."""
    asked = {"totals": options.totals, "outcome": options.outcome} if isinstance(options, Backtesting) else {}
    return {name: work.column(value) for name, value in asked.items() if value}


def _failure(work: Job, history: pl.DataFrame, models: dict[str, Model], options: Testing) -> DataError | None:
    try:
        with quietly():
            backtested(work, history, models, options)
    except DataError as error:
        return error
    return None


def _managers(results: pl.DataFrame, history: pl.DataFrame, column: str) -> pl.DataFrame:
    """Their figures for the projects that the model estimated. Unlike `ef.Column`, this allows for gaps."""
    if column == "effort":
        raise DataError(Option("manager"), " must name a column of estimates, and not the effort.")
    projects = encode(history, [], carry=[column])
    figures = pl.Series(positive_column(projects, column, gaps=True), nan_to_null=True)
    theirs = results.with_columns(
        model=pl.lit(MANAGERS),
        estimate=pl.col("project_id").replace_strict(projects.ids, figures),
        low=pl.lit(None, pl.Float64),
        high=pl.lit(None, pl.Float64),
    )
    if lacking := theirs.filter(pl.col("estimate").is_null())["project_id"].n_unique():
        warn(f"{column!r} has no figure for {counted(lacking, 'project')}, so the managers are scored on the others.")
    return theirs.drop_nulls("estimate")
