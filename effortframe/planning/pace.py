"""How fast a team gets through its work, and how far off that pace has been as a guide to the weeks that followed.

An item's work is part a fixed amount and part its effort, since a tracker logs only some of a team's time; the history
says how much of each. The pace is the work finished per working day lately. The same rule is replayed from every past
day, and its errors at each horizon give the range, so drift, lulls and tickets closed in batches all count without a
model of any of them. Those errors overlap and are few, so they lean on a logistic shape.
"""

import numpy as np

from effortframe.core.arrays import Floats, Ints, summed
from effortframe.uncertainty.calibration import LONE_ERROR

HALF_LIVES = np.array([5, 20, 80, 320])  # in working days, as all times here; the pace is a geometric mean over them
MEMORY = 250  # the half-life of a past error, and of an item in the mean effort
LONGEST = 6 * MEMORY
WARM_UP, RUN = 20, 10  # before the first replay; and the shortest stretch that counts as one piece of evidence
DOUBLINGS = 11  # errors are replayed at 1, 2, 4, ... days
DRIFT, DRIFT_AT = 0.4, 30  # the prior's sd of the log error from drift alone, and the horizon that it is for
WIDTH_WEIGHT, SHAPE_WEIGHT = 3, 16  # how many independent errors the prior's width and its shape count for
SKEW = 1.2  # teams stall more readily than they speed up
SHARE, SHARE_SD, LEAST_SHARE = 0.5, 0.3, 0.1  # the prior for the part of an item's work that is effort


class Pace:
    def __init__(self, day: Ints, effort: Floats, days: int, weight: float = 1) -> None:
        """Each finished item's working day, from 0 to before `days`, and its effort, or NaN if none was logged.

        Each stands for `weight` items.
        """
        order = np.lexsort([effort, day])
        kept = order[day[order] >= days - LONGEST]
        first = max(days - LONGEST, 0)
        day, effort, self.days = day[kept] - first, effort[kept], days - first
        logged = ~np.isnan(effort)
        # One mistyped effort would pass for months of work.
        effort = np.minimum(effort, np.sort(effort[logged])[-1 - min(logged.sum() // 4, 2)] * np.exp(LONE_ERROR))
        self.mean_effort = float(np.average(effort[logged], weights=0.5 ** (-day[logged] / MEMORY)))
        relative = np.where(logged, effort / self.mean_effort, 1)
        self.share = effort_share(day, relative)
        self._daily = weight * summed(day, 1 - self.share + self.share * relative, self.days)
        self._pace = _recent(self._daily)

    def days_for(self, items: Floats, effort: Floats, luck: Floats) -> Floats:
        """The working days that some items take. `effort` has a column, and `luck` a probability, for each future."""
        work = (1 - self.share) * items[:, None] + self.share * effort / self.mean_effort
        # A replay ends with the item that passes its target, which is half an item late.
        even = np.maximum(work - 0.5, work / 2) / self._pace[-1]
        place = np.log2(even.clip(1, 2**DOUBLINGS))
        below, horizons = place.astype(np.intp), 2.0 ** np.arange(int(place.max()) + 2)
        errors, logs = np.array([self._log_errors(horizon, luck) for horizon in horizons]), np.log(horizons)[:, None]
        table = np.maximum.accumulate(logs + errors) - logs  # more work never takes less time
        low, high = (np.take_along_axis(table, knot, axis=0) for knot in (below, below + 1))
        return np.asarray(even * np.exp(low + (place - below) * (high - low)))

    def _log_errors(self, horizon: float, levels: Floats) -> Floats:
        """Quantiles of log(days taken / days that the pace promised)."""
        errors, weights = self._replayed(horizon)
        count = weights.sum() / max(horizon, RUN)
        variance = self._dispersion() / (self._pace[-1] * horizon) + DRIFT**2 * np.sqrt(min(horizon, MEMORY) / DRIFT_AT)
        if count:
            seen = np.pi / 2 * np.average(np.abs(errors), weights=weights) ** 2
            variance *= (max(seen, 1e-4) / variance) ** (count / (WIDTH_WEIGHT + count))
        logits = np.log(levels / (1 - levels))
        prior = logits * SKEW ** np.sign(logits) * np.sqrt(variance) * 1.2816 / np.log(9)  # a normal's 80% range
        if not count:
            return np.asarray(prior)
        order = np.argsort(errors)
        own = np.interp(levels, (np.cumsum(weights[order]) - weights[order] / 2) / weights.sum(), errors[order])
        return np.asarray((SHAPE_WEIGHT * prior + count * own) / (SHAPE_WEIGHT + count))

    def _replayed(self, horizon: float) -> tuple[Floats, Floats]:
        """The log error from each past day, and its weight. Work that is still not done goes on at today's pace."""
        start, done = np.arange(WARM_UP, self.days - int(horizon) + 1), np.r_[0, np.cumsum(self._daily)]
        target = done[start] + self._pace[start - 1] * horizon
        end = np.minimum(np.searchsorted(done, target), self.days)
        finish = end + (target - done[end]) / np.where(target > done[-1], self._pace[-1], self._daily[end - 1])
        return np.log(np.maximum(finish - start, 0.5) / horizon), 0.5 ** ((self.days - start) / MEMORY)

    def _dispersion(self) -> float:
        """The variance of five days' work over its mean: 1 for items that come at random, and more for batches."""
        weeks = self._daily[self.days % 5 :].reshape(-1, 5).sum(axis=1)
        weights = 0.5 ** (np.arange(len(weeks) - 1)[::-1] * 5 / HALF_LIVES[2])
        return float((weights @ np.diff(weeks) ** 2 + 1) / (weights @ (weeks[1:] + weeks[:-1]) + 1))


def effort_share(day: Ints, effort: Floats) -> float:
    """How far the time that a run of items took followed their effort: 1 in proportion, 0 not at all.

    Each run is compared with the one before, so that drift in the pace does not count. Items are in order of `day`.
    """
    run = max(RUN, int(len(day) / (day[-1] - day[0] + 1) * RUN))
    if len(day) <= 3 * run:
        return SHARE
    total = np.cumsum(effort)
    took, needed = np.log(day[run:] - day[:-run] + 1), np.log(np.maximum(total[run:] - total[:-run], 1e-9))
    y, x = took[run:] - took[:-run], needed[run:] - needed[:-run]
    noise = run * np.mean((y - x * (x @ y) / max(x @ x, 1e-9)) ** 2) + 1e-3  # runs overlap, so one in `run` counts
    return float(np.clip((x @ y / noise + SHARE / SHARE_SD**2) / (x @ x / noise + SHARE_SD**-2), LEAST_SHARE, 1))


def _recent(daily: Floats) -> Floats:
    """The pace as it stood at the end of each day."""
    decay = 0.5 ** (np.arange(len(daily)) / HALF_LIVES[:, None])
    means = np.cumsum(daily / decay, axis=1) / np.cumsum(1 / decay, axis=1)
    # A lull says that the team has slowed, not that it has all but stopped for good.
    return np.asarray(np.exp(np.log(np.maximum(means, means[-1] / 20 + 1e-12)).mean(axis=0)))
