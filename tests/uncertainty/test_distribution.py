from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from effortframe.uncertainty.distribution import LOGITS, NORMAL, Distribution

ONE, LEVELS = np.ones(1), np.array([[0.01, 0.1, 0.5, 0.8, 0.99]])
# A logistic error makes the outcome log-logistic, which SciPy calls Fisk's.
OURS, FISK = Distribution.of(LOGITS[None] / 4, 100 * ONE, ONE, 0 * ONE), stats.fisk(4, scale=100)


def test_quantiles_chances_and_the_mean_match_scipy():
    np.testing.assert_allclose(OURS.quantile(LEVELS), FISK.ppf(LEVELS))
    amounts = np.array([[1.0, 80, 300, 3e3]])
    np.testing.assert_allclose(OURS.survival(amounts), FISK.sf(amounts), rtol=1e-6)
    assert OURS.mean()[0] == pytest.approx(FISK.mean(), rel=0.003)
    np.testing.assert_allclose(OURS.sample(stats.norm.ppf(LEVELS)), FISK.ppf(LEVELS))


@pytest.mark.parametrize("floor", [50.0, 200.0, 3e3])
def test_a_floor_conditions_as_truncation_does(floor):
    running = OURS.given_at_least(floor * ONE)
    np.testing.assert_allclose(running.quantile(LEVELS), FISK.isf(FISK.sf(floor) * (1 - LEVELS)), rtol=1e-6)
    assert running.point[0] == pytest.approx(FISK.isf(FISK.sf(floor) / 2))
    assert running.survival(np.array([[floor / 2, running.point[0]]]))[0] == pytest.approx([1, 0.5])


def test_a_habit_by_hand():
    """Half the chance sits on 100, and the other half is split evenly around it."""
    mixed = replace(OURS, habit=100 * ONE, habit_chance=ONE / 2)
    assert mixed.quantile(np.array([[0.1, 0.26, 0.74, 0.9]]))[0] == pytest.approx(
        [100 / 4**0.25, 100, 100, 100 * 4**0.25]
    )
    assert mixed.survival(np.array([[99.999999, 100]]))[0] == pytest.approx([0.75, 0.25])
    assert mixed.given_at_least(100 * ONE).point[0] == 100
    assert mixed.given_at_least(100.001 * ONE).point[0] == pytest.approx(100 * 3**0.25, rel=1e-4)


def test_blur_adds_variance():
    normal = Distribution.of(NORMAL[None] * 0.3, 100 * ONE, ONE, 0 * ONE).blurred(0.4**2)
    np.testing.assert_allclose(normal.quantile(LEVELS), stats.lognorm(0.5, scale=100).ppf(LEVELS), rtol=1e-3)


def test_draws_give_back_their_distribution():
    drawn = Distribution.of_draws(FISK.ppf(np.arange(1, 2000) / 2000)[None])
    np.testing.assert_allclose(drawn.quantile(LEVELS), FISK.ppf(LEVELS), rtol=1e-6)


def test_rows_keep_their_own_shapes_when_joined():
    wide = Distribution.of(LOGITS[None], 7 * ONE, ONE, 0 * ONE)
    assert Distribution.concat([OURS, wide]).take(np.array([1, 0])).quantile(0.9) == pytest.approx([63, 100 * 9**0.25])
