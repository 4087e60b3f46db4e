"""Turns a frame into `Projects`, once per verb."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from effortframe.core.arrays import Bools, Floats, Ints, combine, pattern_labels
from effortframe.errors import DataError, listing
from effortframe.frames.names import (
    Columns,
    as_text,
    chosen,
    commonest_spellings,
    find,
    fold,
    resolve,
    values_of,
)
from effortframe.frames.projects import Feature, Kind, Projects, was_imputed
from effortframe.frames.suspects import refuse_copies, refuse_empty_columns, refuse_gap_code, refuse_stray_text
from effortframe.frames.validation import checked, days

MOST_LEVELS = 100_000
MOST_FEATURES = 500


def encode(frame: pl.DataFrame, names: Sequence[str], require: Sequence[str] = ()) -> Projects:
    """Validate a history and encode the named columns. `require` lists the roles that must exist."""
    if len(names) > MOST_FEATURES:
        raise DataError(f"{len(names):,} features is past the limit of {MOST_FEATURES}. Name fewer in `features`.")
    refuse_copies(frame)
    roles = checked(frame, "projects", require)
    projects = _without_features(frame, roles)
    numeric_roles = {find(frame.columns, role): role for role in ("effort", "size")}
    features, columns = [], []
    for name in sorted(names, key=lambda name: (numeric_roles.get(name) != "size", fold(name), name)):
        series = roles[numeric_roles[name]] if name in numeric_roles else values_of(frame, name)
        feature = Feature(name, _kind(series, name), names.index(name), is_size=numeric_roles.get(name) == "size")
        feature, column = _encode_column(series, feature, projects)
        if feature.kind == "number":
            refuse_gap_code(feature, column, column, projects)
        elif series.dtype == pl.String:
            refuse_stray_text(feature, column, projects)
        features.append(feature)
        columns.append(column)
    return replace(projects, features=tuple(features), values=_stack(columns, frame.height))


def encode_history(frame: pl.DataFrame, features: Columns, require: Sequence[str] = ()) -> Projects:
    """Encode a history whose effort is to be explained. `features` defaults to `size` alone."""
    names = chosen(frame, ["size"] if features is None else features)
    for role, why in (("effort", "it is what is being estimated"), ("project_id", "it says nothing about a project")):
        if find(frame.columns, role) in names:
            raise DataError(f"{role!r} cannot be a feature: {why}. Leave it out of `features`.")
    if not names:
        raise DataError("`features` names no column. Leave it out to use size alone.")
    projects = encode(frame, names, ["effort", *require])
    if len(projects):
        refuse_empty_columns(projects)
    return projects


def encode_like(
    frame: pl.DataFrame, history: Projects, schema: str = "new_projects", require: Sequence[str] = ()
) -> Projects:
    """Encode other projects with a history's features. A level that the history lacks gets a new code."""
    roles = checked(frame, schema, require)
    projects = _without_features(frame, roles)
    features, columns = [], []
    for known, past in zip(history.features, history.values.T, strict=True):
        name = resolve(frame.columns, "size" if known.is_size else known.name)
        feature, column = _encode_column(roles["size"] if known.is_size else values_of(frame, name), known, projects)
        if feature.kind == "number":
            refuse_gap_code(feature, column, past, projects)
        features.append(feature)
        columns.append(column)
    return replace(projects, features=tuple(features), values=_stack(columns, frame.height))


def decode(values: Floats, feature: Feature) -> pl.Series:
    """Encoded values as text, dates or numbers again."""
    series = pl.Series(values, nan_to_null=True)
    if feature.kind == "category":
        return pl.Series(feature.levels, dtype=pl.String).gather(series.cast(pl.Int64))
    return series.round().cast(pl.Int32).cast(pl.Date) if feature.kind == "date" else series


def name_lists(mask: Bools, names: list[str]) -> pl.Series:
    """For each row, the names of its true columns. Rows with the same pattern share one list."""
    _, first, pattern = np.unique(pattern_labels(mask), return_index=True, return_inverse=True)
    cells = pl.Series(np.where(mask[first], np.arange(len(names)), -1).ravel()).replace(-1, None)
    lists = pl.Series(names).gather(cells).reshape((len(first), len(names))).arr.to_list().list.drop_nulls()
    return lists.gather(pattern)


def groups(names: Sequence[str], *parts: Projects) -> list[Ints]:
    """A label for each combination of the named columns, shared between the parts. A gap is a value of its own."""
    codes = np.empty((sum(map(len, parts)), len(names)), np.intp)
    for index, name in enumerate(names):
        text = pl.concat(as_text(part.column(name)) for part in parts)
        codes[:, index] = np.fmax(_level_codes(text, ())[1], -1)
    return np.split(combine(codes), np.cumsum([len(part) for part in parts])[:-1])


