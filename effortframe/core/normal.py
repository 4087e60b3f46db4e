"""The multivariate normal with gaps: maximum likelihood by EM, conditional means, and Little's test.

With precision matrix P, the missing part m of a centred row has mean -inv(P[m, m]) (z P)[m] and covariance
inv(P[m, m]). Only these small blocks are inverted, in one batch for each number of gaps.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from effortframe.core.arrays import Bools, Floats, Ints, blocks, pattern_labels, patterns, runs, spans, z_scale
from effortframe.core.threads import product
from effortframe.errors import DataError

MOST_COLUMNS = 300
_SINGULAR = 1e-7  # the least eigenvalue of a usable correlation matrix
_MEMORY = 6  # earlier steps that the acceleration extrapolates from


class _Batch(NamedTuple):
    """Rows with the same number of gaps."""

    cells: Ints  # (rows, gaps): flat positions of the gaps
    pattern: Ints  # each row's pattern
    block: Ints  # (patterns, gaps, gaps): flat positions in a d x d matrix
    weight: Floats  # projects per pattern


class Gaps:
    """Where a matrix has gaps, arranged for the E step. A row may stand for `weight` projects."""

    def __init__(self, mask: Bools, weight: Floats | None = None) -> None:
        d, count = mask.shape[1], mask.sum(axis=1)
        labels = pattern_labels(mask)
        self.batches = []
        for gaps in np.unique(count[count > 0]):
            alike = np.flatnonzero(count == gaps)
            for rows in (alike[part] for part in blocks(len(alike), gaps * gaps)):
                columns = np.nonzero(mask[rows])[1].reshape(-1, gaps)
                _, first, pattern = np.unique(labels[rows], return_index=True, return_inverse=True)
                block = columns[first, :, None] * d + columns[first, None, :]
                projects = np.bincount(pattern, None if weight is None else weight[rows]).astype(float)
                self.batches.append(_Batch(rows[:, None] * d + columns, pattern, block, projects))

    def fill(self, centred: Floats, precision: Floats, variance: Floats | None = None) -> Floats:
        """Write conditional means over the zeros that stand for gaps, and return the summed conditional covariance.

        Each gap's own conditional variance goes into `variance`, if given.
        """
        pull, total = product(centred, precision), np.zeros(precision.size)
        for cells, pattern, block, weight in self.batches:
            square = precision.take(block)
            covariance = 1 / square if cells.shape[1] == 1 else np.linalg.inv(square)
            centred.put(cells, -np.einsum("rij,rj->ri", covariance.take(pattern, axis=0), pull.take(cells)))
            total += np.bincount(block.ravel(), (covariance * weight[:, None, None]).ravel(), len(total))
            if variance is not None:
                variance.put(cells, np.diagonal(covariance, axis1=1, axis2=2)[pattern])
        return total.reshape(precision.shape)


class Summary(NamedTuple):
    """Rows of z-scores that have the data's sums and products, pattern by pattern. Equal patterns are adjacent."""

    centre: Floats
    factor: Floats
    scores: Floats  # zero in the gaps
    ones: Floats  # what the constant 1 has become; its square is the number of projects that a row stands for
    mask: Bools
    gaps: Gaps


@dataclass(frozen=True)
class Normal:
    """Fitted on z-scores: `(x - centre) * factor` has mean `offset` and covariance `scatter`."""

    centre: Floats
    factor: Floats
    offset: Floats
    scatter: Floats
    prior: float = 0.0  # the ridge prior's weight, in projects
    converged: bool = True
    summary: Summary | None = None

    @cached_property
    def unit(self) -> Floats:
        return np.asarray(np.divide(1, self.factor, out=np.zeros_like(self.factor), where=self.factor > 0))

    @cached_property
    def mean(self) -> Floats:
        return self.centre + self.offset * self.unit

    @cached_property
    def precision(self) -> Floats:
        return np.asarray(np.linalg.inv(self.scatter), dtype=float)

    def marginal_precisions(self, mask: Bools) -> Floats:
        """For each pattern of gaps, the precision matrix of the other columns, padded with zeros."""
        both = ~mask[:, :, None] & ~mask[:, None, :]
        return np.asarray(np.linalg.inv(np.where(both, self.scatter, np.eye(len(self.scatter)))) * both)

    def centred(self, values: Floats, variance: Floats | None = None, gaps: Gaps | None = None) -> Floats:
        """Z-scores less their mean, with conditional means in the gaps."""
        mask = np.isnan(values)
        scores = np.ascontiguousarray(np.where(mask, 0, (values - self.mean) * self.factor))
        (gaps or Gaps(mask)).fill(scores, self.precision, variance)
        return scores

    def complete(self, values: Floats) -> Floats:
        """The values, with conditional means in the gaps."""
        return np.where(np.isnan(values), self.mean + self.centred(values) * self.unit, values)


def maximum_likelihood(values: Floats) -> Normal:
    """The FIML estimate. Only where that is singular does it take a ridge prior, which `Normal.prior` states.

    Columns that are collinear in plenty of complete rows get a vanishing prior, so their exact relation survives.
    A table too small for its width gets one worth half a project per column.
    """
    fit = expectation_maximisation(values, prior=0)
    if fit.converged:
        return fit
    d, complete = values.shape[1], (~np.isnan(values).any(axis=1)).sum()
    return expectation_maximisation(values, prior=1e-6 * len(values) if complete > 2 * d else d / 2)


