"""python -m benchmarks.robustness: the defaults on public data that has been spoilt on purpose."""

import warnings
from collections import defaultdict

import numpy as np
import polars as pl

import effortframe as ef

SETS = ("albrecht", "china", "cocomo81", "desharnais", "kemerer", "kitchenham", "maxwell")


def hidden(frame: pl.DataFrame, columns: list[str], rng: np.random.Generator) -> pl.DataFrame:
    return frame.with_columns(frame[name].set(pl.Series(rng.random(frame.height) < 0.2), None) for name in columns)


def estimates(frame: pl.DataFrame, features: list[str]) -> dict[str, float]:
    """Log errors over 4 x 10 folds, relative to the unspoilt data; and how often a fold's total was in its range."""
    results, held = defaultdict(list), []
    for repeat in range(4):
        rng = np.random.default_rng(repeat)
        folds, gappy = rng.permutation(frame.height) % 10, hidden(frame, features[1:], rng)
        for own in (pl.Series(folds == fold) for fold in range(10)):
            history, new = frame.filter(~own), frame.filter(own)
            tenfold = pl.Series(np.where(rng.permutation(history.height) < round(0.05 * history.height), 10, 1))
            results["clean"].append(history.effort.estimate(new, features))
            results["5% tenfold"].append(
                history.with_columns(pl.col("effort") * tenfold).effort.estimate(new, features)
            )
            for method in ("auto", "mean", "listwise"):
                try:
                    results[f"gaps, {method}"].append(
                        gappy.filter(~own).effort.estimate(gappy.filter(own), features, ef.Auto(impute=method))
                    )
                except ef.DataError:  # no complete case: size alone is then all that listwise deletion leaves
                    results[f"gaps, {method}"].append(gappy.filter(~own).effort.estimate(gappy.filter(own)))
            if repeat == 0:
                total = history.effort.portfolio(new, features)
                held.append(total["low"].item() <= new["effort"].sum() <= total["high"].item())
    errors = {name: pl.concat(parts).effort.score()["log_error"].item() for name, parts in results.items()}
    return {name: error / errors["clean"] for name, error in errors.items() if name != "clean"} | {
        "totals held": float(np.mean(held))
    }


def categories(frame: pl.DataFrame, features: list[str]) -> dict[str, float]:
    """The share of hidden categories that come back wrong."""
    columns, wrong = [name for name in features if frame[name].dtype == pl.String], defaultdict(list)
    for seed in range(max(2, 3_000 // frame.height) if columns else 0):
        gappy = hidden(frame, columns, np.random.default_rng(seed))
        for method in ("auto", "mean", "knn"):
            filled = gappy.effort.impute(features, method)
            wrong[method] += [(filled[name] != frame[name]).filter(gappy[name].is_null()) for name in columns]
    return {method: float(np.concatenate(parts).mean()) for method, parts in wrong.items()}


def main() -> None:
    warnings.simplefilter("ignore", ef.DataWarning)
    for measure, names in ((estimates, SETS), (categories, (*SETS, "sip"))):
        rows = []
        for name in names:
            history = ef.datasets.load(name)
            if figures := measure(history.select("effort", *history.features).drop_nulls(), history.features):
                rows.append({"data": name, **figures})
        table = pl.DataFrame(rows)
        with pl.Config(tbl_rows=-1, float_precision=3):
            print(table, table.drop("data").mean(), sep="\n")


if __name__ == "__main__":
    main()
