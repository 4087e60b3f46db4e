"""Adds estimates to the ledger, which the view `estimate_accuracy` later joins to the actual efforts."""

from collections.abc import Sequence
from datetime import UTC, date, datetime, time
from importlib.metadata import version

import polars as pl

from effortframe.data.names import as_list, as_text, find
from effortframe.data.validation import checked
from effortframe.database import Connection, fetch, single
from effortframe.errors import DataError, listing
from effortframe.models.base import Model, as_model
from effortframe.registry import Spec, check_between
from effortframe.repository.incoming import fingerprint


def entries(
    estimates: pl.DataFrame,
    model: Model | Spec | None,
    features: str | Sequence[str] | None,
    level: float | None,
    at: date | None,
) -> pl.DataFrame:
    """The ledger's rows, less what only the repository knows."""
    table = checked(estimates, "estimates", ["project_id", "estimate"])
    if gaps := table.select(pl.arg_where(pl.col("project_id").is_null() | pl.col("estimate").is_null()) + 1).rows():
        raise DataError(f"Every row needs a `project_id` and an `estimate`. See row {listing(row for (row,) in gaps)}.")
    if level is not None:
        check_between("level", level, 0, 1)
    if not isinstance(features, str | Sequence | None):
        raise DataError(f"Give `features` as the names of the columns; got {features!r}.")

    def text(name: str) -> pl.Series | pl.Expr:
        column = find(estimates.columns, name)
        return pl.lit(None, pl.String) if column is None else as_text(estimates[column])

    return table.select(
        pl.selectors.by_name("estimate", "low", "high", require_all=False),
        project_id=as_text(table["project_id"]),
        recorded_at=pl.lit(_in_utc(at)),
        level=pl.lit(level, pl.Float64),
        notes=text("notes"),
        model=text("model") if model is None else pl.lit(model if isinstance(model, str) else repr(as_model(model))),
        features=pl.lit(None if features is None else as_list(features), pl.List(pl.String)),
        version=pl.lit(version("effortframe")),
    )


def append(connection: Connection, rows: pl.DataFrame, history: pl.DataFrame | None) -> int:
    data = fetch(connection, "FROM projects ORDER BY project_id") if history is None else history
    connection.register("entries", rows.with_columns(data_hash=pl.lit(fingerprint(data))).to_arrow())
    count: int = single(
        connection,
        "INSERT INTO estimate_ledger BY NAME SELECT *, "
        "project_id IN (SELECT project_id::VARCHAR FROM projects WHERE effort IS NOT NULL) IS TRUE AS hindsight "
        "FROM entries",
    )
    return count


def _in_utc(at: date | None) -> datetime:
    if not isinstance(at, date | None):
        raise DataError(f"`at` must be a date or a datetime; got {at!r}.")
    moment = datetime.now(UTC) if at is None else at if isinstance(at, datetime) else datetime.combine(at, time())
    return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment
