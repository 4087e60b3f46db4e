import os
import signal
import sys
import threading
import time
from datetime import date

import polars as pl
import pytest

import effortframe as ef
from effortframe.bridge import lists
from effortframe.repository import store


def test_read_only_unless_asked(repo, path):
    before = path.read_bytes()
    with ef.connect(path) as reader:
        assert reader.sql("CREATE TEMP TABLE mine AS FROM projects").item() == 3
        assert reader.sql("SELECT size FROM mine WHERE project_id = $id", {"id": 2}).item() == 20
        with pytest.raises(ef.DataError, match="write=True"):
            reader.load(pl.DataFrame({"project_id": [1]}))
        with pytest.raises(ef.DataError, match="read-only"):
            reader.sql("DELETE FROM projects")
    assert path.read_bytes() == before
    with pytest.raises(ef.DataError, match="closed"):
        reader.sql("SELECT 1")


def test_a_reader_creates_no_file(path):
    with pytest.raises(ef.DataError, match="There is no repository"):
        ef.connect(path)
    with pytest.raises(ef.DataError, match="Cannot create"):
        ef.connect(path / "below.duckdb", write=True)
    assert not list(path.parent.iterdir())


@pytest.mark.parametrize(
    "query",
    [
        "DELETE FROM projects; SELECT error('no')",
        "BEGIN; DELETE FROM projects",
        "DROP TABLE projects",
        "CREATE TEMP TABLE projects AS SELECT 1 AS project_id, 2 AS size, 3 AS effort",
        "UPDATE settings SET value = 'strct'",
    ],
)
def test_a_call_is_one_transaction(repo, contents, query):
    before = contents(repo)
    with pytest.raises(ef.DataError):
        repo.sql(query)
    assert contents(repo) == before


def test_frames_are_tables_for_one_call(repo):
    assert repo.sql("FROM extra", extra=pl.LazyFrame({"x": [1]})).item() == 1
    with pytest.raises(ef.DataError, match="extra"):
        repo.sql("FROM extra")


def test_views_follow_a_change_of_columns(repo):
    found = repo.sql("ALTER TABLE projects RENAME team TO resource_level; FROM quality_funnel")
    assert found["remaining"].to_list() == [3, 3, 3, 0]


def test_pivot_and_no_download(repo):
    assert repo.sql("PIVOT projects ON project_id USING sum(size::DOUBLE) GROUP BY team ORDER BY team").row(0)[:2] == (
        2,
        10,
    )
    assert repo.sql("SELECT current_setting('autoinstall_known_extensions')").item() is False


def test_a_join_may_repeat_a_name(repo):
    result = repo.sql("SELECT a.size, b.size FROM projects a, projects b WHERE a.size < ? ORDER BY 2 DESC", [15])
    assert result.to_dict(as_series=False) == {"size": [10, 10, 10], "size_1": [30, 20, 10]}


def test_a_type_that_polars_lacks_is_refused(repo):
    with pytest.raises(ef.DataError, match="Cast it"):
        repo.sql("SELECT union_value(a := 1)")


def test_an_infinite_date_comes_back_as_a_gap(repo):
    with pytest.warns(ef.DataWarning, match="infinite"):
        assert repo.sql("SELECT 'infinity'::DATE, '-infinity'::TIMESTAMP, DATE '9999-12-31'").row(0) == (
            None,
            None,
            date.max,
        )


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
@pytest.mark.parametrize(
    "endless", ["SELECT sum(hash(i)) FROM range(1e15::BIGINT) AS t (i)", "SELECT filtered_mean([1])"]
)
def test_ctrl_c_stops_sql_and_verbs_and_undoes_the_call(repo, monkeypatch, endless):
    def fetch(connection, query, params, original=store.fetch):
        if endless in query:
            threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
        return original(connection, query, params)

    def spin(*arguments):
        while True:
            time.sleep(0.01)

    monkeypatch.setattr(store, "fetch", fetch)
    monkeypatch.setattr(lists, "for_each_group", spin)
    with pytest.raises(KeyboardInterrupt):
        repo.sql(f"DELETE FROM projects; {endless}")
    assert repo.sql("FROM projects").height == 3
