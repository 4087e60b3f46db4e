"""The warnings of a load that went through, but may not be what was meant. The load is the view `incoming`."""

import polars as pl

from effortframe.data.validation import warn_of_unfinished
from effortframe.database import Connection, column_types, fetch
from effortframe.errors import Option, counted, listing, warn


def of_missing_roles(frame: pl.DataFrame, inserted: int, new_columns: list[str], had_size: bool) -> None:
    new, numbers = counted(inserted, "new project"), [name for name in new_columns if frame[name].dtype.is_numeric()]
    if inserted and had_size and "size" not in frame.columns:
        warn(
            f"This load has no size for its {new}, though stored ones have one. Give ",
            Option("size", ...),
            ".",
            column="size",
        )
    elif inserted and numbers and "effort" not in frame.columns:
        warn(
            f"This load has no effort, so its {new} will count as unfinished. If the new column "
            f"{listing(map(repr, numbers))} holds it, load again with ",
            Option("effort", ...),
            ".",
            column="effort",
        )


def of_respelt_ids(connection: Connection) -> None:
    """A spreadsheet saves 007 as 7, and the project would then count twice."""
    if column_types(connection, "projects")["project_id"] != "VARCHAR":
        return
    plain = r"SELECT project_id, regexp_replace(ltrim(lower(trim(project_id)), '0'), '\.0+$', '') AS plain"
    pairs = fetch(
        connection,
        f"SELECT fresh.project_id AS fresh, stored.project_id AS stored "
        f"FROM ({plain} FROM incoming ANTI JOIN projects USING (project_id)) AS fresh "
        f"JOIN ({plain} FROM projects) AS stored USING (plain) ORDER BY ALL",
    )
    if pairs.height:
        cases = listing((f"{fresh!r} beside {stored!r}" for fresh, stored in pairs.iter_rows()), pairs.height)
        warn(f"This load added ids that look like stored ones: {cases}. Where they are one project, delete one row.")


def of_unfinished(connection: Connection) -> None:
    """Of the load's rows as they are now stored, beside one project with a finish if there is any."""
    types = column_types(connection, "projects")
    if types.keys() >= {"start_date", "finish_date"}:
        roles = "SELECT effort, start_date, finish_date" + ", finished" * (types.get("finished") == "BOOLEAN")
        warn_of_unfinished(
            fetch(
                connection,
                f"{roles} FROM projects SEMI JOIN incoming USING (project_id) WHERE finish_date IS NULL "
                f"UNION ALL ({roles} FROM projects WHERE finish_date IS NOT NULL LIMIT 1)",
            )
        )


def of_gaps(connection: Connection, load_id: int) -> None:
    blanked = fetch(connection, f"SELECT column_name FROM changes WHERE load_id = {load_id} AND new_value IS NULL")
    if blanked.height:
        names = listing(map(repr, blanked.to_series().unique().sort()))
        warn(
            f"Gaps in this load replaced {counted(blanked.height, 'stored value')} in {names}. The table `changes` "
            "has the old values; ",
            Option("blanks", "keep"),
            " would have left them in place.",
        )
