import gzip
import json
import os
import shutil
import subprocess
import sys
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from pathlib import Path

import duckdb
import polars as pl
import pytest

import effortframe as ef
from effortframe.repository import format

PLAIN_CLIENT = """
import duckdb, json, sys
connection = duckdb.connect(sys.argv[1], read_only=True)
names = connection.execute("SELECT table_name FROM information_schema.tables").fetchall()
queries = ["FROM " + name for (name,) in names] + sys.argv[2:]
rows = {query: connection.execute(f"SELECT COLUMNS(*)::VARCHAR FROM ({query})").fetchall() for query in queries}
print(json.dumps([duckdb.__version__, rows]))
"""
MOMENT = datetime(2024, 3, 1, 12, tzinfo=UTC)
ZONED = pl.Datetime("ns", "Europe/Paris")
WHOLE = [getattr(pl, f"{sign}Int{bits}") for sign in ("", "U") for bits in (8, 16, 32, 64, 128)]
VALUES = [
    *((7, kind) for kind in WHOLE),
    *((1.5, kind) for kind in (pl.Float16, pl.Float32, pl.Float64)),
    *(("a", kind) for kind in (pl.String, pl.Categorical, pl.Enum(["a"]))),
    *((MOMENT, pl.Datetime(unit, "UTC")) for unit in ("ms", "us", "ns")),
    *((MOMENT.replace(tzinfo=None), pl.Datetime(unit)) for unit in ("ms", "us", "ns")),
    (2**100 + 1, pl.Int128),
    (Decimal("1.25"), pl.Decimal(10, 2)),
    (True, pl.Boolean),
    (b"\xff", pl.Binary),
    (None, pl.Null),
    (MOMENT.date(), pl.Date),
    (MOMENT.time(), pl.Time),
    ([], pl.List(pl.Null)),
    (["a"], pl.List(pl.Enum(["a"]))),
    ([MOMENT], pl.List(ZONED)),
    ([1, 2], pl.Array(pl.Int128, 2)),
    ({"at": MOMENT}, pl.Struct({"at": ZONED})),
    ({1: MOMENT}, pl.Map(pl.Int64, ZONED)),
]
EVERY_TYPE = pl.DataFrame([pl.Series(f"{n} {kind}", [value], kind) for n, (value, kind) in enumerate(VALUES)])
REFUSED = [
    pl.Series("a\0b", [1]),
    pl.Series("huge", [2**128 - 1], pl.UInt128),
    pl.Series("never", [2**31 - 1], pl.Int32).cast(pl.Date),
    pl.Series("span", [timedelta(1)]),
    pl.Series("spans", [[timedelta(1)]]),
    pl.Series("thing", [object()], pl.Object),
    pl.Series("own", [1], pl.Extension("own", pl.Int64)),
]
STRICT = "SELECT project_id FROM quality_projects('strict')"
METRICS = (
    "SELECT mmre(effort, 150), mdbre(effort, 150), pred(effort, 150, 0.25), coverage(effort, 1, 150) FROM projects"
)


@pytest.fixture
def version_1(path):
    """Written by effortframe 0.1.0. Never make it again: it stands for the files that users have."""
    path.write_bytes(gzip.decompress((Path(__file__).parent / "version_1.duckdb.gz").read_bytes()))
    return path


@pytest.fixture(params=["current", "1.4.0", "1.4", "1.5"])
def client(request):
    """Runs queries in a plain DuckDB of that version, after one on each table and view."""
    folder, version = "", duckdb.__version__
    if request.param != "current":
        if not (old := os.environ.get("EFFORTFRAME_OLD_DUCKDBS")):
            (pytest.fail if os.environ.get("CI") else pytest.skip)("EFFORTFRAME_OLD_DUCKDBS is not set")
        folder, version = str(Path(old, request.param)), request.param

    def run(path, *queries):
        command, environment = [sys.executable, "-c", PLAIN_CLIENT, path, *queries], {"PYTHONPATH": folder, "TZ": "UTC"}
        done = subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)
        assert not done.stderr
        found = json.loads(done.stdout)
        assert found[0].startswith(version)
        return found[1]

    return run


