"""effortframe beside its peers: the same frame in, and a check that the same answer comes out."""

import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

import effortframe as ef
from benchmarks.data import NEW, TABLES, features
from benchmarks.timing import measure, shown

Job = Callable[[pl.DataFrame], Any]
Check = Callable[[Any, Any, pl.DataFrame, int], bool]  # ours, theirs, the frame, its seed


class Contest(NamedTuple):
    ours: Job
    peers: dict[str, list[tuple[str, ...]]]  # a label, and the variants of which the fastest counts
    check: Check
    runs: list[tuple[str, int]]


def close(tolerance: float) -> Check:
    return lambda ours, theirs, *_: bool(np.allclose(ours, theirs, rtol=tolerance, atol=tolerance))


def as_accurate(slack: float) -> Check:
    """Where ties or randomness differ, the estimates must be as good."""

    def check(ours: Any, theirs: Any, frame: pl.DataFrame, _: int) -> bool:
        actual = frame["effort"].to_numpy()[-len(ours) :]
        return bool(np.abs(np.log(ours / actual)).mean() <= slack * np.abs(np.log(theirs / actual)).mean())

    return check


def same_analogy(ours: Any, theirs: Any, frame: pl.DataFrame, _: int) -> bool:
    """Equal estimates; or, where each search breaks ties in its own way, neighbours that are equally near."""
    (estimates, points, near), history, new = theirs, frame.head(-NEW), frame.tail(NEW)
    distances = np.linalg.norm(points[near] - points[-NEW:, None], axis=2)
    if not np.isclose(distances[:, 1:], distances[:, :-1], rtol=1e-9).any():
        return bool(np.allclose(ours, estimates))
    found = history.effort.analogues(new, features(frame), ef.Analogy(k=20))["distance"].to_numpy().reshape(NEW, 20)
    # The peer gives a level that the history lacks a column of its own.
    seen = np.all([np.isin(column, history[column.name]) for column in new.select(pl.col(pl.String))], axis=0)
    return bool(np.allclose(found[seen], distances[seen], atol=1e-6))


def fills_as_well(ours: Any, theirs: Any, frame: pl.DataFrame, seed: int) -> bool:
    truth = TABLES["8 numbers"](frame.height, seed).select(features(frame)).to_numpy()
    return bool(np.abs(ours - truth).sum() <= 1.1 * np.abs(np.reshape(theirs, truth.shape) - truth).sum())


def imputing(**options: Any) -> Job:
    return lambda frame: (
        frame.effort.impute(features(frame), **options).head(frame.height).select(features(frame)).to_numpy()
    )


def scoring(method: str) -> Job:
    return lambda frame: frame.effort.flag_outliers(features(frame), method)["outlier_score"].to_numpy()


def estimating(model: Any) -> Job:
    return lambda frame: (
        frame.head(-NEW).effort.estimate(frame.tail(NEW), features(frame), model)["estimate"].to_numpy()
    )


def fiml(frame: pl.DataFrame) -> ef.Fitted:
    return frame.effort.fit(features(frame), ef.Regression(missing="fiml"))


def slopes(fitted: ef.Fitted) -> Any:
    """Asking for them also works out their standard errors, which the peers do not."""
    return fitted.coefficients["coefficient"][1:].to_numpy()


def stepwise(frame: pl.DataFrame) -> list[int]:
    terms = frame.effort.fit(features(frame), ef.Regression(select="stepwise")).coefficients["term"][1:]
    return [features(frame).index(term) for term in terms]


def same_terms(ours: Any, theirs: Any, frame: pl.DataFrame, _: int) -> bool:
    """leaps ranks all the terms and removes none, so it must agree on the entries up to the first removal."""
    if len(theirs) < len(features(frame)):
        return set(ours) == set(theirs)
    steps = frame.effort.fit(features(frame), ef.Regression(select="stepwise")).summary()["steps"]
    entered = steps.filter((pl.col("action") == "remove").cum_sum() == 0)["feature"].to_list()
    return entered == [features(frame)[int(term)] for term in theirs[: len(entered)]]


def whole_process(script: str, frame: pl.DataFrame) -> Callable[[], Any]:
    folder = Path(tempfile.mkdtemp())
    frame.head(-NEW).write_csv(folder / "history.csv")
    frame.tail(NEW).drop("effort").write_csv(folder / "new.csv")
    command = [sys.executable, Path(__file__).parent / "scripts" / script, folder / "history.csv", folder / "new.csv"]
    return lambda: np.array(subprocess.run(command, check=True, capture_output=True).stdout.split(), dtype=float)


def sized(*tables: str, sizes: tuple[int, ...] = (5_000, 100_000)) -> list[tuple[str, int]]:
    return [(table, n) for table in tables for n in sizes]


