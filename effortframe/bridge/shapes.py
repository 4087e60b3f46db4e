"""The columns of each macro's result. DuckDB must know them before the verb runs."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from effortframe.bridge import presets
from effortframe.bridge.calls import Call
from effortframe.data.names import ROLE_OPTIONS, ROLES, as_list, find, name_key
from effortframe.database import literal, script
from effortframe.errors import DataError, Option
from effortframe.estimation.figures import quantile_names
from effortframe.imputation import IMPUTERS

_CARRIER = re.compile(r"(?P<table>\w+)\.(?:\*|(?P<by>\w+)(?: OR (?P<default>\w+))?)")
_COLUMN = re.compile(
    r"(?P<name>\w+|\{\w+\})"
    r"(?: LIKE (?P<table>\w+)\.(?P<like>\w+|\{\w+\})(?P<listed>\[\])?| (?!IF )(?P<type>[A-Z]+(?:\[\])?))?"
    r"(?: IF (?P<conditions>.+))?"
)


class Like(NamedTuple):
    """The type of a column in one of the call's tables, or a list of that type. BIGINT if it lacks the column."""

    table: str
    column: str
    listed: bool = False


class Rewrite(NamedTuple):
    """Columns of the carrier in which the verb may change cells."""

    which: str  # a condition on the name `c`
    macro: str = "same"  # in verbs.sql: it gives the column its type in the result


@dataclass(frozen=True)
class Shape:
    adds: Mapping[str, str | Like]
    carrier: str | None = None  # the table whose rows and columns come through
    rearranges: bool = False  # it may repeat or reorder the carrier's rows; any verb may leave some out
    groups: list[str] | None = None  # if given, the rows are groups, and only these columns come through
    rewrites: list[Rewrite] = field(default_factory=list)
    drops: str = ""  # a pattern for what an earlier run of the verb left
    renames: Mapping[str, str] = field(default_factory=dict)
    only_with: Mapping[str, list[str]] = field(default_factory=dict)  # added if the carrier has any of these columns
    reads: str = "false"  # a condition on the name `c`, for more than the roles and the columns that its options name
    only_checks: bool = False  # every row and cell comes through as it is


def among(names: Any) -> str:
    """Whether `c` is one of the names, as `find` would take them."""
    listed = names if isinstance(names, list | dict) else [names]
    return f"effortframe_among(c, {literal(name for name in listed if isinstance(name, str))})"


def shape(call: Call) -> Shape:
    """What the verb declares, and the cells that it changes in the columns that come through."""
    declared, options, features = _declared(call), call.options, call.options.get("features")
    chosen = (
        f"NOT {among([*(role for role in ROLES if role != 'size'), 'imputed'])}"
        if features is None
        else among(features)
    )
    match call.macro:
        case "prepare":
            return _prepared(options)
        case "quality":
            conditions = " ".join([script("format/1_rules.sql"), *call.words()]).lower().replace('""', '"')
            return replace(declared, reads=f"contains({literal(conditions)}, lower(trim(c)))")
        case "impute":
            own = {name: value for name, value in options.items() if name not in call.verb.parameters}
            imputer = IMPUTERS.create(options.get("method", "auto"), **own)
            stacks = (imputer.copies or 1) > 1
            adds = {**declared.adds, **({"imputation": "BIGINT"} if stacks else {})}
            filled = [] if imputer.drops_rows else [Rewrite(chosen, "filled")]
            return replace(declared, adds=adds, rearranges=stacks, rewrites=filled)
        case "ampute":
            return replace(declared, rewrites=[Rewrite(chosen)])
        case "estimate" | "analogy":
            return replace(declared, drops=r"estimate|low|high|expected|notes|p_overrun|nearest_points|p[\d.]+")
    return declared


