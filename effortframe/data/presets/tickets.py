"""A tracker's export as one row a ticket: finished work, the backlog, and what is neither.

A duplicate, a won't-fix, or a parent whose work is all in its children keeps its row, with a null `finished`. Both
`filter("finished")` and `filter(~finished)` leave it out, and a later export can still replace it.
"""

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress

import polars as pl

from effortframe.data.durations import WorkingWeek, in_hours
from effortframe.data.names import as_list, as_text, find, resolve
from effortframe.data.presets.definition import Preset, PresetLike, Tickets, preset_for
from effortframe.data.presets.headers import Headers, matching, renames
from effortframe.errors import DataError, Option, counted, listing, warn

STATE = "ticket_state"
"""What the ticket's own row says: done, open or dropped. `finished` also depends on its children."""

_LISTS = ("components", "labels", "sprints")
_TIMES = ("time_spent", "original_estimate")
_GUESSES = ("original_estimate", "story_points")
_DATES = ("start_date", "finish_date")
_WORDS = ("summary", "description", "issue_type", "priority", "assignee", "project", "epic")


def imported(
    frame: pl.DataFrame, preset: Preset, sources: Mapping[str, str], headers: Headers, week: WorkingWeek
) -> pl.DataFrame:
    """The export under the preset's names. `sources` has the roles that the user gave a column of their own."""
    rules = preset.tickets or Tickets()
    chosen = {role: _short_name(frame, preset, name) for role, name in sources.items() if role in ("effort", "size")}
    if is_raw := not {"project_id", "finished", "effort"} <= set(frame.columns):
        own = {**headers, **{role: name for role, name in sources.items() if role not in chosen}}
        frame = _in_units(_named(_gathered(frame, rules), preset, own), rules, week)
        chosen.setdefault("effort", rules.effort)
    frame = frame.with_columns(_as_list(frame[name], rules.separators.get(name)) for name in _LISTS if name in frame)
    for role, name in chosen.items():
        column = frame[resolve(frame.columns, name)]
        if is_raw and role in frame and column.name != role:
            raise DataError(f"The frame has another column named {role!r}. Rename or drop it first.")
        frame = frame.with_columns(_positive(in_hours(column, week)).alias(role))
    frame = frame.with_columns(_state(frame, rules).alias(STATE))
    source, is_done = chosen.get("effort", ""), pl.col(STATE) == "done"
    if source in _GUESSES:  # on an open ticket, `effort` means what has been spent so far
        frame = frame.with_columns(effort=pl.when(is_done).then("effort"))
    elif matching([source], rules.totals):
        frame = frame.with_columns(pl.when(_in_a_total(frame, rules)).then(pl.lit("dropped")).otherwise(STATE).alias(STATE))
    frame = frame.with_columns(effort=pl.when(pl.col(STATE) != "dropped").then("effort"))
    if "finish_date" in frame:  # a ticket that was reopened may still have one
        frame = frame.with_columns(finish_date=pl.when(pl.col(STATE) != "open").then("finish_date"))
    return merged(_without_late_starts(frame), preset)


def merged(exports: pl.DataFrame | Sequence[pl.DataFrame], preset: PresetLike | Preset) -> pl.DataFrame:
    """Prepared exports as one table, in which each ticket has its latest row: the later one among equals.

    Merging them one at a time, in any order, gives the same tickets as preparing them all together.
    """
    rules = preset_for(preset).tickets or Tickets()
    frame = exports if isinstance(exports, pl.DataFrame) else _stacked(exports)
    key = pl.col("project_id")
    if frame["project_id"].is_duplicated().any():
        rows = frame.select(key, row=pl.int_range(pl.len()), updated=_updated(frame, rules))
        latest = rows.group_by(key, pl.when(key.is_null()).then("row").alias("unnamed"), maintain_order=True)
        frame = frame[latest.agg(pl.col("row").sort_by("updated", "row").last())["row"]]
    state = pl.col(STATE) if STATE in frame else _from_finished(frame["finished"])
    links = [name for name in matching(frame.columns, [*rules.parent, "epic"])]
    live = frame.filter(state != "dropped")
    named = pl.concat([pl.Series(dtype=pl.String), *(as_text(live[name]).alias("") for name in links)])
    is_container = _is_among(frame, rules, named) & frame["effort"].is_null()
    return frame.with_columns(finished=pl.when((state != "dropped") & ~is_container).then(state == "done"))


def _short_name(frame: pl.DataFrame, preset: Preset, name: str) -> str:
    """What a column is called once it is imported."""
    if not isinstance(name, str) or name in preset.columns:
        return name
    return next((short for short, usual in preset.columns.items() if matching([name], usual)), name)