def expectation_maximisation(values: Floats, prior: float, tolerance: float = 1e-7, steps: int = 300) -> Normal:
    """EM with Anderson acceleration. The prior adds that many projects in which all columns are independent."""
    d = values.shape[1]
    if d > MOST_COLUMNS:
        raise DataError(f"The features make {d:,} columns, past this method's limit of {MOST_COLUMNS}. Use fewer.")
    centre, factor, scores, ones, mask, gaps = summary = _summarise(values)
    seen, n = ~mask * ones[:, None], float(ones @ ones)
    scores = np.ascontiguousarray(scores)
    # A constant column says nothing; unit variance keeps it out of the way.
    extra = np.diag(prior + n * (factor == 0))

    def step(state: Floats) -> Floats:
        offset, scatter = state[0], state[1:]
        centred = scores - seen * offset
        unexplained = gaps.fill(centred, np.asarray(np.linalg.inv(scatter), dtype=float))
        shift = ones @ centred / n
        moments = product(centred.T, centred) + unexplained - n * np.outer(shift, shift) + extra
        return np.vstack([offset + shift, (moments + moments.T) / (2 * (n + prior))])

    state = np.vstack([np.zeros(d), _first_scatter(scores, seen)])
    fit = Normal(centre, factor, state[0], state[1:], prior, converged=False, summary=summary)
    results: list[Floats] = []
    moves: list[Floats] = []
    for _ in range(steps):
        result = step(state)
        least = np.linalg.eigvalsh(result[1:]).min(initial=1)
        if prior == 0 and least < _SINGULAR:
            return fit
        move = (result - state).ravel()
        # Near a singular matrix small steps prove nothing, so the tolerance shrinks with it.
        done = not gaps.batches or np.abs(move).max() < tolerance * (min(1, 10 * least) if prior == 0 else 1)
        fit = replace(fit, offset=result[0], scatter=result[1:], converged=done)
        if done:
            break
        results, moves, state = [*results[-_MEMORY:], result.ravel()], [*moves[-_MEMORY:], move], result
        if len(moves) > 2:
            mix = np.linalg.lstsq(np.diff(moves, axis=0).T, move)[0]
            leap = result - (mix @ np.diff(results, axis=0)).reshape(result.shape)
            if np.linalg.eigvalsh(leap[1:])[0] > least / 2:
                state = leap
            else:
                results, moves = [], []
    return fit


def _first_scatter(scores: Floats, seen: Floats) -> Floats:
    """Each pair's own covariance, where together they are far from singular: that start saves a third of the steps."""
    pairwise, identity = product(scores.T, scores) / np.maximum(product(seen.T, seen), 1), np.eye(scores.shape[1])
    return pairwise if np.linalg.eigvalsh(pairwise).min(initial=1) > 0.01 else identity


def _summarise(values: Floats) -> Summary:
    """EM needs only each pattern's sums and products, so a few rows with the same ones replace a common pattern."""
    (centre, factor), mask, d = z_scale(values), np.isnan(values), values.shape[1]
    order, edges = runs(pattern_labels(mask))
    table = np.empty((d + 1, len(values)))
    table[d] = 1
    for row, column, middle, scale in zip(table, values.T, centre, factor, strict=False):
        np.multiply(column.take(order) - middle, scale, out=row)
    np.copyto(table, 0, where=np.isnan(table))
    size, mask = np.diff(edges), mask[order[edges[:-1]]]
    known = ~mask.all(axis=1)
    common, rare = np.flatnonzero(known & (size > d + 4)), np.flatnonzero(known & (size <= d + 4))
    moments = np.empty((len(common), d + 1, d + 1))
    for start, stop, moment in zip(edges[common], edges[common + 1], moments, strict=True):
        product(table[:, start:stop], table[:, start:stop].T, out=moment)
    # A pattern's columns may be collinear, and its gaps are zero: a vanishing ridge lets Cholesky through.
    moments += np.eye(d + 1) * (1e-11 * moments + 1e-30)
    needed = np.column_stack([~mask[common], np.ones(len(common), bool)])
    stand_ins = np.linalg.cholesky(moments).mT[needed]
    table = np.vstack([table.take(spans(edges[rare], size[rare]), axis=1).T, stand_ins])
    mask = mask[np.concatenate([np.repeat(rare, size[rare]), np.repeat(common, needed.sum(axis=1))])]
    return Summary(
        centre, factor, np.where(mask, 0, table[:, :d]), table[:, d].copy(), mask, Gaps(mask, table[:, d] ** 2)
    )


class LittleTest(NamedTuple):
    statistic: float
    degrees_of_freedom: int
    p_value: float


def little_test(values: Floats) -> LittleTest | None:
    """Little (1988): do the patterns' means differ by more than chance? None where there is nothing to compare."""
    from scipy.special import chdtrc

    values = values[:, z_scale(values)[1] > 0]
    values = values[~np.isnan(values).all(axis=1)]
    groups = patterns(np.isnan(values)) if values.size else []
    means = np.array([values[rows].mean(axis=0) for rows in groups])
    freedom = int((~np.isnan(means)).sum()) - values.shape[1]
    if freedom <= 0:
        return None
    fit = maximum_likelihood(values)
    centred = fit.centred(means)
    statistic = float(np.array([len(rows) for rows in groups]) @ ((centred @ fit.precision) * centred).sum(axis=1))
    return LittleTest(statistic, freedom, float(chdtrc(freedom, statistic)))
