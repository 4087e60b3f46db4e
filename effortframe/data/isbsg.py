"""Spells the values of an ISBSG export one way. Its headers are data, in `schemas/presets/isbsg.toml`."""

from collections.abc import Collection

import polars as pl

from effortframe.data.names import one_spelling


def respelt(frame: pl.DataFrame, known: Collection[str]) -> pl.DataFrame:
    """Of an export whose `known` columns have their short names, and whose text is String.

    >>> respelt(pl.DataFrame({"data_quality": ["a"], "industry": ["Banking;"]}), ["industry"]).row(0)
    ('A', 'Banking')
    """
    texts = [column for column in frame if column.dtype == pl.String and column.name != "project_id"]
    frame = frame.with_columns(_cleaned(column, column.name in known) for column in texts)
    if {"count_approach", "fp_standard"} <= {column.name for column in texts}:
        frame = frame.with_columns(count_approach=_versioned_approach())
    return frame


def _cleaned(column: pl.Series, is_known: bool) -> pl.Series:
    text = column.str.strip_chars().str.strip_chars_end("; ")
    if column.name in ("data_quality", "ufp_rating"):
        return text.str.to_uppercase()
    return one_spelling(text) if is_known else text


def _versioned_approach() -> pl.Expr:
    """Up to Release 11 the approach is plain IFPUG, and FP Standard has the version."""
    approach = pl.col("count_approach")
    version = pl.col("fp_standard").str.extract(r"(?i)IFPUG\s*(\d+)").cast(pl.Int64, strict=False)
    plain = approach.str.to_uppercase() == "IFPUG"
    return (
        pl.when(plain & (version >= 4))
        .then(pl.lit("IFPUG 4+"))
        .when(plain & (version < 4))
        .then(pl.lit("IFPUG old"))
        .otherwise(approach)
    )
