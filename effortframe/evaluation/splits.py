"""Which projects a backtest learns from, and which it estimates."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np

from effortframe.core.arrays import Floats, Ints, members
from effortframe.data.projects import Projects
from effortframe.errors import DataError, FlatteryWarning, Option, counted, warn

FEWEST_IN_TIME = 5
MOST_LEFT_OUT = 5_000  # leave-one-out fits once per project


class Split(NamedTuple):
    repeat: int
    fold: int
    held: Ints
    # With a cut-off, the history is what had finished before it; without one, everything that is not held out.
    cut_off: float | None = None

    def history(self, projects: Projects, units: Ints) -> Ints:
        rest = ~np.isin(units, units[self.held], kind="table")
        return np.flatnonzero(rest if self.cut_off is None else rest & (known_from(projects) < self.cut_off))


def default_cv(projects: Projects, when: Floats, repeats: int | None, min_history: int) -> Literal["kfold", "time"]:
    """Time order wherever the dates allow it: shuffled folds let later projects teach earlier ones."""
    if np.isnan(projects.when).mean() > 0.5:
        return "kfold"
    if (repeats or 1) == 1 and len(_ready(projects, when, min_history)) >= FEWEST_IN_TIME:
        return "time"
    why = "repeats need random folds" if (repeats or 1) > 1 else "too few started after enough others had finished"
    warn(FlatteryWarning(f"The projects have dates, but {why}, so the folds are shuffled. The scores may flatter."))
    return "kfold"


def random_splits(units: Ints, cv: str, folds: int, repeats: int, seed: int) -> Iterator[Split]:
    """`units` numbers the groups of projects that must stay together, from 0."""
    count = int(units.max()) + 1
    if count < 2:
        raise DataError(
            "A backtest needs at least 2 projects, or 2 groups with ", Option("group"), f"; there is {count}."
        )
    if cv == "loo":
        if count > MOST_LEFT_OUT:
            raise DataError(
                f"Leave-one-out would fit {count:,} times, past the limit of {MOST_LEFT_OUT:,}. Use ",
                Option("cv", "kfold"),
                ".",
            )
        yield from (Split(0, fold, rows) for fold, rows in enumerate(members(units)))
        return
    for repeat in range(repeats):
        fold_of = np.random.default_rng([seed, repeat]).permutation(count) % (2 if cv == "halves" else folds)
        parts = members(fold_of[units])
        # As in Tsunoda et al., a halving estimates one half from the other, and not the reverse.
        yield from (Split(repeat, fold, rows) for fold, rows in enumerate(parts[1:] if cv == "halves" else parts))


def time_splits(projects: Projects, when: Floats, windows: int, min_history: int) -> list[Split]:
    """Each project is estimated from those that finished before `when` it is asked about.

    With more start dates than `windows`, neighbouring ones share the history of the earliest among them. Windows grow
    with time, since a short history goes stale soonest.
    """
    if np.isnan(projects.when).all():
        dates = Option("start", ..., of="prepare"), " and ", Option("finish", ..., of="prepare")
        raise DataError("A time-ordered backtest needs dates. Name them with ", *dates, ".")
    if np.isnan(projects.start).all() or np.isnan(projects.finish).all():
        warn(
            "With only one of start_date and finish_date, projects are taken to last no time, so a project may learn "
            "from one that overlapped it. Give both for a strict test."
        )
    ready = _ready(projects, when, min_history)
    if not len(ready):
        raise DataError(
            f"No project started after {min_history} others had finished. Lower ",
            Option("min_history"),
            ", or use another ",
            Option("cv"),
            ".",
        )
    if len(ready) < len(projects):
        warn(
            f"{counted(len(projects) - len(ready), 'project')} had no start date, or fewer than {min_history} finished "
            "projects before it, and so could not be estimated."
        )
    starts = np.unique(when[ready])
    if len(starts) > windows:
        starts = np.unique(np.sort(when[ready])[np.arange(windows) ** 2 * len(ready) // windows**2])
    parts = members(np.searchsorted(starts, when[ready], "right"))
    return [Split(0, fold, ready[rows], float(starts[fold])) for fold, rows in enumerate(parts)]


def _ready(projects: Projects, when: Floats, min_history: int) -> Ints:
    """The projects that had enough history when they were estimated."""
    return np.flatnonzero(~np.isnan(when) & (np.searchsorted(np.sort(known_from(projects)), when) >= min_history))


def asked_on(projects: Projects) -> Floats:
    """When each project's estimate was needed."""
    return projects.finish if np.isnan(projects.start).all() else projects.start


def known_from(projects: Projects) -> Floats:
    """When each project's effort became known."""
    return projects.start if np.isnan(projects.finish).all() else projects.finish
