"""Delimited text: CSV, TSV and their relatives."""

import re

import polars as pl

from effortframe.errors import DataError, counted, listing, warn
from effortframe.io import limits
from effortframe.io.table import Table, numbered, option, trimmed

ENCODINGS = ["utf_8", "utf_16", "cp1252"]
SEPARATORS = [",", ";", "\t", "|"]
DECLARED = re.compile(r'(?i)"?sep=([\t -~])"?[\t,;]*(?=\n)')
SAMPLE_LINES, SAMPLE_CHARACTERS = 25, 5_000


def decode(raw: bytes, encoding: str | None) -> str:
    """The file's text, with Unix line ends."""
    if encoding is None:
        import charset_normalizer

        # With no sample to judge for oddness, UTF-8 wins wherever it fits. With one, a short file's "€" is garbled.
        match = charset_normalizer.from_bytes(raw, cp_isolation=ENCODINGS, steps=1, chunk_size=0).best()
        if match is None:
            raise DataError(
                "It is not UTF-8, UTF-16 or Windows-1252 text. If it is text, name its ", option("encoding"), "."
            )
        text = str(match)
    else:
        try:
            text = raw.decode(encoding)
        except (LookupError, ValueError) as error:
            raise DataError("It cannot be read with ", option("encoding", encoding), f": {error}.") from None
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return text.removeprefix("\ufeff").replace("\0", "")


def read_delimited(text: str, separator: str | None, quote: str | None) -> Table:
    """Every line as a row of text, titles and notes included."""
    if not text or text.isspace():
        raise DataError("It is empty.")
    if declared := DECLARED.match(text):
        text, separator = text[declared.end() :], separator or declared[1]  # its line stays, blank, for the row numbers
    separator = separator or _separator(text)
    if quote is None:
        quote = _quote(text, separator)
    if quote and re.search(f"{re.escape(separator)} {quote}(?!{quote}[^{re.escape(separator)}\\n])", text):
        # Polars sees a quotation mark only at the very start of a field. Every other piece lies outside the quotes.
        pieces = text.split(quote)
        pieces[::2] = [piece[:-1] if piece.endswith(f"{separator} ") else piece for piece in pieces[::2]]
        text = quote.join(pieces)
    raw = text.encode(errors="replace")
    fields = _fields_per_row(raw, separator, quote)
    width = fields[fields.arg_max() or 0]
    limits.check_shape(len(fields), width)
    # Polars takes the width from the first line.
    ruler = b"" if fields[0] == width else f"{separator * (width - 1)}\n".encode()
    try:
        cells = pl.read_csv(
            ruler + raw,
            has_header=False,
            separator=separator,
            quote_char=quote or None,
            schema={f"column_{place + 1}": pl.String for place in range(width)},
        ).slice(1 if ruler else 0)
    except pl.exceptions.PolarsError:
        raise _unpaired(text, quote) from None
    if cells.height != len(fields):
        raise _unpaired(text, quote)
    # Where the comma is the decimal mark, spreadsheets do not separate with it.
    return Table(trimmed(cells), numbered(cells.height), fields=fields, decimal="." if separator == "," else None)


def check_fields(table: Table) -> None:
    """A separator too many or too few moves the rest of a row into the wrong columns."""
    if table.fields is None or table.cells.is_empty():
        return
    fields = table.fields.gather(table.rows - 1)
    expected = table.fields[table.header - 1] if table.header else fields[0]
    if (fields == expected + 1).all() and table.cells.width <= expected:
        return  # every row but the header ends in a separator
    if len(longer := table.rows.filter(fields > expected)):
        raise DataError(
            f"Row {table.header or table.rows[0]} has {counted(expected, 'field')}, "
            f"but there are more in row {listing(longer)}. "
            "Put quotes around any cell that contains the separator, or set ",
            option("separator"),
            ", ",
            option("quote"),
            " or ",
            option("header"),
            ".",
        )
    if len(shorter := table.rows.filter(fields < min(expected, table.cells.width))):
        warn(f"There are fewer than {expected} fields in row {listing(shorter)}, so the last columns are read as gaps.")


def _separator(text: str) -> str:
    sample = "\n".join(text[:SAMPLE_CHARACTERS].split("\n")[:SAMPLE_LINES])
    present = [separator for separator in SEPARATORS if separator in sample] or [","]
    if len(present) == 1:
        return present[0]
    import clevercsv  # takes 0.15 s

    dialect = clevercsv.Detector().detect(sample, delimiters=present)
    if dialect is None:
        raise DataError("Its separator is unclear. Name it, as in ", option("separator", ";"), ".")
    return dialect.delimiter or ","


def _quote(text: str, separator: str) -> str:
    """The mark that opens cells, if any does: Weka's exports use the apostrophe, and `5" disk` quotes nothing."""
    if '"' not in text and "'" not in text:
        return ""
    whole, edge = pl.Series([text]), pl.escape_regex(separator)
    opening = f"(?:\\n|{edge} ?)"
    if text.startswith('"') or whole.str.contains(opening + '"').item():
        return '"'
    # Every one must close on its own line, so that '90s and Excel's '007 stay as they are.
    if whole.str.contains(opening + "'").item():
        return "" if whole.str.contains(f"(?m){opening}'[^'\\n]*(?:$|'[^'\\n{edge}])").item() else "'"
    return ""


def _fields_per_row(raw: bytes, separator: str, quote: str) -> pl.Series:
    """Polars pads a short row without a word, so the fields are counted here."""
    marks = raw.translate(None, delete=bytes(set(range(256)) - set(f"\n{separator}{quote}".encode())))
    if quote:
        marks = b"".join(marks.split(quote.encode())[::2])
    limits.check("rows", marks.count(b"\n"))
    lines = marks.removesuffix(b"\n") if raw.endswith(b"\n") else marks
    first, rows = lines.partition(b"\n")[0], lines.count(b"\n") + 1
    if len(lines) + 1 == (len(first) + 1) * rows and lines + b"\n" == (first + b"\n") * rows:
        return pl.repeat(len(first) + 1, rows, dtype=pl.UInt32, eager=True)
    separators: pl.Series = pl.Series([lines.decode()]).str.split("\n").item()
    return separators.str.len_bytes() + 1


def _unpaired(text: str, quote: str) -> DataError:
    odd = (f", first on line {number}" for number, line in enumerate(text.split("\n"), 1) if line.count(quote) % 2)
    return DataError(
        f"Its quotation marks ({quote}) do not enclose whole cells{next(odd, '')}. Mend them, or pass ",
        option("quote", ""),
        " to read them as ordinary characters.",
    )
