"""Writes the query behind one call of a macro, from `sql/call.sql`."""

import re
from collections.abc import Mapping

from effortframe.bridge.calls import Call
from effortframe.bridge.shapes import Like, Shape, among
from effortframe.bridge.transfer import ROW, slots
from effortframe.data.names import ALWAYS_READ, find
from effortframe.database import identifier, literal, script
from effortframe.estimation import saving

# What a verb may read without being told to. The report of `score` is by model.
_ALWAYS_READ = [*ALWAYS_READ, "model"]
_CARRIER, _OWN = "__effortframe_carrier", "NOT starts_with(c, '__effortframe_')"
_MATCH = f"__effortframe_source_row = {ROW}"
_ANSWER = "__effortframe_answer"
_BY_NUMBER = f"{_ANSWER} JOIN {_CARRIER} ON {_MATCH}"
# Where the rows keep their order, this needs neither a hash table nor a sort, and only the narrow right side is copied.
# Row 0 is one that was left out, and NULL is what DuckDB pairs with the rest of one side after a LIMIT.
_SIDE_BY_SIDE = (
    f"{_CARRIER} POSITIONAL JOIN {_ANSWER} WHERE CASE WHEN {_MATCH} THEN true "
    f"WHEN __effortframe_source_row > 0 AND {ROW} > 0 THEN error('The rows are out of order.') END"
)
_QUALIFIED = re.compile(r'(?:[^".]+|"(?:[^"]|"")+")(?:\.(?:[^".]+|"(?:[^"]|"")+"))*')


def query(call: Call, shape: Shape, request: str, run: str) -> str:
    """`run` names the function that answers `request`."""
    read = f"{shape.reads} OR {among([*_ALWAYS_READ, *shape.renames, *call.words()])}"
    if shape.only_checks:
        table = _relation(call, "source")
        parts = {"table": table, "tables": _sent(table, False, read), "renames": _renaming(shape.renames)}
        return script("check.sql", run=run, request=literal(request), **parts)
    unpacked = {
        "place": "unnest(range(len(result.rows)))",
        "source_row": "unnest(result.rows)",
        # COLUMNS must match something, even when the verb is about to report a misspelt name.
        **{f"spare{index}": "NULL::INTEGER" for index in range(len(shape.rewrites) + 1)},
        **({"cells": "unnest(result.cells)"} if shape.rewrites else {}),
        **{f"added{index}": f"unnest(result.{part}[{place}])" for index, (part, place) in enumerate(slots(shape))},
    }
    added, optional, names = [], [], dict(shape.renames)
    for index, (name, kind) in enumerate(shape.adds.items()):
        value, flag = _cast(f"__effortframe_added{index}", kind, call), f"__effortframe_if{index}"
        if name in shape.only_with:
            added.append(f"effortframe_named(COLUMNS('^{flag}(_spare)?$'), {value})")
            optional.append(_if_present(flag, shape.only_with[name]))
            names[flag] = name
        else:
            added.append(f"{value} AS {identifier(name)}")
    return script(
        "call.sql",
        carrier=_relation(call, shape.carrier) if shape.carrier else "(SELECT 1)",
        run=run,
        request=literal(request),
        tables=", ".join(_sent(_relation(call, name), name == shape.carrier, read) for name in call.tables),
        unpacked=", ".join(f"{value} AS __effortframe_{name}" for name, value in unpacked.items()),
        optional="".join(optional),
        layout=_layout(shape),
        selected=", ".join([*_carried(shape), *added]),
        rows=_ANSWER if not shape.carrier else _BY_NUMBER if shape.rearranges else _SIDE_BY_SIDE,
        order="ORDER BY __effortframe_place" if shape.rearranges else "",
        renames=_renaming(names),
    )


def _renaming(names: Mapping[str, str]) -> str:
    pairs = ", ".join(f"{identifier(old)} AS {identifier(new)}" for old, new in names.items())
    return f"RENAME ({pairs})" if pairs else ""