def _gathered(frame: pl.DataFrame, rules: Tickets) -> pl.DataFrame:
    """A field with several values repeats its header, which `read` numbers: Labels, Labels_2. Each becomes a list."""
    groups: dict[str, list[str]] = {}
    for name in frame.columns:
        base = re.sub(r"_(?:[0-9]+|duplicated_[0-9]+)$|\.[0-9]+$", "", name)  # Polars and pandas number them too
        groups.setdefault(base if base in frame else name, []).append(name)
    lists = set(matching(groups, rules.lists))
    return pl.DataFrame(
        [
            _listed([frame[name] for name in names]).alias(base) if len(names) > 1 or base in lists else frame[base]
            for base, names in groups.items()
        ]
    )


def _listed(columns: Sequence[pl.Series]) -> pl.Series:
    parts = [(column if column.dtype == pl.List else as_text(column)).alias("") for column in columns]
    lists = pl.select(pl.concat_list(part.fill_null([]) if part.dtype == pl.List else part for part in parts))
    return lists.to_series().cast(pl.List(pl.String)).list.drop_nulls()


def _named(frame: pl.DataFrame, preset: Preset, own: Headers) -> pl.DataFrame:
    """Each of the preset's columns, from the first of its headers that a row fills; all null if there is none."""
    own = {name: [one if one not in preset.columns or find(frame.columns, one) else next(iter(matching(frame.columns, preset.columns[one])), one) for one in as_list(headers)] for name, headers in own.items()}
    given = {name: [column] for column, name in renames(frame.columns, {}, own).items()}
    free = [column for column in frame.columns if [column] not in given.values()]
    found = {name: matching(free, usual) or [name] * (name in free) for name, usual in preset.columns.items()} | given
    if not found.get("project_id"):
        raise DataError(
            f"The {preset.name} preset finds no column for the ticket's key, such as "
            f"{listing(map(repr, preset.columns.get('project_id', ['ID'])), most=2)}. Export it too, or name it with ",
            Option("id", ..., of="prepare"),
            ".",
        )
    rest = frame.drop(pl.selectors.by_name(*(column for columns in found.values() for column in columns)))
    for name in found.keys() & rest.columns:
        raise DataError(f"The frame has another column named {name!r}. Rename or drop it first.")
    named = [_coalesced(name, [frame[column] for column in columns], frame.height) for name, columns in found.items()]
    frame = pl.DataFrame([*named, *rest])
    if preset.tickets and preset.tickets.project_in_key and "project" in frame:
        prefix = as_text(frame["project_id"]).str.extract("^(.+)-[0-9]+$")
        frame = frame.with_columns(frame["project"].fill_null(prefix))
    return frame


def _coalesced(name: str, columns: list[pl.Series], height: int) -> pl.Series:
    """In a type that does not depend on which cells an export happens to fill."""
    columns = [column for column in columns if column.count()]
    if name in _LISTS and len(columns) > 1:
        return _listed(columns).alias(name)
    if name not in _LISTS:  # two custom fields can share a name
        columns = [column.list.first() if column.dtype == pl.List else column for column in columns]
    dtype = pl.Float64 if name in (*_TIMES, *_GUESSES) else pl.Datetime("us") if name in _DATES else pl.String
    column = pl.select(pl.coalesce(one.alias("") for one in columns))[:, 0] if columns else pl.repeat(None, height, dtype=dtype, eager=True)
    if name in _DATES and column.dtype == pl.Date:
        column = column.cast(dtype)
    return (as_text(column) if name in _WORDS else column).alias(name)


def _in_units(frame: pl.DataFrame, rules: Tickets, week: WorkingWeek) -> pl.DataFrame:
    """Times in hours. Nobody means a time or an estimate of 0: it is what the tracker writes when there is none."""
    per_hour = dict.fromkeys(matching(frame.columns, rules.minutes), 60)
    per_hour |= dict.fromkeys(matching(frame.columns, rules.seconds), 3600)
    for name in {*per_hour, *_TIMES, *_GUESSES}.intersection(frame.columns):
        column = frame[name]
        numbers = column.cast(pl.Float64, strict=False) if column.dtype == pl.String else column
        if numbers.dtype.is_numeric() and numbers.count() == column.count():
            column = numbers.cast(pl.Float64) / per_hour.get(name, 1)
        elif name != "story_points":
            column = in_hours(column, week)
        frame = frame.with_columns(_positive(column) if name in (*_TIMES, *_GUESSES) else column)
    return frame


def _positive(column: pl.Series) -> pl.Series:
    return column.set((column == 0).fill_null(False), None) if column.dtype.is_numeric() else column


def _as_list(column: pl.Series, separator: str | None) -> pl.Series:
    """Distinct values, from a list, from text with a separator, or from the JSON that our own CSV files hold."""
    if column.dtype != pl.List:
        text = as_text(column)
        values = {cell: cell.split(separator) if separator else [cell] for cell in text.drop_nulls().unique()}
        for cell in values:
            with suppress(ValueError):
                values[cell] = list(map(str, json.loads(cell))) if re.match(r'\[["\]]', cell) else values[cell]
        column = pl.Series(column.name, [values.get(cell, []) for cell in text], pl.List(pl.String))
    item = pl.element().cast(pl.String).str.strip_chars()
    return column.fill_null([]).list.eval(item.filter(item != "").unique(maintain_order=True))


