"""A model fitted to a history, and the tables that it gives for new projects."""

import re
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from effortframe.core.arrays import Floats
from effortframe.data.encoding import encode, encode_history, encode_like, positive_column
from effortframe.data.names import ESTIMATED, Columns, Frame, eager, has_own, refuse_overwrite
from effortframe.data.projects import Projects
from effortframe.errors import DataError, counted, warn
from effortframe.estimation.explanation import explanation
from effortframe.estimation.notes import notes, of_portfolio, too_short
from effortframe.estimation.pipeline import Pipeline, usable
from effortframe.estimation.totals import total_of
from effortframe.models.base import Model
from effortframe.registry import check_between, check_count

Quantiles = float | Sequence[float]


def history_for(frame: pl.DataFrame, features: Columns, models: Sequence[Model]) -> Projects:
    """The rows that all the models can learn from. The others are counted in a warning."""
    if not frame.height:
        raise DataError("The history is empty: there is no project to learn from.")
    require = ["size"] if any(model.needs_size for model in models) else []
    if features is None and not any(model.reads_features for model in models):
        history = encode(frame, [], ["effort", *require])
    else:
        history = encode_history(frame, features, require)
    kept = np.logical_and.reduce([usable(history, model) for model in models])
    if kept.any() and not kept.all():
        warn(
            f"Left out {(~kept).sum():,} of {counted(len(history), 'past project')}, with no effort or no "
            f"size: {history.name_rows(~kept)}."
        )
    return history if kept.all() else history.take(kept)


class Summary(dict[str, Any]):
    """What a fit used and learnt, by name. It prints as text."""

    def __repr__(self) -> str:
        def shown(value: Any) -> str:
            if isinstance(value, float):
                return f"{value:.6g}"
            text = ", ".join(map(str, value)) if isinstance(value, list) else str(value)
            return f"\n{text}" if "\n" in text else text

        return "\n".join(f"{name}: {shown(value)}" for name, value in self.items())


