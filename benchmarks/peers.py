"""The same jobs, done with the tools that people use today. Each starts from the frame that effortframe gets."""

import subprocess
import tempfile
from pathlib import Path
from typing import Any

import lightgbm
import numpy as np
import polars as pl
import statsmodels.api as sm
from pykdtree.kdtree import KDTree as PyKDTree
from scipy.spatial import KDTree
from scipy.spatial.distance import pdist
from sklearn.cluster import KMeans
from sklearn.ensemble import ExtraTreesRegressor, RandomForestRegressor
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer, KNNImputer
from sklearn.metrics import silhouette_samples
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsRegressor, NearestNeighbors
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from benchmarks.data import NEW, features
from benchmarks.timing import Reported
from effortframe.core.arrays import Floats, Ints
from effortframe.core.threads import cores
from effortframe.evaluation.splits import random_splits


def matrix(frame: pl.DataFrame, drop_first: bool = False) -> Floats:
    table = frame.select(features(frame))
    text = [name for name, dtype in table.schema.items() if dtype == pl.String]
    return (
        (table.to_dummies(text, drop_first=drop_first) if text else table)
        .cast(pl.Float64)
        .to_numpy(order="c", writable=True)
    )


def logged(frame: pl.DataFrame) -> tuple[Floats, Floats]:
    return matrix(frame.with_columns(pl.col("size").log()), drop_first=True), frame["effort"].log().to_numpy()


def in_r(package: str, frame: pl.DataFrame) -> Reported:
    with tempfile.TemporaryDirectory() as folder:
        table, answer = Path(folder, "table.csv"), Path(folder, "answer.txt")
        frame.write_csv(table, null_value="NA")
        subprocess.run(
            ["Rscript", Path(__file__).with_name("peers.R"), package, table, answer], check=True, capture_output=True
        )
        numbers = np.loadtxt(answer)
    return Reported(numbers[0], numbers[1:])


def imputed_by(imputer: Any, frame: pl.DataFrame) -> Floats:
    scaler = StandardScaler()
    return scaler.inverse_transform(imputer.fit_transform(scaler.fit_transform(matrix(frame))))


def knn_imputer(frame: pl.DataFrame) -> Floats:
    return imputed_by(KNNImputer(n_neighbors=2), frame)


def forest_imputer(frame: pl.DataFrame) -> Floats:
    return imputed_by(
        IterativeImputer(ExtraTreesRegressor(30, n_jobs=cores(), random_state=0), max_iter=3, random_state=0), frame
    )


def stepwise_loop(frame: pl.DataFrame) -> list[int]:
    x, y = logged(frame)

    def fit(columns: list[int]) -> Any:
        return sm.OLS(y, sm.add_constant(x[:, columns])).fit()

    kept: list[int] = []
    while len(kept) < x.shape[1]:
        # By t, since on a long history many p-values are zero.
        best = max(set(range(x.shape[1])) - set(kept), key=lambda column: abs(fit([*kept, column]).tvalues[-1]))
        if fit([*kept, best]).pvalues[-1] >= 0.05:
            break
        kept.append(best)
        while (inside := fit(kept).pvalues[1:]).max() > 0.1:
            del kept[inside.argmax()]
    return kept


def cooks(frame: pl.DataFrame) -> Floats:
    x, y = logged(frame)
    return sm.OLS(y, sm.add_constant(x)).fit().get_influence().cooks_distance[0]


def k_means(frame: pl.DataFrame) -> float:
    points = MinMaxScaler().fit_transform(np.column_stack([matrix(frame), frame["effort"]]))
    return max(
        silhouette_samples(points, KMeans(k, n_init=10, random_state=0).fit_predict(points)).mean()
        for k in range(2, 11)
    )


