import re
from datetime import date

import polars as pl
import pytest

from effortframe.reporting.figure import Axis, Figure, Layer
from effortframe.reporting.svg import drawn


@pytest.mark.parametrize(
    ("axis", "values", "tick"),
    [
        (Axis("Hours"), [0.0, 20, 40], "20"),
        (Axis("Hours", log=True), [10, 100, 1_000], "100"),
        (Axis("Share", percent=True, domain=(0, 1)), [0.1, 0.4, 0.9], "40%"),
        (Axis("Date"), [date(2020, 3, 1), date(2023, 1, 1), date(2025, 10, 1)], "2023"),
    ],
)
def test_a_point_lies_on_the_tick_of_its_value(axis, values, tick):
    table = pl.DataFrame({"value": values, "label": ["a", "b", "<c>"]})
    svg = drawn(Figure("Test", axis, None, [Layer("points", table, "value")]))
    points = [float(x) for x in re.findall(r'<svg x="([\d.]+)%"', svg)]
    ticks = {text: float(x) for x, text in re.findall(r'<text x="([\d.]+)%"[^>]*>([^<]*)<', svg)}
    assert 0 <= points[0] < points[1] == ticks[tick] < points[2] <= 100
    assert "&lt;c&gt;" in svg
