"""Refuses columns that give the effort away, and so cannot have been known before a project started.

A leak is arithmetic: the effort, in any unit, is one column, a product or quotient of a few, or their sum, for nearly
every project. An estimate that is often exactly met is no leak, because it is also often missed.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from effortframe.core.arrays import Floats, spaced
from effortframe.data.names import find
from effortframe.data.projects import Projects
from effortframe.errors import DataError, FlatteryWarning, Option, listing, warn

SAMPLE = 200
FEWEST = 8  # different efforts, below which anything can match by chance
SAME = 0.02  # a log difference within which two figures are the same one, rounded
CLOSE = 0.15  # experts do not come this near for most projects, nor within twice this for nine in ten
NEARLY_ALL = 0.95
ALL_BUT_A_FEW = 0.98  # for a column that may be an estimate, which some teams nearly always meet
RELATED = 0.7  # a column that correlates less with the effort or the rate is not worth a closer look
MOST_TERMS = 6


class Formula(NamedTuple):
    columns: list[int]  # the likeliest culprit first
    what: str
    misfit: Floats  # the log of the effort over what the columns make of it; NaN where they make nothing

    @property
    def suspects(self) -> list[int]:
        return [column for column in self.columns if column] or [0]


def refuse_leaks(history: Projects, known: Sequence[str] = ()) -> None:
    """`known` names the columns that the user vouches for."""
    final = np.flatnonzero(history.measured)
    sample = history.take(final[spaced(len(final), SAMPLE)])
    numeric = [at for at, own in enumerate(sample.features) if own.kind == "number" and not own.is_size]
    names = ["size", *(sample.names[at] for at in numeric)]
    values = np.column_stack([sample.size, sample.values[:, numeric]])
    if len(np.unique(sample.effort)) < FEWEST:
        return
    formulas = [
        formula
        for formula in _formulas(values, sample.effort)
        if not all(find(known, names[column]) for column in formula.suspects)
    ]
    worst, wide, usual = _misfits(formulas, np.log(sample.effort))
    if (worst < SAME).any():
        raise _refusal(formulas[int(np.argmax(worst < SAME))], names)
    by_size = min((own for formula, own in zip(formulas, usual, strict=True) if formula.columns == [0]), default=np.inf)
    near: dict[str, str] = {}
    for formula, most, typical in zip(formulas, wide, usual, strict=True):
        # A formula with the size in it must do much better than the size alone.
        adds = formula.columns[0] and (len(formula.columns) == 1 or typical < by_size / 2)
        if adds and typical < CLOSE and (typical < CLOSE / 3 or most < 2 * CLOSE):
            near.setdefault(names[formula.columns[0]], formula.what)
    for name, what in near.items():
        warn(
            FlatteryWarning(
                f"The feature {name!r} is nearly {what} for most projects. If it is not known before a project starts, "
                "the scores will flatter: leave it out of ",
                Option("features"),
                ".",
                column=name,
            )
        )


def _refusal(formula: Formula, names: list[str]) -> DataError:
    name, *others = (names[column] for column in formula.columns)
    suspects = [names[column] for column in formula.suspects]
    mend = (
        ("Leave it out of ", Option("features"))
        if formula.columns[0]
        else ("Give another ", Option("size"), " or none")
    )
    if len(suspects) > 1:
        mend = ("Leave whichever is known only afterwards out of ", Option("features"))
    together = f", with {listing(map(repr, others))}," if others else ""
    return DataError(
        f"The column {name!r}{together} reproduces {formula.what}, which nobody knows before a project starts. ",
        *mend,
        "; if it really is known, say so with ",
        Option("known", suspects, of="model"),
        ".",
        column=name,
    )


def _formulas(values: Floats, effort: Floats) -> Iterator[Formula]:
    """Column 0 is the size. The simplest come first."""
    logs, y = _log(values), np.log(effort)
    rate = y - logs[:, 0]
    related = (
        _correlations(np.hstack([values, logs]), np.column_stack([effort, y, rate])).reshape(2, -1, 3).max(axis=(0, 2))
    )
    yield Formula([0], "the effort", rate)
    if related[0] > RELATED:
        yield Formula([0], "the effort, rounded", _beyond_rounding(values[:, 0], effort))
    for column in (1 + np.flatnonzero(related[1:] > RELATED)).tolist():
        own, logged = values[:, column], logs[:, column]
        yield Formula([column], "the effort", y - logged)
        yield Formula([column], "the effort, with an offset", y - _log(_line(own, effort)))
        yield Formula([column], "the effort, rounded", _beyond_rounding(own, effort))
        yield Formula([column], "a power of the effort", y - _line(logged, y))
        yield Formula([column], "the log of the effort", y - _line(own, y))
        if _varies(rate):
            yield Formula([column, 0], "effort / size", rate - logged)
            yield Formula([column, 0], "size / effort", rate + logged)
            yield Formula([column, 0], "effort / size, with an offset", rate - _log(_line(own, np.exp(rate))))
            yield Formula([column, 0], "the log of effort / size", rate - _line(own, rate))
    if values.shape[1] > 1:
        for table, target, what in ((logs, y, "the effort as a product"), (values, effort, "the effort as a sum")):
            if found := _combination(table, target, relative=table is values):
                columns, fitted = found
                yield Formula(columns, what, y - (fitted if table is logs else _log(fitted)))


def _correlations(x: Floats, y: Floats) -> Floats:
    """Of each column of x with each of y, without their signs, over the rows that have both."""
    (seen_x, x), (seen_y, y) = ((1.0 - np.isnan(own), np.nan_to_num(own - np.fmin.reduce(own))) for own in (x, y))
    n, sum_x, sum_y = seen_x.T @ seen_y, x.T @ seen_y, seen_x.T @ y
    spread = np.abs(n * ((x * x).T @ seen_y) - sum_x**2) ** 0.5 * np.abs(n * (seen_x.T @ (y * y)) - sum_y**2) ** 0.5
    return np.asarray(np.abs(n * (x.T @ y) - sum_x * sum_y) / (spread + 1e-300))


def _combination(table: Floats, target: Floats, relative: bool) -> tuple[list[int], Floats] | None:
    """A few columns that add up to the target with equal weights, some perhaps negative; and their total."""
    usable = np.flatnonzero(np.isnan(table).mean(axis=0) < 0.5)
    rows = ~np.isnan(table[:, usable]).any(axis=1)
    if len(usable) < 2 or rows.sum() < len(usable) + FEWEST:
        return None
    weights = 1 / target[rows] if relative else np.ones(rows.sum())
    x = np.column_stack([table[np.ix_(rows, usable)], np.ones(rows.sum())])
    for _ in range(3):  # reweighted, so that a few corrected rows do not hide the formula
        matrix = x * weights[:, None]
        gram = matrix.T @ matrix
        slopes = np.linalg.solve(
            gram + np.diag(1e-10 * np.diagonal(gram) + 1e-300), matrix.T @ (target[rows] * weights)
        )
        miss = np.abs(target[rows] - x @ slopes) / (target[rows] if relative else 1)
        if np.median(miss) > CLOSE:
            return None
        weights = (1 / target[rows] if relative else 1) / np.maximum(miss, SAME / 4)
    felt = np.abs(slopes[:-1]) * np.abs(x[:, :-1] - x[:, :-1].mean(axis=0)).mean(axis=0)
    unit = abs(slopes[felt.argmax()]) if relative else 1
    signs = np.rint(slopes[:-1] / max(unit, 1e-300)).clip(-1, 1) * (felt > 1e-3 * felt.max())
    # What was worked out from the effort has more different values than what went into it.
    chosen = sorted(np.flatnonzero(signs).tolist(), key=lambda at: (usable[at] == 0, -len(np.unique(x[:, at]))))
    if not 2 <= len(chosen) <= (MOST_TERMS if not relative else len(usable)):
        return None
    return usable[chosen].tolist(), table[:, usable[chosen]] @ signs[chosen]


def _misfits(formulas: list[Formula], y: Floats) -> tuple[Floats, Floats, Floats]:
    """How far each is from a constant, beside the efforts' spread: for nearly all projects, nine in ten, and most."""
    table = np.sort([np.empty(len(y)), *(formula.misfit for formula in formulas)], axis=1)[1:]
    count, each = (~np.isnan(table)).sum(axis=1), np.arange(len(table))
    table -= table[each, count // 2][:, None]
    sides, table = np.array([(table > SAME).sum(axis=1), (table < -SAME).sum(axis=1)]), np.sort(np.abs(table), axis=1)
    scale = min(1.0, 2 * float(np.abs(y - np.median(y)).mean()))
    most = np.array([NEARLY_ALL if len(formula.columns) > 1 else ALL_BUT_A_FEW for formula in formulas])
    worst, wide, usual = (
        table[each, np.ceil(share * (count - 1)).astype(np.intp)] / scale for share in (most, 0.9, 0.6)
    )
    worst = np.where(count >= FEWEST, worst, np.inf)
    # Where most rows match exactly and the rest miss either way, a team books what it estimated.
    habit = (usual < 1e-6) & (sides.min(axis=0) > 0.05 * sides.max(axis=0))
    return worst, wide, np.where((count >= FEWEST) & ~habit, usual, np.inf)


def _beyond_rounding(column: Floats, effort: Floats) -> Floats:
    """0 where the column is the effort in a coarser unit, such as whole days, and else 1; NaN if it mostly is not."""
    levels = np.unique(column[~np.isnan(column)])
    if len(levels) < FEWEST or not np.ptp(effort[~np.isnan(column)]):
        return np.full(len(column), np.nan)
    step, line, seen = np.diff(levels).min(), _line(effort, column), ~np.isnan(column)
    beyond, offset = np.abs(column - line) > 0.6 * step, np.polyfit(effort[seen], line[seen], 1)[1]
    return np.where(~seen | (beyond.mean() > 0.1) | (abs(offset) > step), np.nan, beyond)


def _varies(values: Floats) -> bool:
    seen = values[~np.isnan(values)]
    return len(seen) > 0 and bool((np.abs(seen - np.median(seen)) > SAME).mean() > 1 - ALL_BUT_A_FEW)


def _log(values: Floats) -> Floats:
    return np.log(np.where(values > 0, values, np.nan))


def _line(x: Floats, y: Floats) -> Floats:
    """y as a straight line in x predicts it."""
    both = ~np.isnan(x + y)
    if both.sum() < 2 or not np.ptp(x[both]):
        return np.full(len(x), np.nan)
    centred = x - x[both].mean()
    return np.asarray(y[both].mean() + centred * (centred[both] @ y[both]) / (centred[both] @ centred[both]))
