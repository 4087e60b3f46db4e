"""A command for each verb that has none of its own, built from its signature when it is asked for."""

import inspect
import re
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields
from datetime import date
from functools import partial
from pathlib import Path
from types import UnionType
from typing import Annotated, Any, Union, get_args, get_origin, get_type_hints

from cyclopts import Group, Parameter, Token
from docstring_parser import parse_from_object

from effortframe.cli.commands import NOTHING_TO_ESTIMATE, Also, Output, guarded
from effortframe.cli.terminal import brief, deliver, say
from effortframe.errors import counted
from effortframe.verb import Verb, kinds_in
from effortframe.verbs import VERBS
from effortframe.workflow import calls, sources
from effortframe.workflow.job import Job, job_from
from effortframe.workflow.options import REPEATABLE, Estimating, Modelling, Reading, as_value, pairs, split

_NO_DEFAULT = inspect.Parameter.empty


def __getattr__(name: str) -> Callable[..., None]:
    if name not in VERBS:
        raise AttributeError(name)
    return _command(VERBS[name])


def _command(verb: Verb) -> Callable[..., None]:
    first = next(iter(inspect.signature(verb.function).parameters))
    own = [name for name in verb.parameters if name not in (verb.new, *calls.SHARED)]
    about = (inspect.getdoc(verb.function) or "").partition(">>>")[0].replace("`", "").strip()
    group = Group(f"Options of {verb.name}", help=re.sub(r"(?<!\n)\n(?!\n)", " ", about), sort_key=-1)

    def command(source: Path, new: Path | None = None, /, *, output: Path | None = None, **given: Any) -> None:
        parts = [source, *given.pop("also", ())]
        shared = {name: given.pop(name) for name in list(given) if not name.startswith("own_")}
        given = {name.removeprefix("own_"): value for name, value in given.items() if value is not None}
        inputs = guarded(output, parts, new, shared.get("others"), *(given.get(name) for name in verb.tables))
        if verb.passes_options_on:
            given |= shared.pop("options", {})
        options = (Estimating if verb.new else Modelling)(**{**verb.defaults, **shared})
        if first == "results":  # of a backtest: no history, so nothing to prepare
            results = sources.read_history(parts, options)
            work = Job(options, results, results.clear(), {}).narrowed()
        else:
            work = job_from(parts, options, new, whole=verb.name == "portfolio")
        if verb.new and not work.new.height:
            return say(NOTHING_TO_ESTIMATE)
        result = calls.run(verb, work, given)
        if shared.get("record"):
            calls.record(verb, work, result)
            say(f"Recorded {counted(result.height, 'row')} in {source}.")
        on_screen = output is None and sys.stdout.isatty() and set(work.new.columns) < set(result.columns)
        deliver(
            brief(result, work.new, work.features) if on_screen and verb.new else {verb.name: result}, output, inputs
        )

    def parameter(name: str, annotation: Any, default: Any = None, *, named: bool = True) -> inspect.Parameter:
        kind = inspect.Parameter.KEYWORD_ONLY if named else inspect.Parameter.POSITIONAL_ONLY
        return inspect.Parameter(name, kind, annotation=annotation, default=default)

    unfinished = Parameter(help=f"By default, the rows of {first.upper()} that are not finished.")
    listed = [
        parameter(first, Annotated[Path, Parameter(help="A file or a repository.")], _NO_DEFAULT, named=False),
        *([parameter(verb.new, Annotated[Path | None, unfinished], named=False)] if verb.new else []),
        *(parameter(f"own_{name}", _option(verb, name, group)) for name in own),
        parameter("also", Also, ()),
        parameter("output", Output),
        *(
            parameter(name, hint, getattr(Estimating(**verb.defaults), name))
            for name, hint in _shared(verb, own).items()
        ),
    ]
    vars(command).update(__signature__=inspect.Signature(listed))
    command.__annotations__ = {each.name: each.annotation for each in listed}
    return command


def _shared(verb: Verb, own: list[str]) -> dict[str, Any]:
    """The options of a job that apply to the verb. Beside its own --start, the role is --start-column."""
    applies = {"quality", "where", *(name for name in calls.SHARED if name in verb.parameters)}
    applies |= {"options", "embed"} if "model" in verb.parameters else {"options"} if verb.passes_options_on else set()
    applies |= {"new_where", "new_sheet", "new_header", "new_footer"} if verb.new else set()
    applies |= {"record"} if verb.name in calls.RECORDED else set()
    hints = get_type_hints(Estimating, include_extras=True)
    for name, text in _descriptions().items():
        hints[name] = Annotated[hints[name], Parameter(help=text)]
    for name in own:
        if name in hints:
            hints[name] = Annotated[hints[name], Parameter(name=f"--{name}-column")]
    applies.update(option.name for option in fields(Reading))
    return {name: hint for name, hint in hints.items() if name in applies}


def _descriptions() -> dict[str, str]:
    """The text under each option in `options.py`."""
    found = (parse_from_object(options).params for options in (Reading, Modelling, Estimating))
    return {option.arg_name: option.description or "" for params in found for option in params}


def _option(verb: Verb, name: str, group: Group) -> Any:
    kinds, default = verb.kinds(name), verb.parameters[name].default
    described = "" if default in (None, ()) else "Required." if default is _NO_DEFAULT else f"[default: {default}]"
    common = Parameter(name=f"--{name.replace('_', '-')}", group=group, help=described, show_default=False)
    if name in verb.tables:
        return Annotated[Path | None, common, Parameter(metavar="FILE")]
    if kinds <= {bool, type(None)}:
        return Annotated[bool | None, common]
    shown = "DATE" if date in kinds else "NAME" if str in kinds else "NUMBER"
    shown = "NAME=A,B" if Mapping in kinds and default is None else f"{shown},..." if Sequence in kinds else shown
    each = Parameter(converter=partial(_converted, verb, name), metavar=shown)
    return Annotated[Any, common, REPEATABLE, each]


def _converted(verb: Verb, name: str, _: object, tokens: Sequence[Token]) -> Any:
    """NAME=A,B for a mapping, and commas or repeats for a list. A value is TOML, unless only text will do."""
    kinds, annotation = verb.kinds(name), verb.parameters[name].annotation
    members = get_args(annotation) if get_origin(annotation) in (Union, UnionType) else (annotation,)
    value: Callable[[str], Any] = as_value if kinds & {int, float, bool, Any, object} else str
    if tokens[0].value.startswith("{"):
        return as_value(tokens[0].value)
    if (mapping := next((one for one in members if get_origin(one) is Mapping), None)) and "=" in tokens[0].value:
        listed = Sequence in kinds_in(get_args(mapping)[1])
        return {key: list(map(value, split(text))) if listed else value(text) for key, text in pairs(tokens)}
    if Sequence not in kinds:
        return value(tokens[-1].value)
    items = [value(item) for token in tokens for item in split(token.value)]
    return items[0] if len(items) == 1 and type(items[0]) in members else items
