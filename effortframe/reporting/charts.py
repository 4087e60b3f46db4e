"""The charts of histories, estimates and backtests. Each summarises or samples first, so it stays light."""

import math
from collections.abc import Mapping

import polars as pl

from effortframe.data.names import Columns, as_text, chosen, descriptive, find, resolve
from effortframe.data.validation import checked
from effortframe.display import percent, shortened
from effortframe.errors import DataError, unknown
from effortframe.estimation.percentiles import productivity as rates
from effortframe.evaluation.score import score
from effortframe.reporting.figure import BLUE, GREY, INK, ORANGE, PALE, Axis, Figure, Layer
from effortframe.reporting.words import PLAIN, Words

MOST_POINTS = 1_500
MOST_BARS = 30
GAP_STRIPES = 60

_MEASURES = {
    "mdmre": Axis("Typical miss, as a share of the actual", percent=True),
    "mae": Axis("Mean absolute error"),
    "pred25": Axis("Estimates within 25% of the actual", percent=True),
}
_BETTER = {
    "pred25": "Longer is better",
    "sa": "Higher is better",
    "bias": "Nearer to zero is better",
    "coverage": "Nearer to the level of the ranges is better",
    "n": "The number of estimates",
}


def gaps(frame: pl.DataFrame, features: Columns = None) -> Figure:
    names = descriptive(frame) if features is None else chosen(frame, features)
    if not names or not frame.height:
        raise DataError("There is nothing to draw: the frame has no rows, or no features were named.")
    missing = [as_text(frame[name]).str.strip_chars().fill_null("") == "" for name in names]
    shown = sorted(missing, key=lambda column: -column.sum())[:MOST_BARS]
    row = pl.int_range(frame.height, eager=True)
    stripes = pl.concat(
        pl.DataFrame({"row": row, "gap": column})
        .group_by(pl.col("row") // math.ceil(frame.height / GAP_STRIPES), maintain_order=True)
        .agg(first=pl.col("row").min(), last=pl.col("row").max() + 1, share=pl.col("gap").mean())
        .with_columns(column=pl.lit(label))
        for column, label in zip(shown, labels(pl.Series([column.name for column in shown])), strict=True)
    )
    cells = Layer("cells", stripes, "first", "column", x2="last", name="Missing")
    notes = ["The darker, the more is missing", *showing(len(shown), len(names), "columns")]
    return Figure("Gaps", Axis("Rows", domain=(0, frame.height)), None, [cells], notes)


def effort_by_size(
    frame: pl.DataFrame, new: pl.DataFrame | None = None, words: Words = PLAIN, odd: str = "Outlier"
) -> Figure:
    past = checked(frame, require=["effort", "size"]).with_columns(label=names_of(frame))
    flagged = frame.get_column("is_outlier", default=pl.repeat(False, past.height, eager=True))
    parts = [past.filter(~flagged), past.filter(flagged)]
    if new is not None:
        parts.append(select(new, "size", "estimate").rename({"estimate": "effort"}).with_columns(label=names_of(new)))
    parts = [part.select(pl.col("size", "effort").cast(pl.Float64), "label").drop_nulls() for part in parts]
    # One rate for every kind would lose the few new projects; none would make outliers look common.
    total = max(parts[0].height + parts[1].height, 1)
    limits = [*(max(MOST_POINTS * part.height // total, 50) for part in parts[:2]), MOST_POINTS // 5]
    points = [thinned(part.sort("size"), most) for part, most in zip(parts, limits, strict=False)]
    points = [part.with_columns(pl.col("label").str.head(40)) for part in points]
    layers = [
        Layer("points", points[0], "size", "effort", name="Past", colour=GREY, shape="dot"),
        Layer("points", points[1], "size", "effort", name=odd, colour=ORANGE, shape="cross"),
        *(Layer("points", part, "size", "effort", name="New, estimated", shape="diamond") for part in points[2:]),
    ]
    notes = showing(sum(map(len, points)), sum(map(len, parts)), f"{words.item}s")
    title = f"{words.effort.capitalize()} against size"
    return Figure(title, Axis("Size", log=True), Axis(words.heading, log=True), layers, notes)


def estimates(frame: pl.DataFrame, label: str | None = None, words: Words = PLAIN, most: int = MOST_BARS) -> Figure:
    table = select(frame, "estimate", "low", "high").cast(pl.Float64).with_columns(label=names_of(frame, label))
    shown = table.sort("estimate", descending=True, maintain_order=True).head(most)
    layers = ranges(shown.with_columns(label=labels(shown["label"])), "estimate", "low", "high")
    notes = ["The dot is the estimate, and the bar its range", *showing(shown.height, table.height, f"{words.item}s")]
    return Figure(
        "Estimates and ranges", Axis(f"{words.heading} (equal steps multiply)", log=True), None, layers, notes
    )


def analogues(frame: pl.DataFrame, project: object = None) -> Figure:
    table = select(frame, "project_id", "analogue_id", "rank", "effort", "adjusted_effort", "kept")
    wanted, own = of_project(table, project)
    own = own.drop_nulls("analogue_id").sort("rank")
    shown = own.head(MOST_BARS // 2)
    unused = pl.when("kept").then(pl.lit("")).otherwise(pl.lit(" (set aside)"))
    shown = shown.select("effort", "adjusted_effort", "kept", label=pl.lit(labels(shown["analogue_id"])) + unused)
    layers = [
        Layer("bars", shown, "adjusted_effort", colour=GREY),
        Layer("bars", shown.filter("kept"), "adjusted_effort"),
    ]
    title, notes = f"Analogues of {wanted}, most similar first", showing(shown.height, own.height, "analogues")
    return Figure(title, Axis("Effort at this project's size"), None, layers, notes)


def actuals(frame: pl.DataFrame, model: str | None = None, words: Words = PLAIN) -> Figure:
    table = select(_of_model(frame, model), "effort", "estimate").drop_nulls().cast(pl.Float64)
    points = thinned(table.sort("estimate"), MOST_POINTS)
    span = pl.concat([points["effort"], points["estimate"]])
    ends = pl.Series([span.min(), span.max()], dtype=pl.Float64)
    layers = [
        Layer("points", points, "estimate", "effort", shape="dot"),
        Layer("line", pl.DataFrame({"estimate": ends, "effort": ends}), "estimate", "effort", colour=INK),
    ]
    notes = [
        f"Nearer the line is better. Above it, a {words.item} ran over",
        *showing(points.height, table.height, "estimates"),
    ]
    axes = Axis("Estimate", log=True), Axis(f"Actual {words.effort}", log=True)
    return Figure("Actual against estimate", *axes, layers, notes)


def models(frame: pl.DataFrame, metric: str = "mdmre", titles: Mapping[str, str] | None = None) -> Figure:
    scores = score(frame, "model")
    if metric not in scores.columns[1:]:
        raise unknown("metric", metric, scores.columns[1:])
    shown = scores.head(MOST_BARS)
    table = shown.select(label=labels(as_text(shown["model"]).replace(titles or {})), score=metric)
    notes = [_BETTER.get(metric, "Shorter is better"), *showing(shown.height, scores.height, "models")]
    return Figure("Methods compared", _MEASURES.get(metric, Axis(metric)), None, [Layer("bars", table, "score")], notes)


def calibration(frame: pl.DataFrame, model: str | None = None, level: float = 0.8) -> Figure:
    table = select(_of_model(frame, model), "effort", "estimate", "low", "high").drop_nulls().sort("estimate")
    if not table.height:
        raise DataError("No estimate has a range, so there is no calibration to draw.")
    names = ["All estimates"] if table.height < 30 else ["Smallest third of estimates", "Middle third", "Largest third"]
    band = pl.Series(names).gather(pl.int_range(table.height, eager=True) * len(names) // table.height)
    layers = [
        Layer("bars", score(table.with_columns(band=band), "band").select("band", "coverage", "n"), "coverage", "band"),
        Layer("rule", pl.DataFrame({"coverage": [level]}), "coverage", None, colour=INK, dashed=True),
    ]
    held = Axis("Ranges that held the actual", percent=True, domain=(0, 1))
    notes = [f"Nearer the dashed line is better: it is the aim, {percent(level)}"]
    return Figure("How often the ranges held", held, None, layers, notes)


def productivity(frame: pl.DataFrame, by: Columns = None, min_count: int = 5, words: Words = PLAIN) -> Figure:
    names = chosen(frame, by)
    groups = rates(frame, names, min_count=min_count)
    table = groups.select("n", "p25", "median", "p75").with_columns(label=group_names(groups, names)).drop_nulls()
    shown = table.sort("n", descending=True, maintain_order=True).head(MOST_BARS).sort("median")
    layers = ranges(shown.with_columns(label=labels(shown["label"])), "median", "p25", "p75")
    notes = [
        "Further left is better. The dot is the typical rate, and the bar holds the middle half",
        *showing(shown.height, groups.height, "groups"),
    ]
    title = f"Productivity by {shortened(', '.join(names))}" if names else "Productivity"
    return Figure(title, Axis(f"{words.effort.capitalize()} per unit of size"), None, layers, notes)


def select(frame: pl.DataFrame, *names: str) -> pl.DataFrame:
    """Charts read columns under names of our own, since Vega takes the dot in `Actual.effort` for a path."""
    return pl.DataFrame({name: frame[resolve(frame.columns, name)] for name in names})


def names_of(frame: pl.DataFrame, column: str | None = None) -> pl.Series:
    """The column's text, and the project's id where it has none."""
    found = find(frame.columns, "project_id")
    ids = as_text(pl.int_range(frame.height, eager=True) if found is None else frame[found]).fill_null("")
    return ids if column is None else as_text(frame[resolve(frame.columns, column)]).fill_null(ids)


def group_names(frame: pl.DataFrame, by: list[str]) -> pl.Series:
    parts = [pl.lit(as_text(frame[name])).fill_null("(none)") for name in by] or [pl.repeat("All", frame.height)]
    return pl.select(pl.concat_str(parts, separator=", ")).to_series()


def of_project(table: pl.DataFrame, project: object) -> tuple[str, pl.DataFrame]:
    """The name and the rows of one project, by default the first."""
    ids = as_text(table["project_id"])
    if (wanted := ids.first() if project is None else str(project)) not in ids:
        raise unknown("project", wanted, ids.unique(maintain_order=True))
    return shortened(wanted), table.filter(ids == wanted)


def labels(names: pl.Series) -> pl.Series:
    """Short, and each one different, or two projects would share a row."""
    found: list[str] = []
    for name in as_text(names):
        label = shortened(name, 40)
        while label in found:
            label += "\N{ZERO WIDTH SPACE}"
        found.append(label)
    return pl.Series(found, dtype=pl.String)


def thinned(table: pl.DataFrame, most: int) -> pl.DataFrame:
    return table.gather_every(max(math.ceil(table.height / most), 1))


def showing(shown: int, total: int, noun: str) -> list[str]:
    return [f"Showing {shown:,} of {total:,} {noun}"] if shown < total else []


def ranges(table: pl.DataFrame, middle: str, low: str, high: str) -> list[Layer]:
    return [Layer("ranges", table, low, x2=high, colour=PALE), Layer("points", table, middle, colour=BLUE)]


def _of_model(frame: pl.DataFrame, model: str | None) -> pl.DataFrame:
    if model is None and find(frame.columns, "model") is None:
        return frame
    names = as_text(select(frame, "model")["model"])
    if model is not None and model not in names:
        raise unknown("model", model, names.unique(maintain_order=True))
    return frame.filter(names == (model or names.first()))
