"""ARFF, the format of Weka and of the PROMISE data sets."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime

import polars as pl

from effortframe.errors import DataError
from effortframe.io import limits
from effortframe.io.table import Table, distinct_names, shown, trimmed

QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
ATTRIBUTE = re.compile(rf"@attribute\s++({QUOTED}|[^\s{{]++)\s*+(\{{|\w+)\s*+(.*)", re.IGNORECASE)
VALUE = re.compile(rf"""\s*+({QUOTED}|(?!['"])[^,\t%]*+) *+(\s*+,|\s*+%.*|$|\s++|(?<= ))""")
WEIGHT = re.compile(r"[,\s]\s*\{\s*[0-9.eE+-]+\s*\}\s*(?:%.*)?$")
SPACED = re.compile(rf"{QUOTED}|%.*|\S+")
NEEDS_PARSING = re.compile("['\"%\t]")
JAVA_FIELDS = {"yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "M": "%m", "d": "%d", "H": "%H", "h": "%I"}
JAVA_FIELDS |= {"m": "%M", "s": "%S", "S": "%f", "a": "%p", "EEEE": "%A", "E": "%a", "Z": "%z", "X": "%z", "z": "%Z"}
JAVA_FIELDS |= {"y": "%Y", "D": "%j"}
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
    names, kinds, details = _attributes(lines)
    limits.check("columns", len(names))
    records = {number: _values(number, line, len(names)) for number, line in lines}
    limits.check_shape(len(records), len(names))
    cells = pl.DataFrame(list(records.values()), schema=dict.fromkeys(names, pl.String), orient="row")
    cells, rows, levels = trimmed(cells), pl.Series(list(records), dtype=pl.Int64), {}
    for name, kind, detail in zip(names, kinds, details, strict=True):
        if kind == "date" and (form := re.match(f"{QUOTED}|[^%]+", detail)):
            cells = cells.with_columns(_in_iso(cells[name], _unquoted(form[0].strip())))
        elif kind == "text":
            levels[name] = {level.strip("'\" \t") for level in detail.rpartition("}")[0].split(",")}
    return Table(cells, rows, decimal=".", text=frozenset(levels), levels=levels)


def _in_iso(cells: pl.Series, java: str) -> pl.Series:
    """Dates in the declared format, which is Java's. Any other cell stays, to be judged as in every file."""
    form = re.sub(
        r"'([^']*)'|([a-zA-Z])\2*",
        lambda field: field[1] or JAVA_FIELDS.get(field[0]) or JAVA_FIELDS.get(field[0][0], field[0]),
        java,
    )
    dates = {}
    for cell in cells.drop_nulls().unique():
        with suppress(ValueError, re.error):
            dates[cell] = datetime.strptime(cell, form).isoformat()
    return cells.replace(dates)


def _attributes(lines: Lines) -> tuple[list[str], list[str], list[str]]:
    names, kinds, details = list[str](), list[str](), list[str]()
    for number, line in lines:
        if line.lower().startswith("@relation"):
            continue
        if line.lower().startswith("@data") and names:
            return distinct_names(names), kinds, details
        match = ATTRIBUTE.match(line)
        if not match or match[2].lower() not in KINDS:
            raise DataError(
                f"Line {number} should declare a numeric, nominal, string or date @attribute; it is {shown(line)}."
            )
        names.append(_unquoted(match[1]))
        kinds.append(KINDS[match[2].lower()])
        details.append(match[3])
    raise DataError("It has no @data section.")


def _values(number: int, line: str, expected: int) -> list[str]:
    if line[0] == "{":
        raise DataError(f"Line {number} is in sparse ARFF, which is not supported. Save the file in the dense form.")
    line = WEIGHT.sub("", line) if "}" in line else line
    values = list(_split(number, line)) if NEEDS_PARSING.search(line) else line.split(",")
    if len(values) < expected and "," not in re.sub(f"{QUOTED}|%.*", "", line):
        values = [_unquoted(token) for token in SPACED.findall(line) if token[0] != "%"]
    if len(values) != expected:
        raise DataError(f"Line {number} has {len(values)} comma-separated values for {expected} attributes.")
    return values


def _split(number: int, line: str) -> Iterator[str]:
    position = 0
    while match := VALUE.match(line, position):
        yield _unquoted(match[1])
        if (match.end() == len(line) and not match[2].endswith(",")) or "%" in match[2]:
            return
        position = match.end()
    raise DataError(f"Line {number} has a quotation mark that does not enclose a whole value.")


def _unquoted(token: str) -> str:
    if not token.startswith(("'", '"')):
        return token
    return re.sub(r"\\(.)", lambda escape: ESCAPES.get(escape[1], escape[1]), token[1:-1])
