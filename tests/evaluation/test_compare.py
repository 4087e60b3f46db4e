import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy import stats

import effortframe as ef


def results(**errors):
    return pl.concat(
        pl.DataFrame({"model": name, "project_id": range(len(own)), "effort": 100.0, "estimate": 100.0 + np.array(own)})
        for name, own in errors.items()
    )


def test_by_hand():
    row = results(base=[10, 10, 10, 10], other=[1, 7, 10, 15]).effort.compare("base").row(0, named=True)
    assert (row["wins"], row["ties"], row["losses"]) == (2, 1, 1)
    assert row["effect_size"] == pytest.approx((3 + 1 - 2) / 6)
    assert row["verdict"] == "no clear difference"


def test_equals_scipy_and_repeats_add_no_evidence():
    base, good, bad = np.random.default_rng(0).random((3, 40)) * [[10], [4], [30]]
    once = results(base=base, good=good, bad=bad)
    table = once.effort.compare()
    p_values = np.array([stats.wilcoxon(base, other).pvalue for other in (good, bad)])
    np.testing.assert_allclose(table["p_value"], p_values)
    assert table["p_holm"].min() == pytest.approx(2 * p_values.min())
    assert table["verdict"].to_list() == ["better", "worse"]
    assert_frame_equal(pl.concat([once] * 10).effort.compare(), table)


def test_a_misspelt_baseline():
    with pytest.raises(ef.DataError, match="Did you mean 'base'"):
        results(base=[1], other=[2]).effort.compare("bse")
