"""A Gaussian process whose cost is linear in the number of rows.

The covariance has three parts: a linear model on basis columns, which all rows share; a kernel on a weighted distance,
which acts within blocks of near rows; and noise. Woodbury's identity solves it exactly, one block at a time. With a
single block it is the ordinary process. Every prediction is a weighted sum of the targets, and the weights sum to 1.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from effortframe.core.arrays import Bools, Floats, Ints, blocks, members
from effortframe.core.auto_constants import FREEDOM, ROUGH
from effortframe.core.partition import Partition
from effortframe.core.threads import in_threads

_KEPT_CELLS = 40_000_000  # a larger solution is worked out again when needed, not stored


class Inputs(NamedTuple):
    """Rows as the process sees them. Each array has the rows on its leading axes."""

    numbers: Floats  # the kernel's axes
    codes: Floats  # its categories; NaN matches nothing
    noise_terms: Floats  # the log of the noise variance is linear in these
    raw: Floats  # what the basis columns are made from, a block at a time

    def take(self, rows: Ints | slice | int) -> "Inputs":
        return Inputs(*(part[rows] for part in self))


class Settings(NamedTuple):
    variances: Floats  # of each basis column's coefficient
    weights: Floats  # of each number and then each category, in the distance
    kernel: float
    noise: Floats

    def noise_of(self, inputs: Inputs) -> Floats:
        return np.asarray(np.exp(inputs.noise_terms @ self.noise) + 1e-4)

    def squared_distance(self, a: Inputs, b: Inputs) -> Floats:
        scale = np.sqrt(self.weights[: a.numbers.shape[-1]])
        x, y = a.numbers * scale, b.numbers * scale
        left = np.concatenate([-2 * x, np.vecdot(x, x)[..., None], np.ones((*x.shape[:-1], 1))], axis=-1)
        right = np.concatenate([y, np.ones((*y.shape[:-1], 1)), np.vecdot(y, y)[..., None]], axis=-1)
        total: Floats = left @ right.mT
        for column, weight in enumerate(self.weights[len(scale) :]):
            total += weight * mismatch(a, b, column)
        np.abs(total, out=total)
        return total

    def covariance(self, a: Inputs, b: Inputs) -> tuple[Floats, Floats, Floats]:
        """A Matérn 3/2 kernel for smooth trends, plus a short exponential one. Also its r and exp(-r)."""
        r = self.squared_distance(a, b)
        r += 1e-7  # the root would magnify rounding error at zero
        np.sqrt(r, out=r)
        decay = np.exp(-r)
        short = decay * decay
        short *= decay
        short *= ROUGH / (1 - ROUGH)
        short += r
        short += 1
        short *= decay
        short *= self.kernel * (1 - ROUGH)
        return short, r, decay

    def slope(self, r: Floats, decay: Floats) -> Floats:
        """Minus the kernel's derivative by the squared distance."""
        squared = decay * decay
        return np.asarray(self.kernel * ((1 - ROUGH) / 2 * decay + 2 * ROUGH * squared * squared / r))

    def place(self, inputs: Inputs) -> Floats:
        """Coordinates to partition by. Levels are scattered along an axis, which keeps each one together."""
        scattered = np.nan_to_num(inputs.codes * 0.6180339887 % 1, nan=1.1) * 2
        return np.asarray(np.hstack([inputs.numbers, scattered]) * np.sqrt(self.weights))


def mismatch(a: Inputs, b: Inputs, column: int) -> Bools:
    own, other = np.fmax(a.codes[..., column], -1).astype(np.int32), np.fmax(b.codes[..., column], -2).astype(np.int32)
    return np.asarray(own[..., :, None] != other[..., None, :])


class Local(NamedTuple):
    """A run of blocks, factored."""

    inputs: Inputs
    basis: Floats
    noise: Floats
    inverse: Floats  # of the kernel plus the noise
    solved: Floats  # the inverse times the basis
    kernel: tuple[Floats, Floats, Floats] | None


