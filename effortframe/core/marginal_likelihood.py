"""Chooses a Gaussian process's settings by marginal likelihood, under a normal prior on their logs.

Each step is Newton's, with the average information matrix (Gilmour, Thompson and Cullis 1995). A fixed number of
damped steps makes the result a smooth function of the data, which a line search would not be.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from effortframe.core import auto_constants as tuned
from effortframe.core.arrays import Bools, Floats, Ints, spaced
from effortframe.core.gaussian_process import Inputs, Local, Process, Settings, mismatch
from effortframe.core.partition import Partition
from effortframe.core.threads import stacked_product


class Belief(NamedTuple):
    """A normal distribution over the log variance of each group of basis columns, the log weight of each axis of the
    distance, the kernel's log variance, and the noise coefficients."""

    mean: Floats
    precision: Floats


@dataclass(frozen=True)
class Problem:
    basis: Callable[[Floats], Floats]
    group: Ints  # of each basis column; -1 for the intercept, whose prior is flat
    inputs: Inputs
    y: Floats

    def settings(self, logs: Floats) -> Settings:
        groups, terms = self.group.max() + 1, self.inputs.noise_terms.shape[1]
        variances = np.append(np.exp(logs[:groups]), 1e12)[self.group]
        return Settings(variances, np.exp(logs[groups : -terms - 1]), float(np.exp(logs[-terms - 1])), logs[-terms:])

    def partition(self, logs: Floats, most: int) -> Partition:
        return Partition.of(self.settings(logs).place(self.inputs), most)

    def take(self, rows: Ints) -> tuple["Problem", Ints]:
        """For the many steps of a climb: with the basis worked out once, and only a few of its rare columns, which
        are enough to learn their variance. Also returns the columns that it keeps."""
        inputs = self.inputs.take(rows)
        matrix = self.basis(inputs.raw)
        support = np.count_nonzero(matrix, axis=0)
        order = np.lexsort([-support, self.group])
        place = np.arange(len(order)) - np.searchsorted(self.group[order], self.group[order])
        kept = np.sort(order[place < tuned.CLIMBING_TERMS])
        return Problem(np.asarray, self.group[kept], inputs._replace(raw=matrix.take(kept, axis=1)), self.y[rows]), kept

    def process(self, partition: Partition, logs: Floats, inflation: Floats, **options: Any) -> Process:
        return Process(self.basis, self.inputs, self.y, partition, self.settings(logs), inflation, **options)


def learn(problem: Problem, prior: Belief, every_row: bool) -> tuple[Process, float]:
    """The fitted process, and how many of its settings the data decided. `every_row` is for all their residuals."""
    n = len(problem.y)
    sample, kept = problem.take(spaced(n, tuned.SAMPLE))
    if n <= tuned.WHOLE:
        belief, last = _climb(sample, partition := sample.partition(prior.mean, n), prior, tuned.STEPS)
        process = problem.process(partition, belief.mean, last.reweighted())
    else:
        belief, last = _climb(sample, sample.partition(prior.mean, tuned.THIN_BLOCK), prior, tuned.THIN_STEPS)
        belief = _up_close(problem, belief, prior)
        partition = problem.partition(belief.mean, tuned.BLOCK)
        informing = 2 * n if every_row else max(tuned.INFORMING, tuned.ROWS_PER_TERM * len(problem.group))
        pilot = np.bincount(kept, last.coefficients, len(problem.group)).astype(float)
        process = problem.process(partition, belief.mean, np.ones(n), pilot=pilot, most_rows=informing)
    return process, float(len(prior.mean) - np.trace(np.linalg.solve(belief.precision, prior.precision)))


