"""Locks, kills and full disks, with real processes."""

import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import duckdb
import polars as pl
import pytest

import effortframe as ef
from effortframe.repository import rollback
from effortframe.repository.detection import repository_at
from effortframe.repository.file import attached

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs fork and POSIX limits")
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs its locks and ACLs")

# Load n sets every effort to n and adds 100 projects, so that any mix of two loads shows.
PRELUDE = """
import sys, polars as pl, effortframe as ef
def state(n):
    return pl.DataFrame({"project_id": range(2000 + 100 * n)}).with_columns(size=1, effort=n, **{f"c{n % 5}": n})
"""
WHOLE = """
    SELECT min(effort) = n AND max(effort) = n AND count(*) = 2000 + 100 * n
        AND (SELECT count(DISTINCT load_id) FROM changes) = n - 1 AND (SELECT count(*) FROM quality_projects) = count(*)
    FROM projects, (SELECT count(*) AS n FROM loads) GROUP BY n
"""
KILLED = """
import os
from effortframe.repository import store
repo, merge = ef.connect(sys.argv[1], write=True), store.merge
def last(connection, *arguments, **options):
    merge(connection, *arguments, **options)
    connection.commit()
    os._exit(0)
store.merge = last
repo.load(state(2))
"""


def start(code, *arguments):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    return subprocess.Popen([sys.executable, "-c", PRELUDE + code, *map(str, arguments)], text=True, **pipes)


def is_locked(path):
    code = "import fcntl, sys; fcntl.lockf(open(sys.argv[1]), fcntl.LOCK_SH | fcntl.LOCK_NB)"
    return b"BlockingIOError" in subprocess.run([sys.executable, "-c", code, path], capture_output=True).stderr


@pytest.fixture
def started(path):
    with ef.connect(path, write=True) as repo:
        repo.load(pl.DataFrame({"project_id": range(2100)}).with_columns(size=1, effort=1))
        yield repo


@linux_only
def test_no_acknowledged_write_is_lost_under_stress(tmp_path):
    done = subprocess.run(
        [sys.executable, Path(__file__).with_name("stress.py"), tmp_path, "30"], capture_output=True, check=True
    )
    found = json.loads(done.stdout)
    assert (found["errors"], found["lost"], found["whole"], found["same_file"]) == ("", [], True, True)
    assert found["acknowledged"] >= 30
    assert found["kills"]
    assert found["reports"]


@pytest.fixture
def killed(started, path):
    """Load 2 is committed, and its writer died as the checkpoint began."""
    path.chmod(0o640)
    assert start(KILLED, path).communicate()[1] == ""
    return path


def tear(path):
    """As a kill does that falls within the rewriting of the first block of metadata."""
    offset = int.from_bytes(rollback.copy_of(path).read_bytes()[12288:12296], "little")
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(b"half written" * 1000)


@pytest.mark.parametrize("write", [False, True])
def test_the_next_call_mends_a_torn_block(killed, write):
    tear(killed)
    with pytest.raises(duckdb.Error, match="checksum"):
        duckdb.connect(killed, read_only=True).sql("FROM projects").fetchall()
    assert repository_at(killed)
    with ef.connect(killed, write=write) as repo:
        assert repo.sql(WHOLE).item()
        assert repo.sql("SELECT max(effort) FROM projects").item() == 2


def test_what_a_kill_leaves_is_as_private_as_the_file_and_goes_with_the_next_write(killed, started):
    assert [file.stat().st_mode & 0o777 for file in killed.parent.iterdir()] == [0o640] * 3
    started.sql("CREATE TABLE mine (x INT)")
    assert list(killed.parent.iterdir()) == [killed]


def test_a_stale_rollback_copy_undoes_nothing(killed, started):
    with duckdb.connect(killed) as connection:
        connection.execute("UPDATE projects SET size = 7")
    assert rollback.copy_of(killed).exists()
    assert started.sql("SELECT min(size), max(effort) FROM projects").row(0) == (7, 2)


@pytest.mark.parametrize("room", [0, 20_000, 3_000_000])
def test_a_full_disk_leaves_the_old_state(started, path, contents, room):
    before = contents(started)
    code = """
import resource
repo = ef.connect(sys.argv[1], write=True)
large = pl.DataFrame({"project_id": range(400_000)}).with_columns(size=pl.col("project_id").hash() + 1.0, effort=9)
resource.setrlimit(resource.RLIMIT_FSIZE, (int(sys.argv[2]), -1))
try:
    repo.load(large)
except ef.DataError as error:
    print(error)
print(repo.sql("SELECT count(*) FROM projects").item())
"""
    output, errors = start(code, path, room).communicate()
    assert not errors
    assert "Nothing was changed" in output
    assert output.endswith("\n2100\n")
    assert contents(started) == before


