"""Locks, kills and full disks, with real processes."""

import random
import signal
import subprocess
import sys
import time

import duckdb
import polars as pl
import pytest

import effortframe as ef

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs fork and POSIX limits")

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
# Forks each writer from a process that has the libraries loaded, but has not started Polars' threads.
FORK_SERVER = """
import os, signal, time, duckdb, numpy, pyarrow
for line in sys.stdin:
    n, delay = int(line.split()[0]), float(line.split()[1])
    ready, tell = os.pipe()
    if not (writer := os.fork()):
        repo = ef.connect(sys.argv[1], write=True)
        os.write(tell, b".")
        while True:
            repo.load(state(n := n + 1))
    os.close(tell)
    os.read(ready, 1)
    time.sleep(delay)
    os.kill(writer, signal.SIGKILL)
    print(os.waitpid(writer, 0)[1], flush=True)
"""


def start(code, *arguments):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    return subprocess.Popen([sys.executable, "-c", PRELUDE + code, *map(str, arguments)], text=True, **pipes)


@pytest.fixture
def started(path):
    with ef.connect(path, write=True) as repo:
        repo.load(pl.DataFrame({"project_id": range(2100)}).with_columns(size=1, effort=1))
        yield repo


def test_a_kill_leaves_the_old_state_or_the_new(started, path):
    span, chance, loads = 0.2, random.Random(0), [1]
    with start(FORK_SERVER, path) as server:
        for _ in range(50):
            print(loads[-1], chance.uniform(0, span), file=server.stdin, flush=True)
            assert int(server.stdout.readline()) == signal.SIGKILL
            assert started.sql(WHOLE).item()
            loads.append(started.sql("SELECT count(*) FROM loads").item())
            # The span follows the length of a load, however busy the machine.
            span = min(span * (1.1 if loads[-1] == loads[-2] else 0.8), 2)
    assert 1 < len(set(loads)) < len(loads), "the kills should fall both before and after a commit"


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


def test_a_write_replaces_the_file_and_never_touches_its_blocks(started, path):
    path.chmod(0o640)
    path.with_name(path.name + ".draft").write_text("left by a kill")
    with path.open("rb") as original:
        before = path.read_bytes()
        started.load(pl.DataFrame({"project_id": [1], "effort": [5]}))
        assert original.read() == before != path.read_bytes()
    assert (list(path.parent.iterdir()), path.stat().st_mode & 0o777) == ([path], 0o640)


def test_what_a_killed_client_committed_is_kept(started, path):
    code = "import duckdb, os; c = duckdb.connect(sys.argv[1]); c.execute('UPDATE projects SET size = 7'); os._exit(0)"
    assert start(code, path).communicate()[1] == ""
    assert path.with_name(path.name + ".wal").exists()
    started.load(pl.DataFrame({"project_id": [1], "effort": [5]}))
    assert started.sql("SELECT min(size), max(effort) FROM projects").row(0) == (7, 5)


def test_two_writers_and_two_readers(path):
    writer = """
repo = ef.connect(sys.argv[1], write=True)
for n in range(5):
    repo.load(pl.DataFrame({"project_id": [f"{sys.argv[2]}{n}-{i}" for i in range(10)], "size": 1}))
"""
    reader = """
import os, time
deadline, loads = time.monotonic() + 60, 0
while loads < 10 and time.monotonic() < deadline:
    time.sleep(0.02)
    if os.path.exists(sys.argv[1]):
        rows, loads = ef.connect(sys.argv[1]).sql("SELECT count(*), (SELECT count(*) FROM loads) FROM projects").row(0)
        assert rows == 10 * loads
"""
    processes = [start(writer, path, "a"), start(writer, path, "b"), start(reader, path), start(reader, path)]
    assert [process.communicate()[1] for process in processes] == [""] * 4
    assert ef.connect(path).sql("SELECT list(load_id ORDER BY load_id) FROM loads").item().to_list() == [*range(1, 11)]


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
