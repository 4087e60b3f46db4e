"""A `Figure` as HTML and SVG. Places across are percentages, so it fits any width and its text keeps its size."""

import math
from collections.abc import Iterator
from dataclasses import replace
from datetime import date, timedelta
from itertools import accumulate
from typing import Any, NamedTuple

import polars as pl
from markupsafe import Markup, escape

from effortframe.display import amount, percent, printable, shortened
from effortframe.reporting.figure import SHADES, Axis, Figure, Layer, log_scale

HEIGHT, ROW = 240, 36  # pixels, of a plot with two axes and of one labelled row
WIDEST_LABEL = 310
_SHAPES = {
    "dot": '<circle r="2.6" opacity=".55"/>',
    "circle": '<circle r="5"/>',
    "cross": '<path d="M-5-1.6h3.4V-5h3.2v3.4H5v3.2H1.6V5h-3.2V1.6H-5z"/>',
    "diamond": '<path d="M0-6.5 6.5 0 0 6.5-6.5 0z" stroke="#fff"/>',
}
_EPOCH = date(1970, 1, 1)


class Scale(NamedTuple):
    low: float
    high: float
    ticks: dict[float, str]
    log: bool = False

    def __call__(self, value: float | date) -> float:
        """From 0 to 1."""
        number = (value - _EPOCH).days if isinstance(value, date) else value
        own, low, high = map(math.log if self.log else float, (number, self.low, self.high))
        return (own - low) / (high - low)


def drawn(figure: Figure) -> Markup:
    across = scale_of(figure.x, figure.values("x"))
    up = figure.y and scale_of(figure.y, figure.values("y"))
    rows = {} if up else {label: ROW * place + 25 for place, label in enumerate(figure.labels)}
    height = HEIGHT if up else ROW * len(rows) + 2

    def x(value: Any) -> float:
        return round(100 * across(value), 2)

    def y(value: Any) -> float:
        return round(height * (1 - up(value)), 1) if up else rows[value]

    parts = []
    for tick, text in across.ticks.items():
        anchor = "start" if x(tick) < 4 else "end" if x(tick) > 96 else "middle"
        parts.append(f'<line class="grid" x1="{x(tick)}%" x2="{x(tick)}%" y2="{height}"/>')
        parts.append(f'<text x="{x(tick)}%" y="{height + 16}" text-anchor="{anchor}">{text}</text>')
    for tick, text in up.ticks.items() if up else ():
        parts.append(f'<line class="grid" x2="100%" y1="{y(tick)}" y2="{y(tick)}"/>')
        parts.append(f'<text x="-6" y="{y(tick) + 4}" text-anchor="end">{text}</text>')
    parts += [f'<line class="grid" x2="100%" y1="{at}" y2="{at}"/>' for at in rows.values()]
    for layer in figure.layers:
        xs, ys = [
            [list(map(place, layer.rows[name])) for name in layer.columns(side)] for side, place in (("x", x), ("y", y))
        ]
        parts.append(f'<g class="marks" fill="{layer.colour}">{"".join(_marks(layer, xs, ys, height, not up))}</g>')
    parts += [f'<text class="row" y="{at - 11}">{_text(_fitted(label))}</text>' for label, at in rows.items()]
    margin = 10 + 7 * max(map(len, up.ticks.values()), default=0) if up else 0
    notes = "".join(f" <small>{_text(note)}.</small>" for note in figure.notes)
    upright = f'<p class="axis">↑ {_text(figure.y.title)}</p>' if figure.y else ""
    return Markup(
        f"<figure><figcaption><strong>{_text(figure.title)}</strong>{notes}</figcaption>{upright}"
        f'<div style="margin-left:{margin}px"><svg role="img" aria-label="Chart: {_text(figure.title)}" width="100%" '
        f'height="{height + 20}">{"".join(parts)}</svg><p class="axis across">{_text(figure.x.title)}</p></div>'
        f"{_legend(figure)}</figure>"
    )


def scale_of(axis: Axis, values: pl.Series) -> Scale:
    """Few enough ticks for a phone. Amounts start from zero.

    >>> list(scale_of(Axis("Hours"), pl.Series([3_000, 11_000])).ticks.values())
    ['0', '5,000', '10,000']
    """
    first, last = values.sort()[[0, -1]].to_list()
    if isinstance(first, date):
        return _dates(first, max(last, first + timedelta(1)))
    if axis.log:
        low, high, ticks = log_scale(axis, values)
    else:
        low, high = axis.domain or (1.04 * min(first, 0), 1.04 * max(last, 0) or 1)
        decade = 10 ** math.floor(math.log10((high - low) / 5))
        step = next(decade * size for size in (1, 2, 5, 10) if decade * size >= (high - low) / 5)
        ticks = [step * n for n in range(math.ceil(low / step), math.floor(high / step + 1e-9) + 1)]
    texts = [percent(tick) if axis.percent else amount(tick, 6) for tick in ticks]
    scale, room, last = Scale(low, high, {}, axis.log), (2 + max(map(len, texts), default=0)) / 40, -math.inf
    for tick, text in zip(ticks, texts, strict=True):
        if scale(tick) - last >= room:
            scale.ticks[tick], last = text, scale(tick)
    return scale


