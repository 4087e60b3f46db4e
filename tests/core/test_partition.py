import numpy as np

from effortframe.core.partition import Partition


def test_the_blocks_have_one_order_on_every_processor():
    points = np.random.default_rng(0).integers(0, 9, 2048).astype(float)
    ranked = sorted(range(len(points)), key=lambda row: points[row])
    assert Partition.of(points[:, None], 1024).rows.tolist() == [sorted(ranked[:1024]), sorted(ranked[1024:])]
