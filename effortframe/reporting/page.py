"""Lays findings out as one HTML file, with its styles and charts inside."""

import math
from collections.abc import Callable, Iterator
from datetime import date
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jinja2
import polars as pl
from markupsafe import Markup

from effortframe import display as text
from effortframe.data.names import resolve
from effortframe.errors import DataError, FlatteryWarning, counted, listing, quietly
from effortframe.reporting import charts
from effortframe.reporting.svg import drawn
from effortframe.repository.incoming import fingerprint
from effortframe.spelling import in_toml
from effortframe.workflow.findings import Findings
from effortframe.workflow.options import changed
from effortframe.workflow.settings import Settings

MOST_LISTED = 30
MOST_OUTLIERS = 10
MOST_DRIVERS = 5
LEAST_EFFECT = 0.01


def page(found: Findings, notices: list[str], breaches: list[str]) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("effortframe.reporting"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        lstrip_blocks=True,
        finalize=lambda value: value if isinstance(value, Markup) else text.printable(value),
    )
    environment.filters |= {function.__name__: function for function in (text.amount, text.percent, counted, listing)}
    work, settings, tables = found.work, found.settings, found.tables
    label = resolve(work.new.columns, work.column(settings.label)) if settings.label and work.new.height else None
    html = environment.get_template("report.html").render(
        settings=settings,
        unit=settings.unit,
        today=date.today(),
        notices=notices,
        # Remarks on the backtest go beside it, unless they put its scores in doubt.
        test_notes=[in_toml(note) for note in found.test_notes if not isinstance(note, FlatteryWarning)],
        breaches=breaches,
        lacking={table: in_toml(reason) for table, reason in found.lacking.items()},
        measured=found.measured,
        work=work,
        summary=work.fitted.summary(),
        tables=tables,
        projects=list(_projects(found, label)),
        rivals=_rivals(tables),
        chart=_charts(found, label),
        most_outliers=MOST_OUTLIERS,
        data_hash=fingerprint(work.history),
        changed=_in_words(settings),
        versions={name: version(name) for name in ("effortframe", "polars", "numpy", "duckdb")},
    )
    return "".join(line for line in html.splitlines(keepends=True) if line.strip())


def _projects(found: Findings, label: str | None) -> Iterator[dict[str, Any]]:
    """The projects that the page lists: all of them in their own order, or else the largest."""
    if (estimates := found.tables.get("estimates")) is None:
        return
    if estimates.height > min(MOST_LISTED, found.settings.detail):
        estimates = estimates.sort("estimate", descending=True, maintain_order=True)
    budget = found.work.budget(found.settings)
    for row in estimates.head(max(MOST_LISTED, found.settings.detail)).iter_rows(named=True):
        analogues, drivers = (
            found.tables[name].filter(pl.col("project_id") == row["project_id"]).to_dicts()
            if name in found.tables
            else []
            for name in ("analogues", "drivers")
        )
        felt = [driver for driver in drivers[1:] if abs(driver["factor"] - 1) >= LEAST_EFFECT][:MOST_DRIVERS]
        yield {
            "row": row,
            "name": row[label] if label else None,
            "budget": None if (limit := row[budget] if isinstance(budget, str) else budget) is None else float(limit),
            "analogues": analogues,
            "typical": drivers[0]["factor"] if drivers else None,
            "drivers": felt,
            "rest": math.prod(driver["factor"] for driver in drivers[1:] if driver not in felt),
        }


def _rivals(tables: dict[str, pl.DataFrame]) -> dict[str, list[str]]:
    """The names of the baselines, by how they did against the chosen model."""
    rows = tables["comparison"].select("model", "verdict").rows() if "comparison" in tables else []
    verdicts = {"better": "better", "level": "no clear difference", "worse": "worse"}
    return {key: [name for name, own in rows if own == verdict] for key, verdict in verdicts.items()}


def _charts(found: Findings, label: str | None) -> Callable[..., Markup]:
    work, settings, tables = found.work, found.settings, found.tables
    drawings = {
        "estimates": lambda: charts.estimates(tables["estimates"], label),
        "actuals": lambda: charts.actuals(
            tables["backtest"],
        ),
        "models": lambda: charts.models(
            tables["backtest"],
        ),
        "calibration": lambda: charts.calibration(tables["backtest"], level=settings.level),
        "gaps": lambda: charts.gaps(work.history, tables["gaps"]["column"].to_list()),
        "sizes": lambda: charts.effort_by_size(
            work.history if found.flagged is None else found.flagged, tables.get("estimates")
        ),
        "productivity": lambda: charts.productivity(work.history, list(map(work.column, settings.productivity_by))),
    }

    def draw(name: str, width: int = 400) -> Markup:
        """A chart that has nothing to show is left out."""
        try:
            with quietly():
                return drawn(drawings[name]())
        except DataError:
            return Markup()

    return draw


def _in_words(settings: Settings) -> dict[str, str]:
    """The settings that differ from their defaults. A page that is forwarded shows no folder names."""

    def shown(value: object) -> str:
        if isinstance(value, dict):
            return ", ".join(f"{key} = {shown(item)}" for key, item in value.items())
        if isinstance(value, tuple | list):
            return ", ".join(map(shown, value)) or "none"
        if isinstance(value, float):
            return text.amount(value, 12)
        return value.name if isinstance(value, Path) else str(value).lower() if isinstance(value, bool) else str(value)

    return {name: shown(value) for name, value in changed(settings).items()}
