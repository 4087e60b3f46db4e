"""Regression from a normal model's moments, which is how FIML fits one to data with gaps."""

from typing import NamedTuple

import numpy as np

from effortframe.core.arrays import Floats, Ints, blocks
from effortframe.core.normal import Normal
from effortframe.core.threads import product

MOST_TERMS = 64  # the information matrix grows with the fourth power


class Regression(NamedTuple):
    coefficients: Floats  # the intercept first
    variance: float  # of the residuals
    r_squared: float


def regression(fit: Normal) -> Regression:
    """The regression of the last column on the others, from the fitted moments."""
    slopes = np.linalg.solve(fit.scatter[:-1, :-1], fit.scatter[:-1, -1])
    unexplained = float(fit.scatter[-1, -1] - slopes @ fit.scatter[:-1, -1])
    slopes = slopes * fit.factor[:-1] * fit.unit[-1]
    coefficients = np.r_[fit.mean[-1] - slopes @ fit.mean[:-1], slopes]
    return Regression(
        coefficients, unexplained * float(fit.unit[-1]) ** 2, 1 - unexplained / float(fit.scatter[-1, -1])
    )


def standard_errors(fit: Normal) -> Floats:
    """Of `regression`'s coefficients, by the delta method on the observed information, which is valid under MAR."""
    d = len(fit.offset)
    first, second = np.triu_indices(d)
    information = _information(fit, first, second)
    slopes = np.linalg.solve(fit.scatter[:-1, :-1], fit.scatter[:-1, -1])
    contrast, moved = np.r_[-slopes, 1], np.zeros((d, len(first)))
    moved[first, np.arange(len(first))] += contrast[second]
    moved[second, np.arange(len(first))] += contrast[first]
    by_scatter = np.linalg.solve(fit.scatter[:-1, :-1], moved[:-1])
    intercept = np.r_[contrast, -(fit.mean * fit.factor)[:-1] @ by_scatter]
    jacobian = np.vstack([intercept, np.hstack([np.zeros((d - 1, d)), by_scatter * fit.factor[:-1, None]])])
    variances = (jacobian * np.linalg.solve(information + 1e-9 * np.eye(len(information)), jacobian.T).T).sum(axis=1)
    return np.asarray(np.sqrt(np.where(variances > 0, variances, np.nan)) * fit.unit[-1])


def _information(fit: Normal, i: Ints, j: Ints) -> Floats:
    """Minus the Hessian of the log-likelihood, by the means and then by each symmetric step E_ij + E_ji of the scatter.

    A pattern with padded inverse covariance K and scores u = K z adds n K, K dS sum(u), and
    tr(K dS (sum(u u') - n K / 2) dS') to the three blocks.
    """
    assert fit.summary
    d, (_, _, scores, ones, mask, gaps) = len(fit.offset), fit.summary
    centred = np.ascontiguousarray(scores - ~mask * np.outer(ones, fit.offset))
    gaps.fill(centred, fit.precision)
    scores = np.vstack([product(fit.precision, centred.T), ones])
    edges = np.flatnonzero(np.r_[True, (mask[1:] != mask[:-1]).any(axis=1), True])
    # The prior counts as complete projects with unit scatter, as does a constant column.
    pseudo = fit.precision @ np.diag(fit.prior + ones @ ones * (fit.factor == 0)) @ fit.precision
    means, mixed = np.zeros((d, d)), np.zeros((d * d, d))
    fourth = np.outer(fit.precision, pseudo - fit.prior * fit.precision / 2)
    for part in blocks(len(edges) - 1, d**3, 1 << 24):
        starts, u = edges[part], scores[:, edges[part.start] : edges[part.stop]]
        sums = np.add.reduceat(u[:, None] * u, starts - starts[0], axis=2).transpose(2, 0, 1)
        count, inverse = sums[:, d, d], fit.marginal_precisions(mask[starts]).reshape(-1, d * d)
        means += (count @ inverse).reshape(d, d)
        mixed += inverse.T @ sums[:, d, :d]
        fourth += product(inverse.T, sums[:, :d, :d].reshape(-1, d * d) - count[:, None] * inverse / 2)
    cube, tensor, a, b = mixed.reshape(d, d, d), fourth.reshape(d, d, d, d), i[:, None], j[:, None]
    cross = cube[:, i, j] + cube[:, j, i]
    scatter = tensor[a, i, b, j] + tensor[a, j, b, i] + tensor[b, i, a, j] + tensor[b, j, a, i]
    return np.block([[means, cross], [cross.T, scatter]])
