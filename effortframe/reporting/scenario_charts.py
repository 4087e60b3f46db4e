"""The chart of `what_if`."""

import polars as pl

from effortframe.data.names import as_text
from effortframe.reporting.charts import MOST_BARS, labels, of_project, select, showing
from effortframe.reporting.figure import INK, ORANGE, PALE, Axis, Figure, Layer


def what_if(frame: pl.DataFrame, project: object = None) -> Figure:
    table = select(frame, "project_id", "scenario", "estimate", "low", "high", "change", "outside")
    varied = frame.columns[frame.columns.index("scenario") + 1 : frame.columns.index("estimate")]
    values = [pl.lit(as_text(frame[name])).fill_null("(missing)") for name in varied]
    wanted, own = of_project(table.with_columns(label=pl.concat_str(values, separator=", ")), project)
    shown = own.head(MOST_BARS)
    shown = shown.with_columns(label=labels(shown["label"]))
    standing = shown.head(1).select(pl.col("estimate") / (1 + pl.col("change")))
    layers = [
        Layer("ranges", shown, "low", x2="high", colour=PALE),
        Layer("points", shown.filter(~pl.col("outside")), "estimate"),
        Layer(
            "points", shown.filter("outside"), "estimate", name="Outside the history", colour=ORANGE, shape="diamond"
        ),
        Layer("rule", standing, "estimate", None, colour=INK, dashed=True),
    ]
    notes = [
        f"By {', '.join(labels(pl.Series(varied)))}. The dashed line is the project as it stands",
        "An association in past projects, not a cause",
        *showing(shown.height, own.height, "scenarios"),
    ]
    return Figure(
        f"What if, for project {wanted}", Axis("Effort (equal steps multiply)", log=True), None, layers, notes
    )