def _declared(call: Call) -> Shape:
    verb, options = call.verb, {**call.options, **call.tables, **call.saved_tables}
    items = (verb.columns if isinstance(verb.columns, str) else verb.columns(options)).split(", ")
    reads_all = bool(verb.reads) and options.get(verb.reads) is None
    carrier = _CARRIER.fullmatch(items[0])
    adds: dict[str, str | Like] = {}
    only_with = {}
    for item in items[1:] if carrier else items:
        if not (column := _COLUMN.fullmatch(item)):
            raise ValueError(f"{call.macro} declares a column as {item!r}.")
        conditions = column["conditions"].split(" OR ") if column["conditions"] else []
        if not conditions or any(options.get(option) is not None for option in conditions):
            adds.update(_expanded(column, options))
        elif present := [name for _, _, name in (each.partition(".") for each in conditions) if name]:
            adds.update(_expanded(column, options))
            only_with[column["name"]] = present
    found = Shape(adds, carrier["table"] if carrier else None, verb.reorders, only_with=only_with, reads=str(reads_all))
    if not carrier or not carrier["by"]:
        return found
    by = options.get(carrier["by"], carrier["default"])
    groups = by if isinstance(by, list) else [] if by is None else [by]
    return replace(found, rearranges=True, groups=groups, rewrites=[Rewrite(among(groups))])


def _expanded(column: re.Match[str], options: Mapping[str, Any]) -> Iterator[tuple[str, str | Like]]:
    """`{option}` stands for each name in that option. The names of a struct take the type of their values."""

    def named(text: str) -> Any:
        value = options.get(text[1:-1]) if text.startswith("{") else text
        return [] if value is None else value if isinstance(value, list | dict) else [value]

    names = named(column["name"])
    for name in list(quantile_names(names)) if column["name"] == "{quantiles}" else names:
        if column["like"]:
            like = name if column["like"] == column["name"] else named(column["like"])[0]
            yield str(name), Like(column["table"], str(like), bool(column["listed"]))
        else:
            yield str(name), column["type"] or (_type_of(names[name]) if isinstance(names, dict) else "DOUBLE")


def _type_of(values: Any) -> str:
    kinds = {type(value) for value in (values if isinstance(values, list) else [values]) if value is not None}
    return "BOOLEAN" if kinds == {bool} else "DOUBLE" if kinds <= {int, float} else "VARCHAR"


def _prepared(options: Mapping[str, Any]) -> Shape:
    if not isinstance(ordinal := options.get("ordinal"), dict | None):
        raise DataError(
            "In SQL, give each column's levels, lowest first: ", Option("ordinal", {"risk": ["low", "high"]}), "."
        )
    kinds = {"text": options.get("categorical"), "rank": ordinal}
    rewrites = [Rewrite(among(names), macro) for macro, names in kinds.items() if names]
    if options.get("preset"):
        made, replaced, renames = presets.columns(options)
        for macro, kind in (("text", "VARCHAR"), ("rank", "BIGINT")):
            made |= {
                name: kind
                for other in as_list(list(ordinal or ()) if macro == "rank" else options.get("categorical"))
                if (name := find(list(made), other))
            }
        return Shape(made, "source", rearranges=True, rewrites=rewrites, drops=replaced, renames=renames, reads="true")
    named = {str(options[option]).strip(): role for option, role in ROLE_OPTIONS.items() if option in options}
    taken = set(map(name_key, named))
    named |= {role: role for role in ROLES if role not in named.values() and name_key(role) not in taken}
    renames = {
        spelling.lower(): role
        for name, role in named.items()
        for spelling in (name, *(name_key(name).replace(" ", separator) for separator in " _-"))
    }
    if options.keys() & {"hours_per_day", "days_per_week"}:  # a column's type is not known yet, so only these tell
        rewrites.append(Rewrite(among([options.get("effort", "effort"), "spent"]), "hours"))
    adds = {"finished": "BOOLEAN"} if "finished" in options else {}
    only_checks = not rewrites and not adds and options.get("invalid") != "drop"
    return Shape(adds, "source", rewrites=rewrites, renames=renames, only_checks=only_checks)
