import io
import shutil
import sys
from pathlib import Path
from typing import NamedTuple

import polars as pl
import pytest

import effortframe as ef
from effortframe.cli import main

EXAMPLES = Path(__file__).parents[2] / "examples"


class Outcome(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def table(self):
        assert self.code == 0, self.err
        return pl.read_csv(io.StringIO(self.out))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """The working directory, with the examples as history.csv and new.csv."""
    shutil.copy(EXAMPLES / "history.csv", tmp_path)
    shutil.copy(EXAMPLES / "new_projects.csv", tmp_path / "new.csv")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("EFFORTFRAME_DEBUG", "1")
    return tmp_path


@pytest.fixture
def run(capsys, monkeypatch):
    """Runs the words of `line`, followed by any arguments that hold spaces."""

    def run(line, *more, terminal=False):
        monkeypatch.setattr(sys.stdout, "isatty", lambda: terminal)
        monkeypatch.setenv("TTY_COMPATIBLE", "0")  # no colours, so that any escape code is the user's
        return Outcome(main([*line.split(), *more]), *capsys.readouterr())

    return run


@pytest.fixture
def history():
    return ef.read("history.csv")


@pytest.fixture
def new():
    return ef.read("new.csv")
