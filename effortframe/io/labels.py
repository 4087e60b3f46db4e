"""Text columns: ids, categories and free text."""

import re

import polars as pl

from effortframe.frames.names import one_spelling

ID_NAME = re.compile(
    r"(?i:(?:^|[^a-z])(?:id|key|(?<!of.)code|no|nr|number|ref|wbs|version|release)\W*$|^(?:project|task|issue|#)$)"
    r"|[a-z](?:ID|Id|Key|Number)$"
)


def is_named_as_id(column: pl.Series) -> bool:
    """
    >>> [is_named_as_id(pl.Series(name, [])) for name in ("Project ID", "TaskNumber", "Paid", "Lines of code")]
    [True, True, False, False]
    """
    return bool(ID_NAME.search(column.name))


def as_labels(column: pl.Series, first: bool) -> pl.Series:
    """Text with one spelling of each category. Ids and free text keep their case."""
    if (column.str.len_bytes() != column.str.len_chars()).any():
        column = column.str.normalize("NFC").str.replace_all("\N{NO-BREAK SPACE}", " ", literal=True)
    distinct = column.unique().drop_nulls()
    if len(distinct) == column.count() and (first or is_named_as_id(column) or len(distinct) > 1000):
        return column
    folded = distinct.str.to_lowercase()
    if folded.n_unique() > max(0.75 * column.count(), 20):
        return column
    # "COBOL." and full-width letters are slips only where the plain spelling is in use too.
    plain = distinct.str.normalize("NFKC").str.strip_suffix(".")
    slips = (plain != distinct) & plain.str.to_lowercase().is_in(folded.implode())
    if slips.any():
        column = column.replace(distinct.filter(slips), plain.filter(slips))
    return one_spelling(column).alias(column.name) if slips.any() or folded.is_duplicated().any() else column
