import itertools

import numpy as np
import plain
import polars as pl
import pytest
import statsmodels.api as sm
from scipy.spatial.distance import pdist
from sklearn.cluster import KMeans
from sklearn.metrics import silhouette_samples

import effortframe as ef
from effortframe.core import mantel
from effortframe.core.kmeans import k_means, silhouettes
from effortframe.outliers import DETECTORS
from effortframe.outliers.eid import inconsistency

CLEAN = ef.datasets.sample(80, gaps=0, outliers=0)
FEATURES = ["size", "TeamExp", "ManagerExp"]


def flagged(frame):
    return frame.filter("is_outlier")["project_id"].to_list()


def test_reference_values_from_r(public):
    frame = public("desharnais").drop_nulls()
    cooks = frame.effort.flag_outliers([*FEATURES, "Language"])
    assert flagged(cooks) == [3, 33, 64, 74, 80]
    assert cooks["outlier_score"].max() == pytest.approx(0.1161895, abs=1e-7)
    kept = frame.effort.flag_outliers([*FEATURES, "Language"], "lts").filter(~pl.col("is_outlier"))
    assert (kept.height, kept["outlier_score"].sum()) == (58, pytest.approx(2.782121, abs=1e-6))
    jackknifed = frame.effort.flag_outliers(FEATURES, "mantel")
    assert (flagged(jackknifed), jackknifed["outlier_score"].min()) == ([81], pytest.approx(-8.175456, abs=1e-6))
    test = frame.effort.mantel_test(FEATURES).row(0, named=True)
    assert (test["r"], test["suits_analogy"]) == (pytest.approx(0.2068808, abs=1e-7), True)


@pytest.mark.parametrize("method", list(DETECTORS))
def test_a_planted_outlier_is_found_and_explained(method):
    """k-means looks for projects unlike any other; the rest, for an effort unlike that of similar projects."""
    family = np.arange(80) // 10
    frame = pl.DataFrame({"size": 100.0 + np.arange(80) + 50 * family, "effort": 1000.0 + 500 * family})
    spoilt = ["effort", "size"] if method == "kmeans" else ["effort"]
    planted = frame.with_columns(frame[name].clone().scatter(44, frame[name][44] * 30) for name in spoilt)
    is_outlier, reason = planted.effort.flag_outliers(method=method).select("is_outlier", "outlier_reason").row(44)
    assert is_outlier
    assert reason.endswith(".")


def test_by_judges_within_groups():
    within = CLEAN.effort.flag_outliers(by="platform")
    assert (
        within.drop("dropped_outliers")
        .sort("project_id")
        .equals(
            pl.concat(part.effort.flag_outliers() for part in CLEAN.partition_by("platform"))
            .drop("dropped_outliers")
            .sort("project_id")
        )
    )


def test_cook_by_hand_and_against_statsmodels():
    tiny = pl.DataFrame({"size": [1, 2, 3, 4], "effort": [1, 3, 2, 4]}).effort.flag_outliers(log=False)
    assert tiny["outlier_score"][0] == pytest.approx(0.3**2 * 0.7 / (2 * 0.9 * 0.3**2))
    design = sm.add_constant(
        np.column_stack([np.log(CLEAN["size"]), CLEAN["team_size"], CLEAN["platform"].to_dummies(drop_first=True)])
    )
    expected = sm.OLS(np.log(CLEAN["effort"].to_numpy()), design).fit().get_influence().cooks_distance[0]
    singular = CLEAN.with_columns(twice=pl.col("team_size") * 2)
    np.testing.assert_allclose(
        singular.effort.flag_outliers(["size", "team_size", "twice", "platform"])["outlier_score"], expected
    )


def test_cook_does_not_judge_the_only_member_of_a_category():
    frame = CLEAN.with_columns(
        pl.when(pl.col("project_id") == 1).then(pl.lit("rare")).otherwise("platform").alias("platform")
    )
    is_outlier, score, reason = frame.effort.flag_outliers(["size", "platform"]).row(0)[-4:-1]
    assert (is_outlier, score) == (False, None)
    assert "only one in a category" in reason


@pytest.mark.parametrize("seed", range(4))
def test_lts_equals_an_exhaustive_search_with_a_rare_dummy(seed):
    frame = ef.datasets.sample(13, seed, gaps=0, outliers=0.2).with_columns(rare=pl.col("project_id") <= 2)
    design, y = np.column_stack([np.ones(13), np.log(frame["size"]), frame["rare"]]), np.log(frame["effort"].to_numpy())
    subsets = map(list, itertools.combinations(range(13), 10))
    best = min(((y[rows] - design[rows] @ np.linalg.lstsq(design[rows], y[rows])[0]) ** 2).sum() for rows in subsets)
    found = frame.effort.flag_outliers(["size", "rare"], "lts")
    assert found["is_outlier"].sum() == 3
    assert found.filter(~pl.col("is_outlier"))["outlier_score"].sum() == pytest.approx(best)


@pytest.mark.parametrize(("n", "tolerance"), [(200, 1e-9), (2500, 1e-4)])
def test_k_means_and_silhouettes_match_scikit_learn(n, tolerance):
    rng = np.random.default_rng(0)
    points = rng.random((4, 3))[rng.integers(0, 4, n)] + rng.normal(0, 0.06, (n, 3))
    clusterings = k_means(points, [2, 4, 7], 10, 0)
    for labels, found in zip(clusterings, silhouettes(points, clusterings), strict=True):
        np.testing.assert_allclose(found, silhouette_samples(points, labels), atol=tolerance)
        inertia = sum(
            ((points[labels == label] - points[labels == label].mean(axis=0)) ** 2).sum() for label in set(labels)
        )
        assert inertia < 1.05 * KMeans(len(set(labels)), n_init=10, random_state=0).fit(points).inertia_


