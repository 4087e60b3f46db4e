"""`df.effort.plot`: Altair charts. Each summarises or samples its frame first, so it stays light at any length."""

import math
import re
from typing import Any

import altair as alt
import polars as pl

from effortframe.data.names import Columns, Frame, as_text, chosen, descriptive, eager, find, resolve
from effortframe.data.validation import checked
from effortframe.display import shortened
from effortframe.errors import DataError, unknown
from effortframe.estimation.percentiles import productivity
from effortframe.evaluation.score import score

Chart = alt.Chart | alt.LayerChart

MOST_POINTS = 1_500
MOST_BARS = 30
GAP_STRIPES = 60
BLUE, ORANGE, GREY, INK = "#2a6496", "#d9730d", "#9aa7b4", "#1d2733"

_UNSEEN = "\N{ZERO WIDTH SPACE}"
_MEASURES = {
    "mdmre": ("Typical error, as a share of the actual (MdMRE)", "%"),
    "mae": ("Mean absolute error", "~s"),
    "pred25": ("Estimates within 25% of the actual", "%"),
}


class Plots:
    """Each method says which frame it draws. Chain Altair's own methods to restyle or save the result."""

    def __init__(self, frame: Frame) -> None:
        self._frame = eager(frame)

    def gaps(self, features: Columns = None) -> Chart:
        """A history's missing values, by column and row. On a long history a stripe stands for many rows."""
        frame = self._frame
        names = descriptive(frame) if features is None else chosen(frame, features)
        if not names or not frame.height:
            raise DataError("There is nothing to draw: the frame has no rows, or no features were named.")
        gaps = [as_text(frame[name]).str.strip_chars().fill_null("") == "" for name in names]
        shown = sorted(gaps, key=lambda column: -column.sum())[:MOST_BARS]
        row = pl.int_range(frame.height, eager=True)
        stripes = pl.concat(
            pl.DataFrame({"row": row, "gap": column})
            .group_by(pl.col("row") // math.ceil(frame.height / GAP_STRIPES), maintain_order=True)
            .agg(first=pl.col("row").min(), last=pl.col("row").max() + 1, share=pl.col("gap").mean())
            .with_columns(column=pl.lit(label))
            for column, label in zip(shown, _labels(pl.Series([column.name for column in shown])), strict=True)
        )
        shade = alt.Scale(domain=[0, 1], range=["#eef2f6", ORANGE], interpolate="rgb")
        chart = alt.Chart(stripes).mark_rect()
        chart = chart.encode(
            alt.X("first:Q", title="Rows", scale=alt.Scale(nice=False), axis=alt.Axis(grid=False, tickMinStep=1)),
            alt.X2("last"),
            _rows("column").scale(paddingInner=0.15),
            alt.Color("share:Q", scale=shade, title="Missing", legend=alt.Legend(format="%", gradientThickness=8)),
        )
        return _titled(chart, "Gaps", _showing(len(shown), len(names), "columns"), rows=len(shown))

    def effort_by_size(self, new: Frame | None = None) -> Chart:
        """A history on log axes. Rows that `flag_outliers` flagged are marked, and so are the estimates in `new`."""
        past = checked(self._frame, require=["effort", "size"]).with_columns(label=_names(self._frame))
        flagged = self._frame.get_column("is_outlier", default=pl.repeat(False, past.height, eager=True))
        kinds = {"Past": (past.filter(~flagged), GREY, "circle"), "Outlier": (past.filter(flagged), ORANGE, "cross")}
        if new is not None:
            fresh = eager(new, "`new`")
            fresh = _select(fresh, "size", "estimate").rename({"estimate": "effort"}).with_columns(label=_names(fresh))
            kinds["New, estimated"] = (fresh, BLUE, "diamond")
        parts = [
            rows.select(pl.col("size", "effort").cast(pl.Float64), "label", kind=pl.lit(kind)).drop_nulls()
            for kind, (rows, _, _) in kinds.items()
        ]
        # One rate for every kind would lose the few new projects; none would make outliers look common.
        total = parts[0].height + parts[1].height
        limits = [*(max(MOST_POINTS * part.height // max(total, 1), 50) for part in parts[:2]), MOST_POINTS // 5]
        points = pl.concat(_thinned(part.sort("size"), most) for part, most in zip(parts, limits, strict=False))
        points = points.with_columns(label=pl.Series(map(_safe, points["label"]), dtype=pl.String))
        present = {kind: style for kind, style in kinds.items() if kind in points["kind"]}
        colours, shapes = ([str(style[place]) for style in present.values()] for place in (1, 2))
        chart = alt.Chart(points).mark_point(filled=True)
        chart = chart.encode(
            _log(alt.X, "size", "Size", points["size"]),
            _log(alt.Y, "effort", "Effort", points["effort"]),
            alt.Color("kind:N", title=None, scale=alt.Scale(domain=list(present), range=colours)),
            alt.Shape("kind:N", title=None, scale=alt.Scale(domain=list(present), range=shapes)),
            size=alt.when(alt.datum.kind == "Past").then(alt.value(22)).otherwise(alt.value(60)),
            tooltip=["label:N", "size:Q", "effort:Q"],
        )
        return _titled(chart, "Effort against size", _showing(points.height, sum(map(len, parts)), "projects"))

    def estimates(self, label: str | None = None) -> Chart:
        """The result of `estimate`: each estimate in its range, the largest first. `label` is a column of names."""
        table = _select(self._frame, "estimate", "low", "high").cast(pl.Float64)
        table = table.with_columns(label=_names(self._frame, label))
        shown = table.sort("estimate", descending=True, maintain_order=True).head(MOST_BARS)
        shown = shown.with_columns(label=_labels(shown["label"]))
        span = pl.concat([shown["estimate"], shown["low"], shown["high"]])
        chart = _ranges(shown, _log(alt.X, "estimate", "Effort (log scale)", span), "low", "high")
        return _titled(chart, "Estimates and ranges", _showing(shown.height, table.height, "projects"), shown.height)

    def analogues(self, project: object = None) -> Chart:
        """The result of `analogues`, for one project (by default the first): its most similar past projects."""
        table = _select(self._frame, "project_id", "analogue_id", "rank", "effort", "adjusted_effort", "kept")
        ids = as_text(table["project_id"])
        if (wanted := ids.first() if project is None else str(project)) not in ids:
            raise unknown("project", wanted, ids.unique(maintain_order=True))
        own = table.filter(ids == wanted).sort("rank")
        shown = own.head(MOST_BARS // 2)
        shown = shown.select(
            "effort",
            "adjusted_effort",
            label=_labels(shown["analogue_id"]),
            use=pl.when("kept").then(pl.lit("Used")).otherwise(pl.lit("Set aside")),
        )
        colour = alt.Color("use:N", title=None, scale=alt.Scale(domain=["Used", "Set aside"], range=[BLUE, GREY]))
        chart = alt.Chart(shown).mark_bar(height=12)
        chart = chart.encode(
            alt.X("adjusted_effort:Q", title="Effort at this project's size", axis=alt.Axis(tickCount=5)),
            _rows("label"),
            colour.legend(None) if own["kept"].all() else colour,
            tooltip=["label:N", "effort:Q", "adjusted_effort:Q"],
        )
        title = f"Analogues of {_safe(wanted)}, most similar first"
        return _titled(chart, title, _showing(shown.height, own.height, "analogues"), shown.height)

    def actuals(self, model: str | None = None) -> Chart:
        """A backtest: actual effort against the estimate of one model, by default the first."""
        table = _select(self._of_model(model), "effort", "estimate").drop_nulls().cast(pl.Float64)
        points = _thinned(table.sort("estimate"), MOST_POINTS)
        span = pl.concat([points["effort"], points["estimate"]])
        axes = _log(alt.X, "estimate", "Estimate", span), _log(alt.Y, "effort", "Actual effort", span)
        ends = [span.min(), span.max()]
        line = alt.Chart(pl.DataFrame({"estimate": ends, "effort": ends})).mark_line(color=INK, strokeWidth=1)
        dots = alt.Chart(points).mark_circle(color=BLUE, size=22, opacity=0.5)
        notes = ["Above the line, a project ran over", *_showing(points.height, table.height, "estimates")]
        return _titled(dots.encode(*axes) + line.encode(*axes), "Actual against estimate", notes)

    def models(self, metric: str = "mdmre") -> Chart:
        """A backtest: each model's score. `metric` is any column of `score`."""
        scores = score(self._frame, "model")
        if metric not in scores.columns[1:]:
            raise unknown("metric", metric, scores.columns[1:])
        title, style = _MEASURES.get(metric, (metric, "~g"))
        shown = scores.head(MOST_BARS)
        chart = alt.Chart(shown.select(label=_labels(shown["model"]), score=metric)).mark_bar(color=BLUE, height=14)
        chart = chart.encode(
            alt.X("score:Q", title=title, axis=alt.Axis(format=style, tickCount=5)), _rows("label"), tooltip="score:Q"
        )
        return _titled(chart, "Models compared", _showing(shown.height, scores.height, "models"), shown.height)

    def calibration(self, model: str | None = None, *, level: float = 0.8) -> Chart:
        """A backtest: how often one model's ranges held, from small estimates to large. `level` is the backtest's."""
        table = _select(self._of_model(model), "effort", "estimate", "low", "high").drop_nulls().sort("estimate")
        if not table.height:
            raise DataError("No estimate has a range, so there is no calibration to draw.")
        names = ["All"] if table.height < 30 else ["Smallest third", "Middle third", "Largest third"]
        band = pl.Series(names).gather(pl.int_range(table.height, eager=True) * len(names) // table.height)
        scores = score(table.with_columns(band=band), "band").select("band", "coverage", "n")
        scale, axis = alt.Scale(domain=[0, 1]), alt.Axis(format="%", tickCount=5)
        held = alt.X("coverage:Q", title="Ranges that held the actual", scale=scale, axis=axis)
        bars = alt.Chart(scores).mark_bar(color=BLUE, height=14).encode(held, _rows("band"), tooltip=["coverage", "n"])
        aim = alt.Chart(pl.DataFrame({"coverage": [level]})).mark_rule(color=ORANGE, strokeWidth=2).encode(held)
        return _titled(
            bars + aim, "Calibration, by size of estimate", [f"The line is the aim, {level:.0%}"], len(names)
        )

    def productivity(self, by: Columns = None, *, min_count: int = 5) -> Chart:
        """A history: effort per unit of size in each group of at least `min_count` projects."""
        names = chosen(self._frame, by)
        groups = productivity(self._frame, names, min_count=min_count)
        parts = [pl.lit(as_text(groups[name])).fill_null("(missing)") for name in names] or [pl.lit("All")]
        table = groups.select("n", "p25", "median", "p75", label=pl.concat_str(parts, separator=", ")).drop_nulls()
        shown = table.sort("n", descending=True, maintain_order=True).head(MOST_BARS).sort("median")
        shown = shown.with_columns(label=_labels(shown["label"]))
        rate = alt.X("median:Q", title="Effort per unit of size", axis=alt.Axis(tickCount=5))
        notes = ["The median, and the middle half", *_showing(shown.height, groups.height, "groups")]
        title = f"Productivity by {_safe(', '.join(names))}" if names else "Productivity"
        return _titled(_ranges(shown, rate, "p25", "p75"), title, notes, shown.height)

    def _of_model(self, model: str | None) -> pl.DataFrame:
        if model is None and find(self._frame.columns, "model") is None:
            return self._frame
        names = as_text(_select(self._frame, "model")["model"])
        if model is not None and model not in names:
            raise unknown("model", model, names.unique(maintain_order=True))
        return self._frame.filter(names == (model or names.first()))


def _select(frame: pl.DataFrame, *names: str) -> pl.DataFrame:
    """Charts read columns under names of our own, since Vega takes the dot in `Actual.effort` for a path."""
    return pl.DataFrame({name: frame[resolve(frame.columns, name)] for name in names})


def _names(frame: pl.DataFrame, column: str | None = None) -> pl.Series:
    found = find(frame.columns, "project_id") if column is None else resolve(frame.columns, column)
    return as_text(pl.int_range(frame.height, eager=True) if found is None else frame[found]).fill_null("")


def _safe(name: object) -> str:
    """Altair puts a chart's text into a script as it is, so `</script>` would end it."""
    return re.sub("<(?=[/!])", f"<{_UNSEEN}", shortened(name))


def _labels(names: pl.Series) -> pl.Series:
    """Short, and each one different, or two projects would share a line."""
    labels: list[str] = []
    for name in as_text(names):
        label = _safe(name)
        while label in labels:
            label += _UNSEEN
        labels.append(label)
    return pl.Series(labels, dtype=pl.String)


def _thinned(table: pl.DataFrame, most: int) -> pl.DataFrame:
    return table.gather_every(max(math.ceil(table.height / most), 1))


def _showing(shown: int, total: int, noun: str) -> list[str]:
    return [f"Showing {shown:,} of {total:,} {noun}"] if shown < total else []


def _rows(field: str) -> alt.Y:
    return alt.Y(f"{field}:N", title=None, sort=None, axis=alt.Axis(ticks=False, domain=False, labelPadding=6))


def _log(channel: Any, field: str, title: str, values: pl.Series) -> Any:
    """Vega draws nine grid lines a decade; a few round numbers read better."""
    if not (values := values.drop_nulls().cast(pl.Float64)).len():
        raise DataError(f"There is nothing to draw: no row has a value of {field!r}.")
    low, high = values.sort()[0] / 1.25, values.sort()[-1] * 1.25
    decades = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    for steps in (range(1, 10), (1, 2, 5), (1, 3), (1,)):
        ticks = [tick for n in decades for step in steps if low <= (tick := float(f"{step}e{n}")) <= high]
        if len(ticks) <= 6:
            break
    scale = alt.Scale(type="log", domain=[low, high], nice=False)
    axis = alt.Axis(values=ticks, labelExpr="format(datum.value, ',~r')", labelOverlap="greedy", labelSeparation=6)
    return channel(f"{field}:Q", title=title, scale=scale, axis=axis)


def _ranges(table: pl.DataFrame, middle: alt.X, low: str, high: str) -> alt.LayerChart:
    base = alt.Chart(table).encode(_rows("label"), tooltip=table.columns)
    start = middle.copy()
    start.shorthand = f"{low}:Q"
    bars = base.mark_rule(color="#b5cde3", strokeWidth=8).encode(start, alt.X2(high))
    # The dots come first too, to keep the order of rows that have no range.
    dots = base.mark_circle(color=BLUE, size=90, opacity=1).encode(middle)
    layers: alt.LayerChart = alt.layer(dots, bars, dots)  # type: ignore[assignment]
    return layers


def _titled(chart: Any, title: str, notes: list[str], rows: int | None = None) -> Chart:
    heading = alt.Title(title, subtitle=notes or alt.Undefined, anchor="start", frame="bounds")
    titled: Chart = chart.properties(title=heading, width=380, height=280 if rows is None else 26 * max(rows, 1))
    return titled
