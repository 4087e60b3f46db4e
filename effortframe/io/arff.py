"""ARFF, the format of Weka and of the PROMISE data sets."""

import re
from collections.abc import Iterator

import polars as pl

from effortframe.errors import DataError
from effortframe.io import limits
from effortframe.io.table import Table, distinct_names, shown, trimmed

QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
ATTRIBUTE = re.compile(rf"@attribute\s++({QUOTED}|[^\s{{]++)\s*+(\{{|\w+)", re.IGNORECASE)
VALUE = re.compile(rf"""\s*+({QUOTED}|(?!['"])[^,%]*+)\s*+(,|%.*|$)""")
NEEDS_PARSING = re.compile("['\"%]")
ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
KINDS = {"numeric": "number", "real": "number", "integer": "number", "{": "text", "string": "text", "date": "date"}

Lines = Iterator[tuple[int, str]]


def read_arff(text: str) -> Table:
    """The data section, with rows numbered by line. Nominal values are not checked against their declaration."""
    limits.check("rows", text.count("\n"))
    stripped = enumerate(map(str.strip, text.split("\n")), 1)
    content = [(number, line) for number, line in stripped if line and line[0] != "%"]
    sections = [number for number, line in content if line[:5].lower() == "@data"]
    if len(sections) > 1:
        raise DataError(f"Line {sections[1]} starts a second @data section. Save each section as a file of its own.")
    lines = iter(content)
    names, kinds = _attributes(lines)
    limits.check("columns", len(names))
    records = {number: _values(number, line, len(names)) for number, line in lines}
    limits.check_shape(len(records), len(names))
    cells = pl.DataFrame(list(records.values()), schema=dict.fromkeys(names, pl.String), orient="row")
    declared = frozenset(name for name, kind in zip(names, kinds, strict=True) if kind == "text")
    return Table(trimmed(cells), pl.Series(list(records), dtype=pl.Int64), decimal=".", text=declared)


def _attributes(lines: Lines) -> tuple[list[str], list[str]]:
    names, kinds = list[str](), list[str]()
    for number, line in lines:
        if line.lower().startswith("@relation"):
            continue
        if line.lower().startswith("@data") and names:
            return distinct_names(names), kinds
        match = ATTRIBUTE.match(line)
        if not match or match[2].lower() not in KINDS:
            raise DataError(
                f"Line {number} should declare a numeric, nominal, string or date @attribute; it is {shown(line)}."
            )
        names.append(_unquoted(match[1]))
        kinds.append(KINDS[match[2].lower()])
    raise DataError("It has no @data section.")


def _values(number: int, line: str, expected: int) -> list[str]:
    if line[0] == "{":
        raise DataError(f"Line {number} is in sparse ARFF, which is not supported. Save the file in the dense form.")
    values = list(_split(number, line)) if NEEDS_PARSING.search(line) else line.split(",")
    if len(values) != expected:
        raise DataError(f"Line {number} has {len(values)} comma-separated values for {expected} attributes.")
    return values


def _split(number: int, line: str) -> Iterator[str]:
    position = 0
    while match := VALUE.match(line, position):
        yield _unquoted(match[1])
        if match[2] != ",":
            return
        position = match.end()
    raise DataError(f"Line {number} has a quotation mark that does not enclose a whole value.")


def _unquoted(token: str) -> str:
    if not token.startswith(("'", '"')):
        return token
    return re.sub(r"\\(.)", lambda escape: ESCAPES.get(escape[1], escape[1]), token[1:-1])