SMALL, GAPPY = (5_000,), ("8 numbers, 10% gaps", "8 numbers, 40% gaps")
CONTESTS = {
    "default estimate": Contest(
        estimating("auto"),
        {"random forest": [("forest",)]},
        as_accurate(1.03),
        sized("mixed", sizes=(150, 5_000, 100_000))
        + sized("mixed, 40% gaps", "many ties", "30 numbers", "500 levels", "SiP", sizes=SMALL),
    ),
    "analogy": Contest(
        estimating(ef.Analogy(trim=None)),
        {
            "NearestNeighbors": [("analogy", "kd_tree"), ("analogy", "brute")],
            "pykdtree or cKDTree": [("analogy", "pykdtree"), ("analogy", "cKDTree")],
        },
        same_analogy,
        sized("mixed", "many ties", "4 numbers") + sized("30 numbers", "500 levels", "SiP", sizes=SMALL),
    ),
    "backtest": Contest(
        lambda frame: frame.effort.backtest(features(frame), ef.Analogy(trim=None))["estimate"].to_numpy(),
        {"GridSearchCV": [("grid_search",)]},
        as_accurate(1.02),
        sized("mixed"),
    ),
    "k-NN imputation": Contest(
        imputing(method="knn"), {"KNNImputer": [("knn_imputer",)]}, fills_as_well, sized(*GAPPY, sizes=SMALL)
    ),
    "default imputation": Contest(
        imputing(), {"forest imputer": [("forest_imputer",)]}, fills_as_well, sized(*GAPPY, sizes=SMALL)
    ),
    "PMM": Contest(
        imputing(method="pmm", m=5), {"mice": [("in_r", "mice")]}, fills_as_well, sized(*GAPPY, sizes=SMALL)
    ),
    "FIML": Contest(
        lambda frame: slopes(fiml(frame)),
        {"lavaan": [("in_r", "lavaan")], "norm": [("in_r", "norm")]},
        close(1e-3),
        sized(*GAPPY),
    ),
    "FIML, without standard errors": Contest(
        fiml,
        {"norm": [("in_r", "norm")]},
        lambda ours, *rest: close(1e-3)(slopes(ours), *rest),
        sized(*GAPPY, sizes=SMALL),
    ),
    "stepwise": Contest(
        stepwise,
        {"statsmodels loop": [("stepwise_loop",)], "leaps": [("in_r", "leaps")]},
        same_terms,
        sized("30 numbers"),
    ),
    "Cook": Contest(
        scoring("cooks"), {"statsmodels": [("cooks",)]}, close(1e-9), sized("8 numbers", "mixed", sizes=SMALL)
    ),
    "LTS": Contest(
        scoring("lts"),
        {"robustbase": [("in_r", "robustbase")]},
        lambda ours, theirs, *_: np.sort(ours)[: -(-3 * len(ours) // 4)].sum() <= theirs[0] * (1 + 1e-9),
        sized("8 numbers", "mixed"),
    ),
    "k-means": Contest(
        scoring("kmeans"),
        {"scikit-learn": [("k_means",)]},
        lambda ours, theirs, *_: ours.mean() > theirs - 0.02,
        sized("8 numbers", "mixed", sizes=SMALL),
    ),
    "Mantel": Contest(
        scoring("mantel"), {"refit loop": [("mantel_loop",)]}, close(1e-6), sized("4 numbers", sizes=(593,))
    ),
    "whole process": Contest(
        partial(whole_process, "with_effortframe.py"),
        {"pandas stack": [("with_pandas.py",)]},
        as_accurate(1.1),
        sized(GAPPY[0]),
    ),
}


def _setup(contest: str, variant: tuple[str, ...] | None, table: str, n: int, seed: int) -> Callable[[], Any]:
    frame = TABLES[table](n, seed)
    if variant is None:
        return CONTESTS[contest].ours(frame) if contest == "whole process" else partial(CONTESTS[contest].ours, frame)
    if contest == "whole process":
        return whole_process(variant[0], frame)
    from benchmarks import peers

    return partial(getattr(peers, variant[0]), *variant[1:], frame)


def rows(only: list[str], sizes: list[int], seed: int) -> Iterator[list[str]]:
    yield ["Job", "Data", "Rows", "effortframe", "Peer", "Its time", "Ratio", "Same answer"]
    for name, contest in CONTESTS.items():
        for table, n in contest.runs:
            if (only and name not in only) or n > max(sizes):
                continue
            count = n + NEW * (name in ("default estimate", "analogy", "whole process"))
            ours = measure(_setup, name, None, table, count, seed)
            for label, variants in contest.peers.items():
                peer = min(
                    (measure(_setup, name, variant, table, count, seed) for variant in variants),
                    key=lambda timing: timing.seconds,
                )
                same = (
                    "-"
                    if peer.stopped
                    else "yes"
                    if contest.check(ours.answer, peer.answer, TABLES[table](count, seed), seed)
                    else "NO"
                )
                bound = "over " * peer.stopped
                yield [
                    name,
                    table,
                    f"{n:,}",
                    shown(ours.seconds),
                    label,
                    bound + shown(peer.seconds),
                    f"{bound}{peer.seconds / ours.seconds:,.1f}x",
                    same,
                ]
