"""Text columns: ids, categories and free text."""

import re
import unicodedata

import polars as pl

from effortframe.data.names import one_spelling

SAMPLE = 1_000
ID_NAME = re.compile(
    r"(?i:(?:^|[^a-z])(?:id|key|(?<!of.)code|no|nr|number|ref|wbs|version(?:/?s)?(?:_[0-9]+)?|release)\W*$|^(?:project|task|issue|#)$)"
    r"|[a-z](?:ID|Id|Key|Number)$"
)
FREE_NAME = re.compile(
    r"(?i)^(?:labels|tags|components?(?:/s)?|sprint|comment|environment|summary|description)(?:_[0-9]+)?$|^custom field"
)
"""Fields of a tracker in which people type what they like, so that a word among numbers is no mistake."""
SET_NAME = re.compile(r"(?i)^(?:labels|tags|component/?s|sprint|stichwörter|[eé]tiquet(?:te|a)s)(?:_[0-9]+)?$")
PHASE = re.compile(r"(?i)analysis|plan(ning)?|spec|requirements|design|build|code|compile|review|test(ing)?|release")


def is_phase(name: str, names: list[str]) -> bool:
    """Whether a column named `Code` or `Release` is that part of the work, and holds hours."""
    others = (PHASE.fullmatch(other) for other in names if other != name)
    return bool(PHASE.fullmatch(name)) and (any(others) or (name.lower() == "code" and name != names[0]))


def is_named_as_id(column: pl.Series) -> bool:
    """
    >>> [is_named_as_id(pl.Series(name, [])) for name in ("Project ID", "TaskNumber", "Paid", "Lines of code")]
    [True, True, False, False]
    """
    return bool(ID_NAME.search(column.name))


def as_labels(column: pl.Series, first: bool) -> pl.Series:
    """Text with one spelling of each category. Ids and free text keep their case."""
    # Where no value repeats, it is no category. A set of labels has several columns, and several files.
    if column.head(SAMPLE).n_unique() == SAMPLE or SET_NAME.search(column.name):
        return _composed(column) if _beyond_ascii(column) else column
    unique = column.unique()
    if _beyond_ascii(unique):
        column = _composed(column)
        unique = column.unique()
    distinct = {text for text in unique.to_list() if text is not None}
    folded = {text.lower() for text in distinct}
    is_id = len(distinct) == column.count() and (first or is_named_as_id(column))
    if is_id or len(folded) > max(0.75 * column.count(), 20):
        return column
    # "COBOL." and full-width letters are slips only where the plain spelling is in use too.
    plain = {text: unicodedata.normalize("NFKC", text).removesuffix(".") for text in distinct}
    slips = {text: mended for text, mended in plain.items() if mended != text and mended.lower() in folded}
    if not slips and len(folded) == len(distinct):
        return column
    return one_spelling(column.replace(slips) if slips else column).alias(column.name)


def _beyond_ascii(column: pl.Series) -> bool:
    return column.str.contains("[^[:ascii:]]").any()


def _composed(column: pl.Series) -> pl.Series:
    """Text that looks the same made equal: macOS stores accents apart, and web pages have no-break spaces."""
    return column.str.normalize("NFC").str.replace_all("\N{NO-BREAK SPACE}", " ", literal=True)