def test_silhouettes_by_hand():
    np.testing.assert_allclose(silhouettes(np.array([[0.0], [1], [4]]), [np.array([0, 0, 1])])[0], [3 / 4, 2 / 3, 0])


@pytest.mark.parametrize("largest", [1, 1e9])
def test_mantels_jackknife_equals_refitting(largest):
    rng = np.random.default_rng(0)
    points, effort, cells = rng.random((30, 2)), rng.random(30), rng.integers(0, 3, 30)
    effort[0] *= largest

    def refit(rows):
        same = pdist(cells[rows, None]) == 0
        return np.corrcoef(pdist(points[rows])[same], pdist(effort[rows, None])[same])[0, 1]

    np.testing.assert_allclose(
        mantel.jackknife(points, effort, cells), [refit(np.arange(30) != row) for row in range(30)], atol=1e-9
    )


def test_mantels_correlation_equals_pearsons_on_long_cells_with_ties():
    rng = np.random.default_rng(1)
    points, cells = rng.integers(0, 9, (2000, 2)) / 8, np.r_[np.zeros(1700, int), rng.integers(1, 150, 300)]
    effort = (points[:, 0] + rng.random(2000) + 1e6 * cells).round(1)
    same = pdist(cells[:, None]) == 0
    expected = np.corrcoef(pdist(points)[same], pdist(effort[:, None])[same])[0, 1]
    assert mantel.correlation(points, effort, cells) == pytest.approx(expected, abs=1e-9)
    assert np.isnan(mantel.correlation(0.1 * cells[:, None] + 0.3, effort, cells))


def test_mantels_shuffles_equal_refitting():
    rng = np.random.default_rng(2)
    points, effort, cells = rng.random((90, 2)), rng.random(90), np.zeros(90, int)
    shuffles = np.random.default_rng(5).permuted(np.tile(effort, (20, 1)), axis=1)
    expected = [np.corrcoef(pdist(points), pdist(shuffle[:, None]))[0, 1] for shuffle in shuffles]
    np.testing.assert_allclose(mantel.permuted(points, effort, cells, 20, seed=5), expected, atol=1e-9)


def test_mantel_says_that_it_cannot_fire_below_18():
    with pytest.warns(ef.DataWarning, match="at least 18"):
        assert CLEAN.head(17).effort.flag_outliers(method="mantel")["outlier_score"].is_null().all()
    assert not CLEAN.head(18).effort.flag_outliers(method="mantel")["outlier_score"].has_nulls()


def test_the_mantel_test_keeps_its_level_on_noise():
    def p_value(seed):
        frame = pl.DataFrame(np.random.default_rng(seed).lognormal(size=(25, 2)), schema=["size", "effort"])
        return frame.effort.mantel_test(permutations=99)["p_value"].item()

    assert 0.4 < np.mean([p_value(seed) for seed in range(60)]) < 0.6


def test_eid_by_hand():
    # 0 and 1 are mutual and agree; 2 and 3 are mutual and disagree; nobody has 4.
    assert inconsistency(np.array([[1], [0], [3], [2], [0]]), np.array([10.0, 10, 10, 50, 99])).tolist() == [
        -1,
        -1,
        1,
        1,
        0,
    ]


@pytest.mark.parametrize("k", [1, 5])
def test_eid_equals_a_plain_loop(k):
    frame, features = CLEAN.head(40).with_columns(project_id=pl.int_range(40)), ["size", "complexity", "platform"]
    rows, rng, degree = frame.to_dicts(), np.random.default_rng(0), np.zeros(40)
    ranked = [[other["project_id"] for other in plain.neighbours(frame, features, row)] for row in rows]
    for _ in range(20):
        fold = rng.permutation(40) % 10
        near = [[m for m in ranked[t] if fold[m] != fold[t]][:k] for t in range(40)]
        error = [
            [abs(row["effort"] - rows[m]["effort"]) / row["effort"] for m in own]
            for row, own in zip(rows, near, strict=True)
        ]
        threshold = np.percentile([own[0] for own in error], 25)
        for t, d in itertools.product(range(40), range(k)):
            if t in near[near[t][d]]:
                degree[near[t][d]] += (1 if error[t][d] > threshold else -1) / (d + 1)
    found = frame.effort.flag_outliers(features, "eid", k=k)
    np.testing.assert_allclose(found["outlier_score"], degree, atol=1e-8)
    assert flagged(found) == np.flatnonzero(degree.round(9) > np.percentile(degree.round(9), 90)).tolist()


@pytest.mark.parametrize("wrong", [[], [3]])
def test_lts_flags_nothing_that_lies_on_an_exact_fit(wrong):
    frame = pl.DataFrame({"project_id": range(12), "size": np.arange(1, 13) * 10.0, "language": list("aaaaabbbbbcc")})
    frame = frame.with_columns(
        effort=pl.col("size") * pl.when(pl.col("project_id").is_in(wrong)).then(90).otherwise(10)
    )
    assert flagged(frame.effort.flag_outliers(["size", "language"], "lts")) == wrong


@pytest.mark.parametrize("method", ["cooks", "lts"])
def test_a_remote_project_is_not_held_to_a_wild_prediction(method):
    history = ef.datasets.sample(60, gaps=0)
    history = history.with_columns(history["team_size"].clone().scatter(0, 5000))
    history = history.with_columns(effort=pl.col("effort") * pl.col("team_size").clip(upper_bound=12) ** 3)
    reasons = history.effort.flag_outliers(["size", "team_size"], method)["outlier_reason"]
    assert reasons[0].startswith("Its features lie far from all the others'")
    assert not reasons.str.contains(r"\.0\b").any()
