import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from effortframe.core import neighbours
from effortframe.core.neighbours import nearest, nearest_others, screening, shortlists, trees
from effortframe.core.neighbours.points import Points
from effortframe.errors import DataError


def all_pairs(reference, queries, costs, power):
    numbers = np.nansum(np.abs(queries.numbers[:, None] - reference.numbers) ** power, axis=2)
    return numbers + ((queries.codes[:, None] != reference.codes) & (queries.codes[:, None] >= 0)) @ costs


@pytest.mark.parametrize("route", ["exact", "blocks", "shortlists", "trees", "all"])
@settings(max_examples=40)
@given(
    seed=st.integers(0, 10**6),
    numbers=st.integers(0, 4),
    categories=st.integers(0, 3),
    levels=st.sampled_from([2, 5, 1000]),
    k=st.integers(1, 12),
    power=st.sampled_from([1, 2]),
    offset=st.sampled_from([0, 1024]),
)
def test_equals_a_sort_of_all_pairs(route, seed, numbers, categories, levels, k, power, offset):
    rng = np.random.default_rng(seed)

    def points(n):
        return Points(rng.integers(0, levels, (n, numbers)) / 4 + offset, rng.integers(0, 4, (n, categories)))

    reference, queries, costs = (
        points(700 if seed % 3 else 15),
        points(60),
        rng.choice([0.5, 2.0, 2.0**-20], categories),
    )
    queries.numbers[rng.random(queries.numbers.shape) < 0.1] = np.nan
    queries.codes[rng.random(queries.codes.shape) < 0.1] = -1
    with pytest.MonkeyPatch.context() as patch:
        pays = {"trees": lambda *_: True, "all": lambda n, queries, *_: queries > 10}.get(route, lambda *_: False)
        for module in (neighbours, trees):
            patch.setattr(module, "tree_pays", pays)
        patch.setattr(neighbours, "FEW_PAIRS", 0)
        patch.setattr(neighbours, "VERY_FEW_PAIRS", 10**9 * (route == "exact"))
        patch.setattr(shortlists, "cells_pay", lambda *_: route in ("shortlists", "all"))
        patch.setattr(screening, "WORTH_A_THREAD", 0 if seed % 2 else 10**9)
        found = nearest(reference, queries, k, costs, power)
    distance = all_pairs(reference, queries, costs, power)
    np.testing.assert_array_equal(found.row, np.argsort(distance, axis=1, kind="stable")[:, :k])
    np.testing.assert_allclose(found.distance, np.sort(distance, axis=1)[:, :k], atol=1e-9)


@pytest.mark.parametrize("levels", [3, 40])
def test_a_long_history_takes_its_own_routes_to_the_same_answer(levels):
    rng = np.random.default_rng(levels)
    points = Points(rng.beta(0.5, 8, (2500, 2)), rng.geometric(2 / levels, (2500, 3)))
    distance = all_pairs(points, points, np.full(3, 2.0), 2) + np.diag(np.full(2500, np.inf))
    found = nearest_others(points, 20, np.full(3, 2.0))
    np.testing.assert_allclose(found.distance, np.sort(distance, axis=1)[:, :20], rtol=1e-9)
    np.testing.assert_allclose(np.take_along_axis(distance, found.row, 1), found.distance, rtol=1e-8)


def test_a_duplicate_is_excluded_by_position_and_not_by_distance():
    points = Points(np.zeros((5, 1)), np.empty((5, 0), int))
    assert nearest_others(points, 2, np.empty(0)).row.tolist() == [[1, 2], [0, 2], [0, 1], [0, 1], [0, 1]]


def test_memory_is_far_below_all_pairs():
    points = Points(np.random.default_rng(0).random((8000, 12)), np.empty((8000, 0), int))
    tracemalloc.start()
    nearest_others(points, 5, np.empty(0))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8000**2


def test_a_category_of_rare_levels_keeps_memory_linear():
    rng = np.random.default_rng(0)
    points = Points(rng.random((12_000, 1)), rng.integers(0, 3000, (12_000, 1)))
    tracemalloc.start()
    nearest_others(points, 10, np.full(1, 2.0))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3000**2 * 8


def test_too_many_pairs_are_refused(monkeypatch):
    monkeypatch.setattr(screening, "MOST_PAIRS", 100)
    with pytest.raises(DataError, match="past the limit"):
        nearest_others(Points(np.arange(200.0)[:, None], np.empty((200, 0), int)), 1, np.empty(0))
