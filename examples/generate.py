"""Writes the two example files. Every project in them is generated."""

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


if __name__ == "__main__":
    for frame, name in zip(generate(), ("history.csv", "new_projects.csv"), strict=True):
        frame.write_csv(Path(__file__).with_name(name))
