"""What `impute` and the outlier verbs leave in a frame for later verbs, in a form that survives SQL and files."""

import json
from collections.abc import Sequence

import numpy as np
import polars as pl

from effortframe.core.arrays import Bools, Floats, Ints, runs
from effortframe.data.names import DROPPED, find
from effortframe.errors import DataError, Option


def imputed_lists(frame: pl.DataFrame) -> pl.Series | None:
    """The column `imputed` as lists, if `impute` wrote it. A CSV file or a workbook will have made it text.

    >>> imputed_lists(pl.DataFrame({"size": 1, "imputed": ["['size', 'effort']", "[]", "size"]})).to_list()
    [['size', 'effort'], [], ['size']]
    """
    if (name := find(frame.columns, "imputed")) is None:
        return None
    column = frame[name].alias("imputed")
    if column.dtype == pl.List(pl.String):
        return column
    if column.dtype not in (pl.String, pl.Categorical, pl.Null, pl.List(pl.Null)):
        return None
    if column.dtype.is_nested() or not column.count():
        return column.cast(pl.List(pl.String)) if column.dtype.is_nested() else None
    texts = column.cast(pl.String).drop_nulls().unique().to_list()
    lists = [_names_in(text) for text in texts]
    bracketed = all(text.strip()[:1] in "[{" for text in texts)
    if not bracketed and not any(find(frame.columns, listed) for names in lists for listed in names):
        return None
    return pl.Series("imputed", lists, pl.List(pl.String))[column.cast(pl.String).cast(pl.Enum(texts)).to_physical()]


def _names_in(text: str) -> list[str]:
    try:
        return [name for name in json.loads(text) if isinstance(name, str)] if text.startswith('["') else _split(text)
    except ValueError:
        return _split(text)


def _split(text: str) -> list[str]:
    parts = text.strip().strip("[]{}").replace(";", ",").replace("|", ",").replace("' '", ",").split(",")
    return [name for part in parts if (name := part.strip().strip("'\""))]


def was_imputed(frame: pl.DataFrame, names: Sequence[str]) -> Bools:
    """Which cells of these columns `impute` filled in."""
    filled, lists = np.zeros((frame.height, len(names)), bool), imputed_lists(frame)
    if lists is not None:
        listed = lists.explode().drop_nulls().unique().to_list()
        for index, name in enumerate(names):
            if (own := find(listed, name)) is not None:
                filled[:, index] = lists.list.contains(own).fill_null(False).to_numpy()
    return filled


def refuse_stacked_imputations(frame: pl.DataFrame) -> None:
    """A project's copies would pass for other projects that agree with it perfectly."""
    if "imputation" in frame and imputed_lists(frame) is not None and frame["imputation"].n_unique() > 1:
        raise DataError(
            "This frame stacks several imputed copies, numbered in 'imputation'. Filter it to one, or pool them by "
            "fitting a regression to the frame with its gaps, with ",
            Option("impute", {"method": "pmm", "m": 20}),
            ".",
            column="imputation",
        )


def dropped_outliers(frame: pl.DataFrame) -> tuple[Ints, Floats] | None:
    """The rows that stand for deleted outliers, and by what log factor each outlier's error differs from its row's.

    The next project may be an outlier too, so ranges must count them. A factor holds in any unit and for any model.
    """
    if (name := find(frame.columns, DROPPED)) is None or not frame[name].count():
        return None
    if "is_outlier" in frame and frame["is_outlier"].cast(pl.String).str.to_lowercase().is_in(["true", "1"]).any():
        return None  # flagged, but still here
    words = frame[name].cast(pl.String).str.extract_all(r"\S+").alias("word").to_frame().with_row_index()
    words = words.explode("word").drop_nulls()
    factors = words["word"].str.strip_prefix("x").cast(pl.Float64, strict=False).to_numpy()
    if not (np.isfinite(factors) & (factors > 0)).all():
        raise DataError(f"Column {name!r} is not as `drop_outliers` wrote it. Rename it, or drop it.", column=name)
    return words["index"].to_numpy().astype(np.intp), np.log(factors)


def dropped_column(height: int, rows: Ints, log_factors: Floats) -> pl.Series:
    """The inverse of `dropped_outliers`.

    >>> dropped_column(3, np.array([2, 2]), np.log([0.25, 3])).to_list()
    [None, None, 'x0.25 x3']
    """
    column = pl.Series(DROPPED, [None], pl.String).new_from_index(0, height)
    if not len(rows):
        return column
    order, edges = runs(rows)
    # One template for all the cells is several times as quick as formatting each.
    template = "\n".join([" ".join(["x%.3g"] * count) for count in np.diff(edges).tolist()])
    cells = template % tuple(np.exp(log_factors[order].clip(-99, 99)).tolist())
    return column.scatter(rows[order[edges[:-1]]], cells.split("\n"))
