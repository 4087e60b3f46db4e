import gzip
import json
import os
import shutil
import subprocess
import sys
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
rows = {query: connection.execute(query).fetchall() for query in queries}
print(json.dumps([duckdb.__version__, rows], default=str))
"""
METRICS = (
    "SELECT mmre(effort, 150), mdbre(effort, 150), pred(effort, 150, 0.25), coverage(effort, 1, 150) FROM projects"
)


@pytest.fixture
def version_1(path):
    """Written by effortframe 0.1.0. Never make it again: it stands for the files that users have."""
    path.write_bytes(gzip.decompress((Path(__file__).parent / "version_1.duckdb.gz").read_bytes()))
    return path


@pytest.fixture(params=["current", "1.4"])
def python(request):
    if request.param == "current":
        return sys.executable, duckdb.__version__
    if not (old := os.environ.get("EFFORTFRAME_OLD_DUCKDB_PYTHON")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("EFFORTFRAME_OLD_DUCKDB_PYTHON is not set")
    return old, "1.4."


def test_a_plain_client_reads_tables_views_and_macros(repo, path, python):
    repo.record(pl.DataFrame({"project_id": [3], "estimate": [150]}))
    repo.load(pl.DataFrame({"project_id": [1, 3], "effort": [100.0, 200], "data_quality": ["D", "A"], "language": "C"}))
    strict = "SELECT project_id FROM quality_projects('strict')"
    done = subprocess.run([python[0], "-c", PLAIN_CLIENT, path, METRICS, strict], capture_output=True, text=True)
    assert not done.stderr
    version, found = json.loads(done.stdout)
    assert version.startswith(python[1])
    assert found[METRICS] == [pytest.approx([1 / 3, 1 / 3, 2 / 3, 1 / 3])]
    assert found[strict] == [[3]]
    assert found["FROM estimate_accuracy"]
    assert found == json.loads(json.dumps({query: repo.sql(query).rows() for query in found}, default=str))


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