def positive_column(projects: Projects, name: str, gaps: bool) -> Floats:
    """A column of amounts of effort, such as estimates or budgets. `gaps` says whether it may have any."""
    raw = projects.column(name)
    values = (raw if raw.dtype.is_numeric() else as_text(raw)).cast(pl.Float64, strict=False).to_numpy()
    wrong = ~(np.isfinite(values) & (values > 0))
    if gaps and wrong.any():
        wrong &= as_text(raw).is_not_null().to_numpy()
    if wrong.any():
        raise DataError(
            f"Column {name!r} needs a positive number for {projects.name_rows(wrong)}. Correct it, or filter "
            "those rows out."
        )
    return values


def _without_features(frame: pl.DataFrame, roles: pl.DataFrame) -> Projects:
    ids = roles.get_column("project_id", default=None)
    rows = np.arange(frame.height) if ids is None else _id_order(ids)

    def role(name: str) -> Floats:
        if (series := roles.get_column(name, default=None)) is None:
            return np.full(frame.height, np.nan)
        return (days(series) if series.dtype.is_temporal() else series).to_numpy()[rows]

    effort, size, start, finish = map(role, ("effort", "size", "start_date", "finish_date"))
    measured = ~np.isnan(effort) & ~was_imputed(frame, ["effort"])[rows, 0]
    return Projects((), _stack([], frame.height), effort, size, start, finish, measured, rows, frame, ids)


def _id_order(ids: pl.Series) -> Ints:
    """Ids that are numbers sort as numbers even when stored as text, so every file format breaks ties alike."""
    if ids.dtype != pl.String:
        return np.arange(len(ids)) if ids.is_sorted() else ids.arg_sort().to_numpy().astype(np.intp)
    keys = pl.DataFrame({"number": ids.cast(pl.Float64, strict=False), "text": ids})
    return keys.select(pl.arg_sort_by("number", "text", nulls_last=True)).to_series().to_numpy().astype(np.intp)


def _stack(columns: list[Floats], rows: int) -> Floats:
    return np.array(columns).T if columns else np.empty((rows, 0))


def _kind(series: pl.Series, name: str) -> Kind:
    if series.dtype.is_numeric() or series.dtype == pl.Null:
        return "number"
    if series.dtype in (pl.Date, pl.Datetime):
        return "date"
    if series.dtype in (pl.String, pl.Categorical, pl.Enum, pl.Boolean):
        return "category"
    raise DataError(f"Column {name!r} holds {series.dtype}. A feature must be numbers, dates or categories.")


def _encode_column(series: pl.Series, feature: Feature, projects: Projects) -> tuple[Feature, Floats]:
    kind = _kind(series, feature.name)
    if feature.kind == "category":
        levels, codes = _level_codes(as_text(series), feature.levels)
        if len(levels) > MOST_LEVELS:
            raise DataError(
                f"Column {feature.name!r} has {len(levels):,} categories, past the limit of {MOST_LEVELS:,}. "
                "Group them, or leave the column out of `features`."
            )
        return replace(feature, levels=levels), projects.arranged(codes)
    if kind == feature.kind:
        column = (days(series) if kind == "date" else series.cast(pl.Float64)).to_numpy()
        column = projects.arranged(column)
        if max(-np.fmin.reduce(column, initial=0), np.fmax.reduce(column, initial=0)) <= 1e100:
            return feature, column
        wrong = np.abs(column) > 1e100
    else:
        text = as_text(series).str.strip_chars()
        read = (
            text.cast(pl.Float64, strict=False)
            if feature.kind == "number"
            else days(text.str.to_date("%Y-%m-%d", strict=False))
        )
        column = read.to_numpy()[projects.rows]
        wrong = ~np.isfinite(column) & (text != "").fill_null(False).to_numpy()[projects.rows]
    if wrong.any():
        found = listing(map(repr, as_text(series).gather(projects.rows[wrong][:3])))
        expected = "finite numbers" if feature.kind == "number" else "dates"
        raise DataError(
            f"Column {feature.name!r} must hold {expected}, but has {found} in {projects.name_rows(wrong)}. "
            "Correct these cells, or make them null."
        )
    return feature, column


def _level_codes(text: pl.Series, known: tuple[str, ...]) -> tuple[tuple[str, ...], Floats]:
    counts = [(spelling, count) for spelling, count in text.value_counts().rows() if spelling is not None]
    written, commonest = [spelling for spelling, _ in counts], commonest_spellings(counts)
    spelt = text.cast(pl.Enum(written)).to_physical().to_numpy()
    if text.has_nulls():
        spelt = np.fmin(spelt, len(written)).astype(np.intp)
    code = {fold(level): index for index, level in enumerate(known)}
    fresh = sorted(key for key in commonest if key and key not in code)
    code.update({key: index for index, key in enumerate(fresh, len(known))})
    lookup = np.array([*(code.get(fold(spelling), np.nan) for spelling in written), np.nan], dtype=float)
    return (*known, *(commonest[key] for key in fresh)), lookup.take(spelt)
