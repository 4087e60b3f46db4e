import numpy as np
import pytest
from scipy import stats

from effortframe.uncertainty.calibration import Calibration, kaplan_meier
from effortframe.uncertainty.past_errors import Errors
from effortframe.uncertainty.shared_error import period_share

NONE = np.full(1, np.nan)


def errors(ratio, estimate=1.0, at_least=False, size=np.nan):
    even = np.ones(len(ratio))
    return Errors(even * estimate, even, np.exp(ratio) * estimate, even * size, (even * at_least) > 0, even * np.nan)


def test_kaplan_meier_matches_scipy():
    rng = np.random.default_rng(0)
    values, final = np.sort(rng.random(40)), np.r_[rng.random(39) < 0.6, True]
    theirs = stats.ecdf(stats.CensoredData(values[final], right=values[~final])).cdf.evaluate(values)
    np.testing.assert_allclose(np.cumsum(kaplan_meier(np.ones(40), final)) / 40, theirs)


def test_many_errors_give_their_own_quantiles():
    ratio = stats.skewnorm(4).ppf((np.arange(20_000) + 0.5) / 20_000)
    found = Calibration(errors(ratio))(np.ones(1), np.ones(1), NONE).quantile(np.array([[0.1, 0.5, 0.9]]))
    np.testing.assert_allclose(np.log(found[0]), np.quantile(ratio, [0.1, 0.5, 0.9]), atol=0.01)


@pytest.mark.parametrize("n", [3, 5, 8, 30])
@pytest.mark.parametrize("sd", [0.4, 0.9])
def test_few_errors_give_a_range_that_holds(n, sd):
    rng, held = np.random.default_rng(0), []
    for _ in range(150):
        y = rng.normal(0, sd, n)
        calibration = Calibration(errors(y - (y.sum() - y) / (n - 1)), centred=True)
        low, high = np.log(calibration(np.exp([y.mean()]), np.ones(1), NONE).interval(0.8))
        held.append(np.diff(stats.norm(0, sd).cdf([low[0], high[0]]))[0])
    assert 0.72 < np.mean(held) < 0.92


def test_lower_bounds_remove_the_bias_of_what_has_finished():
    rng = np.random.default_rng(0)
    total, so_far = rng.normal(0, 0.8, 6000), rng.normal(0.5, 1, 6000)
    learnt = np.median(total[total < so_far])
    assert learnt < -0.2
    calibration = Calibration(errors(np.minimum(total, so_far) - learnt, at_least=so_far < total), centred=True)
    assert np.log(calibration(np.exp([learnt]), np.ones(1), NONE).point[0]) == pytest.approx(0, abs=0.05)


def test_small_and_large_work_keep_their_own_errors():
    rng, estimate = np.random.default_rng(0), np.repeat([1.0, 100], 2000)
    ratio = rng.normal(0, np.where(estimate == 1, 1.0, 0.25))
    found = Calibration(errors(ratio, estimate))(np.array([1.0, 100]), np.ones(2), np.full(2, np.nan))
    assert found.deviation() == pytest.approx([1, 0.25], rel=0.1)


def test_a_habit_gets_its_own_chance():
    rng = np.random.default_rng(0)
    size = rng.integers(1, 20, 3000).astype(float)
    ratio = np.where(rng.random(3000) < 0.4, 0, rng.normal(0, 0.7, 3000))
    found = Calibration(errors(ratio, 2 * size, size=size), centred=True)(
        np.array([20.0]), np.ones(1), np.array([10.0])
    )
    assert found.point[0] == 20
    assert found.survival(np.array([[19.99, 20]]))[0] == pytest.approx([0.7, 0.3], abs=0.04)


@pytest.mark.parametrize("share", [0, 0.3])
def test_the_share_of_periods_is_their_intraclass_correlation(share):
    rng, day = np.random.default_rng(0), np.repeat(np.arange(400.0), 10)
    scores = rng.normal(0, share**0.5, 400)[day.astype(int)] + rng.normal(0, (1 - share) ** 0.5, 4000)
    assert period_share(scores, day) == pytest.approx(share, abs=0.04)
