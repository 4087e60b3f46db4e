"""Which projects a backtest adds up: those of one period, or with one value of a column."""

from typing import NamedTuple

import numpy as np
import polars as pl

from effortframe.core.arrays import Bools, Floats, Ints
from effortframe.data.encoding import group_label, groups
from effortframe.data.names import resolve
from effortframe.data.projects import Projects
from effortframe.errors import DataError, Option, counted, warn
from effortframe.registry import is_period


class Totals(NamedTuple):
    labels: Ints  # for each project, from 0
    names: pl.Series  # for each label; null for the projects that are in no total

    @property
    def counted(self) -> Bools:
        return self.names.is_not_null().to_numpy()[self.labels]

    def earliest(self, when: Floats) -> Floats:
        """For each project, the first date in its total; NaN if it is in none."""
        first = np.full(len(self.names), np.nan)
        np.fmin.at(first, self.labels, when)
        return np.where(self.counted, first[self.labels], np.nan)


def column_of(frame: pl.DataFrame, totals: str | None) -> list[str]:
    """The column that `totals` names, if it is not a period."""
    try:
        return [] if totals is None or is_period(totals) else [resolve(frame.columns, totals)]
    except DataError as error:
        raise DataError(Option("totals"), " takes a period such as 2w, 1mo or 1q, or a column. ", error) from None


def totals_of(projects: Projects, totals: str) -> Totals:
    """A column must have been carried."""
    if is_period(totals):
        dates = pl.Series("period", np.floor(projects.when), nan_to_null=True).cast(pl.Int32).cast(pl.Date)
        keys = dates.dt.truncate(totals)
        codes = keys.to_physical().fill_null(-(2**31)).to_numpy()
    else:
        keys, codes = group_label(projects.column(totals)).alias(totals), groups([totals], projects)[0]
    lacking, what = keys.is_null().to_numpy(), "date" if is_period(totals) else f"value of {totals!r}"
    if lacking.all():
        raise DataError("No finished project has a ", what, ", which ", Option("totals", totals), " needs.")
    if lacking.any():
        warn(f"In no total, for want of a {what}: {counted(int(lacking.sum()), 'project')}.")
    _, first, labels = np.unique(codes, return_index=True, return_inverse=True)
    return Totals(labels, keys.gather(first))
