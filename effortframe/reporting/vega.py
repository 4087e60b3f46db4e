"""A `Figure` as an Altair chart."""

import re
from typing import Any

import polars as pl

from effortframe.display import printable
from effortframe.extras import needs_extra
from effortframe.reporting.figure import SHADES, Axis, Figure, Layer, log_scale

with needs_extra("charts", "Drawing a chart"):
    import altair as alt

Chart = alt.Chart | alt.LayerChart


def chart(figure: Figure) -> Chart:
    layers = [_layer(figure, layer) for layer in figure.layers]
    title, *notes = (_safe(text) for text in (figure.title, *figure.notes))
    layered: Any = layers[0] if len(layers) == 1 else alt.layer(*layers)
    whole: Chart = layered.properties(
        title=alt.Title(title, subtitle=notes or alt.Undefined, anchor="start", frame="bounds"),
        width=380,
        height=280 if figure.y else 26 * len(figure.labels),
    )
    return whole


def _layer(figure: Figure, layer: Layer) -> Any:
    table = layer.rows.with_columns(pl.col(pl.String).map_elements(_safe, pl.String))
    kinds = {
        name: "T" if dtype.is_temporal() else "Q" if dtype.is_numeric() else "N" for name, dtype in table.schema.items()
    }
    channels: dict[str, Any] = {"tooltip": [f"{name}:{kind}" for name, kind in kinds.items()]}
    for side, axis, channel in (("x", figure.x, alt.X), ("y", figure.y, alt.Y)):
        for end, name in zip((side, f"{side}2"), layer.columns(side), strict=False):
            channels[end] = channel(f"{name}:{kinds[name]}", **_position(figure, side, axis)) if end == side else name
    if layer.mark == "band":  # Vega would stack it
        channels |= {side: channels[side].stack(None) for side in "xy"}
    named = {one.name: one for one in figure.layers if one.name and one.rows.height}
    if layer.mark == "cells":
        shade = alt.Scale(domain=[0, 1], range=list(SHADES), interpolate="rgb")
        channels["color"] = alt.Color("share:Q", scale=shade, title=layer.name, legend=alt.Legend(format="%"))
        channels["y"] = channels["y"].scale(paddingInner=0.15)
    elif layer.name:
        table = table.with_columns(kind=pl.lit(layer.name))
        colours, shapes = [one.colour for one in named.values()], [_shape(one) for one in named.values()]
        channels["color"] = alt.Color("kind:N", title=None, scale=alt.Scale(domain=list(named), range=colours))
        if layer.mark == "points":
            channels["shape"] = alt.Shape("kind:N", title=None, scale=alt.Scale(domain=list(named), range=shapes))
    dash = [5, 4] if layer.dashed else [1, 0]
    marks: dict[str, dict[str, Any]] = {
        "points": {"type": "point", "filled": True, "shape": _shape(layer)}
        | ({"size": 22, "opacity": 0.6} if layer.shape == "dot" else {"size": 80, "opacity": 1}),
        "line": {"type": "line", "order": False, "strokeDash": dash, "strokeWidth": 1.5},
        "bars": {"type": "bar", "height": 14},
        "ranges": {"type": "rule", "strokeWidth": 2 if figure.y else 8},
        "band": {"type": "area", "order": False, "opacity": 0.7, "orient": "horizontal" if layer.x2 else "vertical"},
        "rule": {"type": "rule", "strokeDash": dash, "strokeWidth": 2},
        "cells": {"type": "rect"},
    }
    return alt.Chart(table, mark=alt.MarkDef(color=layer.colour, **marks[layer.mark])).encode(**channels)


def _shape(layer: Layer) -> str:
    return "circle" if layer.shape == "dot" else layer.shape


def _position(figure: Figure, side: str, axis: Axis | None) -> dict[str, Any]:
    if axis is None:
        order = [_safe(label) for label in figure.labels]
        return {"title": None, "sort": order, "axis": alt.Axis(ticks=False, domain=False, labelPadding=6)}
    if axis.log:  # Vega would draw nine grid lines a decade
        low, high, ticks = log_scale(axis, figure.values(side))
        scale = alt.Scale(type="log", domain=[low, high], nice=False)
        marks = alt.Axis(values=ticks, labelExpr="format(datum.value, ',~r')", labelOverlap="greedy", labelSeparation=6)
    else:
        scale = alt.Scale(domain=list(axis.domain), nice=False) if axis.domain else alt.Scale()
        marks = alt.Axis(tickCount=5, format="%" if axis.percent else alt.Undefined)
    return {"title": _safe(axis.title), "scale": scale, "axis": marks}


def _safe(text: str) -> str:
    """Altair puts a chart's text into a script as it is, so `</script>` would end it."""
    return re.sub("<(?=[/!])", "<\N{ZERO WIDTH SPACE}", printable(text))
