"""Keeps an estimate from falling as the size grows, which a few odd projects can make a flexible curve do."""

from collections.abc import Callable

import numpy as np

from effortframe.core.arrays import Floats, Ints, blocks, spaced
from effortframe.data.projects import Projects

GRID, PROBES = 12, 8
SLACK = 1e-3  # a fall in the log estimate too small to matter


class Monotone:
    """Where the history's own projects show a fall, a project's estimates over a grid of sizes are levelled."""

    def __init__(self, history: Projects, log_estimate: Callable[[Projects], Floats]) -> None:
        sizes = np.log(history.size)
        self.grid, self.falls = np.linspace(sizes.min(), sizes.max(), GRID), False
        if np.ptp(sizes) > 1e-6:
            curves = self._curves(history, spaced(len(history), PROBES), log_estimate)
            self.falls = bool(np.diff(curves).min() < -SLACK)

    def shift(self, new: Projects, own: Floats, log_estimate: Callable[[Projects], Floats]) -> Floats:
        """What to add to `own`, the projects' log estimates."""
        shift = np.zeros(len(new))
        if not self.falls:
            return shift
        place = np.interp(np.log(new.size), self.grid, np.arange(GRID))
        for part in blocks(len(new), GRID, 1 << 15):
            curves = self._curves(new, np.arange(len(new))[part], log_estimate)
            level = (np.maximum.accumulate(curves, 1) + np.minimum.accumulate(curves[:, ::-1], 1)[:, ::-1]) / 2
            within = np.vecdot(level, (1 - np.abs(place[part, None] - np.arange(GRID))).clip(0))
            above = np.maximum(own[part] - curves[:, -1], 0) * (place[part] == GRID - 1)
            below = np.minimum(own[part] - curves[:, 0], 0) * (place[part] == 0)
            shift[part] = within + above + below - own[part]
        return shift

    def _curves(self, projects: Projects, rows: Ints, log_estimate: Callable[[Projects], Floats]) -> Floats:
        repeated = projects.take(np.repeat(rows, GRID)).with_size(np.tile(np.exp(self.grid), len(rows)))
        return log_estimate(repeated).reshape(len(rows), GRID)
