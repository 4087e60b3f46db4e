"""How a shell, a TOML file and SQL each write an `Option` that a message names."""

import json
import shlex
from collections.abc import Collection, Mapping
from datetime import date

from effortframe.errors import Message, Option

_PLACEHOLDER = "COLUMN"  # for `...`, the user's own value


def for_shell(option: Option, flags: Collection[str]) -> str:
    """`flags` are those of the command. An option that it lacks is the model's, or else keeps its own name.

    >>> flags = ["--null-values", "--option"]
    >>> for_shell(Option("null_values", [-1, "to do"]), flags), for_shell(Option("k", 3, "model"), flags)
    ("--null-values='-1,to do'", '--option k=3')
    """
    flag, value = "--" + option.name.replace("_", "-"), option.value
    if option.of == "prepare" and f"{flag}-column" in flags:
        flag += "-column"
    if flag not in flags:
        if "--option" not in flags or option.of != "model":
            return str(option)
        if not option.has_value:
            return f"--option {option.name}"
        return f"--option {option.name}={shlex.quote(value if isinstance(value, str) else as_toml(value))}"
    if not option.has_value or value is True:
        return flag
    if value is False and f"--no-{flag[2:]}" in flags:
        return f"--no-{flag[2:]}"
    texts = [f"{key}={_word(item)}" for key, item in value.items()] if isinstance(value, Mapping) else [_word(value)]
    return " ".join(f"{flag}{'=' if text.startswith('-') else ' '}{shlex.quote(text)}" for text in texts)


def for_toml(option: Option) -> str:
    """
    >>> for_toml(Option("categorical", ["Team (id)"], "prepare")), for_toml(Option("impute", "knn", "model"))
    ('categorical = ["Team (id)"]', 'options.impute = "knn"')
    """
    name = f"options.{option.name}" if option.of == "model" else option.name
    return f"{name} = {as_toml(option.value)}" if option.has_value else f"`{name}`"


def for_sql(option: Option) -> str:
    """
    >>> for_sql(Option("categorical", ["team"], "prepare")), for_sql(Option("impute", "knn", "model"))
    ("prepare('TABLE', categorical := ['team'])", "options := {impute: 'knn'}")
    """
    if not option.has_value or option.of in ("read", "connect"):  # these happen before any SQL
        return str(option)
    if option.of == "model":
        return f"options := {{{option.name}: {_sql(option.value)}}}"
    name = f'"{option.name}"' if option.name in ("by", "group") else option.name
    given = f"{name} := {_sql(option.value)}"
    return f"prepare('TABLE', {given})" if option.of == "prepare" else given


def in_toml(message: Message) -> str:
    return message.worded(for_toml)


def as_toml(value: object) -> str:
    """
    >>> print(as_toml({"risk": ["low", 2, None]}))
    { "risk" = ["low", 2, "none"] }
    """
    if isinstance(value, Mapping):
        return "{ " + ", ".join(f"{as_toml(key)} = {as_toml(item)}" for key, item in value.items()) + " }"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(as_toml, value))}]"
    if isinstance(value, date):
        return value.isoformat()
    value = _PLACEHOLDER if value is ... else "none" if value is None else value
    return json.dumps(value, ensure_ascii=not str(value).isprintable(), default=str)


def _word(value: object) -> str:
    if isinstance(value, list | tuple):
        return ",".join(f'"{item}"' if "," in str(item) else _word(item) for item in value)
    return _PLACEHOLDER if value is ... else "0" if value is False else str(value)


def _sql(value: object) -> str:
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{_sql(key)}: {_sql(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_sql, value))}]"
    if value is ... or isinstance(value, str | date):
        return "'" + (_PLACEHOLDER if value is ... else str(value)).replace("'", "''") + "'"
    return "NULL" if value is None else str(value).lower()
