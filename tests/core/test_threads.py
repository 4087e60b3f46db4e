import numpy as np
import pytest

from effortframe.core.threads import product


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ((5, 3), (3, 4)),
        ((0, 3), (3, 4)),
        ((9_001, 20), (20, 7)),
        ((7, 20), (20, 9_001)),
        ((20, 9_001), (9_001, 7)),
        ((20, 6_400), (6_400, 20)),
        ((60_001, 9), (9,)),
        ((9,), (9, 60_001)),
        ((60_001,), (60_001, 9)),
        ((9, 60_001), (60_001,)),
        ((30_001,), (30_001,)),
        ((300, 300), (300, 300)),
    ],
)
@pytest.mark.parametrize("order", "CF")
def test_a_product_in_slabs_is_the_product(left, right, order):
    rng = np.random.default_rng(0)
    a, b = (np.asarray(rng.integers(-9, 9, shape), float, order=order) for shape in (left, right))
    np.testing.assert_array_equal(product(a, b), a @ b, strict=True)


def test_a_product_fills_part_of_a_larger_array():
    a, b, block = np.ones((50, 10), np.float32), np.ones((10, 3_001), np.float32), np.zeros((60, 4_000), np.float32)
    product(a, b, out=block[5:55, :3_001])
    assert (block[5:55, :3_001] == 10).all()
    assert block.sum() == 10 * 50 * 3_001
