"""A Gaussian process whose cost is linear in the number of rows.

The covariance has three parts: a linear model on basis columns, which all rows share; a kernel on a weighted distance,
which acts within blocks of near rows; and noise. Woodbury's identity solves it exactly, one block at a time. With a
single block it is the ordinary process. Every prediction is a weighted sum of the targets, and the weights sum to 1.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from effortframe.core.arrays import Bools, Floats, Ints, blocks, runs, spaced, spans
from effortframe.core.auto_constants import FREEDOM, ROUGH
from effortframe.core.partition import Partition
from effortframe.core.threads import in_threads, product, stacked_product

_BITS = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1).astype(float)
_KEPT_CELLS = 40_000_000  # a larger solution is worked out again when needed, not stored


class Inputs(NamedTuple):
    """Rows as the process sees them. Each array has the rows on its leading axes."""

    numbers: Floats  # the kernel's axes
    codes: Floats  # its categories; NaN matches nothing
    noise_terms: Floats  # the log of the noise variance is linear in these
    raw: Floats  # what the basis columns are made from, a block at a time

    def take(self, rows: Ints) -> "Inputs":
        return Inputs(*(part.take(rows, axis=0) for part in self))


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
        total: Floats = stacked_product(left, right.mT)
        # Eight categories at a time: which of them differ is one byte, and what that costs is looked up.
        weights = self.weights[len(scale) :]
        for part in blocks(len(weights), 1, 8):
            pattern = np.zeros(total.shape, np.uint8)
            for column in range(part.start, part.stop):
                pattern += pattern
                pattern += mismatch(a, b, column).view(np.uint8)
            total += (_BITS[:, part.start - part.stop :] @ weights[part]).take(pattern)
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
        golden = inputs.codes * 0.6180339887
        scattered = np.fmin(golden - np.floor(golden), 1.1) * 2  # a gap lies past them all
        return np.asarray(np.hstack([inputs.numbers, scattered]) * np.sqrt(self.weights))


def mismatch(a: Inputs, b: Inputs, column: int) -> Bools:
    own, other = np.fmax(a.codes[..., column], -1).astype(np.int32), np.fmax(b.codes[..., column], -2).astype(np.int32)
    return np.asarray(own[..., :, None] != other[..., None, :])


class Local(NamedTuple):
    """Some blocks, factored."""

    rows: Ints
    real: Bools
    inputs: Inputs
    basis: Floats
    noise: Floats
    inverse: Floats  # of the kernel plus the noise
    solved: Floats  # the inverse times the basis
    kernel: tuple[Floats, Floats, Floats] | None


class Meeting(NamedTuple):
    """New rows, in equal groups that each lie in one block. A short group repeats its last row."""

    rows: Ints
    blocks: Ints
    near: Floats  # their kernel with the block
    reach: Floats  # that, solved
    unexplained: Floats  # the basis that the block does not cover


@dataclass
class Process:
    """The posterior, given the settings and each row's `inflation` of its noise.

    Past a point, more rows say nothing new about the shared coefficients, so only `most_rows` inform them. Any other
    block is factored when a new row falls in it.
    """

    basis: Callable[[Floats], Floats]
    inputs: Inputs
    y: Floats
    partition: Partition
    settings: Settings
    inflation: Floats
    keeps_kernel: bool = False
    pilot: Floats | None = None  # rough coefficients, from which each row's inflation is worked out instead
    most_rows: int = 1 << 62

    def __post_init__(self) -> None:
        count, size = self.partition.rows.shape
        informing = spaced(count, max(self.most_rows // size, 1))
        self.runs = [informing[part] for part in blocks(len(informing), size * size, 1 << 16)]
        self._block_cells = size * (size + 2 * len(self.settings.variances))
        self._kept: dict[int, Local] = {}  # by the first block of the run
        self._factors: dict[int, tuple[Floats, Floats]] = {}  # by block

        def sums(local: Local) -> Floats:
            return product(_flat(local.solved).T, np.column_stack([_flat(local.basis), self.y[local.rows].ravel()]))

        total = self.total(sums)
        self.uncertainty = inverse(total[:, :-1] + np.diag(1 / self.settings.variances))  # of the coefficients
        self.coefficients: Floats = self.uncertainty @ total[:, -1]

    def local(self, run: Ints) -> Local:
        rows, real = self.partition.rows[run], self.partition.real[run]
        inputs = self.inputs.take(rows)
        basis, usual = self.basis(_flat(inputs.raw)).reshape(*rows.shape, -1), self.settings.noise_of(inputs)
        if self.pilot is not None:
            misfit = (self.y[rows] - np.vecdot(basis, self.pilot)) ** 2 / (usual + self.settings.kernel)
            self.inflation[rows] = (FREEDOM + misfit) / (FREEDOM + 1)
        # A row that only pads a block gets so much noise that it says nothing.
        noise, kernel = np.where(real, usual * self.inflation[rows], 1e14), self.settings.covariance(inputs, inputs)
        diagonal = np.einsum("bii->bi", kernel[0])
        diagonal[:] = self.settings.kernel + noise
        found = inverse(kernel[0])
        diagonal[:] = self.settings.kernel
        local = Local(
            rows,
            real,
            inputs,
            basis,
            noise,
            found,
            stacked_product(found, basis),
            kernel if self.keeps_kernel else None,
        )
        if len(self._factors) * self._block_cells <= _KEPT_CELLS:
            self._factors.update(zip(run.tolist(), zip(local.inverse, local.solved, strict=True), strict=True))
        return local

    def total(self, work: Callable[[Local], Floats]) -> Floats:
        """The sum of `work` over the blocks that inform the coefficients."""

        def on(run: Ints) -> Floats:
            local = self._kept.get(int(run[0])) or self.local(run)
            if int(run[-1]) in self._factors:
                self._kept[int(run[0])] = local
            return work(local)

        shares = [self.runs[part] for part in blocks(len(self.runs), 1, max(2, len(self.runs) // 16))]
        return np.asarray(sum(in_threads(lambda runs: sum(map(on, runs)), shares, "Fitting")))

    def surprise(self, local: Local) -> Floats:
        """The inverse covariance times the targets, for these blocks."""
        return np.asarray(np.matvec(local.inverse, self.y[local.rows]) - local.solved @ self.coefficients)

    @cached_property
    def left_out(self) -> tuple[Floats, Floats]:
        """Each informing row's residual when it is left out, and the variance of that residual; NaN for the others."""
        residual, variance = np.full((2, len(self.y)), np.nan)

        def work(local: Local) -> Floats:
            shared = np.vecdot(stacked_product(local.solved, self.uncertainty), local.solved)
            own = np.diagonal(local.inverse, axis1=1, axis2=2) - shared
            rows, precision = local.rows[local.real], np.maximum(own[local.real], 1e-12)
            residual[rows], variance[rows] = self.surprise(local)[local.real] / precision, 1 / precision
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

        def work(visit: tuple[Ints, Ints]) -> None:
            rows, homes, near, reach, unexplained = self._meet(new, *visit)
            mean[rows] = np.matvec(reach, self.y[self.partition.rows[homes]]) + unexplained @ self.coefficients
            shared = np.vecdot(stacked_product(unexplained, self.uncertainty), unexplained)
            variance[rows] = self.settings.kernel - np.vecdot(reach, near) + shared

        in_threads(work, self._visits(new), "Estimating")
        return mean, np.maximum(variance, 0)

    def weights(self, new: Inputs) -> Floats:
        """The weight of every row's target in each mean."""
        # The last column takes the rows that only pad a block.
        weights, pull = np.zeros((len(new.raw), len(self.y) + 1)), np.empty((len(new.raw), len(self.coefficients)))
        for visit in self._visits(new):
            rows, homes, _, reach, unexplained = self._meet(new, *visit)
            past = np.where(self.partition.real[homes], self.partition.rows[homes], -1)
            weights[rows[..., None], past[:, None]], pull[rows] = reach, stacked_product(unexplained, self.uncertainty)

        def work(local: Local) -> Floats:
            weights[:, local.rows[local.real]] += pull @ local.solved[local.real].T
            return np.zeros(())

        self.total(work)
        return weights[:, :-1]

    def _visits(self, new: Inputs) -> list[tuple[Ints, Ints]]:
        """The groups of a `Meeting` and their blocks, a few at a time."""
        home, size = self.partition.locate(self.settings.place(new)), self.partition.rows.shape[1]
        if not len(home):
            return []
        order, edges = runs(home)
        count = np.diff(edges)
        width = int(min(np.ceil(count.mean()), (1 << 16) // size))
        groups = -(-count // width)
        first = np.repeat(edges[:-1], groups) + width * spans(0 * groups, groups)
        rows = order[np.minimum(first[:, None] + np.arange(width), np.repeat(edges[1:], groups)[:, None] - 1)]
        return [(rows[part], home[rows[part, 0]]) for part in blocks(len(rows), size * max(size // 2, width), 1 << 16)]

    def _meet(self, new: Inputs, rows: Ints, homes: Ints) -> Meeting:
        factors = {home: self._factors.get(home) for home in homes.tolist()}
        if lacking := [home for home, known in factors.items() if known is None]:
            local = self.local(np.array(lacking))
            factors.update(zip(lacking, zip(local.inverse, local.solved, strict=True), strict=True))
        found, solved = (np.array([factors[home][part] for home in homes.tolist()]) for part in (0, 1))  # type: ignore[index]
        own = new.take(rows)
        near = self.settings.covariance(own, self.inputs.take(self.partition.rows[homes]))[0]
        basis = self.basis(_flat(own.raw)).reshape(*rows.shape, -1)
        return Meeting(rows, homes, near, stacked_product(near, found), basis - stacked_product(near, solved))


def inverse(matrix: Floats) -> Floats:
    """Of positive definite matrices."""
    root = _inverse_root(matrix)
    return stacked_product(root.mT, root)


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
