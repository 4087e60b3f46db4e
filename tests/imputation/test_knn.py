import numpy as np
import polars as pl
import pytest
from scipy.spatial import distance
from sklearn.impute import KNNImputer

import effortframe as ef
from effortframe.imputation.distances import METRICS


def scipy_distances(metric, own, donors, numbers):
    if metric == "mahalanobis":
        return distance.cdist([own], donors, "mahalanobis", VI=np.linalg.pinv(np.cov(donors.T), 1e-10))[0]
    if metric == "squared_chord":
        least = donors.min(axis=0)
        return ((np.sqrt((own - least).clip(0)) - np.sqrt(donors - least)) ** 2).sum(axis=1)
    if metric == "combination":
        differing = (own[numbers:] != donors[:, numbers:]).sum(axis=1) / 2
        return differing + distance.cdist([own[:numbers]], donors[:, :numbers], "cosine")[0]
    return distance.cdist([own], donors, metric.replace("manhattan", "cityblock"))[0]


@pytest.mark.parametrize("metric", METRICS)
def test_donors_are_scipys_nearest(metric):
    rng = np.random.default_rng(0)
    values, level = rng.lognormal(size=(60, 5)) * [1, 10, 100, 1, 1e9], rng.integers(0, 3, 60)
    values[np.arange(20), rng.integers(0, 5, 20)] = np.nan
    frame = pl.DataFrame(values, schema=list("abcde")).with_columns(g=pl.Series(level).cast(pl.String))
    scores = (values - np.nanmean(values, axis=0)) / np.nanstd(values, axis=0, ddof=1)
    table = np.column_stack([scores, np.eye(3)[level]])
    for row, column, value, _, donors, _ in frame.effort.imputed_cells(method="knn", metric=metric).rows():
        seen = ~np.isnan(table[row])
        expected = 20 + np.argsort(scipy_distances(metric, table[row, seen], table[20:, seen], 4))[:2]
        assert donors == expected.tolist()
        assert float(value) == pytest.approx(frame[column].gather(expected).mean())


def test_the_vote_goes_to_the_nearest_among_equals():
    frame = pl.DataFrame({"size": [10, 11, 13, 14, 10], "language": ["Go", "C", "C", "Go", None]})
    assert [frame.effort.impute(method="knn", k=k)["language"][4] for k in (1, 2, 3, 4)] == ["Go", "Go", "C", "Go"]


def test_without_complete_cases_it_matches_scikit_learn():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(60, 5))
    values[np.arange(60), rng.integers(0, 5, 60)] = np.nan
    values = (values - np.nanmean(values, axis=0)) / np.nanstd(values, axis=0, ddof=1)
    with pytest.warns(ef.DataWarning, match="column by column"):
        filled = pl.DataFrame(values).effort.impute(method="knn")
    np.testing.assert_allclose(filled.drop("imputed"), KNNImputer(n_neighbors=2).fit_transform(values))


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
def test_a_donor_with_no_column_in_common_gets_no_vote(metric):
    donors = pl.DataFrame({"a": [5.0, None, 1], "b": [None, 1.0, None], "y": [10.0, 1000, None]})
    with pytest.warns(ef.DataWarning, match="column by column|No donor shares a column.*'b'"):
        filled = pl.DataFrame({"a": [1.0], "b": [None], "y": [None]}).effort.impute(
            ["a", "y", "b"], "knn", donors=donors, metric=metric
        )
    assert filled["y"].item() == 10
