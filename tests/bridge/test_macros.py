"""SQL gives what Polars gives."""

import inspect
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import duckdb
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import effortframe as ef
from effortframe.bridge import transfer
from effortframe.database import fetch
from effortframe.errors import quietly
from effortframe.imputation import IMPUTERS
from effortframe.models import MODELS
from effortframe.outliers import DETECTORS
from effortframe.spelling import for_sql
from effortframe.verbs import VERBS

FEATURES = ["size", "team_size", "language"]
SAMPLE = ef.datasets.sample(66).sample(fraction=1, shuffle=True, seed=1)
ODD = "Équipe \"x\"; DROP TABLE 'p'; -- $run {0}"
TABLES = {
    "past": SAMPLE.head(60),
    "bids": SAMPLE.tail(6).drop("effort"),
    "mixed": SAMPLE.tail(6).with_columns(finished=pl.int_range(6) < 2),
    "no_ids": SAMPLE.drop("project_id"),
    "few": SAMPLE.tail(5),
    "guessed": pl.DataFrame({"size_low": [100, 300], "size_high": [400, 350]}),
    "none": SAMPLE.clear(),
    "raw": SAMPLE.rename({"project_id": "Key", "size": "F P", "effort": "Effort"}),
    "odd": SAMPLE.with_columns(pl.col("project_id").cast(pl.String).str.zfill(3)).rename({"team_size": ODD}),
    "results": ef.backtest(SAMPLE, None, ["productivity", "regression"], cv="kfold", folds=3),
    "filled": ef.impute(SAMPLE, ["team_size"], "mean").effort.flag_outliers(),
    "estimated": ef.analogy(SAMPLE.head(60), SAMPLE.tail(6), budget=900, quantiles=0.7),
}
SPECS = {name: {"method": name, "column": "manager_estimate"} if name == "column" else name for name in MODELS}
ASKED = {"features": FEATURES, "new": "bids"}
CASES = [
    (
        "prepare",
        "raw",
        {"id": "key", "size": "F P", "categorical": ["team_size"], "ordinal": {"data_quality": [*"DCBA"]}},
    ),
    ("quality", "past", {}),
    ("quality", "odd", {"rules": {"big": "size > 100"}}),
    ("missingness", "past", {}),
    *(
        (verb, "past", {"features": FEATURES, "method": name})
        for name in IMPUTERS
        for verb in ("impute", "imputed_cells")
    ),
    ("impute", "past", {}),
    ("impute", "no_ids", {"features": FEATURES, "method": "pmm", "seed": 3, "m": 3}),
    ("impute", "bids", {"features": FEATURES, "method": {"method": "knn", "k": 3}, "donors": "past", "by": "platform"}),
    ("impute", "filled", {"features": "language", "method": "random"}),
    ("impute", "odd", {"features": ["size", ODD], "method": "knn"}),
    ("impute", "none", {"features": FEATURES}),
    ("imputed_cells", "odd", {"features": ["size", ODD], "method": "knn"}),
    ("imputed_cells", "no_ids", {"features": ["size", "language"], "method": "knn", "donors": "odd"}),
    ("ampute", "past", {"features": FEATURES, "share": 0.3, "mechanism": "mar", "seed": 2}),
    ("compare_imputers", "past", {"features": FEATURES, "methods": ["mean", "listwise"], "repeats": 1}),
    *((verb, "past", {"method": name}) for name in DETECTORS for verb in ("flag_outliers", "drop_outliers")),
    ("flag_outliers", "filled", {"features": FEATURES, "log": False, "by": "development_type"}),
    ("flag_outliers", "none", {}),
    ("mantel_test", "past", {"permutations": 99}),
    *(("estimate", "past", {**ASKED, "model": spec}) for spec in SPECS.values()),
    ("estimate", "past", {**ASKED, "level": 0.5, "budget": "manager_estimate", "quantiles": [0.8, 0.925]}),
    ("estimate", "past", {"new": "estimated"}),
    ("estimate", "past", {"new": "none"}),
    ("analogy", "past", {**ASKED, "k": 4, "trim": None, "weights": {"size": 2.5}}),
    ("analogues", "past", {**ASKED, "top": 3}),
    ("analogues", "past", {**ASKED, "rest": True, "label": "language"}),
    ("rank_features", "past", {"candidates": ["language"], "folds": 2}),
    ("estimate", "none", {**ASKED, "others": "past"}),
    ("estimate", "few", {"new": "guessed", "others": "past"}),
    ("portfolio", "few", {"new": "guessed", "others": "past"}),
    ("explain", "few", {"new": "guessed"}),
    ("what_if", "past", {**ASKED, "vary": {"size": [100, 200], "language": ["Java", "COBOL"]}}),
    ("analogues", "odd", {"new": "no_ids", "model": "analogy"}),
    ("explain", "past", ASKED),
    ("portfolio", "past", {**ASKED, "model": "regression", "budget": 9000, "quantiles": 0.75}),
    ("portfolio", "past", {"new": "mixed", "by": "platform", "total": True, "budget": "manager_estimate"}),
    ("portfolio", "odd", {"new": "odd", "model": "regression", "by": [ODD, "platform"]}),
    ("portfolio", "past", {"new": "mixed"}),
    ("forecast", "past", {"backlog": "bids", "start": date(2024, 1, 1), "deadline": date(2025, 1, 1), "budget": 9000}),
    (
        "forecast",
        "past",
        {"backlog": "mixed", "start": date(2024, 1, 1), "capacity": 400, "working_days": ["mon", "sat"]}
        | {"holidays": [date(2024, 1, 6)], "allowance": 0.2},
    ),
    ("schedule", "past", {**ASKED, "deadline": 200, "budget": "manager_estimate"}),
    ("schedule", "past", {"new": "bids", "deadline": date(2030, 1, 1)}),
    ("backtest", "past", {"models": "regression", "totals": "1y"}),
    ("backtest", "past", {"models": "regression", "totals": "industry", "cv": "loo"}),
    ("backtest", "past", {"models": "regression", "outcome": "duration", "folds": 2}),
    ("productivity", "past", {}),
    ("productivity", "odd", {"by": ["platform", ODD], "min_count": 2}),
    ("productivity", "past", {"by": "platform", "bids": "bids", "bid": "manager_estimate"}),
    ("fit", "past", {"features": FEATURES, "model": "regression"}),
    ("backtest", "past", {"features": FEATURES, "models": SPECS, "folds": 2}),
    ("backtest", "odd", {"models": ["analogy", "atlm"], "cv": "halves", "repeats": 2, "group": "industry"}),
    ("score", "results", {}),
    ("score", "results", {"by": ["fold", "model"]}),
    ("score", "estimated", {}),
    ("compare", "results", {"baseline": "regression", "metric": "mre"}),
]


