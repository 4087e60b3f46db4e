"""Turns a frame into `Projects`, once per verb."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from effortframe.core.arrays import Bools, Floats, Ints, combine, pattern_labels
from effortframe.data.features import KINDS, Feature, Text
from effortframe.data.features.category import coded
from effortframe.data.marks import dropped_outliers, refuse_stacked_imputations, was_imputed
from effortframe.data.names import Columns, as_text, chosen, find, fold, one_spelling, resolve, values_of
from effortframe.data.outcome import Outcome
from effortframe.data.projects import Origin, Projects
from effortframe.data.validation import SIZE_RANGE, checked, days, unfinished, warn_of_unfinished
from effortframe.errors import DataError, Option, listing

MOST_FEATURES = 500


def encode(
    frame: pl.DataFrame,
    names: Sequence[str],
    require: Sequence[str] = (),
    carry: Sequence[str] = (),
    text: Sequence[str] | None = None,
) -> Projects:
    """Validate a history and encode the named columns.

    `require` lists the roles that must exist, and `carry` the other columns that a method will read. A caller
    that can read text and labels gives `text`: the features, if any, that are free text whatever they look like.
    """
    if len(names) > MOST_FEATURES:
        raise DataError(
            f"{len(names):,} features is past the limit of {MOST_FEATURES}. Name fewer in ", Option("features"), "."
        )
    refuse_stacked_imputations(frame)
    roles = checked(frame, "projects", require)
    if "effort" in require:
        warn_of_unfinished(roles)
    running = unfinished(roles)
    if find(frame.columns, "spent") and running.any():
        roles = roles.with_columns(_spent(frame, "spent", running))
    numeric_roles = {find(frame.columns, role): role for role in ("effort", "size")}
    ordered = sorted(names, key=lambda name: (numeric_roles.get(name) != "size", fold(name), name))
    given = [roles[numeric_roles[name]] if name in numeric_roles else values_of(frame, name) for name in ordered]
    worded = {resolve(names, name) for name in text or ()} - set(numeric_roles)
    features = [
        (Text if name in worded else _kind(series, name, plain=text is None))(
            name, names.index(name), is_size=numeric_roles.get(name) == "size"
        )
        for name, series in zip(ordered, given, strict=True)
    ]
    return _projects(frame, roles, running, features, given, carry)


def encode_history(
    frame: pl.DataFrame,
    features: Columns,
    require: Sequence[str] = (),
    carry: Sequence[str] = (),
    text: Sequence[str] | None = None,
) -> Projects:
    """Encode a history whose effort is to be explained. `features` defaults to `size`, where that has values."""
    if features is None:
        size = find(frame.columns, "size")
        features = [size] if size and frame[size].count() else []
    names = chosen(frame, features)
    for role, why in (("effort", "it is what is being estimated"), ("project_id", "it says nothing about a project")):
        if find(frame.columns, role) in names:
            raise DataError(
                f"{role!r} cannot be a feature: {why}. Leave it out of ", Option("features"), ".", column=role
            )
    projects = encode(frame, names, ["effort", *require], carry, text)
    if len(projects):
        refuse_empty_columns(projects)
    return projects


def encode_like(
    frame: pl.DataFrame,
    history: Projects,
    schema: str = "new_projects",
    require: Sequence[str] = (),
    carry: Sequence[str] = (),
) -> Projects:
    """Encode other projects with a history's features. A level that the history lacks gets a new code.

    New projects have no outcome but a floor: `spent`, or the effort of a row that is unfinished.
    """
    if schema == "new_projects":
        guessed = any(find(frame.columns, name) for name in SIZE_RANGE)
        roles = checked(frame, schema, [name for name in require if name != "size" or not guessed])
        if guessed and find(frame.columns, "size") is None:
            frame = frame.with_columns(roles["size"])
        running = unfinished(roles, others_finished=not np.isnan(history.finish).all())
        if running.any() and find(frame.columns, "effort"):
            so_far = _spent(frame, "effort", running)
            spent = roles.get_column("spent", default=so_far).fill_null(so_far)
            roles = roles.with_columns(spent=spent)
    else:
        running = unfinished(roles := checked(frame, schema, require))
    names = [resolve(frame.columns, "size" if known.is_size else known.name) for known in history.features]
    given = [roles["size"] if own else values_of(frame, name) for name, own in zip(names, history.is_size, strict=True)]
    return _projects(frame, roles, running, history.features, given, carry, history)


def _spent(frame: pl.DataFrame, role: str, running: pl.Series) -> pl.Series:
    """A column's cells in the running rows, checked as effort so far."""
    cells = frame[resolve(frame.columns, role)]
    return checked(frame.select(pl.when(running).then(cells).alias("spent")), "new_projects")["spent"]


