"""The default: models and donors, blended column by column according to their errors on the observed cells.

Every candidate predicts each donor's value without seeing it. A candidate's weight falls with the evidence that it
does worse than the best, and the plain median starts ahead, because many columns are barely predictable.
"""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from effortframe.core.arrays import GOLDEN, Floats, Ints, blocks, spaced
from effortframe.core.design import typical
from effortframe.core.threads import in_threads
from effortframe.data.projects import Projects
from effortframe.imputation.auto_candidates import Categories, Numbers
from effortframe.imputation.auto_donors import MOST_DONORS, Finder, Likeness
from effortframe.imputation.auto_normals import Guess, ScaledNormal, conditionals, scaled_normals
from effortframe.imputation.base import Filler, Filling, Imputer

TRIALS = 300  # observed cells per column on which the candidates are tried
WIDE, PREDICTORS = 26, 12  # past this many features, each column is predicted from its most relevant few
NEGLIGIBLE = 0.01  # of the weight
WINDOW = 512  # donors that a row is compared with, unless all of them prove worth it
AT_ONCE = 8_192  # recipients


@dataclass(frozen=True, kw_only=True)
class Blend(Imputer):
    def learn(self, donors: Projects, seed: int) -> Filler:
        return _Learnt(donors).fill


class _Learnt:
    """A column is learnt when it is first asked for, and then kept."""

    def __init__(self, donors: Projects) -> None:
        self.donors, self.likeness = donors, Likeness(donors.values, donors.is_category)
        self.normals: dict[tuple[int, ...], list[ScaledNormal]] = {}
        self.columns: dict[int, _Column] = {}
        self.observed = (~donors.gaps).sum(axis=0)

    def fill(self, recipients: Projects) -> Filling:
        filling, gaps, donors = Filling(recipients.values.copy()), recipients.gaps, self.donors
        by_features: dict[tuple[int, ...], list[int]] = {}
        for column in np.flatnonzero(gaps.any(axis=0)).tolist():
            pool = donors.values[self._pool(column), column]
            if len(pool) < 4 or np.ptp(pool) == 0 or len(donors.features) == 1:
                plain = typical(donors.values[:, [column]], donors.is_category[[column]])
                filling.set(column, np.flatnonzero(gaps[:, column]), plain)
            else:
                by_features.setdefault(self._features(column), []).append(column)
        for used, columns in by_features.items():
            if new := [column for column in columns if column not in self.columns]:
                self._learn(used, new)
            needy = np.flatnonzero(gaps[:, columns].any(axis=1))
            parts = (needy[part] for part in blocks(len(needy), 1, AT_ONCE))
            in_threads(partial(self._fill, filling, recipients.values, used, columns), parts, "Imputing")
        return filling

    def _fill(self, filling: Filling, values: Floats, used: tuple[int, ...], columns: list[int], rows: Ints) -> None:
        values = values[np.ix_(rows, np.array(used))]
        models, scores = conditionals(self.normals[used], values), self.likeness.scores(values, used)
        for column, at in zip(columns, map(used.index, columns), strict=True):
            if len(own := np.flatnonzero(np.isnan(values[:, at]))):
                asked = models[-1:] if self.donors.is_category[column] else models
                guesses = [model.of_gaps(own, at, self.observed[column]) for model in asked]
                filling.set(column, rows[own], self.columns[column].fill(guesses, np.delete(scores[own], at, axis=1)))

    def _learn(self, used: tuple[int, ...], columns: list[int]) -> None:
        values, categories = self.donors.values[:, used], self.donors.is_category[list(used)]
        if used not in self.normals:
            self.normals[used] = scaled_normals(values, categories)
        pools = [self._pool(column) for column in columns]
        rows, design = np.flatnonzero(np.bincount(np.concatenate(pools))), self.normals[used][0].design
        models, scores = conditionals(self.normals[used], values[rows]), self.likeness.scores(values[rows], used)
        for column, at, pool in zip(columns, map(used.index, columns), pools, strict=True):
            own, actual, others = np.searchsorted(rows, pool), values[pool, at], np.delete(np.arange(len(used)), at)
            asked = models[-1:] if categories[at] else models
            guesses = [model.left_out(own, at, self.observed[column]) for model in asked]
            levels = design.level[design.source == at]
            candidates = Categories(actual, guesses, levels) if categories[at] else Numbers(actual, guesses)
            past, relevance = scores[np.ix_(own, others)], self.likeness.relevance(column)[np.take(used, others)]
            lead = candidates.lead(guesses)
            find, trials = Finder(past, categories[others], relevance, lead), spaced(len(pool), TRIALS)
            for width in (WINDOW, MOST_DONORS):
                losses = candidates.losses(trials, find(past[trials], lead[trials], width, trials))
                weights = _weights(losses, candidates.head_start)
                # Where donors beat every model outright there are near-copies, and a window would miss some.
                if len(pool) <= width or weights[: candidates.without_donors].sum() > NEGLIGIBLE:
                    break
            self.columns[column] = _Column(candidates, find, width, weights)

    def _features(self, column: int) -> tuple[int, ...]:
        """The column, and those that predict it."""
        others = np.delete(np.arange(len(self.donors.features)), column)
        if len(others) >= WIDE:
            others = others[np.argsort(-self.likeness.relevance(column)[others], kind="stable")[:PREDICTORS]]
        return tuple(sorted([column, *others.tolist()]))

    def _pool(self, column: int) -> Ints:
        return np.sort(self._turns[~self.donors.gaps[self._turns, column]][:MOST_DONORS])

    @cached_property
    def _turns(self) -> Ints:
        """An order whose every start is spread over the donors, so that the columns' pools share most of their rows."""
        return np.argsort(np.arange(len(self.donors)) * GOLDEN % 1)


@dataclass(frozen=True)
class _Column:
    candidates: Numbers | Categories
    find: Finder
    width: int
    weights: Floats

    def fill(self, guesses: list[Guess], scores: Floats) -> Floats:
        candidates, weights, near = self.candidates, self.weights[: self.candidates.without_donors], None
        # Finding donors takes most of the time, and a long history often shows that they add nothing.
        if weights.sum() <= 1 - NEGLIGIBLE:
            weights, near = self.weights, self.find(scores, candidates.lead(guesses), self.width)
        return candidates.blend(candidates.models(guesses), near, weights / weights.sum())


def _weights(losses: Floats, head_start: float) -> Floats:
    """One row of losses per candidate, the plain one first. A paired t statistic measures the evidence against each."""
    mean = losses.mean(axis=1) + 1e-9 * losses[0].mean()
    excess = losses - losses[mean.argmin()]
    t = excess.mean(axis=1) / (excess.std(axis=1) / np.sqrt(excess.shape[1]) + 1e-9 * mean[0])
    weights = np.exp(-(t**2) / 2) * (mean.min() / mean) ** 3
    weights[0] *= head_start
    return np.asarray(weights / weights.sum())