def _up_close(problem: Problem, belief: Belief, prior: Belief) -> Belief:
    """A thin sample cannot show how alike close neighbours are; a few whole blocks can. They show little of the
    shared terms, so only what the sample said of those is kept."""
    partition, shared = problem.partition(belief.mean, tuned.THIN_BLOCK), problem.group.max() + 1
    long = len(problem.y) > tuned.INFORMING
    chosen = spaced(len(partition.rows), tuned.SAMPLE // partition.rows.shape[1] * (1 + long))
    rows, precision = partition.rows[chosen], prior.precision.copy()
    precision[:shared, :shared] = belief.precision[:shared, :shared]
    close = Partition(np.arange(rows.size).reshape(rows.shape), partition.real[chosen], [])
    steps = tuned.STEPS if long else tuned.CLOSE_STEPS
    return _climb(problem.take(rows.ravel())[0], close, Belief(belief.mean, precision), steps)[0]


def _climb(problem: Problem, partition: Partition, prior: Belief, steps: int) -> tuple[Belief, Process]:
    """Also returns the process of the last step."""
    logs, precision, process = prior.mean, prior.precision, None
    for _ in range(steps):
        inflation = np.ones(len(problem.y)) if process is None else process.reweighted()
        process = problem.process(partition, logs, inflation, keeps_kernel=True)
        gradient, information = derivatives(process, problem.group)
        precision = information + prior.precision
        step = np.linalg.solve(
            precision + np.diag(np.abs(gradient) / 2), gradient - prior.precision @ (logs - prior.mean)
        )
        # The bounds keep the matrices well away from singular on data without noise.
        logs = np.clip(logs + step.clip(-1.5, 1.5), prior.mean - 9, prior.mean + 7)
    assert process is not None
    return Belief(logs, precision), process


def derivatives(process: Process, group: Ints) -> tuple[Floats, Floats]:
    """The gradient of the log marginal likelihood, and its average information.

    With a = inv(K) y, a setting that moves K by dK has gradient (a' dK a - tr(inv(K) dK)) / 2, and two of them have
    information (dK a)' inv(K) (dK a) / 2.
    """
    settings, width = process.settings, len(group)
    in_group = (group[:, None] == np.arange(group.max() + 1)).astype(float)

    def work(local: Local) -> Floats:
        assert local.kernel is not None
        kernel, slope, inputs = local.kernel[0], settings.slope(*local.kernel[1:]), local.inputs
        diagonal, real = np.arange(kernel.shape[1]), local.real
        slope[:, diagonal, diagonal] = 0
        differ = [mismatch(inputs, inputs, column) for column in range(inputs.codes.shape[2])]
        a = process.surprise(local)
        excess = stacked_product(stacked_product(local.solved, process.uncertainty), local.solved.mT)
        excess -= local.inverse
        excess += a[:, :, None] * a[:, None, :]
        noise = (local.noise * real)[..., None] * inputs.noise_terms
        gradient = np.r_[
            -settings.weights * _sum_by_axis(excess * slope, inputs, differ),
            np.einsum("bij,bij->", excess, kernel),
            np.einsum("bi,bit->t", excess[:, diagonal, diagonal], noise),
        ]
        parts = [
            local.basis @ (process.coefficients[:, None] * in_group),
            -settings.weights * _by_axis(slope, a, inputs, differ),
            np.matvec(kernel, a)[..., None],
            noise * a[..., None],
        ]
        moves = np.concatenate(parts, axis=2)
        products = stacked_product(
            moves.mT, np.concatenate([stacked_product(local.inverse, moves), local.solved], axis=2)
        ).sum(axis=0)
        return np.column_stack([products, np.r_[np.zeros(in_group.shape[1]), gradient]])

    total = process.total(work)
    within, shared, gradient = total[:, : -width - 1], total[:, -width - 1 : -1], total[:, -1]
    moments = process.coefficients**2 + np.diagonal(process.uncertainty)
    gradient[: in_group.shape[1]] = (moments / settings.variances - 1) @ in_group
    return gradient / 2, (within - shared @ process.uncertainty @ shared.T) / 2


def _sum_by_axis(matrix: Floats, inputs: Inputs, differ: list[Bools]) -> Floats:
    """For each axis of the distance: the sum of a symmetric matrix times the squared differences along that axis."""
    x = inputs.numbers
    numbers = 2 * (x * (matrix.sum(axis=2, keepdims=True) * x - matrix @ x)).sum(axis=(0, 1))
    return np.asarray(np.r_[numbers, [np.einsum("bij,bij->", matrix, mask) for mask in differ]])


def _by_axis(matrix: Floats, vector: Floats, inputs: Inputs, differ: list[Bools]) -> Floats:
    """For each axis of the distance: (matrix * squared differences along that axis) @ vector."""
    x, v = inputs.numbers, vector[..., None]
    plain, first, second = np.split(matrix @ np.concatenate([v, v * x, v * x * x], axis=2), [1, 1 + x.shape[2]], axis=2)
    levels = [(matrix * mask) @ v for mask in differ]
    return np.concatenate([x * x * plain - 2 * x * first + second, *levels], axis=2)
