"""In a history with no size, finds a feature that effort is about proportional to: points, or the team's estimate."""

from dataclasses import replace

import numpy as np

from effortframe.core.arrays import Floats
from effortframe.data.projects import Projects

FEWEST = 20  # projects that have it
BETTER = 0.9  # the scatter of the rate, at most, as a share of that of the outcome itself


def stand_in_for_size(history: Projects) -> int | None:
    """The column that leaves the least scatter, if any is clearly better than none."""
    found: dict[int, float] = {}
    for column, feature in enumerate(history.features):
        cells = history.values[:, column]
        there = (cells > 0) & history.measured
        if feature.kind == "number" and there.sum() >= FEWEST and not (cells <= 0).any():
            logs = np.log(history.effort[there])
            found[column] = _scatter(logs - history.outcome.offset(cells[there])) / max(_scatter(logs), 1e-12)
    best = min(found, key=lambda column: round(found[column], 9), default=None)
    return best if best is not None and found[best] < BETTER else None


def with_stand_in(projects: Projects, column: int | None) -> Projects:
    """With that column as the size, and zero or less as a gap."""
    if column is None:
        return projects
    features = tuple(replace(feature, is_size=at == column) for at, feature in enumerate(projects.features))
    projects, cells = (
        replace(projects, features=features, origin=replace(projects.origin, size_range=None)),
        projects.values[:, column],
    )
    return projects.with_size(np.where(cells > 0, cells, np.nan))


def _scatter(logs: Floats) -> float:
    return float(np.abs(logs - np.median(logs)).mean())
