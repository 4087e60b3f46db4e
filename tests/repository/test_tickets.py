from itertools import permutations

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import effortframe as ef

HEADER = "Issue key,Issue id,Parent,Summary,Status,Resolution,Created,Updated,Resolved,Time Spent"
EXPORTS = [
    f"""{HEADER},Labels,Labels,Custom field (Team)
A-1,1,,Parent,Open,,2024-01-01 09:00,2024-01-02 09:00,,,a,b,7
A-2,2,,Reopened,Done,Fixed,2024-01-01 09:00,2024-01-03 09:00,2024-01-03 09:00,3600,a,,7
A-3,3,,Copy,Open,,2024-01-01 09:00,2024-01-02 09:00,,1800,c,d,8
""",
    f"""{HEADER},Custom field (Team)
A-2,2,,Reopened,Open,,2024-01-01 09:00,2024-01-05 09:00,,7200,Blue
A-4,4,1,Child,Done,Fixed,2024-01-04 09:00,2024-01-05 09:00,2024-01-05 09:00,5400,Red
""",
    f"""{HEADER},Labels,Watchers,Watchers
A-3,3,,Copy,Closed,Duplicate,2024-01-01 09:00,2024-01-07 09:00,2024-01-07 09:00,1800,A,Al,Bo
""",
]


@pytest.fixture
def exports(tmp_path):
    paths = [tmp_path / f"night-{night}.csv" for night in range(len(EXPORTS))]
    for path, text in zip(paths, EXPORTS, strict=True):
        path.write_text(text)
    return paths


def assert_same_tickets(repo, paths):
    at_once = ef.prepare(ef.read(paths), preset="jira").sort("project_id")
    stored = repo.sql("FROM projects ORDER BY project_id")
    assert_frame_equal(stored, at_once, check_column_order=False, check_dtypes=False)


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_nightly_loads_in_any_order_equal_reading_all_at_once(exports, order):
    with ef.connect() as repo:
        for night in order:
            repo.load(exports[night], preset="jira")
        assert_same_tickets(repo, exports)
        assert repo.sql("SELECT finished, effort FROM project_outcomes ORDER BY project_id").rows() == [
            (None, None),
            (False, None),
            (None, None),
            (True, 1.5),
        ]


def test_an_old_export_changes_nothing_and_the_users_own_data_stay(exports):
    with ef.connect() as repo:
        repo.load(exports[0], preset="jira")
        repo.load(pl.DataFrame({"project_id": ["A-2", "other"], "risk": "high"}))
        load = repo.load(exports[1], preset="jira")
        assert (load.inserted, load.updated, load.unchanged) == (1, 1, 0)
        before = repo.sql("FROM projects ORDER BY project_id")
        assert repo.load(exports[0], preset="jira").unchanged == 3
        assert_frame_equal(repo.sql("FROM projects ORDER BY project_id"), before)
        assert before.filter(risk="high").select("project_id", "finished").rows() == [("A-2", False), ("other", None)]


def test_a_real_export_in_parts(data):
    parts = sorted((data / "jira").glob("spring-*.csv"))
    with ef.connect() as repo:
        for part in reversed(parts):
            repo.load(part, preset="jira")
        assert_same_tickets(repo, parts)


def test_the_backlog_keeps_the_order_of_the_last_whole_export(tmp_path):
    def order_after(*numbers):
        rows = "".join(f"A-{number},Task,{'Done' if number == 1 else 'Open'}\n" for number in numbers)
        (tmp_path / "export.csv").write_text("Issue key,Summary,Status\n" + rows)
        repo.load(tmp_path / "export.csv", preset="jira")
        return repo.sql("SELECT project_id[3:]::INT FROM backlog_order ORDER BY place").to_series().to_list()

    with ef.connect() as repo:
        assert order_after(9, 1, 10, 2) == [9, 10, 2]
        assert order_after(7, 2, 5) == [9, 10, 2, 7, 5]
        assert order_after(5, 2, 3, 9, 7, 10) == [5, 2, 3, 9, 7, 10]
