"""A model fitted to a history, and the tables that it gives for new projects."""

import os
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from effortframe.core.arrays import Floats, Ints
from effortframe.data.encoding import encode_like
from effortframe.data.names import ESTIMATED, Columns, Frame, as_list, chosen, eager, refuse_overwrite, without_own
from effortframe.data.projects import Projects
from effortframe.errors import DataError, Option, counted
from effortframe.estimation.analogues import LISTED, analogues_of, names_of
from effortframe.estimation.borrowing import histories, learn
from effortframe.estimation.card import card
from effortframe.estimation.explanation import explanation
from effortframe.estimation.figures import REMAINING, Quantiles, budgets, figures, has_progress, quantile_names
from effortframe.estimation.history import used_columns
from effortframe.estimation.learnt import Batch, batch_order, distribution_of
from effortframe.estimation.notes import notes, thin_history
from effortframe.estimation.others import without_ids
from effortframe.estimation.points import nearest, scale_of
from effortframe.estimation.rollup import Work, rolled_up, states
from effortframe.models.base import Model
from effortframe.registry import check_between, check_count

Vary = Mapping[str, Sequence[Any]]
_OPTIONAL = r"own_weight|p_overrun|nearest_points|p[\d.]+|remaining(_low|_high)?"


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

    def __init__(
        self,
        history: pl.DataFrame,
        features: Columns,
        model: Model,
        others: Frame | None = None,
        label: str | None = None,
    ) -> None:
        self.model, self.borrows = model, others is not None
        others = None if others is None else eager(others, "`others`")
        self._history, lenders = histories(history, others, features, [model])
        self._names, self._points = names_of(history, label), scale_of(history, self._history)
        self.learnt = learn(model, self._history, lenders)
        self.features, self.label = [self._history.names[column] for column in self._history.listed], label
        used = [*self.features, *model.other_columns]  # all that a saved model holds
        self.tables = {"history": used_columns(history, [*used, *as_list(label)])}
        self.tables |= {} if others is None else {"others": used_columns(without_ids(others), [*used, "source"])}

    def __repr__(self) -> str:
        return f"<{self.model!r} fitted to {counted(self._projects, 'project')}>"

    def _repr_html_(self) -> str:
        return card(self)

    def estimate(
        self, new: Frame, *, level: float = 0.8, budget: float | str | None = None, quantiles: Quantiles = ()
    ) -> pl.DataFrame:
        """`new` plus `estimate`, `low`, `high`, `expected` and `notes`. See `ef.estimate`."""
        check_between("level", level, 0, 1)
        frame, wanted = eager(new, "`new`"), quantile_names(quantiles)
        projects = self.encode(frame, [budget] if isinstance(budget, str) else [])
        batches = self.batches(projects)
        columns = figures(
            distribution_of(batches), level, wanted, None if budget is None else budgets(budget, projects)
        )
        if has_progress(frame, projects):
            spent = zip(REMAINING, ("estimate", "low", "high"), strict=True)
            over = states(frame)["closed"].to_numpy()[projects.rows]
            columns |= {name: np.where(over, 0, columns[total] - projects.outcome.floor) for name, total in spent}
        if self.borrows:
            columns["own_weight"] = own_weights(batches)
        if self._points is not None:
            columns["nearest_points"] = nearest(self._points, columns["estimate"])
        frame = without_own(frame, ESTIMATED, _OPTIONAL)
        refuse_overwrite(frame, [*columns, "notes"], "estimate")
        order, asked = projects.source_order, {"this range": (1 + level) / 2, **wanted}
        noted = pl.concat(notes(batch, thin_history(batch, asked)) for batch in batches)[batch_order(batches)[order]]
        added = [pl.Series(name, values[order], nan_to_null=True) for name, values in columns.items()]
        return frame.hstack([*added, noted.alias("notes")])

    def analogues(self, new: Frame, *, top: int | None = None, rest: bool = False) -> pl.DataFrame:
        """The past projects behind each estimate. See `ef.analogues`."""
        if top is not None:
            check_count("top", top)
        top = top or (LISTED if rest else None)
        tables = [
            analogues_of(batch, top, rest, self._names) for batch in self.batches(self.encode(eager(new, "`new`")))
        ]
        return pl.concat(tables).sort("row", maintain_order=True).drop("row")

    def explain(self, new: Frame) -> pl.DataFrame:
        """The factor by which each feature moves each estimate. See `ef.explain`."""
        lines = pl.concat(map(explanation, self.batches(self.encode(eager(new, "`new`")))))
        return lines.sort("row", "place", maintain_order=True).select(
            "project_id", "feature", "value", "typical", "factor", "width_share", "notes"
        )

    def what_if(self, new: Frame, *, vary: Vary, level: float = 0.8) -> pl.DataFrame:
        """Each project's estimate under other values of its features. See `ef.what_if`."""
        from effortframe.estimation.scenarios import scenarios

        return scenarios(self, eager(new, "`new`"), vary, level)

    def portfolio(
        self,
        new: Frame,
        *,
        by: Columns = None,
        total: bool = False,
        level: float = 0.8,
        budget: float | str | None = None,
        quantiles: Quantiles = (),
    ) -> pl.DataFrame:
        """The total for all of `new`, or for each group. See `ef.portfolio`."""
        check_between("level", level, 0, 1)
        frame, wanted = eager(new, "`new`"), quantile_names(quantiles)
        names = chosen(frame, by)
        projects = self.encode(frame, [*names, *([budget] if isinstance(budget, str) else [])])
        if not len(projects):
            raise DataError("The portfolio is empty: ", Option("new"), " has no project.")
        work = Work(frame, projects, self.batches)
        levels = [names, []] if names and total else [names]
        table = pl.concat([rolled_up(frame, work, own, level, wanted, budget) for own in levels], how="diagonal")
        if self.borrows:
            table.insert_column(table.width - 1, pl.lit(own_weights(self.batches(projects)).mean()).alias("own_weight"))
        return table

    @property
    def coefficients(self) -> pl.DataFrame:
        """`term` and `coefficient`; a regression adds `std_error`, `p_value`, the 95% `low` and `high`, and `scale`."""
        return self.learnt.main.predictor.coefficients()

    @property
    def statsmodels(self) -> Any:
        """A least-squares fit as a statsmodels result; None for other models."""
        return self.learnt.main.predictor.statsmodels()

    def summary(self) -> Summary:
        """The counts of projects used and left out, and what the model learnt."""
        pipeline, history = self.learnt.main, self._history
        summary = Summary(
            model=self.model,
            features=self.features,
            kinds={history.names[column]: history.features[column].kind for column in history.listed},
            projects=self._projects,
            left_out=history.origin.height - len(history),
            unfinished=int(history.outcome.at_least.sum()),
            copies=len(history) - len(self.learnt.history),
            without_size=self.learnt.second_fit_only,
            size_from=None if (column := self.learnt.stand_in) is None else history.names[column],
            incomplete_dropped=pipeline.incomplete,
            gaps=int(pipeline.observed.gaps.sum()),
            blank_is_a_level=[pipeline.observed.names[column] for column in pipeline.encoder.blanks],
            outliers=pipeline.observed.take(pipeline.outlying).ids.to_list(),
            **pipeline.predictor.details(),
        )
        if (result := self.statsmodels) is not None:
            with warnings.catch_warnings(action="ignore"):  # about normality tests on few rows
                summary["statsmodels"] = result.summary()
        return summary

    @property
    def _projects(self) -> int:
        """The user's own that the model learnt from."""
        return int((self.learnt.main.history.rows < self._history.origin.height).sum()) + self.learnt.second_fit_only

    @property
    def copied_rows(self) -> Ints:
        """The positions in the history's frame of the rows that only repeat another."""
        return np.setdiff1d(self._history.rows, self.learnt.history.rows)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Keep the model in a file for `ef.load`. It holds the past projects, in the columns that the model uses."""
        from effortframe.estimation.saving import store

        store(self, path)

    def encode(self, new: pl.DataFrame, carry: Sequence[str] = ()) -> Projects:
        return encode_like(
            new, self._history, require=["size"] * self.model.needs_size, carry=[*carry, *self.model.other_columns]
        )

    def batches(self, new: Projects) -> list[Batch]:
        """Every project must get an estimate here, since a total would otherwise be short."""
        batches = list(self.learnt.batches(new))
        for batch in batches:
            if (lacking := np.isnan(batch.prediction.estimate)).any():
                raise DataError(
                    f"{self.model!r} needs a positive number for {batch.encoded.name_rows(lacking)}. Correct it, or "
                    "filter those rows out.",
                    ids=batch.encoded.ids_of(lacking),
                )
        return batches


def own_weights(batches: list[Batch]) -> Floats:
    return np.concatenate([batch.pipeline.predictor.own_weight(batch.filled) for batch in batches])[
        batch_order(batches)
    ]