@pytest.fixture(scope="module")
def sql():
    with ef.connect() as repo:
        for name, frame in TABLES.items():
            repo.sql(f'CREATE TABLE "{name}" AS FROM frame', frame=frame)
        yield repo.sql


def parameters(sql, macro):
    return sql("SELECT parameters FROM duckdb_functions() WHERE function_name = ?", [macro]).item().to_list()


@pytest.mark.parametrize(("verb", "source", "options"), CASES, ids=lambda value: str(value)[:70])
def test_sql_equals_polars(sql, verb, source, options):
    arguments = {name: TABLES[value] if name in VERBS[verb].tables else value for name, value in options.items()}
    with quietly() as polars_warnings:
        expected = VERBS[verb].table(getattr(ef, verb)(TABLES[source], **arguments))
    own = parameters(sql, verb)
    given = {name: value for name, value in options.items() if name in own}
    given["options"] = {name: value for name, value in options.items() if name not in own} or None
    named = ", ".join(f'"{name}" := ?' for name in given)
    with quietly() as sql_warnings:
        found = sql(f"FROM {verb}('{source}', {named})", list(given.values()))
    assert_frame_equal(found, expected, rel_tol=1e-12)
    assert set(map(str, sql_warnings)) == {warning.worded(for_sql) for warning in polars_warnings}


@pytest.mark.parametrize("verb", VERBS)
def test_every_verb_has_a_tested_macro_with_its_argument_order(sql, verb):
    assert verb in {"save", *(case[0] for case in CASES)}  # it writes a file: see test_saving.py
    python = list(inspect.signature(getattr(ef, verb)).parameters.values())[1:]
    positional = [parameter.name for parameter in python if parameter.kind == parameter.POSITIONAL_OR_KEYWORD]
    assert parameters(sql, verb)[1 : 1 + len(positional)] == positional


