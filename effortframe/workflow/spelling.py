"""The library's messages name Python options. These respell them for someone at a shell or in a TOML file."""

import ast
import json
import re
import shlex
from collections.abc import Callable
from dataclasses import fields

from effortframe.data.names import as_list
from effortframe.workflow.options import Estimating, Testing

_NAMES = "|".join({option.name for options in (Estimating, Testing) for option in fields(options)})
_VALUE = r"""\[.*?\](?![\w'"])|\{.*?\}|"[^"]*"|'[^']*'|\.\.\.|True or False|-?\w+"""
_OPTION = re.compile(rf"(?<![\w'\"-])(?P<name>{_NAMES})=(?P<value>{_VALUE})?|`(?P<quoted>{_NAMES})`")


def for_shell(message: str) -> str:
    """
    >>> for_shell("Read it with null_values=[-1, 'to do'], or use prepare(size=...).")
    "Read it with --null-values='-1,to do', or use --size COLUMN."
    """
    return _respelt(_with_write_flag(message), _flag)


def for_sql(message: str) -> str:
    """The command `sql` has none of the other commands' options.

    >>> for_sql("Say so with prepare(categorical=['team']).")
    "Say so with prepare('TABLE', categorical := ['team'])."
    """
    return re.sub(r"prepare\((\w+)=", r"prepare('TABLE', \1 := ", _with_write_flag(message))


def for_toml(message: str) -> str:
    """
    >>> for_toml("Say which: day_first=True or False. Or use prepare(categorical=['Team (id)']).")
    'Say which: day_first = true or false. Or use categorical = ["Team (id)"].'
    """
    return _respelt(message, _key)


def as_toml(value: object) -> str:
    """
    >>> print(as_toml({"risk": ["low", 2]}))
    { "risk" = ["low", 2] }
    """
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{as_toml(key)} = {as_toml(item)}" for key, item in value.items()) + " }"
    return json.dumps(value, ensure_ascii=not str(value).isprintable(), default=str)


def _with_write_flag(message: str) -> str:
    message = re.sub("connect (once )?with write=True", "run `sql` with --write", message)
    return message.replace("in read-only mode!", "in read-only mode. Add --write.")


def _respelt(message: str, spell: Callable[[str, object], str]) -> str:
    def option(found: re.Match[str]) -> str:
        try:
            value = ast.literal_eval(found["value"])
        except (ValueError, SyntaxError):
            value = found["value"]
        if isinstance(value, dict):
            value = {key: ["COLUMN"] if item is ... else item for key, item in value.items()}
        return spell(found["name"] or found["quoted"], value)

    message = re.sub(r"""prepare\((.*?[]."'])\)""", r"\1", message)
    return _OPTION.sub(option, re.sub(r"\bef\.([A-Z]\w+)\b(?!\()", lambda model: model[1].lower(), message))


def _flag(name: str, value: object) -> str:
    flag = "--" + name.replace("_", "-")
    if value is None or value is True:
        return flag
    if value == "True or False":
        return f"{flag} or --no-{flag[2:]}"
    if isinstance(value, dict):
        value = ";".join(f"{column}={','.join(as_list(levels))}" for column, levels in value.items())
    elif isinstance(value, list):
        value = ",".join(f'"{item}"' if "," in str(item) else str(item) for item in value)
    text = "COLUMN" if value is ... else "0" if value is False else str(value)
    return f"{flag}{'=' if text.startswith('-') else ' '}{shlex.quote(text)}"


def _key(name: str, value: object) -> str:
    if value is None:
        return f"`{name}`"
    if value == "True or False":
        return f"{name} = true or false"
    return f"{name} = {as_toml('COLUMN' if value is ... else value)}"