def refuse_empty_columns(projects: Projects) -> None:
    if empty := [name for name, gaps in zip(projects.names, projects.gaps.T, strict=True) if gaps.all()]:
        raise DataError(
            f"There are no values in {listing(map(repr, empty))} to learn from. Leave it out of ",
            Option("features"),
            ".",
            column=empty[0],
        )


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
    """A label for each combination of some carried columns, shared between the parts. A gap is a value of its own."""
    codes = np.empty((sum(map(len, parts)), len(names)), np.intp)
    for index, name in enumerate(names):
        if parts[0].column(name).dtype.is_nested():
            raise DataError(
                f"Column {name!r} holds several values to a row, so it cannot make groups. Pick one for each row.",
                column=name,
            )
        codes[:, index] = np.fmax(coded(pl.concat(as_text(part.column(name)) for part in parts))[1], -1)
    return np.split(combine(codes), np.cumsum([len(part) for part in parts])[:-1])


def group_label(column: pl.Series) -> pl.Series:
    """A column as it names groups, with one spelling for each."""
    return (
        one_spelling(column.cast(pl.String)).replace("", None)
        if column.dtype in (pl.String, pl.Categorical)
        else column
    )


def positive_column(projects: Projects, name: str, gaps: bool) -> Floats:
    """A carried column of amounts of effort, such as estimates or budgets. `gaps` says whether it may have any."""
    raw = projects.column(name)
    values = (raw if raw.dtype.is_numeric() else as_text(raw)).cast(pl.Float64, strict=False).to_numpy()
    wrong = ~(np.isfinite(values) & (values > 0))
    if gaps and wrong.any():
        wrong &= as_text(raw).is_not_null().to_numpy()
    if wrong.any():
        raise DataError(
            f"Column {name!r} needs a positive number for {projects.name_rows(wrong)}. Correct it, or filter "
            "those rows out.",
            column=name,
            ids=projects.ids_of(wrong),
        )
    return values


def _projects(
    frame: pl.DataFrame,
    roles: pl.DataFrame,
    running: pl.Series,
    features: Sequence[Feature],
    given: Sequence[pl.Series],
    carry: Sequence[str],
    history: Projects | None = None,
) -> Projects:
    ids = roles.get_column("project_id", default=None)
    rows = np.arange(frame.height) if ids is None else _id_order(ids)

    def role(name: str) -> Floats:
        if (series := roles.get_column(name, default=None)) is None:
            return np.full(frame.height, np.nan)
        return (days(series) if series.dtype.is_temporal() else series).to_numpy()[rows]

    effort, spent, size, start, finish = map(role, ("effort", "spent", "size", "start_date", "finish_date"))
    names = [feature.name for feature in features]
    filled = was_imputed(frame, [*names, "effort"])
    is_open, invented = running.to_numpy()[rows] if roles.height else np.zeros(frame.height, bool), filled[rows, -1]
    floor = np.fmax(np.fmax(np.where(is_open & ~invented, effort, 0), spent), 0)
    outcome = Outcome(np.where(is_open, np.nan, effort), floor, is_open, invented, np.arange(frame.height))
    origin = Origin(
        frame.height,
        ids,
        {name: values_of(frame, name) for name in chosen(frame, list(carry))},
        {name: cells for name, cells in zip(names, filled.T, strict=False) if cells.any()},
        dropped_outliers(frame) if history is None else None,
        roles.select(SIZE_RANGE).to_numpy() if "size_low" in roles else None,
    )
    projects = Projects((), np.empty((frame.height, 0)), outcome, size, start, finish, rows, origin)
    values, encoded = np.empty((len(features), frame.height)), []
    for index, (feature, series, cells) in enumerate(zip(features, given, values, strict=True)):
        if series.dtype.is_nested():
            _kind(series, feature.name, feature.plain)
        feature, cells[:] = feature.encoded(series, projects)
        feature.check(series, cells, cells if history is None else history.values[:, index], projects)
        encoded.append(feature)
    return replace(projects, features=tuple(encoded), values=values.T)


def _id_order(ids: pl.Series) -> Ints:
    """Ids that are numbers sort as numbers even when stored as text, so every file format breaks ties alike."""
    if ids.dtype != pl.String:
        return np.arange(len(ids)) if ids.is_sorted() else ids.arg_sort().to_numpy().astype(np.intp)
    keys = pl.DataFrame({"number": ids.cast(pl.Float64, strict=False), "text": ids})
    return keys.select(pl.arg_sort_by("number", "text", nulls_last=True)).to_series().to_numpy().astype(np.intp)


def _kind(series: pl.Series, name: str, plain: bool) -> type[Feature]:
    allowed = [kind for kind in KINDS if kind.plain or not plain]
    for kind in allowed:
        if kind.claims(series):
            return kind
    kinds = ", ".join(kind.kind for kind in allowed)
    raise DataError(f"Column {name!r} holds {series.dtype}. Here a feature must be one of: {kinds}.", column=name)
