"""A tracker's export as one row a ticket: finished work, the backlog, and what is neither.

A duplicate, a won't-fix, or a parent whose work is all in its children keeps its row, with a null `finished`. Both
`filter("finished")` and `filter(~finished)` leave it out, and a later export can still replace it.
"""

from collections.abc import Mapping, Sequence

import polars as pl

from effortframe.data.durations import WorkingWeek, in_hours
from effortframe.data.names import as_text, resolve
from effortframe.data.presets import fields
from effortframe.data.presets.definition import Preset, PresetLike, Tickets, preset_for
from effortframe.data.presets.headers import Headers, matching
from effortframe.data.presets.projects import without_gaps
from effortframe.data.validation import checked
from effortframe.errors import DataError, Option, counted, listing, warn

STATE = "ticket_state"
"""What the ticket's own row says: done, open or dropped. `finished` also depends on its children."""


def imported(
    frame: pl.DataFrame, preset: Preset, sources: Mapping[str, str], headers: Headers, week: WorkingWeek
) -> pl.DataFrame:
    """The export under the preset's names. `sources` has the roles that the user gave a column of their own."""
    rules = preset.tickets or Tickets()
    chosen = {
        role: fields.short_name(frame, preset, name) for role, name in sources.items() if role in ("effort", "size")
    }
    if is_raw := not {"project_id", "finished", "effort"} <= set(frame.columns):
        own = {**headers, **{role: name for role, name in sources.items() if role not in chosen}}
        frame = fields.in_units(
            fields.named(fields.gathered(without_gaps(frame, preset), rules), preset, own), rules, week
        )
        chosen.setdefault("effort", rules.effort)
    frame = frame.with_columns(
        fields.as_labels(frame[name], rules.separators.get(name)) for name in fields.LISTS if name in frame
    )
    for role, name in chosen.items():
        column = frame[resolve(frame.columns, name)]
        if is_raw and role in frame and column.name != role:
            raise DataError(f"The frame has another column named {role!r}. Rename or drop it first.")
        frame = frame.with_columns(fields.without_zeros(in_hours(column, week)).alias(role))
    frame = frame.with_columns(_state(frame, rules).alias(STATE))
    frame = _counted_once(frame, rules, chosen.get("effort", ""))
    if is_raw:
        _suggest_points(frame)
        frame = _with_epics(_with_finishes(frame, rules), rules)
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
    own = frame["finished"] if "finished" in frame else pl.repeat(None, frame.height, dtype=pl.Boolean, eager=True)
    # Rows that were stored without the preset have no state.
    state = _from_finished(own, pl.lit("done"))
    state = pl.coalesce(STATE, state) if STATE in frame else state
    frame = _under_parents_epics(frame, rules)
    links = matching(frame.columns, [*rules.parent, "epic"])
    live = frame.filter(state != "dropped")
    is_container = _points_to(frame, _ids(frame, rules), live, links) & frame["effort"].is_null()
    return frame.with_columns(finished=pl.when((state != "dropped") & ~is_container).then(state == "done"))


def _counted_once(frame: pl.DataFrame, rules: Tickets, source: str) -> pl.DataFrame:
    """Drop the sub-tasks that their parent's effort, from the column `source`, stands for; and what is no effort."""
    included = pl.lit(False)
    if matching([source], rules.totals):
        included = pl.lit(_in_a_total(frame, rules))
    elif source == "story_points" and "issue_type" in frame:
        included = _is_subtask(frame, rules) & pl.col("effort").is_null()
    frame = frame.with_columns(pl.when(included).then(pl.lit("dropped")).otherwise(STATE).alias(STATE))
    # On an open ticket, `effort` means what has been spent so far, which a guess is not.
    states = ["done"] if source in fields.GUESSES else ["done", "open"]
    return frame.with_columns(effort=pl.when(pl.col(STATE).is_in(states)).then("effort"))


def _is_subtask(frame: pl.DataFrame, rules: Tickets) -> pl.Expr:
    kinds = matching(frame["issue_type"].drop_nulls().unique(), rules.subtasks)
    return pl.col("issue_type").is_in(kinds).fill_null(False)


def _with_finishes(frame: pl.DataFrame, rules: Tickets) -> pl.DataFrame:
    """A workflow that sets no resolution leaves no date of it, and such tickets would be missing from the pace."""
    moves = [frame[name] for name in matching(frame.columns, rules.done_at) if frame[name].dtype.is_temporal()]
    if not moves or "finish_date" not in frame:
        return frame
    return frame.with_columns(pl.coalesce("finish_date", pl.when(pl.col(STATE) == "done").then(pl.coalesce(moves))))


def _parent(frame: pl.DataFrame, rules: Tickets) -> pl.Expr | None:
    """Each ticket's link to its parent, if the export has such links, and the types and epics that go with them."""
    links = [as_text(frame[name]) for name in matching(frame.columns, rules.parent)]
    return pl.coalesce(links) if links and rules.subtasks and "epic" in frame and "issue_type" in frame else None


def _with_epics(frame: pl.DataFrame, rules: Tickets) -> pl.DataFrame:
    """Jira Cloud has no epic link: the epic is the parent of whatever is not a sub-task."""
    if (parent := _parent(frame, rules)) is None:
        return frame
    is_story = pl.col("issue_type").is_not_null() & ~_is_subtask(frame, rules)
    return frame.with_columns(pl.coalesce("epic", pl.when(is_story).then(parent)))