def _state(frame: pl.DataFrame, rules: Tickets) -> pl.Expr:
    def says(headers: Sequence[str], words: Sequence[str]) -> pl.Expr:
        columns = (as_text(frame[name]) for name in matching(frame.columns, headers))
        found = (column.is_in(matching(column.drop_nulls().unique(), words)).fill_null(False) for column in columns)
        return pl.any_horizontal(False, *found)

    def filled(headers: Sequence[str]) -> pl.Expr:
        return pl.any_horizontal(False, *(frame[name].is_not_null() for name in matching(frame.columns, headers)))

    ending = [*rules.resolution, *rules.reason]
    is_open = says(rules.status, rules.open)
    dropped = says(rules.status, rules.dropped) | filled(rules.dropped_if_filled) | (says(ending, rules.dropped) & ~is_open)
    if "finished" in frame:  # prepared before, or the user's own rule
        before = pl.col(STATE) if STATE in frame else pl.lit("dropped" if frame["finished"].dtype == pl.Boolean and not matching(frame.columns, rules.status) else "open")
        return pl.when(dropped).then(pl.lit("dropped")).otherwise(_from_finished(frame["finished"], before))
    closed = says(rules.status, rules.done) | (filled(rules.resolution) & ~says(rules.resolution, rules.open))
    if "finish_date" in frame and frame["finish_date"].count():
        closed |= pl.col("finish_date").is_not_null()
    elif not matching(frame.columns, [*rules.status, *rules.resolution]) and frame["effort"].count():
        warn("The export has no status and no date of completion, so every ticket with an effort counts as finished.")
        closed = pl.col("effort").is_not_null()
    return pl.when(dropped).then(pl.lit("dropped")).when(closed & ~is_open).then(pl.lit("done")).otherwise(pl.lit("open"))


def _from_finished(finished: pl.Series, otherwise: pl.Expr | None = None) -> pl.Expr:
    states = pl.when(finished).then(pl.lit("done")).when(~finished).then(pl.lit("open"))
    return states.otherwise(pl.lit("dropped") if otherwise is None else otherwise)


def _is_among(frame: pl.DataFrame, rules: Tickets, links: pl.Series) -> pl.Series:
    """Whether each ticket is named by one of the links, which hold keys or the tracker's own ids."""
    names = links.drop_nulls().unique().implode()
    own = (as_text(frame[name]).is_in(names) for name in ["project_id", *matching(frame.columns, rules.own_id)])
    return pl.select(pl.any_horizontal(own).fill_null(False)).to_series()


def _in_a_total(frame: pl.DataFrame, rules: Tickets) -> pl.Expr:
    """Whether each ticket is a sub-task whose time its parent's total includes. An epic's total leaves its stories out."""
    parents = frame.filter(pl.col("issue_type").str.to_lowercase().ne_missing("epic")) if "issue_type" in frame else frame
    names = pl.concat(as_text(parents[name]).alias("") for name in ["project_id", *matching(frame.columns, rules.own_id)])
    links = (as_text(frame[name]).is_in(names.implode()) for name in matching(frame.columns, rules.parent))
    return pl.any_horizontal(False, *links)


def _without_late_starts(frame: pl.DataFrame) -> pl.DataFrame:
    """A ticket that was moved from another tracker is created on the day of the move."""
    if not all(name in frame and frame[name].dtype == pl.Datetime("us") for name in _DATES):
        return frame
    late = (frame["finish_date"].dt.date() < frame["start_date"].dt.date()).fill_null(False)
    if late.any():
        ids = frame["project_id"].filter(late)
        warn(f"{counted(len(ids), 'ticket')} ended before being created, so the start is a gap: {listing(ids)}.", ids=ids)
    return frame.with_columns(start_date=pl.when(~late & pl.col("start_date").is_not_null()).then(pl.min_horizontal(*_DATES)))


def _updated(frame: pl.DataFrame, rules: Tickets) -> pl.Expr:
    columns = [frame[name] for name in matching(frame.columns, rules.updated) if frame[name].count()]
    for column in columns:
        if not column.dtype.is_temporal():
            raise DataError(
                f"Some tickets appear twice, and {column.name!r} holds no dates to tell which row is the latest. "
                "Read the export with `ef.read`.",
                column=column.name,
            )
    return pl.coalesce(*columns) if columns else pl.lit(0)


def _stacked(frames: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """A field is a list once any export repeats it, and a column without values takes the others' type."""
    lists = {column.name for frame in frames for column in frame if column.dtype == pl.List}
    typed = {column.name: column.dtype for frame in frames for column in frame if column.count()}

    def fitted(column: pl.Series) -> pl.Series:
        if column.name in lists:
            return column if column.dtype == pl.List else _listed([column]).alias(column.name)
        return column if column.count() else column.clear(len(column)).cast(typed.get(column.name, column.dtype))

    stack = pl.concat([pl.DataFrame(list(map(fitted, frame))) for frame in frames if frame.width], how="diagonal_relaxed")
    return stack.with_columns(stack[name].fill_null([]) for name in lists)