class Fitted:
    """What `fit` returns: ask it about any number of new projects without learning again."""

    def __init__(self, history: pl.DataFrame, features: Columns, model: Model) -> None:
        self.model = model
        self._history = history_for(history, features, [model])
        self._pipeline = Pipeline(model, self._history)

    def __repr__(self) -> str:
        return f"<{self.model!r} fitted to {counted(len(self._pipeline.history), 'project')}>"

    def estimate(
        self, new: Frame, *, level: float = 0.8, budget: float | str | None = None, quantiles: Quantiles = ()
    ) -> pl.DataFrame:
        """`new` plus `estimate`, `low`, `high`, `expected` and `notes`. See `ef.estimate`."""
        check_between("level", level, 0, 1)
        frame, wanted = eager(new, "`new`"), quantile_names(quantiles)
        projects = self._encode(frame)
        prediction = self._pipeline.predict(projects)
        forecast = self._pipeline.forecast(projects, prediction)
        low, high = forecast.range(level)
        columns = {
            "estimate": forecast.estimate,
            "low": low,
            "high": high,
            "expected": self._pipeline.expected(forecast),
        }
        columns |= {name: forecast.quantile(probability) for name, probability in wanted.items()}
        if budget is not None:
            columns["p_overrun"] = forecast.chance_above(_budgets(budget, projects))
        if has_own(frame, ESTIMATED):
            # Figures from an earlier run would contradict the new ones.
            names = frame.columns
            between = names[names.index("estimate") : names.index("notes")]
            frame = frame.drop(*ESTIMATED, *(name for name in between if re.fullmatch(r"p_overrun|p[\d.]+", name)))
        refuse_overwrite(frame, [*columns, "notes"], "estimate")
        order = projects.source_order
        noted = notes(self._pipeline, projects, prediction.estimate, too_short(forecast, level, wanted))
        figures = [pl.Series(name, values[order], nan_to_null=True) for name, values in columns.items()]
        return frame.hstack([*figures, noted[order].alias("notes")])

    def analogues(self, new: Frame, *, top: int | None = None) -> pl.DataFrame:
        """The past projects behind each estimate. See `ef.analogues`."""
        if top is not None:
            check_count("top", top)
        projects, history = self._pipeline.complete(self._encode(eager(new, "`new`"))), self._pipeline.history
        projects = projects.take(projects.source_order)
        found = self._pipeline.predictor.analogues(projects, top)
        count, width = found.row.shape
        index, kept = found.row.ravel(), found.kept.ravel()
        reasons = pl.Series([None, "Its effort is far from that of the other neighbours."])
        return pl.DataFrame(
            {
                "project_id": projects.ids.gather(np.repeat(np.arange(count), width)),
                "analogue_id": history.ids.gather(index),
                "rank": np.tile(np.arange(1, width + 1), count),
                "distance": found.distance.ravel(),
                "weight": found.weight.ravel(),
                "effort": history.effort[index],
                "size": history.size[index],
                "adjusted_effort": found.adjusted.ravel(),
                "kept": kept,
                "reason": reasons.gather((~kept).astype(np.intp)),
            },
            nan_to_null=True,
        )

    def explain(self, new: Frame) -> pl.DataFrame:
        """The factor by which each feature moves each estimate. See `ef.explain`."""
        return explanation(self._pipeline, self._encode(eager(new, "`new`")))

    def portfolio(
        self, new: Frame, *, level: float = 0.8, budget: float | None = None, quantiles: Quantiles = ()
    ) -> pl.DataFrame:
        """The total for all of `new`, in one row. See `ef.portfolio`."""
        check_between("level", level, 0, 1)
        projects, wanted = self._encode(eager(new, "`new`")), quantile_names(quantiles)
        if not len(projects):
            raise DataError("The portfolio is empty: `new` has no project.")
        prediction = self._pipeline.predict(projects)
        each, plain = self._pipeline.forecast(projects, prediction), np.ones(1)
        total = total_of(self._pipeline, projects, each)
        # The draws are many, but they say no more about a tail than the errors that they come from.
        unknown = plain * np.nan
        low, high = total.range(level) if each.supports((1 + level) / 2) else (unknown, unknown)
        columns = {
            "estimate": total.estimate,
            "low": low,
            "high": high,
            "expected": plain * self._pipeline.expected(each).sum(),
        }
        columns |= {name: total.quantile(p) if each.supports(p) else unknown for name, p in wanted.items()}
        if budget is not None:
            check_between("budget", budget, 0)
            columns["p_overrun"] = total.chance_above(plain * budget)
        table = pl.DataFrame(
            {"projects": [len(projects)], **columns, "sum_of_estimates": [each.estimate.sum()]}, nan_to_null=True
        )
        noted = notes(self._pipeline, projects, prediction.estimate, None)
        remarks = [too_short(each, level, wanted), *of_portfolio(projects, noted)]
        return table.with_columns(notes=pl.lit(" ".join(filter(None, remarks)) or None, pl.String))

    @property
    def coefficients(self) -> pl.DataFrame:
        """`term` and `coefficient`; a regression adds `std_error`, `p_value`, the 95% `low` and `high`, and `scale`."""
        return self._pipeline.predictor.coefficients()

    @property
    def statsmodels(self) -> Any:
        """A least-squares fit as a statsmodels result; None for other models."""
        return self._pipeline.predictor.statsmodels()

    def summary(self) -> Summary:
        """The counts of projects used and left out, and what the model learnt."""
        pipeline, history = self._pipeline, self._history
        summary = Summary(
            model=self.model,
            features=[history.names[column] for column in history.listed],
            projects=len(pipeline.history),
            left_out=history.source.height - len(history),
            incomplete_dropped=pipeline.incomplete,
            gaps=int(pipeline.observed.gaps.sum()),
            outliers=pipeline.observed.take(pipeline.outlying).ids.to_list(),
            **pipeline.predictor.details(),
        )
        if (result := self.statsmodels) is not None:
            with warnings.catch_warnings(action="ignore"):  # about normality tests on few rows
                summary["statsmodels"] = result.summary()
        return summary

    def _encode(self, new: pl.DataFrame) -> Projects:
        return encode_like(new, self._history, require=["size"] if self.model.needs_size else [])


def quantile_names(quantiles: Quantiles) -> dict[str, float]:
    """0.8 becomes the column p80."""
    probabilities = list(quantiles) if isinstance(quantiles, Sequence) else [quantiles]
    for probability in probabilities:
        check_between("quantiles", probability, 0, 1)
    return {f"p{100 * probability:g}": probability for probability in probabilities}


def _budgets(budget: float | str, projects: Projects) -> Floats:
    if not isinstance(budget, str):
        check_between("budget", budget, 0)
        return np.full(len(projects), float(budget))
    return positive_column(projects, budget, gaps=True)
