import polars as pl
import pytest

from effortframe.replication import tsunoda, yenduri

# 95% of ten-halving means in an independent replication: the six measures, then gains in MBRE.
RANGES = {
    "Kitchenham": (
        [(78, 107), (36, 43), (48, 60), (35, 41), (93, 127), (45, 57)],
        {"neighbourhood": (-1.6, 12.0), "Mantel": (1.7, 19.2)},
    ),
    "Desharnais": ([(48, 73), (31, 39), (35, 43), (30, 35), (57, 80), (36, 46)], {"neighbourhood": (-1.3, 4.8)}),
}


@pytest.mark.usefixtures("public")
def test_tsunoda_lands_in_the_replicated_ranges():
    for (title, table), (name, (errors, gains)) in zip(tsunoda.replicate(100).items(), RANGES.items(), strict=True):
        assert name in title
        ours = table.filter(source="replicated")
        assert all(low <= value <= high for value, (low, high) in zip(ours.row(0)[2:], errors, strict=True))
        assert all(low <= ours.filter(method=method)["mbre"].item() <= high for method, (low, high) in gains.items())


@pytest.mark.usefixtures("public")
@pytest.mark.filterwarnings("ignore::effortframe.DataWarning")
def test_table_4_comes_from_the_users_export(data):
    title, table = next(iter(tsunoda.replicate(2, isbsg=data / "isbsg10.arff").items()))
    assert title.startswith("Table 4")
    assert table["mbre"].is_finite().all()


@pytest.mark.usefixtures("public")
def test_yenduri_runs_all_13_methods_on_six_shapes():
    *tables, ranks = yenduri.replicate(repeats=1).values()
    assert [table.height for table in tables] == [13] * 6
    assert all(table.filter(pl.col("method") != "listwise")["mmre"].is_finite().all() for table in tables)
    assert ranks.sort("paper_rank")["method"][0] == "knn_combination"
