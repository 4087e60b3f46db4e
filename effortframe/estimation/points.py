"""The scale of a team whose efforts are story points."""

import numpy as np
import polars as pl

from effortframe.core.arrays import Floats
from effortframe.data.names import find
from effortframe.data.projects import Projects

CARDS = (0.5, 1, 2, 3, 5, 8, 13, 20, 21, 34, 40, 55, 89, 100)  # of planning poker, and Fibonacci's numbers
FEWEST, MOSTLY = 30, 0.85
STRAY = 0.01  # a value that fewer tickets have is no part of the scale


def scale_of(frame: pl.DataFrame, history: Projects) -> Floats | None:
    """The values that the team uses, if the effort is the column `story_points` or is mostly on planning cards."""
    final = history.take(history.measured)
    name = find(frame.columns, "story_points")
    if name and frame[name].dtype.is_numeric():
        points = np.array_equal(frame[name].to_numpy()[final.rows], final.effort)
    else:
        on_cards = np.isin(final.effort, CARDS)
        points = on_cards.sum() >= max(FEWEST, MOSTLY * len(final)) and len(np.unique(final.effort[on_cards])) > 3
    if not points or not len(final):
        return None
    values, counts = np.unique(final.effort, return_counts=True)
    return values[counts >= min(STRAY * len(final), counts.max())]


def nearest(scale: Floats, estimate: Floats) -> Floats:
    """By ratio, as the scales are spaced.

    >>> nearest(np.array([1.0, 2, 3, 5, 8]), np.array([0.2, 3.9, 50])).tolist()
    [1.0, 5.0, 8.0]
    """
    return scale[np.searchsorted(np.sqrt(scale[1:] * scale[:-1]), estimate)]
