"""Turns a frame into `Projects`, once per verb."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from effortframe.core.arrays import Bools, Floats, Ints, combine, pattern_labels
from effortframe.data.levels import spellings
from effortframe.data.names import Columns, as_text, chosen, find, fold, resolve, values_of
from effortframe.data.projects import Feature, Kind, Projects, was_imputed
from effortframe.data.sentinels import refuse_copies, refuse_empty_columns, refuse_gap_code, refuse_stray_text
from effortframe.data.validation import checked, days
from effortframe.errors import DataError, listing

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
    names_in_order = sorted(names, key=lambda name: (numeric_roles.get(name) != "size", fold(name), name))
    given = [roles[numeric_roles[name]] if name in numeric_roles else values_of(frame, name) for name in names_in_order]
    features = [
        Feature(name, _kind(series, name), names.index(name), is_size=numeric_roles.get(name) == "size")
        for name, series in zip(names_in_order, given, strict=True)
    ]
    projects = _with_features(projects, features, given)
    for feature, series, column in zip(projects.features, given, projects.values.T, strict=True):
        if feature.kind == "number":
            refuse_gap_code(feature, column, column, projects)
        elif series.dtype == pl.String:
            refuse_stray_text(feature, column, projects)
    return projects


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
    names = [resolve(frame.columns, "size" if known.is_size else known.name) for known in history.features]
    given = [
        roles["size"] if is_size else values_of(frame, name)
        for name, is_size in zip(names, history.is_size, strict=True)
    ]
    projects = _with_features(_without_features(frame, roles), history.features, given)
    for feature, column, past in zip(projects.features, projects.values.T, history.values.T, strict=True):
        if feature.kind == "number":
            refuse_gap_code(feature, column, past, projects)
    return projects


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
    return lists[pattern]


def row_texts(mask: Bools, text: Callable[[list[bool]], str | None]) -> pl.Series:
    """A text for each row of a mask, worked out once for each distinct row."""
    if not mask.any():
        return pl.Series([text([False] * mask.shape[1])], dtype=pl.String).new_from_index(0, len(mask))
    _, first, pattern = np.unique(pattern_labels(mask), return_index=True, return_inverse=True)
    return pl.Series([text(row) for row in mask[first].tolist()], dtype=pl.String)[pattern]


def groups(names: Sequence[str], *parts: Projects) -> list[Ints]:
    """A label for each combination of the named columns, shared between the parts. A gap is a value of its own."""
    codes = np.empty((sum(map(len, parts)), len(names)), np.intp)
    texts = [pl.concat(as_text(part.column(name)) for part in parts) for name in names]
    for index, spelt in enumerate(spellings(texts)):
        codes[:, index] = np.fmax(spelt.coded(())[1], -1)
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
    return Projects((), np.empty((frame.height, 0)), effort, size, start, finish, measured, rows, frame, ids)


def _id_order(ids: pl.Series) -> Ints:
    """Ids that are numbers sort as numbers even when stored as text, so every file format breaks ties alike."""
    if ids.dtype != pl.String:
        return np.arange(len(ids)) if ids.is_sorted() else ids.arg_sort().to_numpy().astype(np.intp)
    keys = pl.DataFrame({"number": ids.cast(pl.Float64, strict=False), "text": ids})
    return keys.select(pl.arg_sort_by("number", "text", nulls_last=True)).to_series().to_numpy().astype(np.intp)


def _with_features(projects: Projects, features: Sequence[Feature], given: Sequence[pl.Series]) -> Projects:
    values, encoded = np.empty((len(features), len(projects))), []
    kinds = [_kind(series, feature.name) for feature, series in zip(features, given, strict=True)]
    spelt = iter(
        spellings(
            [as_text(series) for feature, series in zip(features, given, strict=True) if feature.kind == "category"]
        )
    )
    for feature, series, kind, column in zip(features, given, kinds, values, strict=True):
        if feature.kind != "category":
            column[:] = _numbers(series, kind, feature, projects)
            encoded.append(feature)
            continue
        levels, codes = next(spelt).coded(feature.levels)
        if len(levels) > MOST_LEVELS:
            raise DataError(
                f"Column {feature.name!r} has {len(levels):,} categories, past the limit of {MOST_LEVELS:,}. "
                "Group them, or leave the column out of `features`."
            )
        column[:] = projects.arranged(codes)
        encoded.append(replace(feature, levels=levels))
    return replace(projects, features=tuple(encoded), values=values.T)


def _kind(series: pl.Series, name: str) -> Kind:
    if series.dtype.is_numeric() or series.dtype == pl.Null:
        return "number"
    if series.dtype in (pl.Date, pl.Datetime):
        return "date"
    if series.dtype in (pl.String, pl.Categorical, pl.Enum, pl.Boolean):
        return "category"
    raise DataError(f"Column {name!r} holds {series.dtype}. A feature must be numbers, dates or categories.")


def _numbers(series: pl.Series, kind: Kind, feature: Feature, projects: Projects) -> Floats:
    if kind == feature.kind:
        column = (days(series) if kind == "date" else series.cast(pl.Float64)).to_numpy()
        column = projects.arranged(column)
        if max(-np.fmin.reduce(column, initial=0), np.fmax.reduce(column, initial=0)) <= 1e100:
            return column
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
        words = feature.kind == "number" and kind == "category" and np.isnan(column).all()
        ranked = " If they are levels that the history has as ranks, use the same `ordinal` here." * bool(words)
        raise DataError(
            f"Column {feature.name!r} must hold {expected}, but has {found} in {projects.name_rows(wrong)}. "
            f"Correct these cells, or make them null.{ranked}"
        )
    return column
