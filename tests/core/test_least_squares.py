import numpy as np
import pytest
import statsmodels.api as sm

from effortframe.core.least_squares import least_squares, stepwise


def test_a_line_by_hand():
    fit = least_squares(np.array([[0.0], [1], [2]]), np.array([0.0, 2, 1]))
    np.testing.assert_allclose(fit.coefficients, [0.5, 0.5])
    np.testing.assert_allclose(fit.leverage, [5 / 6, 1 / 3, 5 / 6])


@pytest.mark.parametrize("n", [30, 9000])
def test_drops_dependent_columns_and_matches_statsmodels(n):
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(n, 3)) * [1, 1e6, 1e-4], rng.normal(size=n)
    fit = least_squares(np.column_stack([x[:, :2], x[:, 0] + x[:, 1] / 1e6, np.full(n, 0.1), x[:, 2]]), y)
    expected = sm.OLS(y, sm.add_constant(x)).fit(method="qr")
    assert fit.basis.kept.tolist() == [0, 1, 4]
    np.testing.assert_allclose(fit.coefficients, expected.params, rtol=1e-7)
    np.testing.assert_allclose(fit.standard_errors, expected.bse, rtol=1e-7)


def statsmodels_stepwise(x, y, block):
    def p_value(larger, smaller):
        fits = [
            sm.OLS(y, np.column_stack([np.ones(len(y)), x[:, np.isin(block, list(kept))]])).fit()
            for kept in (larger, smaller)
        ]
        return fits[0].compare_f_test(fits[1])[1]

    inside, steps = set(), []
    while True:
        leave = max(((p_value(inside, inside - {b}), b) for b in inside), default=(0, None))
        enter = min(((p_value(inside | {b}, inside), b) for b in set(block) - inside), default=(1, None))
        if leave[0] <= 0.1 and enter[0] >= 0.05:
            return steps
        steps.append((False, leave[1], leave[0]) if leave[0] > 0.1 else (True, enter[1], enter[0]))
        inside ^= {steps[-1][1]}


@pytest.mark.parametrize("seed", range(4))
def test_stepwise_takes_the_same_steps_as_refitting(seed):
    rng = np.random.default_rng(seed)
    x, level = rng.normal(size=(80, 4)), rng.integers(0, 3, 80)
    proxy = x[:, 0] + x[:, 1] + rng.normal(0, 0.5, 80)  # enters first, and leaves once its parts are in
    design, block = np.column_stack([x, proxy, level == 1, level == 2]), np.array([0, 1, 2, 3, 4, 5, 5])
    y = x[:, 0] + x[:, 1] + 0.5 * (level == 1) + rng.normal(0, 0.4, 80)
    steps, expected = stepwise(design, y, block, 0.05, 0.1)[1], statsmodels_stepwise(design, y, block)
    assert [step[:2] for step in steps] == [step[:2] for step in expected]
    assert [step[2] for step in steps] == pytest.approx([step[2] for step in expected], rel=1e-6)
    assert seed or not all(step.entered for step in steps)
