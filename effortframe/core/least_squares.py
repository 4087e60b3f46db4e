"""Least squares on designs that may be singular, and stepwise selection."""

from typing import NamedTuple

import numpy as np

from effortframe.core.arrays import Floats, Ints, blocks, first_minimum
from effortframe.errors import DataError

MOST_COLUMNS = 2_000
_DEPENDENT = 1e-8  # the share of a column's length that must be its own


class Basis(NamedTuple):
    """The columns of a design that add something, left to right, and a map that makes them orthonormal."""

    kept: Ints
    centre: Floats
    whiten: Floats
    n: int

    @property
    def rank(self) -> int:
        return len(self.kept) + 1

    def __call__(self, design: Floats) -> Floats:
        """Coordinates in which the fitted rows are orthonormal. The first column is the intercept."""
        rotated = np.empty((self.rank, len(design)))
        rotated[0] = self.n**-0.5
        np.matmul(self.whiten.T, (design[:, self.kept] - self.centre).T, out=rotated[1:])
        return rotated.T

    def to_coefficients(self) -> Floats:
        """Maps coefficients on those coordinates to the intercept and one for each kept column."""
        return np.block([[self.n**-0.5, -self.centre @ self.whiten], [np.zeros((len(self.kept), 1)), self.whiten]])


def basis(design: Floats) -> Basis:
    """By QR, which unlike the normal equations can tell a singular design from a badly scaled one."""
    n, width = design.shape
    if width > MOST_COLUMNS:
        raise DataError(
            f"The features make {width:,} regression terms, past the limit of {MOST_COLUMNS:,}. "
            "Group rare categories, or use fewer features."
        )
    centre = design[0] + (design - design[0]).mean(axis=0)  # exact for a constant column
    # Blocks that fit the cache factor several times faster, and their triangles stack.
    parts = [_triangle(design[rows] - centre) for rows in blocks(n, width, max(1 << 14, 8 * width**2))]
    triangle = _triangle(np.vstack(parts)) if len(parts) > 1 else parts[0]
    least = np.maximum(_DEPENDENT * np.linalg.norm(triangle, axis=0), 1e-13 * np.sqrt(n) * np.abs(centre))
    kept = np.flatnonzero(np.linalg.norm(triangle, axis=0) > least)
    while True:
        square = _triangle(triangle[:, kept])
        dependent = np.flatnonzero(np.abs(np.diagonal(square)) <= least[kept[: len(square)]])
        if not len(dependent):
            kept = kept[: len(square)]
            return Basis(kept, centre[kept], np.asarray(np.linalg.inv(square[:, : len(kept)]), dtype=float), n)
        kept = np.delete(kept, dependent[0])


def _triangle(matrix: Floats) -> Floats:
    return np.asarray(np.linalg.qr(matrix, mode="r"), dtype=float)


class LinearFit(NamedTuple):
    basis: Basis
    effects: Floats  # coefficients on the orthonormal coordinates
    residuals: Floats
    leverage: Floats

    @property
    def freedom(self) -> int:
        return self.basis.n - self.basis.rank

    @property
    def variance(self) -> float:
        return float(self.residuals @ self.residuals) / self.freedom if self.freedom else np.nan

    @property
    def coefficients(self) -> Floats:
        return self.basis.to_coefficients() @ self.effects

    @property
    def standard_errors(self) -> Floats:
        return np.asarray(np.sqrt(self.variance * (self.basis.to_coefficients() ** 2).sum(axis=1)))

    @property
    def slack(self) -> Floats:
        """One minus the leverage; NaN for a row that fits itself, such as the only member of a category."""
        return np.where(self.leverage < 1 - 1e-8, 1 - self.leverage, np.nan)

    def predict(self, design: Floats) -> tuple[Floats, Floats]:
        """The fitted values and the leverage of other rows."""
        rotated = self.basis(design)
        return rotated @ self.effects, np.einsum("ij,ij->i", rotated, rotated)


def least_squares(design: Floats, y: Floats) -> LinearFit:
    """Ordinary least squares with an intercept. A column that the earlier ones determine is left out."""
    found = basis(design)
    rotated, mean = found(design), y.mean()
    effects = (y - mean) @ rotated
    effects[0] = mean * np.sqrt(len(y))
    return LinearFit(found, effects, y - rotated @ effects, np.einsum("ij,ij->i", rotated, rotated))


class Step(NamedTuple):
    entered: bool
    block: int
    p_value: float


def stepwise(design: Floats, y: Floats, block: Ints, enter: float, remove: float) -> tuple[list[int], list[Step]]:
    """Forward entry with removal, by F tests on whole blocks of columns. Returns the blocks kept and the steps.

    The data are read once. Every test after that reads the swept matrix of cross-products (Goodnight 1979).
    """
    from scipy.special import fdtrc

    n, table = len(y), np.vstack([design.T, y])
    table -= table[:, :1]  # a constant column becomes exactly zero
    table -= table.mean(axis=1, keepdims=True)
    swept = table @ table.T
    length = np.sqrt(np.where(np.diagonal(swept) > 0, np.diagonal(swept), 1))
    swept /= np.outer(length, length)
    columns = {int(label): np.flatnonzero(block == label) for label in np.unique(block)}
    inside: dict[int, list[int]] = {}
    steps: list[Step] = []

    def gain(own: Ints | list[int]) -> tuple[float, int]:
        """By how much sweeping these columns changes the residual sum of squares, and their rank."""
        if len(own) == 1:
            pivot = abs(swept[own[0], own[0]])
            return (swept[own[0], -1] ** 2 / pivot, 1) if pivot > 1e-9 else (0.0, 0)
        roots, axes = np.linalg.eigh(swept[own][:, own])
        real = np.abs(roots) > 1e-9
        return float(((swept[-1, own] @ axes[:, real]) ** 2 / np.abs(roots[real])).sum()), int(real.sum())

    def best(entering: bool) -> Step | None:
        labels = [label for label in columns if (label in inside) != entering]
        if not labels:
            return None
        change, rank = np.array([gain(columns[label] if entering else inside[label]) for label in labels]).T
        freedom = n - 1 - sum(map(len, inside.values())) - rank * entering
        residual = np.maximum(swept[-1, -1] - change * entering, 1e-14)
        ratio = np.where((rank > 0) & (freedom > 0) & (change > 1e-13), change / rank.clip(1) / residual * freedom, 0)
        p_values = fdtrc(rank.clip(1), freedom.clip(1), ratio)
        # On large histories p-values underflow to zero, and F decides.
        at = first_minimum(
            -ratio * (p_values == 0) if p_values.min() == 0 and entering else p_values * (1 if entering else -1)
        )
        passes = p_values[at] < enter if entering else p_values[at] > remove
        return Step(entering, labels[at], float(p_values[at])) if passes else None

    while len(steps) < 4 * len(columns) and (step := best(entering=False) or best(entering=True)):
        if step.entered:
            inside[step.block] = []
            for column in columns[step.block].tolist():
                if swept[column, column] > 1e-9:
                    _sweep(swept, column, 1)
                    inside[step.block].append(column)
        else:
            for column in inside.pop(step.block):
                _sweep(swept, column, -1)
        steps.append(step)
    return sorted(inside), steps


def _sweep(matrix: Floats, k: int, direction: int) -> None:
    """The symmetric sweep on pivot k, in place; `direction=-1` undoes it."""
    pivot, row = matrix[k, k], matrix[k].copy()
    matrix -= np.outer(row, row / pivot)
    matrix[k] = matrix[:, k] = direction * row / pivot
    matrix[k, k] = -1 / pivot
