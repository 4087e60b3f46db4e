"""Spots what would make a backtest flatter: features that give the effort away, and steps run before the split."""

import numpy as np

from effortframe.core.arrays import Floats, spaced
from effortframe.data.names import FLAGGED, IMPUTED, has_own
from effortframe.data.projects import Projects
from effortframe.errors import DataError, warn

SAME = 0.02  # a log difference within which two figures are the same one, rounded
CLOSE = 0.15  # experts do not come this near for most projects, nor within twice this for nearly all


def refuse_leaks(history: Projects) -> None:
    """Refuse a feature that is the effort, its log or its rate, in any unit; warn of one that nearly is."""
    sample = history.take(spaced(len(history), 2_000))
    effort, rate = np.log(sample.effort), np.log(sample.effort / sample.size)
    for feature, values in zip(sample.features, sample.values.T, strict=True):
        if feature.kind != "number" or feature.is_size:
            continue
        logged = _log(values)
        forms = {
            "the effort": _misfit(logged, effort),
            "the effort, with an offset": _misfit(_log(_line(values, sample.effort)), effort),
            "the log of the effort": _misfit(_line(values, effort), effort),
            "effort / size": _misfit(logged, rate),
            "size / effort": _misfit(-logged, rate),
            "the log of effort / size": _misfit(_line(values, rate), rate),
        }
        what, (worst, usual) = min(forms.items(), key=lambda form: form[1][0] + form[1][1])
        if worst < SAME:
            raise DataError(
                f"The feature {feature.name!r} reproduces {what}, which nobody knows before a project starts. "
                "Leave it out of `features`."
            )
        if usual < CLOSE / 3 or (usual < CLOSE and worst < 2 * CLOSE):
            warn(
                f"The feature {feature.name!r} is nearly {what} for most projects. If it is not known before a project "
                "starts, the scores will flatter: leave it out of `features`."
            )


def warn_of_earlier_steps(history: Projects) -> None:
    frame = history.source
    if has_own(frame, IMPUTED) and frame["imputed"].list.len().sum():
        warn(
            "This frame was imputed before the backtest, so held-out projects helped to fill the history and the "
            "scores will flatter. Backtest the frame with its gaps, and put the step in the model: "
            'ef.Analogy(impute="knn").'
        )
    if has_own(frame, FLAGGED):
        warn(
            "Outliers were flagged before the backtest. If any were removed, the hardest projects go unscored and the "
            'scores will flatter. Backtest all rows, and put the step in the model: ef.Analogy(outliers="cooks").'
        )


def _log(values: Floats) -> Floats:
    return np.log(np.where(values > 0, values, np.nan))


def _line(x: Floats, y: Floats) -> Floats:
    """y as a straight line in x predicts it."""
    both = ~np.isnan(x + y)
    if both.sum() < 2 or not np.ptp(x[both]):
        return np.full(len(x), np.nan)
    centred = x - x[both].mean()
    return np.asarray(y[both].mean() + centred * (centred[both] @ y[both]) / (centred[both] @ centred[both]))


def _misfit(x: Floats, y: Floats) -> tuple[float, float]:
    """How far x is from y plus a constant: for nearly all projects, and for most. Small beside y's own spread, too."""
    both = ~np.isnan(x + y)
    if both.sum() < 5:
        return np.inf, np.inf
    spread = float(np.abs(y[both] - np.median(y[both])).mean())
    # Where most values of y are equal, any constant would match them.
    if np.median(np.abs(y[both] - np.median(y[both]))) < 1e-9:
        return np.inf, np.inf
    difference = (y - x)[both]
    worst, usual = np.quantile(np.abs(difference - np.median(difference)), [0.95, 0.6]) / min(1.0, 2 * spread)
    return float(worst), float(usual)