def _dates(first: date, last: date) -> Scale:
    days = (last - first).days
    unit, length, style = ("y", 365, "%Y") if days > 1_100 else ("mo", 30, "%b %Y") if days > 90 else ("d", 1, "%d %b")
    start = pl.Series([first]).dt.truncate(f"1{unit}").dt.offset_by(f"1{unit}")[0]
    ticks = pl.date_range(start, last, f"{math.ceil(days / length / 3.5)}{unit}", eager=True)
    texts = {float((tick - _EPOCH).days): tick.strftime(style).lstrip("0") for tick in ticks}
    return Scale((first - _EPOCH).days - days / 50, (last - _EPOCH).days + days / 50, texts)


def _marks(layer: Layer, xs: list[list[float]], ys: list[list[float]], height: int, in_rows: bool) -> Iterator[str]:
    stroke = f'stroke="{layer.colour}"' + ' stroke-dasharray="5 4"' * layer.dashed
    if layer.mark in ("line", "band"):
        # A path takes no percentages, so it lies in a box that stretches.
        out, back = (" ".join(map("{},{}".format, xs[end][::way], ys[end][::way])) for end, way in ((0, 1), (-1, -1)))
        line = f'<polyline points="{out}" fill="none" {stroke} stroke-width="2" vector-effect="non-scaling-stroke"/>'
        shape = line if layer.mark == "line" else f'<polygon points="{out} {back}" opacity=".7"/>'
        yield f'<svg viewBox="0 0 100 {height}" height="{height}" preserveAspectRatio="none">{shape}</svg>'
        return
    count = layer.rows.height
    xs, ys = xs or [[0] * count, [100] * count], ys or [[0] * count, [height] * count]
    shares = layer.rows["share"] if layer.mark == "cells" else [1] * count
    for x, x2, y, y2, share in zip(xs[0], xs[-1], ys[0], ys[-1], shares, strict=True):
        if layer.mark == "points":
            yield f'<svg x="{x}%" y="{y}">{_SHAPES[layer.shape]}</svg>'
        elif layer.mark == "bars":
            yield f'<rect y="{y - 6}" width="{max(x, 0)}%" height="12"/>'
        elif layer.mark == "cells":
            shade = f'fill="{SHADES[1]}" opacity="{share:.2f}"' if share else f'fill="{SHADES[0]}"'
            yield f'<rect x="{x}%" y="{y - 6}" width="{x2 - x:.2f}%" height="14" {shade}/>'
        else:
            width = 8 if layer.mark == "ranges" and in_rows else 2
            yield f'<line x1="{x}%" x2="{x2}%" y1="{y}" y2="{y2}" {stroke} stroke-width="{width}"/>'


def _legend(figure: Figure) -> str:
    keys = []
    for layer in figure.layers:
        if layer.name and layer.rows.height and layer.mark != "cells":
            solid = layer.mark in ("bars", "band")
            mark: Any = layer.mark if layer.mark in ("points", "rule") else "ranges" if solid else "rule"
            sample = replace(layer, mark=mark, table=layer.rows.head(1))
            upright = layer.mark == "rule" and layer.x
            xs, ys = [[50.0]] * bool(upright or mark == "points"), [[7.0]] * (not upright)
            sign = "".join(_marks(sample, xs, ys, 14, solid))
            keys.append(
                f'<li><svg aria-hidden="true" width="22" height="14" fill="{layer.colour}">{sign}</svg>'
                f"{_text(layer.name)}</li>"
            )
    return f'<ul class="legend">{"".join(keys)}</ul>' if keys else ""


def _fitted(label: str) -> str:
    """SVG does not wrap text, and wide letters would run off a phone."""
    widths = (12 if letter in "MWmw@%" or ord(letter) > 0x2E7F else 9 if letter.isupper() else 7 for letter in label)
    return shortened(label, sum(width <= WIDEST_LABEL for width in accumulate(widths)))


def _text(value: str) -> str:
    return str(escape(printable(value)))
