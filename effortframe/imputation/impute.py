"""The verbs that fill gaps."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from effortframe.core.arrays import Ints
from effortframe.data.encoding import encode, encode_like, name_lists, refuse_empty_columns
from effortframe.data.features import Feature
from effortframe.data.marks import imputed_lists
from effortframe.data.names import (
    IMPUTED,
    Columns,
    Frame,
    as_text,
    chosen,
    descriptive,
    eager,
    find,
    refuse_overwrite,
    values_of,
)
from effortframe.data.projects import Projects
from effortframe.errors import DataError, Option, counted, listing, warn
from effortframe.imputation import IMPUTERS
from effortframe.imputation.base import Filling, Imputer, name_columns
from effortframe.registry import Spec, check_count


def impute(
    frame: Frame,
    features: Columns = None,
    method: Spec = "auto",
    *,
    donors: Frame | None = None,
    seed: int = 0,
    **options: Any,
) -> pl.DataFrame:
    """Fill the gaps in `features`, and list each row's filled columns in `imputed`.

    `features` defaults to `size` and every column without a role; effort is filled only if you name it. NaN and blank
    text are gaps. Numeric features come back as Float64, so that nothing is truncated. With `donors`, the method
    learns from that frame alone. Every method takes `by=`, to draw donors from the same group.

    `method="listwise"` drops incomplete rows instead. `method="pmm", m=5` stacks five completed copies, numbered in
    the column `imputation`.

    >>> frame = pl.DataFrame({"size": [100, 110, 500, 105], "team": [2, 3, 9, None]})
    >>> impute(frame, method="knn").row(3)
    (105.0, 2.5, ['team'])
    """
    job = _Job.plan(eager(frame), features, method, donors, seed, options)
    frame = job.frame
    if imputed_lists(frame) is None:
        refuse_overwrite(frame, IMPUTED, "impute")
    if job.imputer.drops_rows:
        return _complete_cases(job)
    copies = [_completed(job, filling) for filling in job.fillings()]
    if len(copies) == 1:
        return copies[0]
    refuse_overwrite(frame, ["imputation"], "impute")
    return pl.concat(copy.with_columns(imputation=pl.lit(number, pl.Int64)) for number, copy in enumerate(copies, 1))


def imputed_cells(
    frame: Frame,
    features: Columns = None,
    method: Spec = "auto",
    *,
    donors: Frame | None = None,
    seed: int = 0,
    **options: Any,
) -> pl.DataFrame:
    """One row for each cell that `impute` fills with the same arguments.

    The columns are `project_id`, `column`, `value` (as text), `method`, `donors` (ids, nearest first; empty where a
    model or a summary gave the value) and `imputation` (the copy).

    >>> frame = pl.DataFrame({"project_id": [1, 2, 3, 4], "size": [100, 110, 500, 104], "team": [2, 3, 9, None]})
    >>> imputed_cells(frame, method="knn").row(0)
    (4, 'team', '2.5', 'knn', [1, 2], 1)
    """
    job = _Job.plan(eager(frame), features, method, donors, seed, options)
    name = method if isinstance(method, str) else method["method"]
    ids, donor_ids = job.recipients.ids, job.donors.ids
    schema: dict[str, Any] = {"project_id": ids.dtype, "column": pl.String, "value": pl.String, "method": pl.String}
    tables = [
        pl.DataFrame(schema={**schema, "donors": pl.List(donor_ids.dtype), "imputation": pl.Int64, "row": pl.Int64})
    ]
    for number, filling in enumerate(() if job.imputer.drops_rows else job.fillings(), 1):
        for column, feature in job.targets:
            rows = np.flatnonzero(job.recipients.gaps[:, column])
            sources = [(own, picked) for source, own, picked in filling.sources if source == column]
            picks = np.full((len(job.recipients), max((picked.shape[1] for _, picked in sources), default=1)), -1)
            for own, picked in sources:
                picks[own, : picked.shape[1]] = picked
            flat = pl.Series(picks[rows].ravel()).replace(-1, None)
            tables.append(
                pl.DataFrame({"project_id": ids.gather(rows)}).with_columns(
                    column=pl.lit(feature.name),
                    value=as_text(feature.decoded(filling.values[rows, column])),
                    method=pl.lit(name),
                    donors=donor_ids.gather(flat).reshape((len(rows), picks.shape[1])).arr.to_list().list.drop_nulls(),
                    imputation=pl.lit(number, pl.Int64),
                    row=pl.Series(job.recipients.rows[rows], dtype=pl.Int64),
                )
            )
    return pl.concat(tables).sort("imputation", "row", maintain_order=True).drop("row")


class _Job(NamedTuple):
    frame: pl.DataFrame
    imputer: Imputer
    donors: Projects
    recipients: Projects
    targets: list[tuple[int, Feature]]  # the columns to fill, as the user listed them
    seed: int

    @classmethod
    def plan(
        cls,
        frame: pl.DataFrame,
        features: Columns,
        method: Spec,
        donors: Frame | None,
        seed: int,
        options: dict[str, Any],
    ) -> "_Job":
        imputer = IMPUTERS.create(method, **options)
        check_count("seed", seed, least=0)
        source = frame if donors is None else eager(donors, "`donors`")
        names = chosen(source, _default_features(frame, source) if features is None else chosen(frame, features))
        if not names:
            raise DataError("There is no column to impute. Name some in ", Option("features"), ".")
        if "project_id" in names:
            raise DataError("'project_id' cannot be imputed. Leave it out of ", Option("features"), ".")
        carry = imputer.other_columns
        past = encode(source, list(dict.fromkeys(names + chosen(source, imputer.also_reads))), carry=carry)
        own = past if source is frame else encode_like(frame, past, "projects", carry=carry)
        if (effort := find(source.columns, "effort")) in past.names and past.outcome.at_least.any():
            so_far = past.outcome.at_least[:, None] & (np.array(past.names) == effort)
            past = past.with_values(np.where(so_far, np.nan, past.values))  # no donor's final effort
        if len(own) and not imputer.drops_rows:
            refuse_empty_columns(past)
        targets = [(column, own.features[column]) for column in own.listed[: len(names)]]
        return cls(frame, imputer, past, own, targets, seed)

    def fillings(self) -> Iterator[Filling]:
        gaps = self.recipients.gaps
        if self.donors is self.recipients and gaps.size and gaps.mean() > 0.5:
            warn(
                f"{gaps.mean():.0%} of the cells in {name_columns(self.recipients, gaps)} and the other features are "
                "missing. Above 50%, Yenduri and Iyengar advise against imputing: consider fewer features."
            )
        for seed in copy_seeds(self.seed, self.imputer.copies or 1):
            yield (
                self.imputer.filler(self.donors, seed)(self.recipients)
                if gaps.any()
                else Filling(self.recipients.values)
            )


def copy_seeds(seed: int, copies: int) -> list[int]:
    """A seed for each completed copy, such that no two values of `seed` share one."""
    return [seed + (copy << 32) for copy in range(copies)]


def _default_features(frame: pl.DataFrame, source: pl.DataFrame) -> list[str]:
    """What `descriptive` names, less the columns that the donors know nothing about."""
    names = descriptive(frame)
    known = {name: find(source.columns, name) for name in names}
    empty = [name for name, theirs in known.items() if theirs is None or values_of(source, theirs).is_null().all()]
    if unfilled := [name for name in empty if frame[name].has_nulls()]:
        warn(f"There are no values in {listing(map(repr, unfilled))} to learn from, so its gaps stay.")
    return [name for name in names if name not in empty or not frame.height]


def _complete_cases(job: _Job) -> pl.DataFrame:
    projects = job.recipients
    complete = projects.complete
    if not complete.all():
        columns = name_columns(projects, projects.gaps)
        if not complete.any():
            raise DataError(f"No row is complete in {columns}. Use fewer features, or a method that fills gaps.")
        warn(
            f"Listwise deletion dropped {(~complete).sum():,} of {counted(len(projects), 'row')}, for gaps in "
            f"{columns}."
        )
    frame = job.frame[np.sort(projects.rows[complete])]
    return frame if "imputed" in frame else frame.with_columns(imputed=pl.lit([], pl.List(pl.String)))


def _completed(job: _Job, filling: Filling) -> pl.DataFrame:
    projects, frame = job.recipients, job.frame
    names = chosen(frame, [feature.name for _, feature in job.targets])
    filled = np.zeros((len(projects), len(names)), bool)
    columns = []
    for index, (column, feature) in enumerate(job.targets):
        gaps = np.flatnonzero(projects.gaps[:, column])
        filled[projects.rows[gaps], index] = True
        fills = feature.decoded(filling.values[gaps, column])
        columns.append(
            _with_fills(values_of(frame, names[index]), feature, projects.rows[gaps], fills).alias(names[index])
        )
    listed = name_lists(filled, names)
    if (earlier := imputed_lists(frame)) is not None:
        listed = earlier.fill_null([]).list.concat(listed).list.unique(maintain_order=True)
    return frame.with_columns(*columns, imputed=listed)


def _with_fills(series: pl.Series, feature: Feature, rows: Ints, fills: pl.Series) -> pl.Series:
    """A category keeps its type wherever that can hold the filled levels."""
    if feature.kind == "number":
        series = series.str.strip_chars() if series.dtype == pl.String else series
        return series.cast(pl.Float64, strict=False).scatter(rows, fills)
    if not len(rows):
        return series
    if feature.kind == "date":
        dates = series if series.dtype.is_temporal() else series.cast(pl.String).str.to_date("%Y-%m-%d", strict=False)
        physical = fills.cast(dates.dtype).to_physical()
        return dates.to_physical().clone().scatter(rows, physical).cast(dates.dtype)
    text = as_text(series).clone().scatter(rows, fills)
    if series.dtype == pl.Boolean and fills.str.to_lowercase().is_in(["true", "false"]).all():
        return text.str.to_lowercase() == "true"
    if series.dtype in (pl.Null, pl.Boolean):
        return text
    typed = text.cast(series.dtype, strict=False)
    return text if typed.has_nulls() else typed
