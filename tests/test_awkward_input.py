"""Awkward histories give a right result or a `DataError`, with every method: never a crash or a NaN."""

import numpy as np
import polars as pl
import pytest

import effortframe as ef
from effortframe.imputation import IMPUTERS
from effortframe.imputation.distances import METRICS
from effortframe.models import MODELS
from effortframe.outliers import DETECTORS

pytestmark = pytest.mark.filterwarnings("ignore::effortframe.DataWarning")

BASE = ef.datasets.sample(30, seed=1, gaps=0).select(
    "project_id", "effort", "size", "language", "team_size", "complexity"
)
ROW = pl.int_range(pl.len())
WIDE = {f"x{index}": np.random.default_rng(index).random(8) for index in range(12)}

CASES = {
    **{f"{n} rows": BASE.head(n) for n in (1, 2, 3, 5)},
    "constant column": BASE.with_columns(team_size=4),
    "constant size": BASE.with_columns(size=100),
    "everything constant": BASE.with_columns(size=100, effort=900, language=pl.lit("C"), team_size=4, complexity=2),
    "equal efforts": BASE.with_columns(effort=900),
    "an exact power law": BASE.with_columns(effort=pl.col("size") ** 1.25 * 7),
    "duplicate column": BASE.with_columns(twin="team_size"),
    "collinear columns": BASE.with_columns(total=pl.col("team_size") + pl.col("complexity")),
    "duplicate rows": pl.concat([BASE.head(4)] * 8).with_columns(project_id=ROW),
    "more columns than rows": BASE.head(8).with_columns(**WIDE),
    "no complete case": BASE.with_columns(
        pl.when(ROW % 2 == 0).then("team_size"), pl.when(ROW % 2 == 1).then("complexity")
    ),
    "all-null row": BASE.with_columns(pl.when(ROW != 3).then(pl.col("size", "language", "team_size", "complexity"))),
    "one value in a column": BASE.with_columns(pl.when(ROW == 3).then(pl.col("team_size", "language"))),
    "one-member categories": BASE.with_columns(language=pl.format("L{}", ROW)),
    "huge and offset": BASE.with_columns(pl.col("team_size") * 1e9, pl.col("complexity") + 1e9),
    "negative and zero": BASE.with_columns(pl.col("team_size") - 5.5, pl.col("complexity") // 4),
    "other types": BASE.with_columns(
        pl.col("language").cast(pl.Categorical),
        pl.col("team_size").cast(pl.Decimal(9, 2)),
        flag=pl.col("complexity") > 3,
        day=pl.date(2020, 1, 1) + pl.duration(days=ROW),
    ),
    "awkward names": BASE.rename({"language": "^a.*$", "team_size": "distance", "complexity": "x"}),
}
cases = pytest.mark.parametrize("history", CASES.values(), ids=CASES)


def with_gap(frame):
    return frame.with_columns(
        frame[name].clone().scatter([0], None) if frame[name].dtype != pl.Categorical else frame[name]
        for name in frame.columns[3:5]
    )


@cases
def test_imputers_fill_everything(history):
    features = history.columns[2:]
    new = with_gap(history.head(2))
    for method in [
        *(name for name in IMPUTERS if name != "listwise"),
        *({"method": "knn", "metric": name} for name in METRICS),
    ]:
        for filled in (history.effort.impute(features, method), new.effort.impute(features, method, donors=history)):
            for column in map(filled.get_column, features):
                assert not column.has_nulls(), method
                assert column.dtype != pl.Float64 or column.is_finite().all(), method


@cases
def test_outlier_methods_give_a_score_or_a_reason(history):
    for method in DETECTORS:
        flagged = history.effort.flag_outliers(history.columns[2:], method)
        assert (
            flagged["outlier_score"].is_finite().fill_null(False) | flagged["outlier_reason"].is_not_null()
        ).all(), method


@cases
def test_models_estimate(history):
    new = with_gap(history.head(3)).drop("effort", "project_id")
    extras = [ef.Regression(select="stepwise"), ef.Regression(missing="fiml"), ef.Analogy(select="mantel")]
    for model in [*(MODELS.create(name) for name in MODELS if name != "column"), *extras]:
        if history.height == 1 and isinstance(model, ef.Regression):
            with pytest.raises(ef.DataError, match="at least 2"):
                history.effort.fit(history.columns[2:], model)
            continue
        fitted = history.effort.fit(history.columns[2:], model)
        for figures in (
            fitted.estimate(new, budget=1000),
            fitted.portfolio(new, budget=1000) if model.name == "auto" else None,
        ):
            if figures is not None:
                assert (figures["estimate"].is_finite() & (figures["estimate"] > 0)).fill_null(False).all(), model
                assert figures["high"].is_finite().all(), model
        assert fitted.explain(new)["factor"].is_finite().all(), model


@cases
def test_missingness_describes(history):
    assert "Recommended" in str(history.effort.missingness())


@pytest.mark.parametrize("model", ["auto", "analogy", "productivity"])
def test_a_history_of_one_scales_by_size(model):
    history = pl.DataFrame({"size": [100], "effort": [800]})
    assert history.effort.estimate(pl.DataFrame({"size": [250]}), model=model)["estimate"].item() == pytest.approx(2000)


def test_no_new_projects_give_an_empty_answer():
    assert BASE.effort.estimate(BASE.clear()).columns[-5:] == ["estimate", "low", "high", "expected", "notes"]
    assert BASE.effort.analogues(BASE.clear()).height == 0
    assert BASE.clear().effort.flag_outliers().height == 0
    assert BASE.clear().effort.impute().height == 0


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: BASE.clear().effort.estimate(BASE), "history is empty"),
        (lambda: BASE.with_columns(effort=None).effort.estimate(BASE), "no finished project with an effort"),
        (
            lambda: BASE.with_columns(team_size=None).effort.estimate(BASE, ["size", "team_size"]),
            "no values in 'team_size'",
        ),
        (lambda: BASE.with_columns(team_size=None).effort.impute(["size", "team_size"]), "no values in 'team_size'"),
        (lambda: BASE.effort.estimate(BASE, ["size", "langauge"]), "Did you mean 'language'"),
        (lambda: BASE.effort.estimate(BASE.drop("language"), ["language"]), "no column 'language'"),
        (lambda: BASE.drop("size").effort.analogy(BASE), r"prepare\(size="),
        (lambda: BASE.effort.estimate(BASE, ["size", "effort"]), "'effort' cannot be a feature"),
        (lambda: BASE.effort.estimate(BASE, model="analogie"), "Did you mean 'analogy'"),
        (lambda: BASE.effort.estimate(BASE, model=ef.Auto), r"ef.Auto\(\)"),
        (lambda: BASE.effort.estimate(BASE, pl.col("size").log()), "computes something"),
        (lambda: BASE.effort.estimate(BASE, pl.col("sise")), "sise"),
        (lambda: BASE.effort.estimate(BASE, level=80), "between 0 and 1"),
        (lambda: BASE.effort.estimate(BASE.to_dicts()), "must be a Polars DataFrame"),
        (lambda: BASE.effort.impute(method="knm"), "Did you mean 'knn'"),
        (lambda: BASE.effort.impute(method="knn", metric="manhatan"), "Did you mean 'manhattan'"),
        (lambda: BASE.effort.impute(method="knn", metrc="cosine"), "Did you mean 'metric'"),
        (lambda: BASE.effort.flag_outliers(method="cook"), "Did you mean 'cooks'"),
        (lambda: BASE.effort.analogy(BASE, k=0), "at least 1"),
        (lambda: BASE.effort.analogy(BASE, k=99), "more than the 30 projects"),
        (lambda: BASE.effort.analogy(BASE, weights={"sise": 2}), "Did you mean 'size'"),
    ],
)
def test_errors_say_how_to_mend(call, message):
    with pytest.raises(ef.DataError, match=message):
        call()
