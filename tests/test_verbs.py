"""A new verb is one function and one line."""

import importlib
import io
import sys
import types
from collections.abc import Mapping, Sequence
from datetime import date, timedelta

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import effortframe as ef
from effortframe import cli
from effortframe.bridge.signatures import definitions
from effortframe.data.names import Columns, Frame
from effortframe.verb import Verb
from effortframe.verbs import MACROS, VERBS

HISTORY = ef.datasets.sample(12, gaps=0)
BACKLOG = pl.DataFrame({"project_id": ["b", "a"], "size": [3, 4]})


def queue(history: Frame, backlog: Frame, *, start: date, deadline: date | None = None) -> pl.DataFrame:
    """When each item is done."""
    added = {"done": pl.Series([start + timedelta(days) for days in backlog["size"].cum_sum()])}
    if deadline:
        added["in_time"] = added["done"] <= deadline
    if {"spent", "finished"} & set(backlog.columns) and "remaining" not in backlog.columns:
        added["remaining"] = backlog["size"] / 2
    return backlog.with_columns(**added, past=pl.lit(history.height, pl.Int64))


def scenarios(
    history: Frame, new: Frame, by: Columns = None, *, vary: Mapping[str, Sequence[float | str]] | None = None
) -> pl.DataFrame:
    """Each project in each scenario."""
    return new.select("project_id").join(pl.DataFrame(vary), how="cross").join(history.select(by).head(1), how="cross")


@pytest.fixture(autouse=True)
def declared(monkeypatch):
    monkeypatch.setitem(sys.modules, "effortframe.mine", types.SimpleNamespace(queue=queue, scenarios=scenarios))
    for verb in (
        Verb(
            "mine:queue",
            "Dates",
            "backlog.*, done DATE, in_time BOOLEAN IF deadline, remaining IF backlog.spent OR backlog.finished, "
            "past BIGINT",
        ),
        Verb("mine:scenarios", "Rows", "project_id LIKE new.project_id, {vary}, {by} LIKE source.{by}"),
    ):
        monkeypatch.setitem(VERBS, verb.name, verb)
        monkeypatch.setitem(MACROS, verb.name, verb)
    definitions.cache_clear()
    yield
    definitions.cache_clear()


def sql(query, backlog=BACKLOG):
    with ef.connect() as repo:
        return repo.sql(query, past=HISTORY, work=backlog)


def test_it_is_a_public_name_and_a_method():
    assert ef.queue is queue
    assert HISTORY.effort.queue(BACKLOG, start=date(2030, 1, 1))["done"][1] == date(2030, 1, 8)


@pytest.mark.parametrize("extra", [{}, {"spent": 1}, {"spent": 1, "finished": False}, {"remaining": 7}])
@pytest.mark.parametrize("deadline", [None, date(2030, 1, 5)])
def test_its_macro_has_the_columns_that_the_options_and_the_table_call_for(extra, deadline):
    backlog = BACKLOG.with_columns(**extra)
    limit = f", deadline := '{deadline}'" if deadline else ""
    found = sql(f"FROM queue('past', 'work', start := DATE '2030-01-01'{limit})", backlog)
    assert_frame_equal(found, queue(HISTORY, backlog, start=date(2030, 1, 1), deadline=deadline))


def test_options_name_columns_and_give_them_their_types():
    found = sql("FROM scenarios('past', 'work', 'start_date', vary := {size: [1.5, 2], \"a b\": ['x', 'y']})")
    assert_frame_equal(found, scenarios(HISTORY, BACKLOG, "start_date", vary={"size": [1.5, 2], "a b": ["x", "y"]}))


def test_a_required_option_is_asked_for():
    with pytest.raises(ef.DataError, match="queue needs `start`"):
        sql("FROM queue('past', 'work', NULL)")


def test_its_command_and_its_table_in_toml(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    HISTORY.rename({"start_date": "began"}).write_csv("past.csv")
    BACKLOG.write_csv("work.csv")
    commands = importlib.util.module_from_spec(spec := importlib.util.find_spec("effortframe.cli.commands"))
    spec.loader.exec_module(commands)
    monkeypatch.setattr(cli, "app", commands.app)

    def run(line):
        assert cli.main(line.split()) == 0
        return pl.read_csv(io.StringIO(capsys.readouterr().out), try_parse_dates=True)

    expected = queue(HISTORY, BACKLOG, start=date(2030, 1, 1))
    assert_frame_equal(run("queue past.csv work.csv --start 2030-01-01 --start-column began"), expected)
    varied = run("scenarios past.csv work.csv --by began --start began --vary size=1,2 --vary kind=x,y")
    assert_frame_equal(varied, scenarios(HISTORY, BACKLOG, "start_date", vary={"size": [1, 2], "kind": ["x", "y"]}))
    (tmp_path / "r.toml").write_text('history = "past.csv"\nnew = "work.csv"\ncv = "loo"\n[queue]\nstart = 2030-01-01')
    assert_frame_equal(ef.report("r.toml").tables["queue"], expected)
