"""How `Auto` sees a project: its axes, its basis columns, and what is believed of each before the data speak.

The target is log(effort / size) in units of its scatter, so with no evidence effort is proportional to size.
"""

from collections.abc import Iterator

import numpy as np

from effortframe.core import auto_constants as tuned
from effortframe.core.arrays import Floats, Ints, spaced, z_scale
from effortframe.core.design import level_counts
from effortframe.core.gaussian_process import Inputs
from effortframe.core.marginal_likelihood import Belief
from effortframe.core.rules import Rule, find_rules, indicators
from effortframe.core.threads import product
from effortframe.data.projects import Projects
from effortframe.models.auto_scales import Scales


class Basis:
    """The basis columns, in groups that share a variance:

    - size, on a bend that flattens for large projects, since fixed costs fade; and with less weight, straight;
    - each number, less what size already says about it;
    - ramps between each number's quantiles, which add up to a curve or a step;
    - ramps over time, a random walk in which recent projects count for more;
    - steps on one or more features together, where a long history leaves no doubt of them;
    - each category's levels.
    """

    def __init__(self, history: Projects, rate: Floats, dated: bool) -> None:
        self.scales = Scales(history)
        counts = [level_counts(column) for column in history.values[:, history.is_category].T]
        self.categories = np.flatnonzero(history.is_category)[[np.count_nonzero(count) > 1 for count in counts]]
        counts = [count for count in counts if np.count_nonzero(count) > 1]
        self.clock = "start" if not np.isnan(history.start).all() else "finish"
        dates = getattr(history, self.clock)
        self.period = np.fmin.reduce(dates), np.fmax.reduce(dates)
        self.dated = dated and np.isnan(dates).mean() < 0.5 and self.period[1] > self.period[0]
        self.width = len(self.scales.factor)

        sample = history.take(spaced(len(history), tuned.SCALE_SAMPLE))
        raw = self.inputs(sample, past=True).raw
        straight = self._straight(raw)
        # Size and its bend stand as they are; what the other columns share with size is taken out.
        size = raw[:, 0] - raw[:, 0].mean()
        self.on_size = np.r_[0, 0, size @ straight[:, 2:] / max(size @ size, 1e-9)]
        self.centre, factor = z_scale(straight - np.outer(raw[:, 0], self.on_size))
        self.factor = np.r_[factor[0] or 1, 1, np.ones(self.width - 1)]

        axes = self.width + self.dated
        pieces = int(np.clip(np.sqrt(len(history)) / 2, 4, min(16, max(tuned.MOST_RAMPS // axes, 1))))
        knots = [np.unique(np.quantile(column, np.linspace(0, 1, pieces + 1)).round(6)) for column in raw[:, :axes].T]
        knots = [own if len(own) > 2 else own[:1] for own in knots]
        self.ramp_axis = np.repeat(np.arange(axes), [len(own) - 1 for own in knots])
        self.ramp_start = np.concatenate([own[:-1] for own in knots])
        self.ramp_length = np.concatenate([np.diff(own) for own in knots])
        self.ramp_centre, self.ramp_factor = np.zeros(len(self.ramp_axis)), np.ones(len(self.ramp_axis))
        ramps = self._ramps(raw)
        self.ramp_centre = ramps.mean(axis=0)
        self.ramp_factor = (np.bincount(self.ramp_axis, ramps.var(axis=0))[self.ramp_axis] + 1e-9) ** -0.5

        every = np.sort(np.concatenate([np.zeros(tuned.MOST_DUMMIES + 1), *counts]))
        self.counts = [count * (count > every[-tuned.MOST_DUMMIES - 1]) for count in counts]

        self.rules: list[Rule] = []
        if len(history) >= tuned.RULES_FROM:
            rows = spaced(len(history), tuned.RULE_SAMPLE)
            raw = raw if len(rows) == len(raw) else self.inputs(history.take(rows), past=True).raw
            plain = np.hstack([np.ones((len(raw), 1)), self._scaled(raw), *self._dummies(raw)])
            fitted = product(
                plain, np.linalg.solve(product(plain.T, plain) + np.eye(plain.shape[1]), product(plain.T, rate[rows]))
            )
            self.rules = find_rules(raw, np.arange(raw.shape[1]) >= axes, rate[rows] - fitted)

    def inputs(self, projects: Projects, past: bool = False) -> Inputs:
        """A new project with no date, or a later one, takes the latest level of the drift."""
        scores, codes = self.scales(projects), projects.values[:, self.categories]
        numbers = scores
        if self.dated:
            elapsed = self.elapsed(projects).clip(0, 1)
            numbers = np.column_stack([scores, 3 * np.nan_to_num(elapsed, nan=0.5 if past else 1)])
        gaps = projects.gaps.mean(axis=1) if past and projects.features else np.zeros(len(projects))
        noise = np.column_stack([np.ones(len(projects)), scores[:, 0].clip(-1.5, 1.5), 3 * gaps])
        axes = numbers.clip(-2 * tuned.REACH, 2 * tuned.REACH)
        if self.dated:
            axes[:, -1] *= tuned.TIME_AXIS
        return Inputs._make(map(np.ascontiguousarray, (axes, codes, noise, np.hstack([numbers, codes]))))

    def elapsed(self, projects: Projects) -> Floats:
        """Dates on a scale that runs from 0 to 1 over the history."""
        first, last = self.period
        return np.asarray((getattr(projects, self.clock) - first) / (last - first))

    def drift(self) -> Floats:
        """By how much each basis column rises over the history's period."""
        ramps = self.ramp_factor * (self.ramp_axis == self.width)
        after = len(self.rules) + sum(map(np.count_nonzero, self.counts))
        return np.asarray(np.r_[np.zeros(1 + len(self.factor)), ramps, np.zeros(after)])

    def __call__(self, raw: Floats) -> Floats:
        parts = [self._scaled(raw), self._ramps(raw), indicators(self.rules, raw), *self._dummies(raw)]
        return np.hstack([np.ones((len(raw), 1)), *parts])

    def prior(self, scatter: float) -> tuple[Ints, Belief]:
        """The group of each basis column, and the prior on all the settings. Features share out their families."""
        features = max(self.width - 1 + len(self.categories), 1)
        exponent = (self.scales.factor[0] * scatter) ** -2
        curved, ramps = np.unique(self.ramp_axis, return_counts=True)
        groups = [
            (tuned.SIZE, exponent, 1),
            (tuned.SIZE, exponent / 10, 1),
            *[(tuned.LINEAR, features**-0.5, 1)] * (self.width - 1),
            *[
                (tuned.DRIFT, 1, count) if axis == self.width else (tuned.CURVE, features**-0.5 if axis else 1, count)
                for axis, count in zip(curved, ramps, strict=True)
            ],
            *[(tuned.STEP, 1, 1)] * len(self.rules),
            *[(tuned.LEVELS, features**-0.5, np.count_nonzero(count)) for count in self.counts],
        ]
        groups = [group for group in groups if group[2]]
        axes = self.width + len(self.categories)
        settings = [
            *(group[:2] for group in groups),
            *[(tuned.AXIS, 1 / axes)] * (self.width + self.dated),
            *[(tuned.AXIS, tuned.CATEGORY_AXIS / axes)] * len(self.categories),
            *((family, 1) for family in (tuned.KERNEL, tuned.NOISE, tuned.NOISE_BY_SIZE, tuned.NOISE_BY_GAPS)),
        ]
        families = [family for family, _ in settings]
        kin = np.array([id(family) for family in families])
        related = (kin[:, None] == kin) * [family.shared**2 for family in families]
        covariance = np.diag([family.own**2 for family in families]) + related
        belief = Belief(np.log([family.median * share for family, share in settings]), np.linalg.inv(covariance))
        return np.r_[-1, np.repeat(np.arange(len(groups)), [int(group[2]) for group in groups])], belief

    def _straight(self, raw: Floats) -> Floats:
        size, scores = raw[:, 0], raw[:, : self.width]
        return np.column_stack([-np.logaddexp(0, tuned.BEND * (1 - size)), size, scores[:, 1:]])

    def _scaled(self, raw: Floats) -> Floats:
        return np.asarray((self._straight(raw) - np.outer(raw[:, 0], self.on_size) - self.centre) * self.factor)

    def _dummies(self, raw: Floats) -> Iterator[Floats]:
        """A gap is a mix of levels that leans to the common ones, as a median would. An unseen level has no effect."""
        for codes, count in zip(raw[:, self.width + self.dated :].T, self.counts, strict=True):
            levels = np.flatnonzero(count)
            dummies = (codes[:, None] == levels).astype(float)
            dummies[np.isnan(codes)] = count[levels] ** 2 / (count @ count)
            yield dummies

    def _ramps(self, raw: Floats) -> Floats:
        rise = ((raw[:, self.ramp_axis] - self.ramp_start) / self.ramp_length).clip(0, 1)
        return np.asarray((rise - self.ramp_centre) * self.ramp_factor)
