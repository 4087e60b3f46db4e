import ast
import re
from dataclasses import fields
from pathlib import Path

import pytest

import effortframe as ef
from effortframe.cli.commands import flags_of
from effortframe.errors import DataError, Message, Option
from effortframe.models import MODELS
from effortframe.spelling import for_shell, for_sql, for_toml
from effortframe.verbs import VERBS
from effortframe.workflow.settings import Settings


@pytest.mark.parametrize(
    ("option", "shell", "toml", "sql"),
    [
        (Option("invalid", "drop"), "--invalid drop", 'invalid = "drop"', "invalid := 'drop'"),
        (Option("start", ..., "prepare"), "--start COLUMN", 'start = "COLUMN"', "prepare('TABLE', start := 'COLUMN')"),
        (Option("header", False, "read"), "--header 0", "header = false", "header=False"),
        (
            Option("text", ["a,b", "c'"]),
            """--text '"a,b",c'"'"''""",
            """text = ["a,b", "c'"]""",
            "text := ['a,b', 'c''']",
        ),
        (Option("year_first", True), "--year-first", "year_first = true", "year_first := true"),
        (Option("day_first", False), "--no-day-first", "day_first = false", "day_first := false"),
        (
            Option("ordinal", {"r": ["a", 2]}),
            "--ordinal r=a,2",
            'ordinal = { "r" = ["a", 2] }',
            "ordinal := {'r': ['a', 2]}",
        ),
        (
            Option("trim", None, "model"),
            """--option trim='"none"'""",
            'options.trim = "none"',
            "options := {trim: NULL}",
        ),
        (Option("encoding"), "--encoding", "`encoding`", "`encoding`"),
        (Option("n_jobs"), "`n_jobs`", "`n_jobs`", "`n_jobs`"),
    ],
)
def test_each_interface_spells_an_option(option, shell, toml, sql):
    assert (for_shell(option, flags_of("estimate")), for_toml(option), for_sql(option)) == (shell, toml, sql)


def test_users_text_is_never_respelt():
    assert Message("The value 'size=3' of ", Option("size")).worded(for_toml) == "The value 'size=3' of `size`"


def test_a_remedy_that_does_not_apply_is_left_out():
    error = DataError(Message("Mend it", Message(", or give ", Option("invalid", "drop")), "."), column="size")
    assert (str(error.without("invalid")), error.without("invalid").column) == ("Mend it.", "size")


def test_sql_errors_speak_sql():
    with ef.connect() as repo, pytest.raises(DataError, match=r"prepare\('TABLE', effort := 'COLUMN'\)") as caught:
        repo.sql("WITH t AS (SELECT 1 AS size) FROM estimate('t', 't')")
    assert Option("effort", ..., "prepare") in caught.value.options


def spelt_as_text(source):
    """The options that the messages in some Python source spell themselves: `name`, name= or --name."""
    names = {option.name for kind in (Settings, *(MODELS[name] for name in MODELS)) for option in fields(kind)}
    names |= {name for verb in VERBS.values() for name in verb.parameters}
    # These also name columns, tables or verbs.
    plain = "|".join(names - {"effort", "size", "finished", "new", "history", "quality", "impute", "duration", "text"})
    flags = "|".join(name.replace("_", "-") for name in names)
    pattern = rf"`(?:{plain})`|\b(?:{'|'.join(names)}) ?:?=(?!=)|--(?:{flags})\b"
    for call in ast.walk(ast.parse(source)):
        if isinstance(call, ast.Call) and re.fullmatch(r"warn|Message|Data\w+|\w+Warning", ast.unparse(call.func)):
            texts = (node.value for node in ast.walk(call) if isinstance(node, ast.Constant))
            yield from (found for text in texts for found in re.findall(pattern, str(text)))


def test_the_search_for_options_in_text_finds_them():
    source = """warn(f"Lower `folds`, give seed={seed} or --null-values.", Option("level"), " for `project_id`")"""
    assert list(spelt_as_text(source)) == ["`folds`", "seed=", "--null-values"]


def test_no_message_spells_an_option_as_text():
    files = Path(ef.__file__).parent.rglob("*.py")
    assert [(file.name, found) for file in files for found in spelt_as_text(file.read_text("utf-8"))] == []