def _under_parents_epics(frame: pl.DataFrame, rules: Tickets) -> pl.DataFrame:
    """A sub-task's hours belong in the total of its parent's epic."""
    if (parent := _parent(frame, rules)) is None or not frame["epic"].count():
        return frame
    stories = frame.filter(~_is_subtask(frame, rules))
    epics = {
        key: epic
        for name in _ids(frame, rules)
        for key, epic in zip(as_text(stories[name]), stories["epic"], strict=True)
        if key
    }
    inherited = parent.replace_strict(epics, default=pl.col("epic"), return_dtype=pl.String)
    return frame.with_columns(epic=pl.when(_is_subtask(frame, rules)).then(inherited).otherwise("epic"))


def _suggest_points(frame: pl.DataFrame) -> None:
    done = frame.filter(pl.col(STATE) == "done")
    if "story_points" in done and done["story_points"].count() >= 10 and not done["effort"].count():
        warn(
            "No finished ticket has any time logged. To estimate story points instead, pass ",
            Option("effort", "story_points", of="prepare"),
            ".",
            column="effort",
        )


def _state(frame: pl.DataFrame, rules: Tickets) -> pl.Expr:
    def says(headers: Sequence[str], words: Sequence[str]) -> pl.Expr:
        columns = (as_text(frame[name]) for name in matching(frame.columns, headers))
        found = (column.is_in(matching(column.drop_nulls().unique(), words)).fill_null(False) for column in columns)
        return pl.any_horizontal(False, *found)

    def filled(headers: Sequence[str]) -> pl.Expr:
        return pl.any_horizontal(False, *(frame[name].is_not_null() for name in matching(frame.columns, headers)))

    ending = [*rules.resolution, *rules.reason]
    is_open = says(rules.status, rules.open)
    dropped = (
        says(rules.status, rules.dropped) | filled(rules.dropped_if_filled) | (says(ending, rules.dropped) & ~is_open)
    )
    if "finished" in frame:  # prepared before, or the user's own rule
        before = pl.col(STATE) if STATE in frame else pl.lit("open")
        return (
            pl.when(dropped)
            .then(pl.lit("dropped"))
            .otherwise(_from_finished(checked(frame[["finished"]])["finished"], before))
        )
    closed = says(rules.status, rules.done) | (filled(rules.resolution) & ~says(rules.resolution, rules.open))
    if "finish_date" in frame and frame["finish_date"].count():
        closed |= pl.col("finish_date").is_not_null()
    elif not matching(frame.columns, [*rules.status, *rules.resolution]) and frame["effort"].count():
        warn("The export has no status and no date of completion, so every ticket with an effort counts as finished.")
        closed = pl.col("effort").is_not_null()
    return (
        pl.when(dropped).then(pl.lit("dropped")).when(closed & ~is_open).then(pl.lit("done")).otherwise(pl.lit("open"))
    )


def _from_finished(finished: pl.Series, otherwise: pl.Expr) -> pl.Expr:
    states = pl.when(finished).then(pl.lit("done")).when(~finished).then(pl.lit("open"))
    return states.otherwise(otherwise)


def _ids(frame: pl.DataFrame, rules: Tickets) -> list[str]:
    """A link to a parent holds its key, or the tracker's own id."""
    return ["project_id", *matching(frame.columns, rules.own_id)]


def _points_to(frame: pl.DataFrame, own: Sequence[str], other: pl.DataFrame, theirs: Sequence[str]) -> pl.Series:
    """Whether any of each row's `own` columns holds a value that `other` has in one of `theirs`."""
    values = pl.concat([pl.Series(dtype=pl.String), *(as_text(other[name]).alias("") for name in theirs)]).implode()
    found = pl.repeat(False, frame.height, eager=True)
    for name in own:
        found |= as_text(frame[name]).is_in(values).fill_null(False)
    return found


def _in_a_total(frame: pl.DataFrame, rules: Tickets) -> pl.Series:
    """Whether each ticket's time is in its parent's total. An epic's total leaves its stories out."""
    parents = (
        frame.filter(pl.col("issue_type").str.to_lowercase().ne_missing("epic")) if "issue_type" in frame else frame
    )
    return _points_to(frame, matching(frame.columns, rules.parent), parents, _ids(frame, rules))


def _without_late_starts(frame: pl.DataFrame) -> pl.DataFrame:
    """A ticket that was moved from another tracker is created on the day of the move."""
    if not all(name in frame and frame[name].dtype == pl.Datetime("us") for name in fields.DATES):
        return frame
    late = (frame["finish_date"].dt.date() < frame["start_date"].dt.date()).fill_null(False)
    if late.any():
        ids = frame["project_id"].filter(late)
        warn(
            f"{counted(len(ids), 'ticket')} ended before being created, so the start is a gap: {listing(ids)}.", ids=ids
        )
    return frame.with_columns(
        start_date=pl.when(~late & pl.col("start_date").is_not_null()).then(pl.min_horizontal(*fields.DATES))
    )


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
            return column if column.dtype == pl.List else fields.listed([column]).alias(column.name)
        return column if column.count() else column.clear(len(column)).cast(typed.get(column.name, column.dtype))

    stack = pl.concat(
        [pl.DataFrame(list(map(fitted, frame))) for frame in frames if frame.width], how="diagonal_relaxed"
    )
    return stack.with_columns(stack[name].fill_null([]) for name in lists)
