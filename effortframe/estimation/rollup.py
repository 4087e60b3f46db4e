"""Adds up finished, running and new work, group by group."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
import polars as pl

from effortframe.core.arrays import Bools, Floats, Ints, summed
from effortframe.data.encoding import group_label, groups, row_texts
from effortframe.data.marks import was_imputed
from effortframe.data.names import find, refuse_overwrite
from effortframe.data.projects import Projects
from effortframe.data.validation import checked, unfinished
from effortframe.estimation.figures import REMAINING, budgets, figures, has_progress
from effortframe.estimation.learnt import Batch, batch_order
from effortframe.estimation.notes import notes, of_portfolio, thin_history
from effortframe.estimation.totals import Futures

MOST_NOTED_GROUPS = 200  # past this, a group's note does not name its projects


class Work:
    """New projects. One that `finished` says is done counts at its effort, and every other is simulated."""

    def __init__(self, frame: pl.DataFrame, projects: Projects, batches: Callable[[Projects], list[Batch]]) -> None:
        self.projects = projects
        finished, unsaid, actual = _finished(frame)
        self.finished, self._unsaid, self.actual = finished[projects.rows], unsaid[projects.rows], actual[projects.rows]
        self.estimated = np.flatnonzero(np.isnan(self.actual))
        self._batches = batches(projects.take(np.isnan(self.actual))) if len(self.estimated) else []
        self.futures = Futures(self._batches) if self._batches else None

    def thin_history(self, asked: Mapping[str, float]) -> str | None:
        return thin_history(self._batches[0], asked) if self._batches else None

    def notes(self) -> pl.Series:
        """One for each project."""
        noted = pl.repeat(None, len(self.projects), dtype=pl.String, eager=True)
        if self._batches:
            own = pl.concat(notes(batch, None) for batch in self._batches)[batch_order(self._batches)]
            noted = noted.scatter(self.estimated, own)
        texts = [
            "It was closed without being finished, so it counts for nothing.",
            "It is finished, but has no recorded effort, so that is estimated.",
            "'finished' is empty, so it counts as work to do.",
        ]
        cases = np.column_stack([self.actual == 0, self.finished & np.isnan(self.actual), self._unsaid])
        return joined(row_texts(cases, lambda row: texts[row.index(True)] if any(row) else None), noted)

    def figures(
        self, labels: Ints, level: float, quantiles: Mapping[str, float], budget: Floats | None, among: Bools
    ) -> dict[str, Floats]:
        """The total of the projects `among`, for each label from 0 to the last."""
        count, drawn = labels.max() + 1, np.flatnonzero(among[self.estimated])
        booked = summed(labels, np.where(among, np.nan_to_num(self.actual), 0), count)
        names = ["estimate", "low", "high", "expected", *quantiles, "sum_of_estimates"]
        columns = {name: booked.copy() for name in names}
        if budget is not None:
            columns["p_overrun"] = np.where(np.isnan(budget), np.nan, booked > budget)
        if self.futures and len(drawn):
            own, each = labels[self.estimated[drawn]], self.futures.each.take(drawn)
            present, part = np.unique(own, return_inverse=True)
            left = None if budget is None else (budget - booked)[present]
            found = figures(self.futures.totals(drawn, own), level, quantiles, left, summed(part, each.mean()))
            found["sum_of_estimates"] = summed(part, each.point)
            for name, values in found.items():
                columns[name][present] = values + booked[present] * (name != "p_overrun")
        columns["sum_of_estimates"] = columns.pop("sum_of_estimates")
        return columns


def rolled_up(
    frame: pl.DataFrame,
    work: Work,
    by: Sequence[str],
    level: float,
    quantiles: Mapping[str, float],
    budget: float | str | None,
) -> pl.DataFrame:
    """A row for each group, in order; without `by`, one for everything."""
    projects = work.projects
    _, first, labels = np.unique(groups(by, projects)[0], return_index=True, return_inverse=True)
    limits = None if budget is None else budgets(budget, projects)
    if limits is not None:
        limits = summed(labels, limits) if isinstance(budget, str) else limits[first]
    columns = work.figures(labels, level, quantiles, limits, np.ones(len(projects), bool))
    if has_progress(frame, projects):
        to_do, spent = ~work.finished, np.where(work.finished, np.nan_to_num(work.actual), projects.outcome.floor)
        total = columns
        if work.finished[work.estimated].any():  # their effort is unknown, but none of it remains
            total, spent = work.figures(labels, level, {}, None, to_do), spent * to_do
        pairs = zip(REMAINING, ("estimate", "low", "high"), strict=True)
        columns |= {name: np.maximum(total[own] - summed(labels, spent), 0) for name, own in pairs}
    thin = pl.Series([work.thin_history({"this range": (1 + level) / 2, **quantiles})], dtype=pl.String)
    remarks = joined(thin.new_from_index(0, len(first)), _group_notes(projects, work.notes(), labels))
    table = pl.DataFrame({"projects": np.bincount(labels), **columns, "notes": remarks}, nan_to_null=True)
    refuse_overwrite(pl.DataFrame(schema=list(by)), table.columns, "portfolio")
    keys = [group_label(projects.column(name)).gather(first).alias(name) for name in by]
    return pl.DataFrame([*keys, *table]).sort(pl.nth(range(len(by))), nulls_last=True) if by else table


def joined(*texts: pl.Series) -> pl.Series:
    """Each row's notes as one text; null where it has none."""
    together = pl.select(pl.concat_str(map(pl.lit, texts), separator=" ", ignore_nulls=True)).to_series()
    return together.replace("", None).alias("notes")