def test_macros_chain_through_ctes(sql):
    found = sql("""
        WITH filled AS (FROM impute('past', features := ['size', 'team_size'], method := 'knn')),
             kept   AS (FROM flag_outliers('filled', features := ['size'], method := 'cooks') WHERE NOT is_outlier)
        FROM estimate('kept', 'bids', features := ['size', 'team_size'], model := 'analogy', options := {k: 5})""")
    kept = ef.impute(TABLES["past"], FEATURES[:2], "knn").effort.drop_outliers()
    assert_frame_equal(found, ef.analogy(kept, TABLES["bids"], FEATURES[:2], k=5))


def test_order_holds_across_threads_and_row_groups(sql):
    large = ef.datasets.sample(260_000).select("project_id", "size", "effort", "team_size").reverse()
    found = sql("CREATE TEMP TABLE large AS FROM frame; FROM impute('large', 'team_size', 'sequential')", frame=large)
    assert_frame_equal(found, ef.impute(large, "team_size", "sequential"))
    assert_frame_equal(sql("FROM drop_outliers('large')"), ef.drop_outliers(large))


def test_column_types(sql):
    sql("""CREATE TEMP TABLE typed AS SELECT
        project_id::SMALLINT AS project_id, effort::DECIMAL(9, 1) AS effort, size::INTEGER AS size,
        team_experience::DECIMAL(4, 1) AS years, team_size > 4 AS large, if(size % 5 = 0, NULL, start_date) AS signed,
        if(size % 7 = 0, NULL, data_quality)::ENUM('D', 'C', 'B', 'A') AS rating FROM past""")
    typed = sql("FROM typed")
    assert typed.schema["rating"] == pl.Enum([*"DCBA"])
    assert isinstance(typed["signed"].min(), date)
    assert_frame_equal(sql("FROM impute('typed', method := 'knn')"), ef.impute(typed, method="knn"))
    assert_frame_equal(
        sql("FROM productivity('typed', ['rating', 'large'])"), ef.productivity(typed, ["rating", "large"])
    )
    assert_frame_equal(sql("FROM analogues('typed', 'typed', ['years'])"), ef.analogues(typed, typed, ["years"]))


@pytest.mark.parametrize("name", ["my table", 'a"b', "it's; DROP TABLE past", "é", "select"])
def test_table_names_stay_text(sql, name):
    assert sql("FROM flag_outliers(?)", [name], **{name: TABLES["past"]}).height == 60


def test_a_newly_registered_method_needs_no_sql(sql, monkeypatch):
    @dataclass(frozen=True, kw_only=True)
    class Mine(IMPUTERS["median"]):
        flavour: int = 0

    monkeypatch.setitem(IMPUTERS._classes, "mine", "central.Mine")
    monkeypatch.setattr("effortframe.imputation.central.Mine", Mine, raising=False)
    found = sql("FROM impute('past', 'team_size', 'mine', options := {flavour: 1})")
    assert_frame_equal(found, ef.impute(TABLES["past"], "team_size", "median"))


def test_the_other_tables_of_missingness(sql):
    expected = ef.missingness(TABLES["past"], FEATURES)
    assert_frame_equal(sql("FROM missingness_patterns('past', ?)", [FEATURES]), expected.patterns)
    summary = sql("FROM missingness_summary('past', ?)", [FEATURES]).row(0, named=True)
    assert summary.pop("little_p_value") == expected.little.p_value
    assert summary == {name: getattr(expected, name) for name in summary}


