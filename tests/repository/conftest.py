import polars as pl
import pytest

import effortframe as ef


@pytest.fixture
def path(tmp_path):
    return tmp_path / "it's our projets é.duckdb"


@pytest.fixture(scope="session")
def three_projects(tmp_path_factory):
    path = tmp_path_factory.mktemp("repository") / "three.duckdb"
    columns = {"project_id": [1, 2, 3], "size": [10, 20, 30], "effort": [100, 200, None], "team": [2, 3, None]}
    with ef.connect(path, write=True) as repo:
        repo.load(pl.DataFrame(columns))
    return path.read_bytes()


@pytest.fixture
def repo(path, three_projects):
    """A file with three projects, the last one unfinished."""
    path.write_bytes(three_projects)
    with ef.connect(path, write=True) as repo:
        yield repo


@pytest.fixture
def contents():
    """Reads every table of a repository."""

    def read(repo):
        names = repo.sql("SELECT table_name FROM duckdb_tables() WHERE NOT temporary ORDER BY ALL").to_series()
        return {name: repo.sql(f"FROM {name} ORDER BY ALL").to_dicts() for name in names}

    return read
