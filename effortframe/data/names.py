"""Column names and category spellings: both match without regard to case or padding, and names to separators too."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any, Protocol

import polars as pl

from effortframe.errors import DataError, Option, listing, unknown


class ArrowStream(Protocol):
    """Such as a pandas frame, an Arrow table or a DuckDB relation."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


Frame = pl.DataFrame | pl.LazyFrame | ArrowStream
Columns = str | Sequence[str | pl.Expr] | pl.Expr | None

ROLES = ("project_id", "effort", "size", "start_date", "finish_date")
ROLE_OPTIONS = dict(zip(("id", "effort", "size", "start", "finish"), ROLES, strict=True))  # as `prepare` calls them

# What each verb adds to a frame. The whole set, with these types, marks the columns as the verb's own.
IMPUTED = {"imputed": pl.List(pl.String)}
FLAGGED = {"is_outlier": pl.Boolean(), "outlier_score": pl.Float64(), "outlier_reason": pl.String()}
ESTIMATED = {**dict.fromkeys(("estimate", "low", "high", "expected"), pl.Float64()), "notes": pl.String()}
DROPPED = "dropped_outliers"

# What a verb may read without being told to.
NAMES = ("name", "project_name", "title", "summary")  # of a project, the likeliest first
ALWAYS_READ = (
    *ROLES,
    *NAMES,
    "finished",
    "spent",
    "duration",
    "size_low",
    "size_high",
    "source",
    "story_points",
    *IMPUTED,
    *FLAGGED,
    DROPPED,
    *ESTIMATED,
)


def eager(frame: Frame, argument: str = "The frame") -> pl.DataFrame:
    if isinstance(frame, pl.LazyFrame):
        return frame.collect()
    if isinstance(frame, pl.DataFrame):
        return frame
    if not hasattr(frame, "__arrow_c_stream__"):
        raise DataError(
            f"{argument} must be a Polars DataFrame or LazyFrame, a pandas frame, an Arrow table or a DuckDB relation; "
            f"got {type(frame).__name__}."
        )
    from effortframe.data.interchange import imported  # pyarrow is slow to import

    return imported(frame, argument)


def fold(text: str) -> str:
    return text.strip().lower()


@lru_cache(4096)
def name_key(name: str) -> str:
    return " ".join(name.lower().replace("_", " ").replace("-", " ").split()) or name


def find(names: Sequence[str], name: str) -> str | None:
    """The column that `name` means: itself, or else the only one that differs in case or separators alone.

    >>> find(["Team Size", "UFP"], "team_size")
    'Team Size'
    """
    if name in names:
        return name
    alike = [other for other in names if name_key(other) == name_key(name)]
    alike = [other for other in alike if fold(other) == fold(name)] or alike
    if len(alike) > 1:
        raise DataError(f"{name!r} could mean {listing(map(repr, alike))}. Spell it exactly, or rename one of them.")
    return alike[0] if alike else None


def resolve(names: Sequence[str], name: str) -> str:
    """Like `find`, but a missing column raises, with a suggestion.

    >>> resolve(["Team Size", "UFP"], "team size ")
    'Team Size'
    """
    if not isinstance(name, str):
        raise DataError(f"A column is named by text; got {name!r}.")
    if (found := find(names, name)) is not None:
        return found
    error = unknown("column", name, names)
    for option, role in ROLE_OPTIONS.items():
        if name == role:
            raise DataError(error, " Say which column holds it: ", Option(option, ..., of="prepare"), ".", column=name)
    raise error


def values_of(frame: pl.DataFrame, name: str) -> pl.Series:
    """A user's column without its name, which Polars would read as a pattern if it looked like `^a$`."""
    return frame.get_column(name).alias("")


def as_list(names: str | Sequence[str] | None) -> list[str]:
    return [names] if isinstance(names, str) else [] if names is None else list(names)


def chosen(frame: pl.DataFrame, columns: Columns) -> list[str]:
    """The frame's own names for one name, several, or a Polars selector; each once."""
    if columns is None:
        return []
    names, found = frame.columns, []
    for part in [columns] if isinstance(columns, str | pl.Expr) else columns:
        if not isinstance(part, pl.Expr):
            found.append(resolve(names, part))
        elif not part.meta.is_column_selection():
            raise DataError(
                f"Name columns, or select them; {part} computes something. Add it with `with_columns` first."
            )
        else:
            try:
                found += frame.clear().select(part).columns
            except pl.exceptions.ColumnNotFoundError as error:
                raise DataError(str(error).partition("\n")[0]) from None
    return list(dict.fromkeys(found))


def descriptive(frame: pl.DataFrame) -> list[str]:
    """`size`, and every flat column that has no role and that no verb added."""
    taken = {find(frame.columns, role) for role in (*ROLES, "finished", "spent", "imputed", DROPPED) if role != "size"}
    taken.update(name for added in (FLAGGED, ESTIMATED) if has_own(frame, added) for name in added)
    return [name for name, dtype in frame.schema.items() if name not in taken and not dtype.is_nested()]


def has_own(frame: pl.DataFrame, added: Mapping[str, pl.DataType]) -> bool:
    """Whether the verb that adds these columns has run on the frame."""
    schema = frame.schema
    return all(schema.get(name) == dtype for name, dtype in added.items())


def without_own(frame: pl.DataFrame, added: Mapping[str, pl.DataType], optional: str) -> pl.DataFrame:
    """Less an earlier run's figures: those that the verb always adds, and any among them that match `optional`."""
    if not has_own(frame, added):
        return frame
    first, *_, last = map(frame.get_column_index, added)
    return frame.drop(*added, *(name for name in frame.columns[first:last] if re.fullmatch(optional, name)))


def refuse_overwrite(frame: pl.DataFrame, names: Iterable[str], verb: str) -> None:
    if clashes := [name for name in names if name in frame.columns]:
        raise DataError(
            f"`{verb}` adds {listing(map(repr, clashes))}, which the frame already has. "
            f"Rename yours first, for example with .rename({{{clashes[0]!r}: {'my_' + clashes[0]!r}}})."
        )


def as_text(series: pl.Series) -> pl.Series:
    """Values as text, spelt so that a code matches whether it was stored as 1, 1.0 or "1"."""
    if series.dtype.is_float() or series.dtype.is_decimal():
        return series.cast(pl.Float64).fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return series.cast(pl.String)


def commonest_spellings(counts: Iterable[tuple[str, int]]) -> dict[str, str]:
    """For each folded text, the spelling that is used most; the first in sort order among equals."""
    ranked = sorted(counts, key=lambda pair: (-pair[1], pair[0]))
    return {fold(text): text for text, _ in reversed(ranked)}


def one_spelling(series: pl.Series) -> pl.Series:
    """Trim text, and spell each value the way it is spelt most often.

    >>> one_spelling(pl.Series(["Java", "java", "Java ", None])).to_list()
    ['Java', 'Java', 'Java', None]
    """
    trimmed = series.str.strip_chars()
    counts = trimmed.drop_nulls().alias("text").value_counts().rows()
    spelling = commonest_spellings(counts)
    changes = {text: spelling[fold(text)] for text, _ in counts if spelling[fold(text)] != text}
    return trimmed.replace(changes) if changes else trimmed