@pytest.mark.parametrize("verb", ["impute", "flag_outliers", "backtest", "productivity"])
def test_a_verbs_error_arrives_unchanged(sql, verb):
    with pytest.raises(ef.DataError, match="Did you mean 'team_size'") as expected:
        getattr(ef, verb)(TABLES["past"], ["team_sise"])
    with pytest.raises(ef.DataError) as found:
        sql(f"FROM {verb}('past', ['team_sise'])")
    assert str(found.value) == str(expected.value)


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("FROM estimate('past', 'bids', model := 'analogy', options := {kk: 1})", "no analogy option 'kk'"),
        ("FROM score('results', options := {k: 1})", "no score option 'k'"),
        ("FROM impute('past', seed := 1, options := {seed: 2})", "given twice"),
        ("FROM impute('past', options := 5)", "must be a struct"),
        ("FROM impute(NULL)", "name of a table"),
        ("FROM impute('pats')", "pats"),
        ("FROM backtest('past', models := [{method: 'analogy', trim: 2}, {method: 'analogy'}])", "same fields"),
        ("WITH b AS (SELECT *, 'x' AS Notes FROM bids) FROM estimate('past', 'b')", "Rename yours"),
        ("WITH b AS (SELECT *, 1 AS p50 FROM bids) FROM estimate('past', 'b')", "Rename yours"),
        ("WITH b AS (SELECT *, 1 AS expected FROM bids) FROM estimate('past', 'b')", "already has"),
        ("SELECT sa([1, 2], [1])", "two lists of one length"),
    ],
)
def test_mistakes_are_explained(sql, query, message):
    with pytest.raises(ef.DataError, match=message):
        sql(query)


def test_warnings_point_at_the_caller(sql):
    with pytest.warns(ef.DataWarning, match="Listwise deletion dropped") as caught:
        sql("FROM impute('past', 'team_size', 'listwise')")
    assert [warning.filename for warning in caught] == [__file__]


def test_metric_macros_equal_score(sql):
    pairs = ["mae", "mdae", "mmre", "mdmre", "mmer", "mdmer", "mbre", "mdbre", "bias", "log_error"]
    found = sql(f"""
        SELECT model, {", ".join(f"{name}(effort, estimate) AS {name}" for name in pairs)},
            pred(effort, estimate, 0.25) AS pred25, coverage(effort, low, high) AS coverage,
            sa(list(effort), list(estimate)) AS sa
        FROM results GROUP BY model ORDER BY model""")
    assert_frame_equal(found, ef.score(TABLES["results"]).select(found.columns), rel_tol=1e-12)
    assert sql("SELECT bre(100, NULL), mre('NaN'::DOUBLE, 1), covered(9, NULL, 5)").row(0) == (None, None, None)


def test_list_functions(sql):
    z, trimmed, plain, one, two, nothing = sql("""
        SELECT robust_z(x), filtered_mean(x), filtered_mean(x, NULL), wilcoxon([1, 2, 3, 4, 5]),
            wilcoxon([2, 3, 4, 5, 6, NULL], [1, 1, 1, 1, 1, 1]), robust_z(NULL)
        FROM (SELECT [90, 100, NULL, 110, 120, 500] AS x)""").row(0)
    assert z == pytest.approx([-1.349, -0.6745, None, 0, 0.6745, 26.305], abs=1e-3)
    assert (trimmed, plain, one, two, nothing) == (105, 184, 2 / 32, 2 / 32, None)


def test_install_twice_on_two_connections_writes_nothing(tmp_path):
    with duckdb.connect(tmp_path / "own.duckdb") as first, duckdb.connect(tmp_path / "own.duckdb") as second:
        first.execute("CREATE TABLE own AS SELECT i AS size, i * 9 + i % 3 AS effort FROM range(1, 20) t(i)")
        for connection in (first, first, second):
            ef.install(connection)
        first.close()
        assert_frame_equal(fetch(second, "FROM flag_outliers('own')"), ef.flag_outliers(fetch(second, "FROM own")))
        with pytest.raises(duckdb.Error, match="Did you mean 'size'"):
            second.execute("FROM flag_outliers('own', 'sise')").fetchall()
    with duckdb.connect(tmp_path / "own.duckdb", read_only=True) as again:
        assert fetch(again, "FROM duckdb_functions() WHERE database_name = 'own'").is_empty()
        ef.install(again)
        assert again.execute("SELECT n FROM productivity('own')").fetchall() == [(19,)]


@pytest.mark.parametrize("verb", ["flag_outliers", "drop_outliers", "prepare"])
def test_a_limit_stops_a_macro_of_several_chunks(verb):
    history = ef.datasets.sample(5000)
    with ef.connect() as repo:
        first = repo.sql(f"SELECT project_id FROM {verb}('history') LIMIT 3 OFFSET 2100", history=history)
    assert first["project_id"].equals(getattr(ef, verb)(history)["project_id"][2100:2103])