@dataclass
class Process:
    """The posterior, given the settings and each row's `inflation` of its noise."""

    basis: Callable[[Floats], Floats]
    inputs: Inputs
    y: Floats
    partition: Partition
    settings: Settings
    inflation: Floats
    keeps_kernel: bool = False

    def __post_init__(self) -> None:
        count, size = self.partition.rows.shape
        width = size + 2 * len(self.settings.variances)
        self.runs = list(blocks(count, size * size, 1 << 16))
        self._kept: dict[int, Local] | None = {} if count * size * width <= _KEPT_CELLS else None

        def sums(run: slice, local: Local) -> Floats:
            targets = self.y[self.partition.rows[run]].ravel()
            return np.asarray(_flat(local.solved).T @ np.column_stack([_flat(local.basis), targets]))

        total = self.total(sums)
        self.uncertainty = inverse(total[:, :-1] + np.diag(1 / self.settings.variances))  # of the coefficients
        self.coefficients: Floats = self.uncertainty @ total[:, -1]

    def local(self, run: slice) -> Local:
        if self._kept is not None and run.start in self._kept:
            return self._kept[run.start]
        rows = self.partition.rows[run]
        inputs = self.inputs.take(rows)
        kernel = self.settings.covariance(inputs, inputs)
        # A row that only pads a block gets so much noise that it says nothing.
        noise = np.where(self.partition.real[run], self.settings.noise_of(inputs) * self.inflation[rows], 1e14)
        diagonal = np.arange(rows.shape[1])
        kernel[0][:, diagonal, diagonal] = self.settings.kernel + noise
        found = inverse(kernel[0])
        kernel[0][:, diagonal, diagonal] = self.settings.kernel
        basis = self.basis(_flat(inputs.raw)).reshape(*rows.shape, -1)
        local = Local(inputs, basis, noise, found, found @ basis, kernel if self.keeps_kernel else None)
        if self._kept is not None:
            self._kept[run.start] = local
        return local

    def total(self, work: Callable[[slice, Local], Floats]) -> Floats:
        """The sum of `work` over all runs of blocks."""
        shares = [self.runs[part] for part in blocks(len(self.runs), 1, max(2, len(self.runs) // 16))]
        partial = in_threads(lambda runs: sum(work(run, self.local(run)) for run in runs), shares, "Fitting")
        return np.asarray(sum(partial))

    def surprise(self, run: slice, local: Local) -> Floats:
        """The inverse covariance times the targets, for these blocks."""
        return np.asarray(np.matvec(local.inverse, self.y[self.partition.rows[run]]) - local.solved @ self.coefficients)

    @cached_property
    def left_out(self) -> tuple[Floats, Floats]:
        """Each row's residual when it is left out, and the variance of that residual."""
        residual, variance = np.ones((2, len(self.y)))

        def work(run: slice, local: Local) -> Floats:
            shared = np.vecdot(local.solved @ self.uncertainty, local.solved)
            own = np.diagonal(local.inverse, axis1=1, axis2=2) - shared
            real = self.partition.real[run]
            rows, precision = self.partition.rows[run][real], np.maximum(own[real], 1e-12)
            residual[rows], variance[rows] = self.surprise(run, local)[real] / precision, 1 / precision
            return np.zeros(())

        self.total(work)
        return residual, variance

    def reweighted(self) -> Floats:
        """The next `inflation`: Student-t noise is normal noise whose variance grows with the row's own misfit."""
        residual, variance = self.left_out
        usual = self.settings.noise_of(self.inputs)
        share = np.minimum(usual * self.inflation / variance, 1)
        misfit = (share * residual) ** 2 / usual + self.inflation * (1 - share)
        return np.asarray((FREEDOM + misfit) / (FREEDOM + 1))

    def predict(self, new: Inputs) -> tuple[Floats, Floats]:
        """The mean, and its variance without the noise."""
        mean, variance = np.empty((2, len(new.raw)))

        def work(job: tuple[slice, list[tuple[int, Ints]]]) -> None:
            for rows, block, near, reach, unexplained in self._meet(new, *job):
                mean[rows] = reach @ self.y[self.partition.rows[block]] + unexplained @ self.coefficients
                variance[rows] = (
                    self.settings.kernel
                    - np.vecdot(reach, near)
                    + np.vecdot(unexplained @ self.uncertainty, unexplained)
                )

        in_threads(work, self._visits(new), "Estimating")
        return mean, np.maximum(variance, 0)

    def weights(self, new: Inputs) -> Floats:
        """The weight of every row's target in each mean."""
        weights, pull = np.zeros((len(new.raw), len(self.y))), np.empty((len(new.raw), len(self.coefficients)))
        for job in self._visits(new):
            for rows, block, _, reach, unexplained in self._meet(new, *job):
                real = self.partition.real[block]
                weights[np.ix_(rows, self.partition.rows[block][real])] = reach[:, real]
                pull[rows] = unexplained @ self.uncertainty

        def work(run: slice, local: Local) -> Floats:
            real = self.partition.real[run]
            weights[:, self.partition.rows[run][real]] += pull @ local.solved[real].T
            return np.zeros(())

        self.total(work)
        return weights

    def _visits(self, new: Inputs) -> list[tuple[slice, list[tuple[int, Ints]]]]:
        """The runs that new rows fall in, each with its blocks and their rows."""
        home, visits = self.partition.locate(self.settings.place(new)), dict[int, list[tuple[int, Ints]]]()
        for rows in members(home):
            visits.setdefault(home[rows[0]] // self.runs[0].stop, []).append((home[rows[0]], rows))
        return [(self.runs[run], homes) for run, homes in visits.items()]

    def _meet(
        self, new: Inputs, run: slice, homes: list[tuple[int, Ints]]
    ) -> Iterator[tuple[Ints, int, Floats, Floats, Floats]]:
        """New rows and their block; their kernel with it; that solved; and the basis that the block does not cover."""
        local = self.local(run)
        for block, everyone in homes:
            at = block - run.start
            for rows in (everyone[part] for part in blocks(len(everyone), local.inverse.shape[1], 1 << 17)):
                own = new.take(rows)
                near = self.settings.covariance(own, local.inputs.take(at))[0]
                yield rows, block, near, near @ local.inverse[at], self.basis(own.raw) - near @ local.solved[at]


def inverse(matrix: Floats) -> Floats:
    """Of positive definite matrices."""
    root = _inverse_root(matrix)
    return root.mT @ root


def _inverse_root(matrix: Floats) -> Floats:
    """The inverse Cholesky factor. By halves, nearly all the work is matrix products, at twice the speed of `inv`."""
    if matrix.shape[-1] <= 24:
        return np.asarray(np.linalg.inv(np.linalg.cholesky(matrix)), dtype=float)
    half, root = matrix.shape[-1] // 2, np.zeros(matrix.shape)
    root[..., :half, :half] = first = _inverse_root(matrix[..., :half, :half])
    below = matrix[..., half:, :half] @ first.mT
    root[..., half:, half:] = second = _inverse_root(matrix[..., half:, half:] - below @ below.mT)
    root[..., half:, :half] = -second @ (below @ first)
    return root


def _flat(stacked: Floats) -> Floats:
    return stacked.reshape(-1, stacked.shape[-1])