@pytest.fixture(scope="module")
def in_full_use(tmp_path_factory):
    """A file with a row in every view, and a column of every type. Also what each query gives in effortframe."""
    path = tmp_path_factory.mktemp("full") / "full.duckdb"
    plan, day = pl.DataFrame({"project_id": [3], "estimate": [150]}), date(2024, 3, 1)
    with ef.connect(path, write=True) as repo:
        repo.load(pl.DataFrame({"project_id": [1, 2, 3], "size": [10, 20, 30], "effort": [100, 200, None]}))
        repo.record(plan)
        for _ in range(2):
            repo.record(pl.DataFrame({"projects": [1], "estimate": [150]}), members=plan)
            repo.record(plan.with_columns(done=day, done_low=day, done_high=day))
        rated = {"data_quality": ["D", "A"], "language": "C", "finish_date": day}
        repo.load(pl.DataFrame({"project_id": [1, 3], "effort": [100.0, 200], **rated}))
        repo.load(EVERY_TYPE.with_columns(project_id=1))
        repo.load(pl.DataFrame({"project_id": [9], "size": [50]}))
        repo.sql("CREATE TABLE mine AS SELECT now()::TIMESTAMPTZ_NS AS moment")
        names = repo.sql("SELECT table_name FROM information_schema.tables").to_series()
        return path, {query: repo.sql(as_text(query)).rows() for query in [*("FROM " + names), METRICS, STRICT]}


def as_text(query):
    return f"SELECT COLUMNS(*)::VARCHAR FROM ({query})"


def test_a_plain_client_reads_tables_views_and_macros(in_full_use, client):
    path, expected = in_full_use
    found = client(path, METRICS, STRICT)
    assert list(map(float, found[METRICS][0])) == pytest.approx([1 / 3, 1 / 3, 2 / 3, 1 / 3])
    assert found[STRICT] == [["3"]]
    assert [query for query, rows in found.items() if not rows] == ["FROM rejected_rows"]
    assert found == json.loads(json.dumps(expected))


def test_every_polars_type_is_stored_or_refused_by_name():
    kinds = {kind for kind in vars(pl).values() if isinstance(kind, type) and issubclass(kind, pl.DataType)}
    abstract = {pl.DataType, pl.BaseExtension, pl.Unknown}
    assert kinds - abstract == {column.dtype.base_type() for column in [*EVERY_TYPE, *REFUSED]}
    with ef.connect() as repo:
        for column in REFUSED:
            with pytest.raises(ef.DataError) as refusal:
                repo.load(pl.DataFrame([pl.Series("project_id", [1]), column]))
            assert refusal.value.column == column.name
        for _ in range(2):
            load = repo.load(EVERY_TYPE.with_columns(project_id=1))
        assert load.unchanged == 1
        with pytest.warns(ef.DataWarning, match="Set aside"):
            assert repo.load(EVERY_TYPE.with_columns(project_id=2, effort=-1), invalid="drop").rejected == 1
        assert repo.sql("SELECT * EXCLUDE (project_id, effort) FROM projects").row(0) == EVERY_TYPE.row(0)
        assert repo.record(pl.DataFrame({"project_id": [1], "estimate": [5]})) == 1


def test_a_writer_mends_a_file_that_old_clients_could_not_open(version_1, client):
    with duckdb.connect(version_1) as connection:
        connection.execute(
            "ALTER TABLE projects ADD seen TIMESTAMPTZ_NS[]; UPDATE projects SET seen = ['2024-03-01 12:00:00+00'];"
            "CREATE INDEX mine ON projects (project_id)"
        )
    ef.connect(version_1, write=True).close()
    seen = "SELECT DISTINCT seen[1], (SELECT index_name FROM duckdb_indexes()) FROM projects"
    assert client(version_1, seen)[seen] == [["2024-03-01 12:00:00+00", "mine"]]


def test_migration_keeps_every_row(version_1, contents):
    tables = ["projects", "loads", "changes", "rejected_rows", "estimate_ledger", "quality_rules", "settings"]
    with duckdb.connect(version_1, read_only=True) as connection:
        before = {name: connection.sql(f"FROM {name} ORDER BY ALL").pl().to_dicts() for name in tables}
    after = contents(ef.connect(version_1, write=True))
    assert {name: after[name] for name in tables} == before
    assert after["effortframe_format"] == [{"version": 1}, {"version": 2}]


def test_migration_replaces_no_view_of_the_user(version_1):
    with duckdb.connect(version_1) as connection:
        connection.execute("CREATE VIEW total_history AS SELECT 7")
    with pytest.raises(ef.DataError, match=r"total_history.* already exists"):
        ef.connect(version_1, write=True)


