"""`report`: from settings to the page and its data files."""

import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import polars as pl

from effortframe.errors import DataError, Option, distinct, quietly, warn
from effortframe.io.write import FORMATS, check_outputs, encoded, save
from effortframe.reporting.page import page
from effortframe.verbs import VERBS
from effortframe.workflow.findings import findings, record
from effortframe.workflow.job import job_from
from effortframe.workflow.options import REFERENCE
from effortframe.workflow.settings import read_toml, settings_from, with_preset_defaults
from effortframe.workflow.sources import Source, files_of
from effortframe.workflow.thresholds import breaches


@dataclass(frozen=True)
class Report:
    """`breaches` has a sentence for each threshold that was not met, and `files` lists what was written."""

    html: str = field(repr=False)
    tables: dict[str, pl.DataFrame] = field(repr=False)
    breaches: list[str]
    files: list[Path]


def report(source: Source, new: Source | None = None, **settings: Any) -> Report:
    """Estimate, backtest and describe the data, and write the page and data files that `output` names.

    `source` is a `.toml` file, whose paths are relative to itself, or the history: a frame, files or a repository.
    `settings` takes the TOML's keys, and overrides them. No file is replaced until all of them are ready.
    """
    config = Path(source) if isinstance(source, str | os.PathLike) and Path(source).suffix.lower() == ".toml" else None
    written = read_toml(config) if config else {}
    chosen = settings_from(written | settings)

    def located(key: str, path: Path) -> Path:
        return config.parent / path.expanduser() if config and key not in settings else path.expanduser()

    if config and not chosen.history:
        raise DataError(f"{config} does not say where the past projects are. Add ", Option("history", "FILE"), ".")
    if chosen.history and not config:
        raise DataError("The history is given twice. Leave out ", Option("history"), ", or start from a .toml file.")
    history = [located("history", path) for path in chosen.history] or source
    new = [located("new", path) for path in chosen.new] if new is None and chosen.new else new
    if chosen.preset and Path(chosen.preset).suffix:
        chosen = replace(chosen, preset=str(located("preset", Path(chosen.preset))))
    outputs = [located("output", path) for path in chosen.output] or ([config.with_suffix(".html")] if config else [])
    if chosen.others and chosen.others != REFERENCE:
        chosen = replace(chosen, others=str(located("others", Path(chosen.others))))
    inputs = files_of(source, history, new, chosen.others)
    for name, options in chosen.verbs.items():
        for table in VERBS[name].tables:
            if isinstance(options.get(table), str | os.PathLike):
                inputs.append(located(name, Path(options[table])))
                options[table] = inputs[-1]
        if name == "save":
            options["path"] = located(name, Path(options["path"]))
    check_outputs(outputs, inputs, (".html", *FORMATS))

    try:
        with quietly() as messages:
            work = job_from(history, chosen, new)
            found = findings(work, with_preset_defaults(chosen, work))
    finally:
        for message in (notices := distinct(messages)):
            warn(message)
    unmet = breaches(found.measured, chosen.at_least, chosen.at_most)
    html = page(found, notices, unmet, [path.name for path in outputs if path.suffix.lower() != ".html"])
    files: dict[Path, bytes] = {}
    for path in outputs:
        files |= {path: html.encode()} if path.suffix.lower() == ".html" else encoded(found.tables, path)
    if chosen.record:
        record(found)
    save(files, inputs)
    return Report(html, found.tables, unmet, list(files))
