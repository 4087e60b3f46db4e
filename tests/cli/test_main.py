import inspect
import subprocess
import sys
from dataclasses import fields

import polars as pl
import pytest

import effortframe as ef
from effortframe.cli.commands import flags_of
from effortframe.cli.terminal import show
from effortframe.models import MODELS
from effortframe.verbs import VERBS
from effortframe.workflow.options import Reading


def imported_by(*words):
    script = "import sys; from effortframe.cli import main; assert main() == 0; print(*sys.modules, file=sys.stderr)"
    return set(
        subprocess.run([sys.executable, "-c", script, *words], capture_output=True, check=True).stderr.decode().split()
    )


def test_a_command_loads_only_what_it_uses():
    slow = {"duckdb", "pandera", "altair", "statsmodels", "pydantic", "jinja2", "pyarrow"}
    assert not imported_by("--help") & (slow | {"numpy", "scipy"})
    assert not imported_by("estimate", "history.csv", "new.csv") & (slow | {"rich"})
    assert "pandas" not in imported_by("load", "team.duckdb", "history.csv")
    assert "pandas" not in imported_by("sql", "team.duckdb", "FROM impute('projects', ['size', 'team_size'], 'mean')")


def test_help_names_every_model(run):
    text = run("estimate --help").out
    assert [name for name in MODELS if name not in text] == []


@pytest.mark.parametrize(
    ("line", "code", "words"),
    [
        ("estimat", 2, '"estimate"'),
        ("estimate history.csv new.csv --featurs size", 2, "--features"),
        ("estimate history.csv new.csv --option k", 2, "NAME=VALUE"),
        ("estimate history.csv new.csv --level 80", 1, "--level must be a number between 0 and 1"),
        ("estimate history.csv new.csv --model analgy", 1, "'analogy'"),
        ("estimate history.csv new.csv --features langauge", 1, "'language'"),
        ("estimate history.csv new.csv --features data_quality", 1, "In the new projects"),
        ("estimate history.csv new.csv --record", 1, "needs a repository"),
        ("estimate new.csv new.csv", 1, "--effort COLUMN"),
        ("estimate no\x07where.csv new.csv", 1, r"no\x07where.csv"),
        ("report history.csv report.toml", 1, "either one .toml file"),
        ("sql nowhere.duckdb SELECT", 1, "Error"),
    ],
)
def test_an_error_is_one_paragraph(run, line, code, words):
    result = run(line)
    assert (result.code, result.out, result.err.count("\n")) == (code, "", 1)
    assert words in result.err


@pytest.mark.parametrize(("error", "code"), [(KeyboardInterrupt, 130), (RuntimeError, 4)])
def test_no_traceback(run, monkeypatch, error, code):
    def fail(*_, **__):
        raise error

    monkeypatch.delenv("EFFORTFRAME_DEBUG")
    monkeypatch.setattr("effortframe.workflow.job.fit", fail)
    result = run("estimate history.csv new.csv")
    assert (result.code, result.err.count("\n")) == (code, 1)


@pytest.mark.skipif(sys.platform == "win32", reason="a closed pipe is another error there")
def test_a_closed_pipe_ends_quietly():
    command = [sys.executable, "-m", "effortframe", "estimate", "history.csv", "new.csv"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


def test_a_narrow_screen_cuts_no_digit(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "40")
    show(pl.DataFrame({"id": "P1", **{f"figure_{n}": [1_234_560.0 + n] for n in range(9)}, "notes": "word " * 30}))
    screen = capsys.readouterr().out
    assert all(f"1,234,56{n}" in screen for n in range(9))
    assert screen.count("word") == 30


@pytest.mark.parametrize("name", [name for name in VERBS if name != "prepare"])
def test_each_option_of_a_verb_is_an_option_of_its_command(name):
    verb, flags = VERBS[name], flags_of(name.replace("_", "-"))
    lacking = {option for option in verb.parameters if f"--{option.replace('_', '-')}" not in flags}
    assert lacking <= {verb.new, "models", "n_jobs"}


def test_each_option_of_prepare_and_read_is_an_option_of_every_command():
    given = {*VERBS["prepare"].parameters, *list(inspect.signature(ef.read).parameters)[1:]}
    assert given == {option.name for option in fields(Reading)}