def _group_notes(projects: Projects, noted: pl.Series, labels: Ints) -> pl.Series:
    texts = pl.repeat(None, int(labels.max()) + 1, dtype=pl.String, eager=True)
    if len(concerned := np.unique(labels[noted.is_not_null().to_numpy()])) > MOST_NOTED_GROUPS:
        return texts.scatter(concerned, "`estimate` has notes on these projects.")
    for label in concerned:
        texts[int(label)] = " ".join(of_portfolio(projects.take(labels == label), noted.filter(labels == label)))
    return texts


def states(frame: pl.DataFrame) -> pl.DataFrame:
    """The roles of new projects, with `finished`, and `closed` for those of which nothing remains.

    A finish date with an empty `finished` and no effort is how a preset marks a duplicate or a ticket that was dropped.
    """
    typed, effort = checked(frame, "new_projects"), find(frame.columns, "effort")
    no = pl.repeat(False, frame.height, eager=True)
    booked = frame[effort].is_not_null() if effort else no
    ended = typed["finish_date"].is_not_null() if "finish_date" in typed else no
    # Dates that say which rows are running also say which are over.
    finished = typed["finished"] if "finished" in typed else ended & booked & unfinished(typed).any()
    closed = finished.fill_null(ended & ~booked)
    return pl.DataFrame({**typed.to_dict(), "finished": finished, "closed": closed})


def _finished(frame: pl.DataFrame) -> tuple[Bools, Bools, Floats]:
    """The rows that are closed; those with an empty `finished` among open ones; and the efforts that are final."""
    typed, unknown = states(frame), np.full(frame.height, np.nan)
    finished, closed = typed["finished"].fill_null(False), typed["closed"].to_numpy()
    actual = typed.get_column("spent", default=pl.Series(unknown)).fill_nan(None)
    if finished.any() and (effort := find(frame.columns, "effort")):
        recorded = finished & pl.Series(~was_imputed(frame, ["effort"])[:, 0])
        ids = typed.select(pl.selectors.by_name("project_id", require_all=False))
        own = pl.DataFrame([*ids, *frame.select(effort=pl.when(recorded).then(frame[effort]))])
        actual = checked(own, "estimates")["effort"].fill_null(actual)
    unsaid = typed["finished"].is_null() & (not typed["finished"].all())
    final = np.where(finished, np.where((actual > 0).fill_null(False), actual, np.nan), np.where(closed, 0, np.nan))
    return closed, unsaid.to_numpy(), final
