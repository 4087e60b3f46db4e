"""Summaries for a notebook, as HTML in which everything given is text."""

from collections.abc import Iterable, Mapping
from html import escape

import polars as pl

from effortframe.display import figures, printable


def card(title: str, *parts: str) -> str:
    """`parts` come from the functions below."""
    return f"<div><p><strong>{_text(title)}</strong></p>{''.join(parts)}</div>"


def paragraph(text: str) -> str:
    return f"<p>{_text(text)}</p>"


def facts(named: Mapping[str, object]) -> str:
    cell = 'style="text-align:left"'
    rows = (f"<tr><th {cell}>{_text(name)}</th><td {cell}>{_text(value)}</td></tr>" for name, value in named.items())
    return f"<table>{''.join(rows)}</table>"


def table(frame: pl.DataFrame) -> str:
    def row(tag: str, cells: Iterable[object]) -> str:
        return f"<tr>{''.join(f'<{tag}>{_text(cell)}</{tag}>' for cell in cells)}</tr>"

    body = "".join(row("td", cells) for cells in zip(*map(figures, frame), strict=True))
    return f"<table><thead>{row('th', frame.columns)}</thead><tbody>{body}</tbody></table>"


def _text(value: object) -> str:
    # A notebook typesets whatever lies between two dollar signs in one run of text.
    return escape(printable(value)).replace("$", "<span>$</span>")
