"""Signs that a column is known only once the work is done."""

import re

import numpy as np
import polars as pl

from effortframe.core.arrays import ranks
from effortframe.data.leaks import refuse_leaks
from effortframe.data.projects import Projects
from effortframe.errors import DataError, quietly

FORECAST = r"estimat|forecast|budget|plan|quote|predict"
LATER = r"actual|final|remaining|revised|spent"
AFTERWARDS = (
    rf"{LATER}|effort|hours|cost|duration|length|elapsed|months|weeks|\bdays|^time$|delay|defect|bugs|overrun|\bratio\b"
    r"|pdr|pdu|productiv|\bprod\b|\brate\b|speed|performance|status|resolution|\bend\b|finish|peak|\bmax\b|updated"
)
FEWEST, NEARLY_ALL = 8, 0.95


def words_of(name: str) -> str:
    """
    >>> words_of("Actual.start.date"), words_of("HoursActual")
    ('actual start date', 'hours actual')
    """
    return re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", name).strip().lower()


def hindsight_in(projects: Projects, name: str) -> str | None:
    """Why a feature looks like hindsight, if it does. `projects` includes the unfinished ones."""
    column = projects.names.index(name)
    cells, final, words = projects.values[:, column], projects.measured, words_of(name)
    try:
        with quietly() as near_misses:
            refuse_leaks(projects.take(final))
    except DataError as error:
        if error.column == name:
            return "It gives the effort away."
    if any(message.column == name for message in near_misses):
        return "It nearly gives the effort away."
    filled, running = ~np.isnan(cells), projects.outcome.unfinished
    if running.sum() >= FEWEST and not filled[running].any() and filled[final].mean() > 0.5:
        return "Only finished projects have it."
    days = projects.finish - projects.start
    both = filled & ~np.isnan(days)
    if projects.features[column].kind == "number" and both.sum() >= FEWEST:
        together = pl.select(pl.corr(pl.Series(ranks(cells[both])), pl.Series(ranks(days[both])))).fill_nan(0).item()
        if together > NEARLY_ALL:
            return "It follows the time from start to finish."
    if re.search(AFTERWARDS, words) and (re.search(LATER, words) or not re.search(FORECAST, words)):
        return "By its name, it is known only afterwards."
    return None
