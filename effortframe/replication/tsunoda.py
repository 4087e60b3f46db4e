"""Tsunoda et al. 2011, Tables 4 to 6: analogy after each outlier deletion method, over random halvings."""

from pathlib import Path

import polars as pl

from effortframe.data.names import chosen
from effortframe.data.prepare import prepare
from effortframe.datasets import load
from effortframe.errors import DataError, quietly
from effortframe.evaluation.backtest import backtest
from effortframe.evaluation.score import score
from effortframe.io.read import read
from effortframe.models.analogy import Analogy
from effortframe.quality_rules.verbs import quality

MEASURES = ("mmre", "mdmre", "mmer", "mdmer", "mbre", "mdbre")

MODELS = {
    "not applied": Analogy(trim=None, coding="dummy"),
    "Cook's distance": Analogy(trim=None, coding="dummy", outliers={"method": "cooks", "log": False}),
    "LTS": Analogy(trim=None, coding="dummy", outliers={"method": "lts", "log": False}),
    "k-means": Analogy(trim=None, coding="dummy", outliers={"method": "kmeans", "coding": "dummy"}),
    "Mantel": Analogy(trim=None, coding="dummy", outliers="mantel"),
    "EID": Analogy(trim=None, coding="dummy", outliers={"method": "eid", "coding": "dummy"}),
    "neighbourhood": Analogy(coding="dummy"),
}

# As published, in percent: the errors without deletion, and then each method's gain, in the order of MODELS.
PUBLISHED = {
    "ISBSG": [
        (166.9, 59.6, 91.3, 58.0, 210.4, 91.7),
        (12.2, -2.9, -19.1, -0.8, -6.0, -7.4),
        (34.2, 0.1, -23.3, -4.0, 11.3, -6.6),
        (0.7, -3.2, -20.0, -2.2, -17.9, -10.1),
        (6.1, -0.7, -4.0, 1.3, 1.8, 1.2),
        (31.0, 0.9, -20.9, -1.2, 10.0, -1.7),
        (47.8, 5.6, -16.9, 0.3, 28.8, 4.9),
    ],
    "Kitchenham": [
        (104.4, 39.2, 51.9, 37.4, 120.5, 51.2),
        (11.4, 2.5, 3.1, 1.9, 13.3, 5.7),
        (-1.0, -0.9, -0.5, -1.8, -1.2, -1.2),
        (10.8, 1.3, 1.5, 1.9, 11.6, 4.2),
        (14.2, 2.2, 3.5, 2.5, 16.1, 5.4),
        (6.1, 1.4, -2.9, -0.3, 3.1, 1.3),
        (20.0, 2.9, -8.4, -0.9, 10.5, 2.6),
    ],
    "Desharnais": [
        (49.5, 31.1, 38.3, 30.2, 58.3, 36.0),
        (-0.1, -2.9, -4.1, -1.4, -3.3, -4.9),
        (1.6, -3.8, -15.8, -7.4, -10.9, -10.3),
        (-1.2, -0.5, -0.5, -0.5, -1.4, -0.5),
        (-3.2, -0.9, -1.8, -0.9, -3.9, -2.2),
        (0.8, -1.2, -2.0, -1.8, -0.8, -2.6),
        (0.9, 0.0, -2.0, -0.5, -1.1, -1.2),
    ],
}

# The paper's features. Two include the actual duration, which nobody knows in advance.
FEATURES = {
    "ISBSG": ["size", "development_type", "language", "platform"],
    "Kitchenham": ["size", "Actual.duration", "Project.type"],
    "Desharnais": ["size", "Length", "Transactions", "Entities", "Envergure", "Language", "TeamExp", "ManagerExp"],
}


def replicate(halvings: int = 100, isbsg: Path | None = None, seed: int = 0) -> dict[str, pl.DataFrame]:
    """Each table by its title. Table 4 needs `isbsg`, the user's own export."""
    sources = (
        {}
        if isbsg is None
        else {(4, "ISBSG"): quality(prepare(read(isbsg), preset="isbsg", invalid="drop")).filter("passes")}
    )
    sources |= {
        (5, "Kitchenham"): load("kitchenham", all_columns=True),
        (6, "Desharnais"): load("desharnais", all_columns=True),
    }
    tables = {}
    for (number, name), frame in sources.items():
        complete = frame.drop_nulls(["effort", *chosen(frame, FEATURES[name])])
        if complete.height < 8:
            raise DataError(f"Only {complete.height} {name} projects are complete and pass the rules; halving needs 8.")
        title = (
            f"Table {number}: {name}, {complete.height} projects. Errors in percent, then each method's gain in points"
        )
        tables[title] = _table(complete, name, halvings, seed)
    return tables


def _table(frame: pl.DataFrame, name: str, halvings: int, seed: int) -> pl.DataFrame:
    with quietly():
        results = backtest(frame, FEATURES[name], MODELS, cv="halves", repeats=halvings, seed=seed)
    means = (
        score(results, ["model", "repeat"]).group_by("model", maintain_order=True).agg(pl.col(*MEASURES).mean() * 100)
    )
    errors = means.drop("model").to_numpy(writable=True)
    errors[1:] = errors[0] - errors[1:]
    rows = [
        (method, source, *figures)
        for method, ours, theirs in zip(MODELS, errors.round(1).tolist(), PUBLISHED[name], strict=True)
        for source, figures in (("replicated", ours), ("paper", theirs))
    ]
    return pl.DataFrame(rows, schema=["method", "source", *MEASURES], orient="row")
