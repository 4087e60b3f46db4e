"""python -m benchmarks.accuracy: the default model beside seven peers on the public data sets, as Markdown tables."""

import warnings

import numpy as np
import polars as pl
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression, RidgeCV
from sklearn.model_selection import PredefinedSplit, cross_val_predict

import effortframe as ef

SETS = ("albrecht", "china", "cocomo81", "desharnais", "kemerer", "kitchenham", "maxwell", "sip")
OURS = "ef.Auto"
MODELS = {OURS: "auto", "Analogy": "analogy", "ATLM": "atlm", "LP4EE": "lp4ee", "Median productivity": "productivity"}
MEASURES = ("Log error", "Absolute error", "Interval score")


def regressors(frame: pl.DataFrame, features: list[str], folds: pl.Series) -> dict[str, np.ndarray]:
    """scikit-learn's estimates, each learnt from the log efforts of the other folds."""
    numbers = frame.select(features).select(pl.selectors.numeric())
    dummies = frame.select(features).to_dummies(pl.selectors.string()).drop(numbers.columns)
    logs = numbers.select(pl.col("size").log(), pl.exclude("size").log1p())
    scaled = logs.select(pl.all() / pl.all().std())
    peers = {
        "Ridge regression on logs": (RidgeCV(np.logspace(-2, 3, 16)), scaled.with_columns(dummies)),
        "A line through log size": (LinearRegression(), logs.select("size")),
        "Random forest": (RandomForestRegressor(min_samples_leaf=2, random_state=0), numbers.with_columns(dummies)),
    }
    target, cv = frame["effort"].log().to_numpy(), PredefinedSplit(folds)
    return {name: np.exp(cross_val_predict(peer, x.to_numpy(), target, cv=cv)) for name, (peer, x) in peers.items()}


def with_past_errors(results: pl.DataFrame) -> pl.DataFrame:
    """A peer's range: the 10th to 90th percentile of its errors in the other folds."""
    ratio = pl.col("effort") / pl.col("estimate")
    return pl.concat(
        results.filter(fold=fold).with_columns(
            (
                pl.col("estimate") * results.filter(pl.col("fold") != fold).select(ratio.quantile(q, "linear")).item()
            ).alias(end)
            for end, q in (("low", 0.1), ("high", 0.9))
        )
        for fold in results["fold"].unique()
    )


def complete(name: str) -> tuple[pl.DataFrame, list[str]]:
    """The rows with no gap, which the peers need, and the features."""
    history = ef.datasets.load(name)
    frame = history.select("project_id", "effort", *history.features).drop_nulls()
    return frame.gather_every(8 if name == "sip" else 1), history.features


def short_coverage(length: int) -> float:
    """How often the 80% range holds up to 50 other projects, over 20 random histories from each set."""
    held = []
    for frame, features in map(complete, SETS):
        for seed in range(20):
            rows = frame.sample(fraction=1, shuffle=True, seed=seed)
            found = rows.head(length).effort.estimate(rows.slice(length, 50), features)
            held.append(found["effort"].is_between(found["low"], found["high"]).mean())
    return float(np.mean(held))


def scores(name: str) -> pl.DataFrame:
    """A row for each model, with each measure over that of the peer that is best by it."""
    frame, features = complete(name)
    results = frame.effort.backtest(features, MODELS, cv="kfold", folds=10, repeats=2)
    runs = results.partition_by("model", "repeat")
    for ours in results.filter(model=OURS).partition_by("repeat"):
        rows = ours.select("project_id").join(frame, on="project_id", maintain_order="left")
        estimates = regressors(rows, features, ours["fold"])
        runs += [ours.with_columns(model=pl.lit(peer), estimate=figures) for peer, figures in estimates.items()]
    actual, estimate, low, high = (pl.col(column).log() for column in ("effort", "estimate", "low", "high"))
    measures = (
        (estimate - actual).abs(),
        (pl.col("estimate") - pl.col("effort")).abs(),
        high - low + 10 * (actual.clip(low, high) - actual).abs(),  # Winkler's, for an 80% range
    )
    return (
        pl.concat(run if run["model"][0] == OURS else with_past_errors(run) for run in runs)
        .group_by("model")
        .agg(
            *(measure.mean().alias(title) for title, measure in zip(MEASURES, measures, strict=True)),
            Coverage=actual.is_between(low, high).mean(),
        )
        .with_columns(pl.col(MEASURES) / pl.col(MEASURES).filter(pl.col("model") != OURS).min(), data=pl.lit(name))
    )


def main() -> None:
    warnings.simplefilter("ignore", ef.DataWarning)
    table = pl.concat(map(scores, SETS))
    overall = table.group_by("model").agg(
        pl.col(MEASURES).log().mean().exp(), pl.col("Coverage").mean(), pl.col("Log error").max().alias("Worst set")
    )
    with pl.Config(
        tbl_formatting="MARKDOWN",
        tbl_hide_column_data_types=True,
        tbl_hide_dataframe_shape=True,
        tbl_width_chars=200,
        float_precision=3,
    ):
        print(overall.sort("Log error"), table.filter(model=OURS).select("data", *MEASURES, "Coverage"), sep="\n\n")
    print("\nCoverage from short histories:", ", ".join(f"{short_coverage(n):.0%} from {n}" for n in (3, 5, 8)))


if __name__ == "__main__":
    main()
