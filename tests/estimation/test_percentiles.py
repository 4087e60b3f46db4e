import polars as pl

import effortframe  # noqa: F401

HISTORY = pl.DataFrame(
    {"size": [1] * 6, "effort": [90, 100, 110, 500, 7, 8], "language": ["Java", "java ", "Java", "Java", "Go", None]}
)


def test_percentiles_are_linear_and_small_groups_keep_their_count():
    table = HISTORY.effort.productivity("language", min_count=4)
    assert table.select("language", "n", "p25", "median").rows() == [
        ("Go", 1, None, None),
        ("Java", 4, 97.5, 105),
        (None, 1, None, None),
    ]


def test_where_a_bid_falls():
    bids = pl.DataFrame({"size": [2, 2, 2], "language": ["JAVA", "Java", "Rust"], "price": [210, 200, 5]})
    placed = HISTORY.effort.productivity("language", min_count=4, bids=bids, bid="price")
    assert placed.select("rate", "percentile", "n").rows() == [(105, 50, 4), (100, 37.5, 4), (2.5, None, 0)]
