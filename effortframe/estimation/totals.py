"""The distribution of a total: each project is drawn from its own, and a normal copula ties the draws together."""

from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from effortframe.core.arrays import Floats, Ints, blocks, runs, spans, summed
from effortframe.core.threads import product
from effortframe.estimation.factors import factors_of
from effortframe.estimation.learnt import Batch, distribution_of
from effortframe.uncertainty.distribution import LEVELS, RAREST, Distribution

FEWEST_DRAWS, MOST_DRAWS, CELLS = 500, 8_000, 600_000
DRAWS_TO_A_KNOT = 16
FEWEST_SHUFFLES, PROJECTS_TO_A_SHUFFLE = 64, 32
LEADING = 0.1  # a project with this share of a total could, alone, pass one of its quantiles


class Futures:
    """Simulated efforts of some projects. A project's draws are the same whichever sum asks for them."""

    def __init__(self, batches: list[Batch]) -> None:
        from scipy.special import ndtri

        self.each = each = distribution_of(batches)
        self.count = count = int(np.clip(CELLS / len(each), FEWEST_DRAWS, MOST_DRAWS))
        self.known = bool(each.known.all())
        if not self.known:
            return
        rng = np.random.default_rng(batches[0].pipeline.model.seed)
        # A draw is looked up in a table of its project's quantiles, so scores are counted in that table's steps.
        self._knots, step = np.linspace(ndtri(RAREST), -ndtri(RAREST), count // DRAWS_TO_A_KNOT, retstep=True)
        factors = factors_of(batches, each) / step
        self._own = np.sqrt(step**-2 - np.vecdot(factors, factors)).astype(np.float32)
        self._factors = factors.astype(np.float32)
        # Evenly spaced scores, shuffled, leave less to chance than random ones.
        even = ndtri((np.arange(count) + 0.5) / count).astype(np.float32)
        self._shared = rng.permuted(np.tile(even, (factors.shape[1], 1)), axis=1)
        # Shuffling costs more than all the rest, so projects share a shuffle, each from a place of its own.
        shuffles = min(len(each), max(FEWEST_SHUFFLES, len(each) // PROJECTS_TO_A_SHUFFLE))
        shuffled = rng.permuted(np.tile(even, (shuffles, 1)), axis=1)
        self._windows = sliding_window_view(np.tile(shuffled, 2), count, axis=1)
        largest_first = np.lexsort([each.scale.round(7), np.log(each.point / each.point.max()).round(7)])[::-1]
        turn, self._shuffle = np.divmod(np.argsort(largest_first), shuffles)
        self._place = rng.permutation(count)[turn]

    def draws(self, rows: Ints) -> Floats:
        """A row for each of these projects, and a column for each future."""
        knots, table = len(self._knots), self.each.take(rows).sample(self._knots[None])
        scores = self._windows[self._shuffle[rows], self._place[rows]] * self._own[rows, None]
        scores += product(self._factors[rows], self._shared) + knots / 2
        cells = scores.clip(0, knots - 1, out=scores).astype(np.intp)
        cells += np.arange(len(rows))[:, None] * knots
        return np.asarray(table.take(cells))

    def sums(self, rows: Ints, edges: Ints) -> Floats:
        """The draws of `rows`, added up between each of `edges` and the next. No part may be empty."""
        sums, part = np.zeros((len(edges) - 1, self.count)), np.repeat(np.arange(len(edges) - 1), np.diff(edges))
        for block in blocks(len(rows), self.count, 1 << 16):
            first, last = part[block][[0, -1]]
            among = part[block] == np.arange(first, last + 1)[:, None]
            sums[first : last + 1] += product(among.astype(float), self.draws(rows[block]))
        return sums

    def totals(self, rows: Ints, labels: Ints) -> Distribution:
        """A row for each distinct label of `rows`, in order of label. A lone project keeps its own distribution."""
        order, edges = runs(labels)
        rows, counts = rows[order], np.diff(edges)
        lone, several = np.flatnonzero(counts == 1), np.flatnonzero(counts > 1)
        parts = [self.each.take(rows[edges[lone]])]
        for block in blocks(len(several), self.count):
            own = several[block]
            parts.append(self._totals(rows[spans(edges[own], counts[own])], np.r_[0, np.cumsum(counts[own])]))
        return Distribution.concat(parts).take(np.argsort(np.r_[lone, several]))

    def _totals(self, rows: Ints, edges: Ints) -> Distribution:
        """A total's estimate is its median, or nearer the largest project's own as that dominates."""
        each, part = self.each.take(rows), np.repeat(np.arange(len(edges) - 1), np.diff(edges))
        points = summed(part, each.point)
        if not self.known:
            return Distribution.of(each.shapes[:1] * np.nan, points, np.ones(len(points)), np.zeros(len(points)))
        total, share = Distribution.of_draws(self.sums(rows, edges)), each.point / points[part]
        # Chance in the draws must not put a total below one of its parts.
        leading, shapes = np.flatnonzero(share > LEADING), total.shapes.copy()
        alone = np.log(each.take(leading).quantile(LEVELS[None])) - total.location[part[leading], None]
        np.maximum.at(shapes, part[leading], alone)
        total = replace(total, shapes=shapes)
        concentration = summed(part, share**2)  # Herfindahl's: 1 / n for n equal projects
        lean = points / summed(part, each.quantile(0.5))
        floor = summed(part, each.floor)
        return replace(total, point=np.maximum(total.quantile(0.5) * lean**concentration, floor), floor=floor)
