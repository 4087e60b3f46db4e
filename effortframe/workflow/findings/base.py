"""What a report's steps have found so far."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import polars as pl

from effortframe.data.names import NAMES, as_text, find, resolve
from effortframe.errors import DataError, DataWarning, Message, quietly
from effortframe.verbs import VERBS
from effortframe.workflow.calls import run
from effortframe.workflow.job import Job
from effortframe.workflow.settings import Settings

CHANCES = {"p50": 0.5, "p80": 0.8, "p90": 0.9}  # that a budget is enough


@dataclass
class Findings:
    work: Job
    settings: Settings
    tables: dict[str, pl.DataFrame] = field(default_factory=dict)  # these go into the data files
    facts: dict[str, Any] = field(default_factory=dict)  # and these only on the page
    lacking: dict[str, Message] = field(default_factory=dict)  # why a table could not be made
    measured: dict[str, float | None] = field(default_factory=dict)  # for the thresholds
    test_notes: list[DataWarning] = field(default_factory=list)

    @contextmanager
    def optional(self, table: str) -> Iterator[None]:
        """For a table that the estimates can stand without. The page gives the reason in its place."""
        try:
            with quietly():  # the fit has said the same already
                yield
        except DataError as error:
            self.lacking[table] = error

    def plan(self, verb: str, **usual: Any) -> None:
        """Run a verb with the report's own options. One that the settings ask for has theirs too, and must succeed."""
        options = {name: value for name, value in usual.items() if value is not None}
        options |= self.settings.verbs.get(verb, {})
        self.facts[verb] = VERBS[verb].typed(options)
        if verb in self.settings.verbs:
            self.tables[verb] = run(VERBS[verb], self.work, options)
        else:
            with self.optional(verb):
                self.tables[verb] = run(VERBS[verb], self.work, options)

    @cached_property
    def summary(self) -> dict[str, Any]:
        return self.work.fitted.summary()

    def names(self, frame: pl.DataFrame) -> dict[object, str]:
        """What the past or the new projects are called, by id. The label may be a column of only one of the two."""
        wanted: Sequence[str] = NAMES
        if label := self.settings.label:
            either = dict.fromkeys([*self.work.new.columns, *self.work.projects.columns])
            own = find(frame.columns, self.work.column(label))
            wanted = [own or resolve(list(either), self.work.column(label)), *NAMES]
        column = next(filter(None, (find(frame.columns, name) for name in wanted)), "project_id")
        pairs = zip(frame["project_id"], as_text(frame[column]), strict=True)
        return {} if column == "project_id" else {key: name for key, name in pairs if name}


def new_sentences(notes: str | None, *said: str | None) -> str | None:
    """
    >>> new_sentences("It is large. It is late.", "It is large.")
    'It is late.'
    """
    known = " ".join(filter(None, said))
    return " ".join(one for one in re.split(r"(?<=\.) ", notes or "") if one not in known) or None
