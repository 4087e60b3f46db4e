"""A history, the new projects and a model, put together from the options. Every command starts here."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any, get_args

import polars as pl

from effortframe.data.names import ESTIMATED, ROLE_OPTIONS, find, fold, resolve
from effortframe.data.presets import Preset, recognised
from effortframe.errors import DataError, Option, counted, warn
from effortframe.estimation import saving
from effortframe.estimation.figures import REMAINING, quantile_names
from effortframe.estimation.fitted import Fitted
from effortframe.estimation.verbs import fit
from effortframe.io.archive import is_archive
from effortframe.models import MODELS
from effortframe.models.base import Model
from effortframe.workflow import sources
from effortframe.workflow.options import REFERENCE, Estimating, Modelling, Reading, changed
from effortframe.workflow.sources import Source


@dataclass(frozen=True)
class Job:
    options: Modelling
    projects: pl.DataFrame  # all the past ones, before the quality rules
    new: pl.DataFrame
    renames: dict[str, str]  # by the folded name that the user knows
    repository: Path | None = None  # where the history came from, if from one
    saved: Fitted | None = None  # a model from a file, in place of the history

    def column(self, name: str) -> str:
        return self.renames.get(fold(name), name)

    def narrowed(self) -> "Job":
        """To the rows that meet the options' conditions."""
        past, new = self.projects, self.new
        where, new_where = self.options.where, getattr(self.options, "new_where", None)
        if not where and not new_where:
            return self
        from effortframe.workflow.conditions import holds, holds_so_far  # DuckDB is slow to import

        if where:
            past = past.filter(holds(past, "where", where, self.renames))
            if not past.height:
                raise DataError("No past project meets the condition of ", Option("where"), f": {where}")
            new = new.filter(holds_so_far(new, where, self.renames)) if new.height else new
        if new_where and new.height:
            new = new.filter(holds(new, "new_where", new_where, self.renames))
        return replace(self, projects=past, new=new)

    @cached_property
    def history(self) -> pl.DataFrame:
        if not self.options.quality:
            return self.projects
        if self.repository:  # which may have rules of its own
            passing = sources.query(self.repository, "SELECT project_id FROM quality_projects")
            passes = self.projects["project_id"].is_in(passing.to_series().implode())
        else:
            from effortframe.quality_rules.verbs import quality

            passes = quality(self.projects.drop("passes", "failed_rules", strict=False))["passes"]
        if not passes.any():
            raise DataError(
                "No past project passes the quality rules. Leave out ", Option("quality"), " to learn from them all."
            )
        if not passes.all():
            warn(f"Left out {counted(int((~passes).sum()), 'past project')} that failed the quality rules.")
        return self.projects.filter(passes)

    @cached_property
    def features(self) -> list[str] | None:
        """None leaves the choice to the verb."""
        names = [resolve(self.projects.columns, self.column(name)) for name in self.options.features]
        if not names and self.tracker and self.model.reads_features:
            usual = self.tracker.features_in(self.history.filter(~sources.is_open(self.history)))
            names = [name for name in usual if not self.new.width or find(self.new.columns, name)]
        return list(dict.fromkeys(names)) or None

    @property
    def features_used(self) -> list[str]:
        return self.features or (["size"] if "size" in self.history else [])

    @cached_property
    def tracker(self) -> Preset | None:
        return sources.tracker_of(self.projects, self.options)

    @cached_property
    def model(self) -> Model:
        options: dict[str, Any] = self.options.options | ({"embed": self.options.embed} if self.options.embed else {})
        for option in fields(MODELS[self.options.model]):
            # TOML has no word for None.
            if type(None) in get_args(option.type) and str(options.get(option.name, "")).lower() == "none":
                options[option.name] = None
        if isinstance(options.get("column"), str):
            options["column"] = self.column(options["column"])
        if isinstance(options.get("weights"), dict):
            options["weights"] = {self.column(name): weight for name, weight in options["weights"].items()}
        return MODELS.create(self.options.model, **options)

    @cached_property
    def fitted(self) -> Fitted:
        return self.saved or fit(self.history, self.features, self.model, others=self.others)

    @cached_property
    def others(self) -> pl.DataFrame | None:
        if self.options.others == REFERENCE:
            from effortframe.datasets import reference

            return reference()
        return self.table(self.options.others) if self.options.others else None

    def table(self, source: Source) -> pl.DataFrame:
        """A further table, such as donors, with the roles that apply to it."""
        plain = replace(self.options, sheet=None, header=None, footer=None, text=(), preset=None)
        frame, options = sources.recognising(source, plain)
        if options.preset and self.options.preset:  # the user's own may extend the one that was recognised
            options = replace(options, preset=self.options.preset)
        return sources.prepared(frame, **sources.preparation(options, frame.columns))

    def record(self, results: pl.DataFrame, **about: Any) -> None:
        from effortframe.repository.store import connect

        features = self.features_used
        with connect(self.repository, write=True) as repository:
            repository.record(
                results, model=self.model, features=features, level=self.options.level, history=self.history, **about
            )

    def budget(self, options: Estimating) -> float | str | None:
        named = isinstance(options.budget, str)
        return resolve(self.new.columns, self.column(str(options.budget))) if named else options.budget

    def estimates(self, options: Estimating) -> pl.DataFrame:
        fitted = self.fitted
        try:
            budget = self.budget(options)
            return fitted.estimate(self.new, level=options.level, budget=budget, quantiles=options.quantiles)
        except DataError as error:
            raise _about_new(error) from None


