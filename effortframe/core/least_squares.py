"""Least squares on designs that may be singular, and stepwise selection."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from effortframe.core.arrays import Floats, Ints, blocks, first_minimum
from effortframe.core.threads import product

_DEPENDENT = 1e-8  # the share of a column's length that must be its own


class Basis(NamedTuple):
    """The columns of a design that add something, left to right, and a map that makes them orthonormal."""

    kept: Ints
    centre: Floats
    whiten: Floats  # (all columns, kept columns)
    n: int

    @property
    def rank(self) -> int:
        return len(self.kept) + 1

    def __call__(self, design: Floats) -> Floats:
        """Coordinates in which the fitted rows are orthonormal. The first column is the intercept."""
        rotated = np.empty((self.rank, len(design)))
        rotated[0] = self.n**-0.5
        for rows in _cached_rows(design):
            product(self.whiten.T, (design[rows] - self.centre).T, out=rotated[1:, rows])
        return rotated.T

    def to_coefficients(self) -> Floats:
        """Maps coefficients on those coordinates to the intercept and one for each kept column."""
        matrix = np.zeros((self.rank, self.rank))
        matrix[0, 0], matrix[0, 1:], matrix[1:, 1:] = self.n**-0.5, -self.centre @ self.whiten, self.whiten[self.kept]
        return matrix


def basis(design: Floats) -> Basis:
    """Cross-products square the condition number, so they serve only a design that they show to be well conditioned.

    Any other takes QR, which can tell a singular design from a nearly singular one.
    """
    n, width = design.shape
    centre, products = _cross_products(design)
    length = np.sqrt(np.diagonal(products))
    kept = np.flatnonzero(length)
    products = products[kept][:, kept]
    if np.linalg.eigvalsh(products / np.outer(length[kept], length[kept])).min(initial=1) > 1e-4:
        square = np.linalg.cholesky(products).T
    else:
        triangle = _triangle(design - centre)
        while True:
            square = _triangle(triangle[:, kept])
            dependent = np.flatnonzero(np.abs(np.diagonal(square)) <= _DEPENDENT * length[kept[: len(square)]])
            if not len(dependent):
                break
            kept = np.delete(kept, dependent[0])
        kept = kept[: len(square)]
    whiten = np.zeros((width, len(kept)))
    whiten[kept] = np.linalg.inv(square[:, : len(kept)])
    return Basis(kept, centre, whiten, n)


def _cross_products(design: Floats, *more: Floats) -> tuple[Floats, Floats]:
    """The means, and the centred products of the design and any further columns. A constant's are exactly zero."""
    centre = np.r_[design.mean(axis=0), [column.mean() for column in more]]
    products = np.zeros((len(centre), len(centre)))
    for rows in _cached_rows(design):
        part = np.vstack([design[rows].T, *(column[rows] for column in more)])
        part -= centre[:, None]
        products += product(part, part.T)
    varies = np.diagonal(products) > 1e-24 * len(design) * centre**2
    return centre, products * np.outer(varies, varies)


def _cached_rows(design: Floats) -> Iterator[slice]:
    return blocks(len(design), design.shape[1], max(1 << 15, 4 * design.shape[1] ** 2))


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
        return float(product(self.residuals, self.residuals)) / self.freedom if self.freedom else np.nan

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
        return product(rotated, self.effects), np.einsum("ij,ij->i", rotated, rotated)


def least_squares(design: Floats, y: Floats) -> LinearFit:
    """Ordinary least squares with an intercept. A column that the earlier ones determine is left out."""
    found = basis(design)
    rotated, mean = found(design), y.mean()
    effects = product(y - mean, rotated)
    effects[0] = mean * np.sqrt(len(y))
    return LinearFit(found, effects, y - product(rotated, effects), np.einsum("ij,ij->i", rotated, rotated))


class Step(NamedTuple):
    entered: bool
    block: int
    p_value: float


def stepwise(design: Floats, y: Floats, block: Ints, enter: float, remove: float) -> tuple[list[int], list[Step]]:
    """Forward entry with removal, by F tests on whole blocks of columns. Returns the blocks kept and the steps.

    The data are read once. Every test after that reads the swept matrix of cross-products (Goodnight 1979).
    """
    from scipy.special import fdtrc

    n, swept = len(y), _cross_products(design, y)[1]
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
        roots, axes = np.linalg.eigh(swept.take(own, axis=0).take(own, axis=1))
        pairs = zip((swept[-1].take(own) @ axes).tolist(), np.abs(roots).tolist(), strict=True)
        gains = [along**2 / root for along, root in pairs if root > 1e-9]
        return sum(gains), len(gains)

    def best(entering: bool) -> Step | None:
        labels = [label for label in columns if (label in inside) != entering]
        if not labels:
            return None
        change, rank = np.array([gain(columns[label] if entering else inside[label]) for label in labels]).T
        freedom = n - 1 - sum(map(len, inside.values())) - rank * entering
        residual = np.maximum(swept[-1, -1] - change * entering, 1e-14)
        rank, freedom = np.maximum(rank, 1), np.maximum(freedom, 0)
        ratio = (change > 1e-13) * change / rank / residual * freedom
        p_values = fdtrc(rank, np.maximum(freedom, 1), ratio)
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