def test_prepare_finds_spaced_role_names():
    table = pl.DataFrame({"Project ID": [1], "Size": [2], "Start Date": [date(2024, 1, 31)]})
    with ef.connect() as repo:
        assert_frame_equal(repo.sql("FROM prepare('t')", t=table), ef.prepare(table))
        with pytest.raises(ef.DataError, match="'Project ID' cannot be told"):
            repo.sql("FROM prepare('t')", t=table.with_columns(project_id=7))


def test_a_column_named_like_a_pattern_is_rewritten():
    table = pl.DataFrame({"size": range(1, 21), "^x$": range(20)})
    with ef.connect() as repo:
        assert repo.sql("FROM ampute('t')", t=table).rows() == ef.ampute(table).rows()


def test_an_untyped_column_cannot_take_levels():
    query = "WITH n AS (SELECT 3 AS size, NULL AS language) FROM impute('n', ['size', 'language'], donors := 'past')"
    with ef.connect() as repo, pytest.raises(ef.DataError, match=r"'language'.*Cast it to VARCHAR"):
        repo.sql(query, past=ef.datasets.sample(30))


@pytest.mark.parametrize("query", ["prepare('past')", "quality('past')", "estimate('past', 'bids', ['language'])"])
def test_columns_that_a_verb_does_not_read_stay_in_the_database(sql, query, monkeypatch):
    sent, unpack = set(), transfer.unpack
    monkeypatch.setattr(transfer, "unpack", lambda *table: sent.update(table[1][0][0]) or unpack(*table))
    assert "industry" in sql(f"FROM {query}").columns
    assert "size" in sent
    assert not sent & {"industry", "platform"}


@pytest.mark.parametrize("query", ["SELECT count(*) FROM {}", "FROM {} LIMIT 1", "FROM {} WHERE size > 9"])
def test_prepare_checks_every_row_whatever_is_asked_of_it(sql, query):
    with pytest.raises(ef.DataError, match="size must be"):
        sql("WITH t AS (SELECT 4999 - i AS size FROM range(5000) r(i)) " + query.format("prepare('t')"))


def test_fit_needs_no_model(sql):
    assert_frame_equal(sql("FROM fit('past')"), ef.fit(TABLES["past"], model="regression").coefficients)


@pytest.mark.parametrize("options", [{}, {"effort": "story_points"}, {"size": "original_estimate"}])
def test_a_trackers_preset_on_overlapping_exports_that_duckdb_read(options):
    path = str(Path(__file__).parents[2] / "examples" / "jira.csv")
    expected = ef.prepare(ef.read(path), preset="jira", **options).drop("Updated")
    named = "".join(f", {name} := '{value}'" for name, value in options.items())
    with ef.connect() as repo:
        repo.sql("CREATE TABLE export AS FROM read_csv($1) UNION ALL (FROM read_csv($1) LIMIT 50)", [path])
        found = repo.sql(f"FROM prepare('export', preset := 'jira'{named})").drop("Updated")
    assert_frame_equal(found, expected, check_column_order=False)


@pytest.mark.parametrize("column", ["closed", "finish_date"])
def test_prepare_says_what_is_finished(sql, column):
    table = TABLES["past"].with_columns(closed=pl.col("size") > 100)
    found = sql("FROM prepare('t', finished := ?)", [column], t=table)
    assert found["finished"].equals(ef.prepare(table, finished=column)["finished"])


def test_names_match_whatever_their_separators(sql):
    table = TABLES["past"].rename({"team_size": "Team Size", "start_date": "start-date", "size": "F P"})
    assert_frame_equal(sql("FROM prepare('t', size := 'f_p')", t=table), ef.prepare(table, size="f_p"))
    assert_frame_equal(sql("FROM impute('t', 'team_size', 'mean')", t=table), ef.impute(table, "team_size", "mean"))


@pytest.mark.parametrize("times", ["('1d 2h'), ('30m')", "(TIME '10:00:00'), (TIME '00:30:00')"])
def test_prepare_turns_durations_into_hours(times):
    with ef.connect() as repo:
        repo.sql(f'CREATE TABLE logged AS FROM (VALUES {times}) AS t ("Time spent")')
        hours = repo.sql("FROM prepare('logged', effort := 'Time spent', hours_per_day := 8)")
        assert hours.to_dict(as_series=False) == {"effort": [10, 0.5]}
        with pytest.raises(ef.DataError, match="hours_per_day := 8"):
            repo.sql("FROM prepare('logged', effort := 'Time spent')")
