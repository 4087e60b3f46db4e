"""What a command leaves behind: tables on a terminal, CSV in a pipe, a file, a message, an exit code."""

import codecs
import signal
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from enum import IntEnum
from pathlib import Path

import polars as pl

from effortframe.display import figures, printable
from effortframe.errors import DataError
from effortframe.io.write import encoded, flat, save

MOST_ROWS = 200
NARROWEST_PROSE = 28  # longer text wraps; numbers never do


class Exit(IntEnum):
    DONE = 0
    REFUSED = 1
    USAGE = 2
    BELOW_THRESHOLD = 3
    UNEXPECTED = 4
    INTERRUPTED = 130
    CLOSED_PIPE = 141


def say(message: str) -> None:
    """One paragraph on standard error."""
    print("\n".join(printable(line) for line in message.splitlines() if line.strip()), file=sys.stderr)


@contextmanager
def ending_at_ctrl_c() -> Iterator[None]:
    """DuckDB can run on through a KeyboardInterrupt. Ending the process instead is safe, as writes are atomic."""
    before = signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)


def pipe(text: str) -> None:
    """UTF-8, whatever the locale of the scheduler that runs the command."""
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(encoding="utf-8", newline="\n")
    sys.stdout.write(text)


def piped_in() -> str:
    """UTF-8 too, or UTF-16 with its byte order mark, as Windows saves it."""
    if not hasattr(sys.stdin, "buffer"):
        return sys.stdin.read()
    raw = sys.stdin.buffer.read()
    try:
        return raw.decode("utf-16" if raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig")
    except UnicodeDecodeError as error:
        raise DataError(f"Standard input is not UTF-8, at byte {error.start + 1}. Save the query as UTF-8.") from None


def deliver(
    tables: Mapping[str, pl.DataFrame],
    output: Path | None = None,
    inputs: Sequence[Path] = (),
    *,
    stacked: bool = False,
) -> None:
    """A file or a terminal gets every table. A pipe gets one CSV with its values untouched.

    That is the first table, or with `stacked` all of them, one under another, beside a column of their titles.
    """
    if output is not None:
        files = encoded(tables, output)
        save(files, inputs)
        say(f"Wrote {', '.join(map(str, files))}.")
    elif sys.stdout.isatty():
        for title, table in tables.items():
            show(table, title if len(tables) > 1 or stacked else None)
    elif stacked:
        titled = (flat(table).select(pl.lit(title).alias("table"), pl.all()) for title, table in tables.items())
        pipe(pl.concat(titled, how="diagonal_relaxed").write_csv())
    else:
        pipe(flat(next(iter(tables.values()))).write_csv())


def brief(estimates: pl.DataFrame, new: pl.DataFrame, features: list[str] | None) -> dict[str, pl.DataFrame]:
    """For a screen, where the columns that the user typed in would crowd out the answer."""
    ids = new.get_column("project_id", default=pl.int_range(1, new.height + 1, eager=True).alias("#"))
    names = [column for column in new if column.dtype == pl.String and column.name not in (ids.name, *(features or ()))]
    names = [new["summary"]] if "summary" in new else names  # a ticket's name is a feature too
    added = [column for column in estimates if column.name not in (*new.columns, "notes")]
    notes = pl.DataFrame([ids, estimates.get_column("notes", default=ids.clear(len(ids)).alias("notes"))]).drop_nulls()
    return {
        "estimates": pl.DataFrame(
            [ids, *names[:1], *new.select(pl.selectors.by_name("size", require_all=False)), *added]
        )
    } | ({"notes": notes} if len(notes) else {})


def show(table: pl.DataFrame, title: str | None = None) -> None:
    """Columns that do not fit continue below, beside the first column again, so that no digit is ever cut off."""
    from rich import box
    from rich.cells import cell_len
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    console = Console()
    cells = [[printable(column.name), *figures(column)] for column in flat(table.head(MOST_ROWS))]
    numeric = [dtype.is_numeric() for dtype in table.dtypes]
    widths = [max(map(cell_len, column)) for column in cells]
    least = [width if number else min(width, NARROWEST_PROSE) for width, number in zip(widths, numeric, strict=True)]
    if title:
        console.print(Text(printable(title[:1].upper() + title[1:]), style="bold"))
    for places in _fitting(least, console.width):
        columns = [
            Column(
                Text(cells[place][0]),
                justify="right" if numeric[place] else "left",
                no_wrap=widths[place] == least[place],
                overflow="fold",
            )
            for place in places
        ]
        grid = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
        for row in zip(*(cells[place][1:] for place in places), strict=True):
            grid.add_row(*map(Text, row))
        console.print(grid, "")
    if table.height > MOST_ROWS:
        say(f"These are the first {MOST_ROWS} of {table.height:,} rows. A pipe or --output takes them all.")


def _fitting(widths: list[int], room: int) -> Iterator[list[int]]:
    places = [0]
    for place in range(1, len(widths)):
        if len(places) > 1 and sum(widths[shown] + 2 for shown in places) + widths[place] > room:
            yield places
            places = [0]
        places.append(place)
    if widths:
        yield places