def job_from(history: Source, options: Modelling, new: Source | None = None, *, whole: bool = False) -> Job:
    """Without `new`, the projects to estimate are those of the history that are not finished.

    The same goes for a `new` that is a repository or a tracker's export, unless it is wanted `whole`, for a total.
    """
    if len(files := sources.files_of(history)) == 1 and is_archive(files[0]):
        return _from_saved(files[0], options, new, whole)
    (past, options), repository = sources.recognising(history, options), sources.repository_of(history)
    fresh = None
    if new is not None and isinstance(options, Estimating):
        fresh = sources.read_new(new, options, options.text)
    renames = _renames(past.columns, options)
    keep_open = fresh is None and isinstance(options, Estimating)
    if repository:
        past = _prepared_again(past, options, [] if fresh is None else fresh.columns, keep_open)
    else:
        past = sources.prepared_history(past, options, keep_open=keep_open)
    past = past.filter(~sources.is_void(past))
    if not isinstance(options, Estimating):
        return Job(options, past, past.clear(), renames, repository).narrowed()
    if options.others and fresh is None and not any(find(past.columns, name) for name in ("effort", "finish_date")):
        past = past.with_columns(effort=pl.lit(None, pl.Float64))  # a firm with no past project has only new ones
    resolve(past.columns, "effort")
    if fresh is None:
        # What running work has used so far is a lower bound to learn from.
        is_open = sources.is_open(past)
        past, fresh = past.filter(~is_open | past["effort"].is_not_null()), past.filter(is_open)
    else:
        fresh = fresh.filter(sources.is_open(fresh)) if sources.repository_of(new) and not whole else fresh
        fresh = _prepared_new(fresh, options, sources.tracker_of(past, options), whole)
    if options.record and not repository:
        raise DataError(Option("record"), " needs a repository as the history. Make one with `effortframe load`.")
    if options.record and "project_id" not in fresh.columns:
        raise DataError(
            Option("record"),
            " needs the ids of the new projects. Say which column holds them, with ",
            Option("id"),
            ".",
        )
    moved = _moved_aside(fresh, options)
    return Job(options, past.rename(moved, strict=False), fresh.rename(moved), moved | renames, repository).narrowed()


def _renames(columns: list[str], options: Modelling) -> dict[str, str]:
    roles = {column: ROLE_OPTIONS[option] for option, column in sources.roles_of(options).items()}
    return {fold(old): name for old, name in (sources.short_names(columns, options) | roles).items()}