def test_a_commit_stands_when_the_disk_fills_during_its_checkpoint(started, path):
    code = """
import os, resource
repo = ef.connect(sys.argv[1], write=True)
resource.setrlimit(resource.RLIMIT_FSIZE, (1_200_000, -1))
repo.load(state(2))
print(repo.sql("SELECT count(*) FROM projects").item())
"""
    output, errors = start(code, path).communicate()
    assert output == "2200\n"
    assert "The change is stored" in errors
    started.sql("CREATE TABLE mine (x INT)")
    assert started.sql(WHOLE).item()
    assert list(path.parent.iterdir()) == [path]


def test_a_small_write_is_made_in_place_and_leaves_nothing_beside(started, path):
    os.link(path, link := path.with_name("link.duckdb"))
    started.load(pl.DataFrame({"project_id": [1], "effort": [5]}))
    assert ef.connect(link).sql("SELECT max(effort) FROM projects").item() == 5
    assert set(path.parent.iterdir()) == {path, link}


@linux_only
def test_the_lock_outlives_whatever_else_the_process_does_with_the_file(started, path):
    with started._writing():
        path.read_bytes()
        with pytest.raises(duckdb.Error):
            duckdb.connect(path)
        assert is_locked(path)
    assert not is_locked(path)


def test_looking_at_a_source_keeps_the_lock_of_a_plain_connection(started, path, tmp_path):
    with duckdb.connect(path):
        assert repository_at(path) == path
        assert is_locked(path)
    assert repository_at(path) == path
    (pages := tmp_path / "pages.csv").write_text("a\n" * 8192)
    assert repository_at(pages) is None


def test_a_share_without_locks_is_named_at_once(started, path, monkeypatch):
    class Share:
        def execute(self, query):
            if query.startswith("ATTACH"):
                raise duckdb.IOException(f'IO Error: Could not set lock on file "{path}": No locks available.')

    monkeypatch.setattr(time, "sleep", None)
    with pytest.raises(ef.DataError, match="network shares"), attached(Share(), path, write=True, timeout=30):
        pass


def test_a_refused_first_load_leaves_no_file(path):
    good = pl.DataFrame({"project_id": [1], "size": [5]})
    first, second = ef.connect(path, write=True), ef.connect(path, write=True)
    with pytest.raises(ef.DataError, match="positive"):
        first.load(good.with_columns(size=-1))
    assert not list(path.parent.iterdir())
    second.sql("CREATE TABLE mine AS SELECT 7")
    for repo in (first, second):
        with pytest.raises(ef.DataError, match="positive"):
            repo.load(good.with_columns(size=-1))
    assert first.load(good).inserted == 1
    assert first.sql("FROM mine").item() == 7


def test_what_a_killed_client_committed_is_kept(started, path):
    code = "import duckdb, os; c = duckdb.connect(sys.argv[1]); c.execute('UPDATE projects SET size = 7'); os._exit(0)"
    assert start(code, path).communicate()[1] == ""
    assert path.with_name(path.name + ".wal").exists()
    started.load(pl.DataFrame({"project_id": [1], "effort": [5]}))
    assert started.sql("SELECT min(size), max(effort) FROM projects").row(0) == (7, 5)


def test_writers_that_start_together_share_one_new_file(path):
    def load(n):
        with ef.connect(path, write=True) as repo:
            repo.load(pl.DataFrame({"project_id": [n], "size": 1}))

    with ThreadPoolExecutor() as pool:
        list(pool.map(load, range(3)))
    assert ef.connect(path).sql("SELECT count(*), (SELECT sum(load_id) FROM loads) FROM projects").row(0) == (3, 6)


def test_an_open_notebook_does_not_block_a_writer(started, path):
    with ef.connect(path) as notebook:
        notebook.sql("FROM productivity('projects')")
        writer = start("ef.connect(sys.argv[1], write=True, timeout=0).load(state(2))", path)
        assert writer.communicate()[1] == ""
        assert notebook.sql("SELECT max(effort) FROM projects").item() == 2


def test_a_held_file_costs_a_bounded_wait(started, path):
    with start(
        "import duckdb; held = duckdb.connect(sys.argv[1]); print(flush=True); sys.stdin.read()", path
    ) as holder:
        holder.stdout.readline()
        began = time.monotonic()
        with pytest.raises(ef.DataError, match=r"in use by another program.*0\.2 s"):
            ef.connect(path, timeout=0.2)
        assert 0.2 <= time.monotonic() - began < 10
    with duckdb.connect(path):
        with pytest.raises(ef.DataError, match="in use"):
            ef.connect(path, timeout=0)
        assert "in use" in start("ef.connect(sys.argv[1], timeout=0)", path).communicate()[1]
    assert started.sql(WHOLE).item()
