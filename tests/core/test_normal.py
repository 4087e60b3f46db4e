import numpy as np
import plain
import pytest
from scipy import stats
from statsmodels.tools.numdiff import approx_fprime, approx_hess

from effortframe.core import moment_regression
from effortframe.core.normal import little_test, maximum_likelihood


def gappy(n, d=4, seed=0):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(n, d)) @ (np.eye(d) + 0.5) + 3
    values[:, 1:][rng.random((n, d - 1)) < np.where(values[:, :1] > 3, 0.35, 0.1)] = np.nan
    return values


@pytest.mark.parametrize("n", [40, 300])  # the larger has patterns common enough to be compressed
def test_equals_row_by_row_em(n):
    values = gappy(n)
    fit, (mean, covariance, filled) = maximum_likelihood(values), plain.expectation_maximisation(values)
    assert fit.prior == 0
    np.testing.assert_allclose(fit.mean, mean, atol=1e-6)
    np.testing.assert_allclose(fit.scatter * np.outer(fit.unit, fit.unit), covariance, atol=1e-5)
    np.testing.assert_allclose(fit.complete(values), filled, atol=1e-5)


def test_a_monotone_pair_by_hand():
    """y = 2x +- 1 on the complete rows, so its mean is twice the mean of every x."""
    values = np.array([[1, 3], [1, 1], [3, 7], [3, 5], [7, np.nan]])
    np.testing.assert_allclose(maximum_likelihood(values).mean, [3, 6], atol=1e-5)


def test_the_prior_is_only_for_singular_tables():
    assert maximum_likelihood(gappy(12, d=14)).prior == 7
    values = gappy(80)
    twins = np.column_stack([values, values[:, 1]])
    twins[:10, -1] = np.nan
    fit = maximum_likelihood(twins)
    assert 0 < fit.prior < 0.01
    seen = ~np.isnan(values[:, 1])
    np.testing.assert_allclose(fit.complete(twins)[seen, -1], values[seen, 1], atol=1e-3)


def test_standard_errors_equal_a_numerical_hessian():
    values, upper = gappy(60, d=3), np.triu_indices(3)
    fit = maximum_likelihood(values)

    def moments(theta):
        covariance = np.zeros((3, 3))
        covariance[upper] = covariance[upper[::-1]] = theta[3:]
        return theta[:3], covariance

    def likelihood(theta):
        mean, covariance = moments(theta)
        masks = np.unique(~np.isnan(values), axis=0)
        return sum(
            stats.multivariate_normal(mean[o], covariance[np.ix_(o, o)])
            .logpdf(values[(~np.isnan(values) == o).all(axis=1)][:, o])
            .sum()
            for o in masks
        )

    def coefficients(theta):
        mean, covariance = moments(theta)
        slopes = np.linalg.solve(covariance[:2, :2], covariance[:2, 2])
        return np.r_[mean[2] - slopes @ mean[:2], slopes]

    theta = np.r_[fit.mean, (fit.scatter * np.outer(fit.unit, fit.unit))[upper]]
    jacobian = approx_fprime(theta, coefficients, centered=True)
    expected = np.sqrt(np.diag(jacobian @ np.linalg.inv(-approx_hess(theta, likelihood)) @ jacobian.T))
    np.testing.assert_allclose(moment_regression.regression(fit).coefficients, coefficients(theta))
    np.testing.assert_allclose(moment_regression.standard_errors(fit), expected, rtol=1e-3)


def test_littles_test_rejects_gaps_that_depend_on_a_column():
    assert little_test(gappy(400)).p_value < 1e-4
    assert little_test(np.ones((5, 2))) is None