def test_version_1_gives_right_answers_without_being_written(version_1):
    with duckdb.connect(version_1) as connection:
        connection.execute("ALTER TABLE projects ADD finished BOOLEAN; UPDATE projects SET finished = false")
        assert connection.sql("FROM estimate_accuracy").fetchall()
    before = version_1.read_bytes()
    with ef.connect(version_1) as reader:
        for view in ("estimate_accuracy", "accuracy_by_month", "total_accuracy", "forecast_history"):
            assert reader.sql(f"FROM {view}").is_empty()
        own = pl.DataFrame({"project_id": ["P3"], "effort": [1], "finished": True})
        assert reader.sql("FROM estimate_accuracy", projects=own).is_empty()
        with pytest.raises(ef.DataError):
            reader.sql("INSERT INTO total_ledger (record_id, estimate) VALUES (1, 5)")
        assert version_1.read_bytes() == before
        ef.connect(version_1, write=True).sql("INSERT INTO total_ledger (record_id, estimate) VALUES (1, 5)")
        assert reader.sql("SELECT estimate FROM total_history").item() == 5


def test_version_1_opens_and_takes_loads(version_1):
    with ef.connect(version_1) as repo:
        assert repo.sql("SELECT project_id, effort FROM quality_projects").rows() == [("007", 900), ("P3", 2500)]
        assert repo.sql("SELECT project_id, error, covered FROM estimate_accuracy").rows() == [("P3", -500, True)]
        assert repo.sql("SELECT (SELECT count(*) FROM changes), count(*) FROM rejected_rows").row(0) == (1, 1)
    with ef.connect(version_1, write=True) as repo:
        assert repo.load(pl.DataFrame({"project_id": ["1.10"], "data_quality": ["B"]})).updated == 1
        assert repo.sql("SELECT max(version) FROM effortframe_format").item() == format.current_version()
        assert repo.sql("FROM quality_projects").height == 3


def test_a_writer_migrates_wholly_or_not_at_all(version_1, tmp_path, monkeypatch):
    steps, following = shutil.copytree(format.STEPS, tmp_path / "steps"), format.current_version() + 1
    monkeypatch.setattr(format, "STEPS", steps)
    step = steps / f"{following}_more.sql"
    step.write_text("CREATE TABLE more AS FROM projects; SELECT error('no') FROM more;")
    with pytest.raises(ef.DataError, match="no"):
        ef.connect(version_1, write=True)
    assert ef.connect(version_1).sql("SELECT max(version) FROM effortframe_format").item() == 1
    step.write_text("CREATE TABLE more AS FROM projects;")
    ef.connect(version_1, write=True).close()
    assert ef.connect(version_1).sql("SELECT count(*), (SELECT max(version) FROM effortframe_format) FROM more").row(
        0
    ) == (3, following)


@pytest.mark.parametrize("write", [False, True])
@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("UPDATE effortframe_format SET version = 99", "Upgrade effortframe"),
        ("DROP TABLE effortframe_format", "not an effortframe"),
    ],
)
def test_newer_and_foreign_files_are_left_alone(version_1, change, message, write):
    with duckdb.connect(version_1) as connection:
        connection.execute(change)
    before = version_1.read_bytes()
    with pytest.raises(ef.DataError, match=message):
        ef.connect(version_1, write=write)
    assert version_1.read_bytes() == before


@pytest.mark.parametrize("content", [b"size,effort\n1,2\n", b"SQLite format 3\0" + bytes(5000)], ids=["csv", "sqlite"])
def test_other_files_are_refused(tmp_path, content):
    (file := tmp_path / "projects.csv").write_bytes(content)
    with pytest.raises(ef.DataError, match="effortframe repository"):
        ef.connect(file, write=True)
    assert file.read_bytes() == content


@pytest.mark.parametrize(
    "change",
    [
        "INSERT INTO quality_rules (rule, condition) VALUES ('big', 'size > 10')",
        "UPDATE settings SET value = 'rated'",
        "ALTER TABLE projects ADD data_quality VARCHAR DEFAULT 'A'",
    ],
)
def test_views_never_answer_by_what_another_client_has_changed(repo, path, change):
    with duckdb.connect(path) as connection:
        connection.execute(change)
    with pytest.raises(ef.DataError, match="write=True"):
        repo.sql("FROM quality_projects")
    assert ef.connect(path, write=True).sql("FROM quality_projects").height == (2 if "big" in change else 3)
