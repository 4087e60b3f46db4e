"""Lays findings out as one HTML file, with its styles and charts inside."""

from collections.abc import Callable
from datetime import date, timedelta
from importlib.metadata import version
from pathlib import Path

import jinja2
import polars as pl
from markupsafe import Markup

from effortframe import display as text
from effortframe.errors import DataError, DataWarning, FlatteryWarning, counted, listing, quietly
from effortframe.reporting import charts, plan_charts, rows
from effortframe.reporting.figure import Figure
from effortframe.reporting.svg import drawn
from effortframe.reporting.words import Words, words_for
from effortframe.repository.incoming import fingerprint
from effortframe.spelling import in_toml
from effortframe.workflow.findings import Findings
from effortframe.workflow.findings.base import new_sentences
from effortframe.workflow.options import changed
from effortframe.workflow.settings import Settings

MOST_CHARTED = 10
METHODS = {
    "auto": "the recommended model",
    "productivity": "size times the usual rate",
    "median": "the same figure for everything",
    "regression": "a plain trend line",
    "analogy": "the few most similar",
    "atlm": "a transformed trend line (ATLM)",
    "lp4ee": "a weighted sum (LP4EE)",
    "column": "a column of estimates",
    "managers": "the managers",
}
_FILES = ("history", "new", "output", "others")  # a page that is forwarded names no file that does not go with it


def page(found: Findings, notices: list[DataWarning], breaches: list[str], data_files: list[str]) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("effortframe.reporting"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        lstrip_blocks=True,
        finalize=lambda value: value if isinstance(value, Markup) else text.printable(value),
    )
    filters = (text.amount, text.percent, text.shortened, counted, listing, day, lasting, chance, signed, new_sentences)
    environment.filters |= {function.__name__: function for function in filters}
    work, settings, tables, given = found.work, found.settings, found.tables, changed(found.settings)
    words = words_for("ticket" if work.tracker else "project", given.get("unit"), settings.effort or "")
    methods = METHODS | ({"managers": "the team\N{RIGHT SINGLE QUOTATION MARK}s own estimates"} if work.tracker else {})
    # Remarks on the backtest go beside it, unless they put its scores in doubt.
    aside = [in_toml(note) for note in found.test_notes if not isinstance(note, FlatteryWarning)]
    html = environment.get_template("report.html").render(
        title=given.get("title", f"{words.effort.capitalize()} estimate"),
        settings=settings,
        words=words,
        methods=methods,
        today=date.today(),
        notices=[notice for notice in map(in_toml, notices) if notice not in aside],
        test_notes=aside,
        breaches=breaches,
        data_files=data_files,
        lacking={table: in_toml(reason) for table, reason in found.lacking.items()},
        measured=found.measured,
        work=work,
        summary=found.summary,
        tables=tables,
        facts=found.facts,
        names=found.names(work.new),
        past_names=found.names(work.projects),
        projects=rows.projects(found),
        groups=rows.groups(found),
        queue=rows.queue(found),
        pressing=rows.pressing(found),
        typical=rows.typical(found),
        rivals=rows.rivals(found),
        chart=_charts(found, words, methods),
        data_hash=fingerprint(work.history),
        changed=_in_words(settings),
        versions={name: version(name) for name in ("effortframe", "polars", "numpy", "duckdb")},
    )
    return "".join(line for line in html.splitlines(keepends=True) if line.strip())


def day(value: date | None, days_later: float = 0) -> str:
    if value is None or value.toordinal() + days_later >= date.max.toordinal():
        return text.GAP
    value += timedelta(round(days_later))
    return f"{value.day} {value:%b %Y}"


def lasting(days: float, least: float | None = None, most: float | None = None) -> str:
    """A duration or its range, in the unit that suits it.

    >>> lasting(1.2), lasting(50, 40, 80), lasting(400)
    ('1 day', '6 to 11 weeks', '13 months')
    """
    unit, length = ("month", 365.25 / 12) if days >= 90 else ("week", 7) if days >= 21 else ("day", 1)
    first, last = (max(round(value / length), 1) for value in (least or days, most or days))
    return f"{first:,} to " * (first < last) + counted(last, unit)


def chance(share: float | None) -> str:
    """That every simulated future agreed does not make a thing certain.

    >>> chance(1.0), chance(0.25)
    ('>99%', '25%')
    """
    return text.percent(None if share is None else min(max(share, 0.001), 0.999))


def signed(value: float, share: bool = False) -> str:
    size = f"{abs(value):,.0%}" if share else text.amount(abs(value))
    return size if size in ("0", "0%") else ("+" if value > 0 else "\N{MINUS SIGN}") + size


def _charts(found: Findings, words: Words, methods: dict[str, str]) -> Callable[[str], Markup]:
    work, settings, tables = found.work, found.settings, found.tables

    def estimates() -> Figure:
        names, table = found.names(work.new), tables["estimates"].select("project_id", "estimate", "low", "high")
        named = table.with_columns(name=pl.Series(map(names.get, table["project_id"]), dtype=pl.String))
        return charts.estimates(named, "name", words, MOST_CHARTED)

    def sizes() -> Figure:
        past = work.history.with_columns(
            is_outlier=pl.col("project_id").is_in(tables["doubted"]["project_id"].implode())
        )
        return charts.effort_by_size(past, tables.get("estimates"), words, odd="Doubted")

    def gaps() -> Figure:
        return charts.gaps(work.history, tables["gaps"].filter(pl.col("missing") > 0)["column"].to_list())

    drawings: dict[str, Callable[[], Figure]] = {
        "estimates": estimates,
        "sizes": sizes,
        "gaps": gaps,
        "burn_up": lambda: plan_charts.burn_up(
            tables["forecast"],
            work.history if "finish_date" in work.history else None,
            found.facts["forecast"].get("deadline"),
            words,
        ),
        "actuals": lambda: charts.actuals(tables["backtest"], words=words),
        "models": lambda: charts.models(
            tables["backtest"], titles={name: title[0].upper() + title[1:] for name, title in methods.items()}
        ),
        "calibration": lambda: charts.calibration(tables["backtest"], level=settings.level),
        "productivity": lambda: charts.productivity(
            work.history, list(map(work.column, settings.productivity_by)), words=words
        ),
    }

    def draw(name: str) -> Markup:
        """A chart that has nothing to show is left out."""
        try:
            with quietly():
                return drawn(drawings[name]())
        except DataError:
            return Markup()

    return draw


def _in_words(settings: Settings) -> dict[str, str]:
    """The settings that differ from their defaults."""

    def shown(value: object) -> str:
        if isinstance(value, dict):
            return ", ".join(f"{key} = {shown(item)}" for key, item in value.items())
        if isinstance(value, tuple | list):
            return ", ".join(map(shown, value)) or "none"
        if isinstance(value, float):
            return text.amount(value, 12)
        return "a file" if isinstance(value, Path) else str(value).lower() if isinstance(value, bool) else str(value)

    given = {name: value for name, value in changed(settings).items() if name not in (*_FILES, "verbs")}
    if settings.preset and Path(settings.preset).suffix:
        given["preset"] = Path(settings.preset)
    if settings.embed:
        given["embed"] = Path(settings.embed).name
    return {name: shown(value) for name, value in (given | settings.verbs).items()}
