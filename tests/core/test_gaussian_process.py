"""The blocked process beside the same model as one dense matrix."""

import numpy as np
import pytest
from scipy import stats
from sklearn.gaussian_process.kernels import Matern
from statsmodels.tools.numdiff import approx_fprime

from effortframe.core import gaussian_process as module
from effortframe.core.gaussian_process import ROUGH, Inputs
from effortframe.core.marginal_likelihood import Problem, derivatives

LOGS = np.array([-1.0, -0.5, 0.2, -0.3, 0.1, -0.7, -1.2, 0.3])


def inputs(n, seed):
    rng = np.random.default_rng(seed)
    numbers = rng.normal(size=(n, 2))
    return Inputs(
        numbers, rng.integers(0, 3, (n, 1)).astype(float), np.column_stack([np.ones(n), numbers[:, 0]]), numbers
    )


def basis(raw):
    return np.column_stack([np.ones(len(raw)), raw, raw[:, 0] ** 2])


PROBLEM = Problem(basis, np.array([-1, 0, 1, 1]), inputs(101, 0), np.random.default_rng(1).normal(size=101))
INFLATION = np.random.default_rng(2).uniform(1, 3, 101)


def dense(logs, a, a_block, b, b_block):
    settings = PROBLEM.settings(logs)
    x, y = (
        np.hstack(
            [p.numbers * np.sqrt(settings.weights[:2]), (p.codes == np.arange(3)) * np.sqrt(settings.weights[2] / 2)]
        )
        for p in (a, b)
    )
    kernel = (1 - ROUGH) * Matern(np.sqrt(3), nu=1.5)(x, y) + ROUGH * Matern(0.25, nu=0.5)(x, y)
    variances = np.r_[1e6, settings.variances[1:]]
    return (basis(a.raw) * variances) @ basis(b.raw).T + settings.kernel * kernel * (a_block[:, None] == b_block)


def solved(most, logs=LOGS):
    partition = PROBLEM.partition(LOGS, most)
    block = np.empty(101, int)
    block[partition.rows[partition.real]] = np.nonzero(partition.real)[0]
    noise = PROBLEM.settings(logs).noise_of(PROBLEM.inputs) * INFLATION
    return partition, block, dense(logs, PROBLEM.inputs, block, PROBLEM.inputs, block) + np.diag(noise)


@pytest.mark.parametrize("stored", [True, False])
@pytest.mark.parametrize("most", [200, 30])
def test_predictions_weights_and_leave_one_out(most, stored, monkeypatch):
    monkeypatch.setattr(module, "_KEPT_CELLS", 10**9 * stored)
    partition, block, covariance = solved(most)
    process, new = PROBLEM.process(partition, LOGS, INFLATION), inputs(7, 3)
    home = partition.locate(process.settings.place(new))
    cross = dense(LOGS, new, home, PROBLEM.inputs, block)
    weights = np.linalg.solve(covariance, cross.T).T
    mean, variance = process.predict(new)
    np.testing.assert_allclose(process.weights(new), weights, atol=1e-5)
    np.testing.assert_allclose(mean, weights @ PROBLEM.y, atol=1e-5)
    np.testing.assert_allclose(variance, np.diag(dense(LOGS, new, home, new, home) - weights @ cross.T), atol=1e-4)
    for row in (0, 50, 100):
        rest = np.arange(101) != row
        guess = covariance[row, rest] @ np.linalg.solve(covariance[np.ix_(rest, rest)], PROBLEM.y[rest])
        assert process.left_out[0][row] == pytest.approx(PROBLEM.y[row] - guess, abs=1e-5)


@pytest.mark.parametrize("most", [200, 30])
def test_gradient_of_the_marginal_likelihood(most):
    def likelihood(logs):
        return stats.multivariate_normal(
            cov=stats.Covariance.from_cholesky(np.linalg.cholesky(solved(most, logs)[2]))
        ).logpdf(PROBLEM.y)

    process = PROBLEM.process(solved(most)[0], LOGS, INFLATION, keeps_kernel=True)
    np.testing.assert_allclose(
        derivatives(process, PROBLEM.group)[0], approx_fprime(LOGS, likelihood, 1e-3, centered=True), atol=5e-3
    )


def test_rows_are_sent_to_the_block_that_holds_them():
    partition, block, _ = solved(30)
    assert (partition.locate(PROBLEM.settings(LOGS).place(PROBLEM.inputs)) == block).mean() > 0.97


def test_a_sample_of_blocks_informs_the_coefficients_and_every_block_predicts():
    partition, block, covariance = solved(15)
    process, new = PROBLEM.process(partition, LOGS, INFLATION, most_rows=60), inputs(40, 3)
    informing = ~np.isnan(process.left_out[0])
    assert 40 < informing.sum() <= 60
    x, local = basis(PROBLEM.inputs.raw), covariance - dense(LOGS, PROBLEM.inputs, block, PROBLEM.inputs, block - 99)
    solved_x = np.linalg.solve(local, x)[informing]
    precision = solved_x.T @ x[informing] + np.diag(1 / process.settings.variances)
    slopes = np.linalg.solve(precision, solved_x.T @ PROBLEM.y[informing])
    home = partition.locate(process.settings.place(new))
    near = dense(LOGS, new, home, PROBLEM.inputs, block) - dense(LOGS, new, home, PROBLEM.inputs, block - 99)
    expected = basis(new.raw) @ slopes + near @ np.linalg.solve(local, PROBLEM.y - x @ slopes)
    np.testing.assert_allclose(process.predict(new)[0], expected, atol=1e-5)
    np.testing.assert_allclose(process.weights(new) @ PROBLEM.y, expected, atol=1e-5)
