"""effortframe beside its peers: the same frame in, and a check that the same answer comes out."""

import shutil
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
HELD_OUT = 2_000


class Contest(NamedTuple):
    ours: Job
    peers: dict[str, list[tuple[str, ...]]]  # a label, and the variants of which the fastest counts
    check: Check | None  # with none, the methods differ, and an untimed run compares their errors
    runs: list[tuple[str, int]]
    new: int = 0  # rows added at the end, to be estimated


def close(tolerance: float) -> Check:
    return lambda ours, theirs, *_: bool(np.allclose(ours, theirs, rtol=tolerance, atol=tolerance))


def log_error(estimates: Any, frame: pl.DataFrame) -> float:
    return float(np.abs(np.log(estimates / frame["effort"].to_numpy()[-len(estimates) :])).mean())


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
    return lambda frame, new=NEW: (
        frame.head(-new).effort.estimate(frame.tail(new), features(frame), model)["estimate"].to_numpy()
    )


def fiml(frame: pl.DataFrame) -> Any:
    """Asking for the slopes also works out their standard errors, which the peers do not."""
    return frame.effort.fit(features(frame), ef.Regression(missing="fiml")).coefficients["coefficient"][1:].to_numpy()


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
    "estimate and range": Contest(
        estimating("auto"),
        {"LightGBM, 3 quantiles": [("quantile_boosting",)]},
        None,
        sized("mixed", sizes=(150, 5_000, 100_000))
        + sized("mixed, 40% gaps", "30 numbers", "500 levels", "SiP", sizes=SMALL),
        NEW,
    ),
    "estimate": Contest(
        estimating("auto"),
        {"random forest": [("forest",)]},
        None,
        sized("mixed", "mixed, 40% gaps", "500 levels", sizes=SMALL),
        NEW,
    ),
    "analogy": Contest(
        estimating(ef.Analogy(trim=None)),
        {"pykdtree or cKDTree": [("analogy", "pykdtree"), ("analogy", "cKDTree")]},
        same_analogy,
        sized("4 numbers") + sized("mixed", "many ties", sizes=(100_000,)),
        NEW,
    ),
    "wide analogy": Contest(
        estimating(ef.Analogy(trim=None)),
        {"scikit-learn": [("analogy", "kd_tree"), ("analogy", "brute")]},
        same_analogy,
        sized("30 numbers", sizes=SMALL),
        NEW,
    ),
    "backtest of analogy": Contest(
        lambda frame: frame.effort.backtest(features(frame), ef.Analogy(trim=None), folds=10)["estimate"].to_numpy(),
        {"GridSearchCV": [("grid_search",)]},
        lambda ours, theirs, *_: np.isclose(ours, theirs).mean() > 0.98,  # the rest have tied neighbours
        sized("mixed", sizes=SMALL),
    ),
    "k-NN imputation": Contest(
        imputing(method="knn"), {"KNNImputer": [("knn_imputer",)]}, fills_as_well, sized(GAPPY[0], sizes=SMALL)
    ),
    "default imputation": Contest(
        imputing(), {"forest imputer": [("forest_imputer",)]}, fills_as_well, sized(GAPPY[1], sizes=SMALL)
    ),
    "PMM": Contest(
        imputing(method="pmm", m=5), {"mice": [("in_r", "mice")]}, fills_as_well, sized(GAPPY[0], sizes=SMALL)
    ),
    "FIML": Contest(
        fiml,
        {"lavaan": [("in_r", "lavaan")], "norm": [("in_r", "norm")]},
        close(1e-3),
        sized(*GAPPY, sizes=SMALL),
    ),
    "stepwise": Contest(
        stepwise,
        {"statsmodels loop": [("stepwise_loop",)], "leaps": [("in_r", "leaps")]},
        same_terms,
        sized("30 numbers", sizes=SMALL),
    ),
    "Cook": Contest(
        scoring("cooks"), {"statsmodels": [("cooks",)]}, close(1e-9), sized("8 numbers", "mixed", sizes=SMALL)
    ),
    "LTS": Contest(
        scoring("lts"),
        {"robustbase": [("in_r", "robustbase")]},
        lambda ours, theirs, *_: np.sort(ours)[: -(-3 * len(ours) // 4)].sum() <= theirs[0] * (1 + 1e-9),
        sized("mixed", sizes=SMALL),
    ),
    "k-means": Contest(
        scoring("kmeans"),
        {"scikit-learn": [("k_means",)]},
        lambda ours, theirs, *_: ours.mean() > theirs - 0.02,
        sized("mixed", sizes=SMALL),
    ),
    "Mantel": Contest(
        scoring("mantel"), {"refit loop": [("mantel_loop",)]}, close(1e-6), sized("4 numbers", sizes=(593,))
    ),
    "whole process": Contest(
        partial(whole_process, "with_effortframe.py"),
        {"pandas stack": [("with_pandas.py",)]},
        lambda ours, theirs, frame, _: log_error(ours, frame) <= 1.1 * log_error(theirs, frame),
        sized(GAPPY[0], sizes=SMALL),
        NEW,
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


def _errors(contest: Contest, variant: tuple[str, ...], table: str, n: int, seed: int) -> str:
    from benchmarks import peers

    frame = TABLES[table](n + HELD_OUT, seed)
    ours, theirs = (log_error(job(frame, new=HELD_OUT), frame) for job in (contest.ours, getattr(peers, variant[0])))
    return f"log error {ours:.3f} against {theirs:.3f}"


def rows(only: list[str], sizes: list[int], seed: int) -> Iterator[list[str]]:
    if not (with_r := shutil.which("Rscript")):
        print("Rscript is not on the PATH, so the R peers are skipped.", file=sys.stderr)
    yield ["Job", "Data", "Rows", "effortframe", "Peer", "Its time", "Ratio", "Same answer"]
    for name, contest in CONTESTS.items():
        present = {label: variants for label, variants in contest.peers.items() if with_r or variants[0][0] != "in_r"}
        for table, n in contest.runs:
            if (only and name not in only) or n > max(sizes) or not present:
                continue
            count = n + contest.new
            ours = measure(_setup, name, None, table, count, seed)
            for label, variants in present.items():
                peer = min(
                    (measure(_setup, name, variant, table, count, seed) for variant in variants),
                    key=lambda timing: timing.seconds,
                )
                if peer.stopped or ours.stopped:
                    same = "-"
                elif contest.check is None:
                    same = _errors(contest, variants[0], table, n, seed)
                else:
                    same = "yes" if contest.check(ours.answer, peer.answer, TABLES[table](count, seed), seed) else "NO"
                ratio = "over " * peer.stopped + f"{peer.seconds / ours.seconds:,.1f}x"
                yield [name, table, f"{n:,}", shown(ours), label, shown(peer), ratio, same]
