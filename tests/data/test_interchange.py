import inspect
from datetime import date

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from polars.testing import assert_frame_equal

import effortframe as ef
from effortframe.data.names import eager
from effortframe.verbs import VERBS

pytestmark = pytest.mark.filterwarnings("ignore::effortframe.DataWarning")

FEATURES = ["size", "language", "team_size"]
FRAME = ef.datasets.sample(44).select("project_id", "effort", "start_date", "finish_date", *FEATURES)
HISTORY, NEW = FRAME.head(40), FRAME.tail(4).drop("effort", "start_date", "finish_date")
KINDS = {
    "pandas": lambda frame: frame.to_pandas(),
    "arrow": lambda frame: frame.to_arrow(),
    "duckdb": lambda frame: duckdb.from_arrow(frame.to_arrow()),
    "stream": lambda frame: frame.to_arrow().to_reader(),  # which can be read only once
}
REQUIRED = {"vary": {"team_size": [2, 9]}, "start": date(2030, 1, 1), "candidates": FEATURES, "capacity": 500}


def assert_same(found, expected):
    """pandas has no dates, and no integers with gaps."""
    assert_frame_equal(found.cast(expected.schema), expected)


@pytest.mark.parametrize("name", VERBS)
def test_every_verb_takes_every_kind(name, tmp_path):
    verb = VERBS[name]
    first = HISTORY
    if "results" in inspect.signature(verb.function).parameters:
        first = ef.backtest(HISTORY, None, ["productivity", "regression"], cv="kfold", folds=2)
    given = REQUIRED | {
        "path": tmp_path / "bid.efm",
        "features": FEATURES,
        "model": "regression" if name == "fit" else "analogy",
        "models": "atlm",
    }
    given |= {"methods": ["mean"], "repeats": 1, "folds": 2} if name in ("compare_imputers", "backtest") else {}
    options = {option: value for option, value in given.items() if option in verb.parameters and name != "prepare"}

    def run(kind):
        return verb.table(verb.function(kind(first), **({verb.new: kind(NEW)} if verb.new else {}), **options))

    expected = run(lambda frame: frame)
    for kind in ("pandas", "duckdb", "stream"):
        assert_same(run(KINDS[kind]), expected)


@pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS)
def test_fitted_models_and_repositories_take_them(kind, tmp_path):
    fitted = ef.fit(HISTORY, FEATURES)
    for method in (fitted.estimate, fitted.explain, fitted.analogues, fitted.portfolio):
        assert_same(method(kind(NEW)), method(NEW))
    with ef.connect(tmp_path / "team.duckdb", write=True) as repo:
        repo.load(kind(HISTORY))
        assert repo.record(kind(fitted.estimate(NEW)), history=kind(HISTORY))
        counts = repo.sql("SELECT (SELECT count(team_size) FROM projects), (SELECT count(*) FROM bids)", bids=kind(NEW))
    assert counts.row(0) == (HISTORY["team_size"].count(), 4)


@pytest.mark.parametrize(
    "column",
    [
        pd.Series([1.5, np.nan]),
        pd.Series([1, pd.NA], dtype="Int64"),
        pd.Series([True, pd.NA], dtype="boolean"),
        pd.Series(["a", None]),
        *(pd.Series(["a", gap], dtype=object) for gap in (np.nan, pd.NA, pd.NaT, None)),
        pd.Series(pd.to_datetime(["2024-01-01", None])),
        pd.Series(pd.PeriodIndex(["2024-01", None], freq="M")),
        pd.Series([1.0, np.nan], dtype="Sparse[float]"),
        pd.Series([["a"], np.nan]),
        pd.Series(["a", None], dtype="category"),
        pd.Series([2, None], dtype="category"),
        pd.cut(pd.Series([2, None]), [0, 5]),
    ],
    ids=lambda column: str(column.dtype),
)
def test_each_gap_of_pandas_is_a_null(column):
    assert eager(pd.DataFrame({"x": column}))["x"].is_null().to_list() == [False, True]


def test_categoricals_stay_categories_and_keep_their_order():
    frame = HISTORY.to_pandas().assign(
        site=pd.Categorical([10, 30] * 20), risk=pd.Categorical(["high", "low"] * 20, ["low", "high"], ordered=True)
    )
    assert ef.fit(frame, ["site", "risk"]).summary()["kinds"] == {"site": "category", "risk": "category"}
    assert ef.prepare(frame, ordinal=["risk"])["risk"].head(2).to_list() == [2, 1]
    assert eager(frame).select("site", "risk").dtypes == [pl.Categorical, pl.Enum(["low", "high"])]
    assert eager(duckdb.sql("SELECT 'a'::ENUM('z', 'a') AS x"))["x"].dtype == pl.Enum(["z", "a"])


def test_a_named_index_is_a_column_and_any_other_is_not():
    frame = pd.DataFrame({"project_id": [1, 2, 3], "site": list("abc"), 2024: [5, 6, 7]})
    for indexed in (frame.set_index("project_id"), frame.set_index(["project_id", "site"]), frame.set_axis([9, 4, 4])):
        assert eager(indexed).to_dict(as_series=False) == {
            "project_id": [1, 2, 3],
            "site": list("abc"),
            "2024": [5, 6, 7],
        }
    assert eager(frame.set_index("project_id", drop=False)).width == 3


def test_text_among_numbers_is_reported_by_project():
    frame = HISTORY.to_pandas().astype({"size": object})
    frame.loc[3, "size"] = "about 40"
    with pytest.raises(ef.DataError, match="about 40") as caught:
        ef.fit(frame)
    assert caught.value.ids == (HISTORY["project_id"][3],)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), "more than one column named 'a'"),
        (pa.table([[1], [2]], names=["a", "a"]), "more than one column named 'a'"),
        (pd.Series([1, 2]), "a Series, cannot be read as a table"),
        (np.ones((2, 2)), "got ndarray"),
    ],
)
def test_what_is_no_table_is_refused(table, message):
    with pytest.raises(ef.DataError, match=message):
        ef.fit(table)
