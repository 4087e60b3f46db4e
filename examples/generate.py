"""Writes the example files. Every project and ticket in them is generated."""

import csv
import io
from datetime import datetime
from pathlib import Path

import polars as pl

import effortframe as ef

NAMES = ["Claims portal", "Loan calculator", "Stock reconciliation", "Branch reporting", "Permit workflow"]


def generate() -> tuple[pl.DataFrame, pl.DataFrame]:
    projects = ef.datasets.sample(245, seed=11).with_columns(
        pl.format("P{}", pl.col("project_id") + 1000).alias("project_id")
    )
    new = projects.tail(5).select("project_id", pl.Series("name", NAMES), *ef.datasets.FEATURES, "manager_estimate")
    return projects.head(240), new


def jira_export(n: int = 300) -> str:
    """A generated tracker as Jira exports it: seconds, its own dates, repeated headers, and a few duplicates."""

    def when(moment: datetime | None) -> str | None:
        return moment and f"{moment:%d/%b/%y} {moment.hour % 12 or 12}:{moment:%M %p}"

    def seconds(hours: float | None) -> int | None:
        return hours and round(hours * 3600)

    def spread(header: str, values: list[str], width: int) -> list[tuple[str, str | None]]:
        return [(header, value) for value in [*values, *[None] * width][:width]]

    rows = []
    for number, ticket in enumerate(ef.datasets.tracker(n, seed=3).iter_rows(named=True), 1):
        status = "Done" if ticket["finished"] else "In Progress" if ticket["effort"] else "To Do"
        resolution = None if not ticket["finished"] else {0: "Duplicate", 25: "Won't Do"}.get(number % 50, "Done")
        rows.append(
            [
                ("Summary", ticket["summary"]),
                ("Issue key", ticket["project_id"]),
                ("Issue id", 10_000 + number),
                ("Issue Type", ticket["issue_type"]),
                ("Status", status),
                ("Project key", ticket["project"]),
                ("Priority", ticket["priority"]),
                ("Resolution", resolution),
                ("Assignee", ticket["assignee"]),
                ("Created", when(ticket["start_date"])),
                ("Updated", when(ticket["finish_date"] or ticket["start_date"])),
                ("Resolved", when(ticket["finish_date"])),
                *spread("Components", ticket["components"], 2),
                *spread("Labels", ticket["labels"], 3),
                ("Description", ticket["description"]),
                ("Original estimate", seconds(ticket["original_estimate"])),
                ("Time Spent", seconds(ticket["effort"] if resolution in (None, "Done") else 0.25)),
                ("Custom field (Epic Link)", ticket["epic"]),
                *spread("Sprint", ticket["sprints"], 1),
                ("Custom field (Story Points)", ticket["story_points"]),
            ]
        )
    writer = csv.writer(text := io.StringIO(), lineterminator="\n")
    writer.writerow(header for header, _ in rows[0])
    writer.writerows([value for _, value in row] for row in rows)
    return text.getvalue()


if __name__ == "__main__":
    for frame, name in zip(generate(), ("history.csv", "new_projects.csv"), strict=True):
        frame.write_csv(Path(__file__).with_name(name))
    Path(__file__).with_name("jira.csv").write_text(jira_export(), encoding="utf-8")