def mantel_loop(frame: pl.DataFrame) -> Floats:
    points, effort = MinMaxScaler().fit_transform(matrix(frame)), frame.select("effort").to_numpy()
    rests = ~np.eye(frame.height, dtype=bool)
    without = np.array([np.corrcoef(pdist(points[rest]), pdist(effort[rest]))[0, 1] for rest in rests])
    return (without - without.mean()) / without.std(ddof=1)


def analogy(search: str, frame: pl.DataFrame) -> tuple[Floats, Floats, Ints]:
    """The estimates; and, for the check, the points and 20 neighbours. One query serves old and new projects."""
    x, n = matrix(frame), frame.height - NEW
    x = MinMaxScaler().fit(x[:n]).transform(x)
    if search == "pykdtree" and x.shape[1] < 128:  # its limit
        near = PyKDTree(x[:n]).query(x, 21)[1]
    elif search in ("pykdtree", "cKDTree"):
        near = KDTree(x[:n], leafsize=32, balanced_tree=False).query(x, 21, workers=cores())[1]
    else:
        near = (
            NearestNeighbors(n_neighbors=21, algorithm=search, n_jobs=cores())
            .fit(x[:n])
            .kneighbors(x, return_distance=False)
        )
    effort, size = frame["effort"].to_numpy(), frame["size"].to_numpy()
    others = near[:n] != np.arange(n)[:, None]
    others[others.all(axis=1), -1] = False
    means = (effort / size)[near[:n][others].reshape(n, 20)].cumsum(axis=1) / np.arange(1, 21)
    k = 1 + ((means * size[:n, None] - effort[:n, None]) ** 2).sum(axis=0).argmin()
    return (effort / size)[near[n:, :k]].mean(axis=1) * size[n:], x, near[n:, :20]


def grid_search(frame: pl.DataFrame) -> Floats:
    """On effortframe's folds, and with its rule for k: the least leave-one-out squared error of the effort.

    One giant project can decide that rule, so scoring the rates, or by five inner folds, may choose a very different k.
    """
    x, size = matrix(frame), frame["size"].to_numpy()
    rate, estimates = frame["effort"].to_numpy() / size, np.empty(frame.height)
    for split in random_splits(np.arange(frame.height), "kfold", 10, 1, 0):
        past = np.setdiff1d(np.arange(frame.height), split.held)

        def left_out(model: KNeighborsRegressor, _: Floats, rates: Floats, sizes: Floats = size[past]) -> float:
            return -(((model.predict(None) - rates) * sizes) ** 2).sum()

        points, whole = MinMaxScaler().fit(x[past]).transform(x), [(np.arange(len(past)),) * 2]
        search = GridSearchCV(KNeighborsRegressor(), {"n_neighbors": range(1, 21)}, scoring=left_out, cv=whole)
        estimates[split.held] = search.fit(points[past], rate[past]).predict(points[split.held]) * size[split.held]
    return estimates


def forest(frame: pl.DataFrame, new: int = NEW) -> Floats:
    x, model = matrix(frame), RandomForestRegressor(100, min_samples_leaf=2, n_jobs=cores(), random_state=0)
    return np.exp(model.fit(x[:-new], frame["effort"].log()[:-new]).predict(x[-new:]))


def quantile_boosting(frame: pl.DataFrame, new: int = NEW) -> Floats:
    """The median, though the ends of an 80% range are fitted and predicted too. The data is binned only once."""
    table = frame.select(features(frame))
    text = [index for index, dtype in enumerate(table.dtypes) if dtype == pl.String]
    x = table.with_columns(pl.col(pl.String).rank("dense")).cast(pl.Float64).to_numpy()
    data = lightgbm.Dataset(x[:-new], frame["effort"].log().to_numpy()[:-new], categorical_feature=text)
    settings = {"objective": "quantile", "num_threads": cores(), "verbose": -1}
    figures = [lightgbm.train({**settings, "alpha": alpha}, data, 100).predict(x[-new:]) for alpha in (0.1, 0.5, 0.9)]
    return np.exp(figures[1])