def _relation(call: Call, argument: str) -> str:
    """Python reads and writes a saved model. DuckDB looks for the file too, so that its own limits on access hold."""
    if argument == "source" and call.saved:
        saving.refuse_unless_answered(call.verb)
        ids = call.saved_tables["history"]
        numbered = (name := find(ids.columns, "project_id")) is None or ids[name].dtype.is_numeric()
        kind = "BIGINT" if numbered else "VARCHAR"
        return f"(SELECT NULL::{kind} AS project_id FROM glob({literal(call.saved)}))"
    table = _table(call.tables[argument])
    if call.macro == "save":
        return f"(FROM {table} WHERE (SELECT count(*) FROM glob({literal(str(call.options['path']))})) >= 0)"
    return table


def _table(name: str) -> str:
    """A name is read as in SQL, `schema.table` or `"a.b"`; one that is not valid so is taken whole."""
    return f"query_table({literal(name if _QUALIFIED.fullmatch(name) else identifier(name))})"


def _sent(table: str, is_carrier: bool, read: str) -> str:
    """Two arguments: an empty row, for the names of all the columns; and the rows, with the columns to be read."""
    rows = _CARRIER if is_carrier else f"(SELECT row_number() OVER () AS {ROW}, * FROM {table})"
    return (
        f"(SELECT struct_pack(*COLUMNS(*)) FROM {table} LIMIT 0), "
        f"(SELECT list(struct_pack(*COLUMNS(lambda c: c = '{ROW}' OR {read}))) FROM {rows})"
    )


def _if_present(flag: str, columns: list[str]) -> str:
    """A join that brings no row, and has the column `flag` only if the carrier has one of `columns`."""
    tables = " UNION ALL BY NAME ".join(
        f"(SELECT * RENAME ({ROW} AS {flag}_spare, {identifier(name)} AS {flag}) FROM "
        f"(SELECT effortframe_untyped(COLUMNS(lambda c: c = '{ROW}' OR lower(c) = {literal(name)})) FROM {_CARRIER} "
        "LIMIT 0))"
        for name in columns
    )
    return f" LEFT JOIN ({tables}) ON false"


def _kept(shape: Shape) -> str:
    if shape.groups is not None:
        return among(shape.groups)
    return f"NOT regexp_full_match(c, {literal(shape.drops)})" if shape.drops else "true"


def _layout(shape: Shape) -> str:
    conditions = [] if not shape.carrier else [_kept(shape)] if shape.groups is None else map(among, shape.groups)
    return "".join(
        f"(SELECT effortframe_untyped(COLUMNS(lambda c: c = '{ROW}' OR {condition})) FROM {_CARRIER} LIMIT 0) "
        "UNION ALL BY NAME "
        for condition in conditions
    )


def _carried(shape: Shape) -> list[str]:
    """The carrier's columns: first those in which cells may change, then the rest."""
    if not shape.carrier:
        return []
    replaced = literal(name.lower() for name in shape.adds if name not in shape.only_with)
    left, selected = f"{_OWN} AND {_kept(shape)} AND NOT list_contains({replaced}, lower(trim(c)))", []
    for index, (which, macro) in enumerate(shape.rewrites, 1):
        columns = f"COLUMNS(lambda c: c = '__effortframe_spare{index}' OR ({left} AND {which}))"
        selected.append(f"effortframe_{macro}(__effortframe_cells, {columns})")
        left += f" AND NOT ({which})"
    return [*selected, f"COLUMNS(lambda c: c = '__effortframe_spare0' OR ({left}))"]


def _cast(value: str, kind: str | Like, call: Call) -> str:
    if not isinstance(kind, Like):
        return f"{value}::{kind}"
    # Where the table has no ids, the name falls through to the outer query, and positions stand in.
    example = (
        f"(SELECT (SELECT {identifier(kind.column)} FROM {_relation(call, kind.table)} LIMIT 0) "
        f"FROM (SELECT NULL::BIGINT AS {identifier(kind.column)}))"
    )
    return f"cast_to_type({value}, {f'[{example}]' if kind.listed else example})"