def _moved_aside(fresh: pl.DataFrame, options: Estimating) -> dict[str, str]:
    added = [
        *ESTIMATED,
        "p_overrun",
        *quantile_names(options.quantiles),
        *REMAINING * bool({"spent", "finished"} & {*map(fold, fresh.columns)}),
    ]
    return sources.moved_aside(fresh.columns, added)


def _from_saved(path: Path, options: Modelling, new: Source | None, whole: bool) -> Job:
    """The options may only say how to read the new projects, and what to ask about them."""
    if type(options) is not Estimating or new is None:
        raise DataError(f"{path} is a saved model, which estimates new projects. Name a file of them, or a history.")
    learning = {option.name for option in fields(Modelling)} - {option.name for option in fields(Reading)}
    for name in changed(options).keys() & (learning - {"level"} | {"where", "record"}):
        raise DataError("A saved model has its history, features and options already. Leave out ", Option(name), ".")
    saved, fresh = saving.load(path), sources.read_new(new, options, options.text)
    fresh = fresh.filter(sources.is_open(fresh)) if sources.repository_of(new) and not whole else fresh
    tracker = sources.tracker_of(fresh, replace(options, preset=options.preset or recognised(fresh.columns)))
    fresh, renames = _prepared_new(fresh, options, tracker, whole), _renames(fresh.columns, options)
    moved, options = _moved_aside(fresh, options), replace(options, features=tuple(saved.features))
    return Job(options, saved.tables["history"], fresh.rename(moved), moved | renames, saved=saved).narrowed()


def _prepared_again(stored: pl.DataFrame, options: Modelling, new_columns: list[str], keep_open: bool) -> pl.DataFrame:
    """A repository's columns have their roles already, so an option may be meant for the new projects alone."""
    for option, column in sources.roles_of(options).items():
        if find(stored.columns, column) is None and find(new_columns, column) is None:
            warn(f"The repository has no column {column!r}, so its own {ROLE_OPTIONS[option]!r} is used.")
    for name in (*options.categorical, *options.ordinal):
        resolve(stored.columns, name)
    arguments = sources.preparation(options, stored.columns)
    # Only a tracker's preset knows that an open ticket's points are not effort spent.
    tracker = sources.tracker_of(stored, options) if arguments.keys() & {"effort", "size"} else None
    arguments.update(preset=tracker, headers=None)
    # Words that were ranked as they were loaded are numbers by now.
    arguments["ordinal"] = {
        name: levels
        for name, levels in arguments["ordinal"].items()
        if not (stored[resolve(stored.columns, name)].dtype.is_numeric() and any(map(str.isalpha, "".join(levels))))
    }
    return sources.prepared(stored, options.invalid, keep_open=keep_open, **arguments)


def _prepared_new(new: pl.DataFrame, options: Modelling, tracker: Preset | None, whole: bool) -> pl.DataFrame:
    """No row is ever set aside, since the total would then be short. Of an export, only open tickets are new work."""
    if tracker:
        # A plain list of work may stand beside a tracker's history, and an export beside its repository.
        is_export = "project_id" not in new.columns and "project_id" in tracker.renames(new.columns).values()
        options = replace(options, preset=(options.preset or recognised(new.columns)) if is_export else None)
    arguments = sources.preparation(options, new.columns)
    if options.size and "size" not in arguments:
        if not any(find(new.columns, name) for name in ("size", "size_low")):
            arguments["size"] = options.size
        elif find(new.columns, "size"):
            warn(f"The new projects have no column {options.size!r}, so their 'size' is taken to be in the same unit.")
    try:
        new = sources.prepared(new, **arguments)
    except DataError as error:
        raise _about_new(error) from None
    if whole or not tracker or not options.preset:
        return new.filter(~sources.is_void(new))
    if closed := int((~sources.is_open(new)).sum()):
        warn(
            f"Of the new tickets, {closed:,} are closed, and are neither estimated nor learnt from. If that file is "
            "another part of the history, give it with ",
            Option("also"),
            ".",
        )
    return new.filter(sources.is_open(new))


def _about_new(error: DataError) -> DataError:
    return DataError("In the new projects: ", error.without("invalid"))
