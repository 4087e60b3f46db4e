import numpy as np
import pytest
from scipy import stats

from effortframe.core.multilevel import FREEDOM, Population, Posterior, population

PRIOR = Population(np.array([2.0]), np.array([[0.49]]), np.array([0.7]), 0.5, 0.4, np.zeros((0, 1)))


def level_only(y, at_least=None):
    return Posterior(PRIOR, np.ones((len(y), 1)), np.array(y), np.array(at_least or [False] * len(y), bool))


def by_quadrature(y):
    """The exact posterior of the level, and the 90th percentile of the next row."""
    level, reach = np.meshgrid(np.linspace(-2, 6, 201), np.linspace(-5, 5, 61))
    noise = PRIOR.noise * np.exp(reach * PRIOR.noise_between)
    chance = stats.norm.pdf(level, 2, 0.7) * stats.t.pdf(reach, FREEDOM)
    for one in y:
        chance *= stats.t.pdf(one, FREEDOM, level, noise)
    chance /= chance.sum()
    amounts = np.linspace(2, 6, 21)
    below = [(chance * stats.t.cdf(amount, FREEDOM, level, noise)).sum() for amount in amounts]
    return (chance * level).sum(), np.interp(0.9, below, amounts)


@pytest.mark.parametrize("y", [[], [2.8], [2.8, 3.1, 2.5], [2.8, 3.1, 2.5, 2.9, 6.0], [1.0, 3.5, 2.2, 4.1, 2.9, 1.7]])
def test_the_posterior_is_near_the_exact_one(y):
    found, (mean, ninth) = level_only(y), by_quadrature(y)
    assert found.mean[0] == pytest.approx(mean, abs=0.06)
    reach = found.ninth_decile * np.sqrt(found.covariance[0, 0] + found.noise**2)
    assert reach == pytest.approx(ninth - mean, rel=0.08)


def test_the_mean_is_a_weighted_one_of_the_rows_and_the_population():
    found = level_only(y := [2.8, 3.1, 2.5, 6.0])
    weights = found.weights(np.ones((1, 1)))[0]
    assert found.mean[0] == pytest.approx(weights @ y + (1 - weights.sum()) * 2)
    assert weights[3] < weights[0] / 3


def test_a_lower_bound_only_raises_the_level():
    plain = level_only([2.0, 2.1]).mean[0]
    assert level_only([2.0, 2.1, -3.0], [False, False, True]).mean[0] == pytest.approx(plain, abs=0.02)
    assert level_only([2.0, 2.1, 2.6], [False, False, True]).mean[0] > level_only([2.0, 2.1, 2.6]).mean[0] > plain


def test_the_population_agrees_with_a_mixed_model():
    from statsmodels.regression.mixed_linear_model import MixedLM

    rng = np.random.default_rng(0)
    source, x = np.repeat(np.arange(60), 20), np.column_stack([np.ones(1200), rng.normal(size=1200)])
    y = np.vecdot(x, rng.normal([2, -0.3], [1.0, 0.4], (60, 2))[source]) + rng.normal(0, 0.5, 1200)
    found = population(x, y, source, np.zeros(2), np.array([0.7, 0.2]), np.array([100.0, 100.0]))
    theirs = MixedLM(y, x, source, exog_re=x).fit()
    np.testing.assert_allclose(found.mean, theirs.fe_params, atol=0.02)
    np.testing.assert_allclose(found.between, np.sqrt(np.diag(theirs.cov_re)), rtol=0.06)
