"""A chart as plain data. `svg` draws it for the report, and `vega` turns it into an Altair chart."""

import math
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import polars as pl

from effortframe.errors import DataError

BLUE, PALE, ORANGE, GREY, INK = "#2a6496", "#b5cde3", "#c25e00", "#8593a2", "#1d2733"
SHADES = ("#eef2f6", ORANGE)  # of a cell, for a `share` of 0 and of 1


class Axis(NamedTuple):
    """It holds dates if its columns do."""

    title: str
    log: bool = False
    percent: bool = False
    domain: tuple[float, float] | None = None


@dataclass(frozen=True)
class Layer:
    """`x`, `y`, `x2` and `y2` name columns of `table`.

    `ranges`, `band` and `cells` reach from `x` to `x2`, or from `y` to `y2`. A `rule` has only one of `x` and `y`.
    A `line` and a `band` follow the order of the rows. `cells` are shaded by the column `share`.
    """

    mark: Literal["points", "line", "bars", "ranges", "band", "rule", "cells"]
    table: pl.DataFrame
    x: str | None
    y: str | None = "label"
    x2: str | None = None
    y2: str | None = None
    name: str | None = None  # in the legend
    colour: str = BLUE
    shape: Literal["dot", "circle", "cross", "diamond"] = "circle"  # a dot is small and faint, for a crowd
    dashed: bool = False

    def columns(self, side: str) -> list[str]:
        return [name for name in ((self.x, self.x2) if side == "x" else (self.y, self.y2)) if name]

    @property
    def rows(self) -> pl.DataFrame:
        return self.table.drop_nulls([*self.columns("x"), *self.columns("y")])


@dataclass(frozen=True)
class Figure:
    """With no `y` axis, each different text in the layers' `y` columns has a row, in order."""

    title: str
    x: Axis
    y: Axis | None
    layers: list[Layer]
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        if not any(layer.rows.height for layer in self.layers):
            raise DataError(f"There is nothing to draw: no row has the values that {self.title!r} needs.")

    def values(self, side: str) -> pl.Series:
        parts = [layer.rows[name].alias(side) for layer in self.layers for name in layer.columns(side)]
        return pl.concat([part.to_frame() for part in parts], how="vertical_relaxed").to_series()

    @property
    def labels(self) -> list[str]:
        return list(dict.fromkeys(text for layer in self.layers if layer.y for text in layer.table[layer.y]))


def log_scale(axis: Axis, values: pl.Series) -> tuple[float, float, list[float]]:
    """The ends, and at most about six round numbers between them.

    >>> log_scale(Axis("Size"), pl.Series([10, 400]))
    (8.0, 500.0, [10.0, 20.0, 50.0, 100.0, 200.0, 500.0])
    """
    ends = axis.domain or values.sort()[[0, -1]].to_list()
    low, high = ends[0] / 1.25, ends[1] * 1.25
    decades = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    for steps in (range(1, 10), (1, 2, 5), (1, 3), (1,)):
        ticks = [tick for n in decades for step in steps if low <= (tick := float(f"{step}e{n}")) <= high]
        if len(ticks) <= 6:
            break
    return low, high, ticks[:: math.ceil(len(ticks) / 6) or 1]
