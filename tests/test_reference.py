"""The stub and the manual's tables of verbs follow from `effortframe/verbs.py`. Run this file to rewrite them."""

import inspect
import re
from pathlib import Path

import pytest

import effortframe as ef
from effortframe.bridge.signatures import parameters
from effortframe.verbs import MACROS, VERBS

ROOT = Path(__file__).parents[1]


def stub(text):
    others = [line for line in text.splitlines() if line.split()[-1] not in VERBS]
    verbs = [f"from .{verb.path.partition(':')[0]} import {name} as {name}" for name, verb in VERBS.items()]
    # As ruff orders them: by module, then classes before functions.
    order = lambda line: (line.split()[1].lower(), line.split()[3][0].islower(), line.split()[3].lower())  # noqa: E731
    return "".join(f"{line}\n" for line in sorted([*others, *verbs], key=order))


def with_rows(text, header, rows):
    table = re.search(rf"{re.escape(header)}\n[-|]+\n((?:\|.*\n)+)", text)
    return text[: table.start(1)] + "".join(f"| {' | '.join(row)} |\n" for row in rows) + text[table.end(1) :]


def api(text):
    def bare(verb):
        given = inspect.signature(verb.function).parameters.values()
        return inspect.Signature([parameter.replace(annotation=parameter.empty) for parameter in given])

    return with_rows(
        text, "| Verb | Returns |", [(f"`{name}{bare(verb)}`", verb.returns) for name, verb in VERBS.items()]
    )


def sql(text):
    def row(name, verb):
        leading = ["source", *(each.name for each in verb.parameters.values() if each.kind != each.KEYWORD_ONLY)]
        named = (f"`{each}`" for each in parameters(name) if each not in (*leading, "options"))
        return f"`{name}({', '.join(leading)})`", ", ".join(named)

    return with_rows(text, "| Macro | Named parameters, besides `options` |", [row(*each) for each in MACROS.items()])


DERIVED = {"effortframe/__init__.pyi": stub, "docs/api.md": api, "docs/sql.md": sql}


@pytest.mark.parametrize("file", DERIVED)
def test_it_is_up_to_date(file):
    text = (ROOT / file).read_text("utf-8")
    assert text == DERIVED[file](text), "Run `python tests/test_reference.py`."


def test_the_reference_has_every_other_name():
    reference = (ROOT / "docs" / "api.md").read_text("utf-8")
    assert [name for name in ef.__all__ if name not in VERBS and f"`ef.{name}`" not in reference] == []


if __name__ == "__main__":
    for file, derive in DERIVED.items():
        (ROOT / file).write_text(derive((ROOT / file).read_text("utf-8")), "utf-8")
