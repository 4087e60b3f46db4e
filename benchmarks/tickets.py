"""Fitting to tickets and estimating a fifth as many again, beside TF-IDF, 50 topics and LightGBM."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import product

import numpy as np
import polars as pl

import effortframe as ef
from benchmarks.timing import measure, shown
from effortframe.core.arrays import Floats

CATEGORIES, TEXTS = ["issue_type", "priority", "assignee"], ["summary", "description"]
DESCRIPTIONS = ["one line", "a paragraph", "a paragraph, 100 of 1 MB"]


def tickets(n: int, description: str, seed: int) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Generated ones. A paragraph adds about 80 made-up words, with Zipf's frequencies."""
    frame = ef.datasets.tracker(n * 3 // 2, seed).filter("finished").head(n + n // 5)
    if description != "one line":
        rng = np.random.default_rng(seed)
        letters = rng.choice(list("etaoinshrdlucmfp"), (50_000, 9))
        words = pl.Series(["".join(row[: 3 + at % 7]) for at, row in enumerate(letters)])
        owner = np.repeat(np.arange(frame.height), rng.geometric(1 / 80, frame.height))
        drawn = words.gather((len(words) ** rng.random(len(owner))).astype(int) - 1)
        filler = pl.DataFrame({"owner": owner, "word": drawn}).group_by("owner", maintain_order=True).agg("word")
        frame = frame.with_columns(pl.col("description") + " " + filler["word"].list.join(" "))
    if "1 MB" in description:
        log = "\n" + "WARN retrying the request after a timeout\n" * 24_000
        long = pl.int_range(pl.len()) % (frame.height // 100) == 0
        frame = frame.with_columns(pl.when(long).then(pl.col("description") + log).otherwise("description"))
    frame = frame.select("project_id", "effort", "start_date", "finish_date", *CATEGORIES, *TEXTS)
    return frame.head(n), frame.slice(n)


def with_effortframe(history: pl.DataFrame, new: pl.DataFrame) -> Floats:
    return history.effort.estimate(new, CATEGORIES + TEXTS)["estimate"].to_numpy()


def with_lightgbm(history: pl.DataFrame, new: pl.DataFrame) -> Floats:
    from lightgbm import LGBMRegressor
    from sklearn.decomposition import TruncatedSVD
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.preprocessing import OneHotEncoder

    words, levels = (
        TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True),
        OneHotEncoder(handle_unknown="ignore"),
    )
    topics = TruncatedSVD(50, random_state=0)

    def columns(frame: pl.DataFrame, step: str) -> Floats:
        text = frame.select(pl.concat_str(TEXTS, separator=" ")).to_series()
        dummies = getattr(levels, step)(frame.select(CATEGORIES).to_numpy()).toarray()
        return np.c_[getattr(topics, step)(getattr(words, step)(text)), dummies, frame["start_date"].to_physical()]

    model = LGBMRegressor(objective="l1", n_estimators=200, learning_rate=0.03, num_leaves=15, verbose=-1)
    model.fit(columns(history, "fit_transform"), np.log(history["effort"]))
    return np.exp(model.booster_.predict(columns(new, "transform")))


def _setup(job: Callable[..., Floats], n: int, description: str, seed: int) -> Callable[[], Floats]:
    job(*tickets(200, "a paragraph", seed))  # imports are not timed
    history, new = tickets(n, description, seed)
    return partial(job, history, new.drop("effort", "finish_date"))


def rows(only: list[str], sizes: list[int], seed: int) -> Iterator[list[str]]:
    yield ["Tickets", "Description", "effortframe", "Memory", "LightGBM", "Ratio", "Log error", "LightGBM's"]
    for n, description in product(sizes, DESCRIPTIONS):
        if (n > min(sizes) and "1 MB" in description) or (only and description not in only):
            continue
        ours, peer = (measure(_setup, job, n, description, seed) for job in (with_effortframe, with_lightgbm))
        actual, bound = tickets(n, description, seed)[1]["effort"].to_numpy(), "over " * peer.stopped
        yield [
            f"{n:,}",
            description,
            shown(ours),
            f"{ours.megabytes:,.0f} MB",
            shown(peer),
            f"{bound}{peer.seconds / ours.seconds:,.1f}x",
            *("-" if own.stopped else f"{np.abs(np.log(own.answer / actual)).mean():.3f}" for own in (ours, peer)),
        ]
