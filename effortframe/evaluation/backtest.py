"""Estimates every past project from the others, learning the whole pipeline again in each fold."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np
import polars as pl

from effortframe.core.arrays import Bools, Floats, Ints, summed
from effortframe.data.encoding import groups
from effortframe.data.names import Columns, Frame, as_list, chosen, eager, refuse_overwrite
from effortframe.data.projects import Projects
from effortframe.errors import DataError, DataWarning, Option, distinct, quietly, warn
from effortframe.estimation.borrowing import histories, learn
from effortframe.estimation.figures import Quantiles, quantile_names
from effortframe.estimation.learnt import distribution_of
from effortframe.estimation.others import Others
from effortframe.estimation.pipeline import Fills
from effortframe.estimation.totals import Futures
from effortframe.evaluation.card import with_card
from effortframe.evaluation.flattery import refuse_exact, warn_of_earlier_steps
from effortframe.evaluation.periods import column_of, totals_of
from effortframe.evaluation.splits import Split, asked_on, default_cv, random_splits, time_splits
from effortframe.models.base import Model, ModelLike, as_model
from effortframe.planning.duration import duration_column, with_durations
from effortframe.progress import track
from effortframe.registry import check_between, check_choice, check_count

Models = ModelLike | Sequence[ModelLike] | Mapping[str, ModelLike]
MOST_WARNINGS = 3


def backtest(
    history: Frame,
    features: Columns = None,
    models: Models = "auto",
    *,
    cv: Literal["kfold", "loo", "halves", "time"] | None = None,
    folds: int | None = None,
    repeats: int | None = None,
    group: Columns = None,
    totals: str | None = None,
    outcome: str = "effort",
    min_history: int = 10,
    level: float = 0.8,
    quantiles: Quantiles = (),
    seed: int = 0,
    n_jobs: int | None = None,
    others: Frame | None = None,
) -> pl.DataFrame:
    """One row per (`model`, `repeat`, `project_id`), with its `fold`, `effort`, `estimate`, `low` and `high`.

    `models` is one model, a list, or a dict of them by name. All meet the same folds. Imputation, outlier deletion,
    selection and k are learnt again in each fold, and every held-out project is scored, outlier or not. Unfinished
    projects and imputed efforts never are. Left out, `cv` is `"time"` for a history with dates, unless `repeats` asks
    for random folds, and otherwise `"kfold"`.

    - `"kfold"`: `folds` (10, and down to 3 on a history of thousands) random folds, `repeats` (1) times.
    - `"loo"`: leave one out.
    - `"halves"`: a random half estimates the other, `repeats` (10) times.
    - `"time"`: each project from those that finished before it started, once there are `min_history` of them. The
      model is refitted at most `folds` times (by default from 200 on a short history to 6 on a long one).

    `group` names columns whose equal values stay in one fold, as copies of a project do. Folds run through joblib,
    which `n_jobs` and `joblib.parallel_config` control. The default model borrows from `others`, which are not scored.

    `totals` tests `portfolio` instead. It is a period such as `"2w"`, `"1mo"` or `"1q"`, or a column, and the result
    has a row for each `period`, or each value, with the count of its `projects`. `outcome="duration"` tests the
    durations that `schedule` gives, with the actual days in `effort`; it may also name a column of durations.
    `quantiles=0.9` adds `p90`, which should be at least the effort 90% of the time.
    """
    check_choice("value of cv", cv, (None, "kfold", "loo", "halves", "time"))
    check_between("level", level, 0, 1)
    for option, value, least in (
        ("folds", folds, 2),
        ("repeats", repeats, 1),
        ("min_history", min_history, 1),
        ("seed", seed, 0),
    ):
        if value is not None:
            check_count(option, value, least)
    if cv in ("loo", "time") and (repeats or 1) > 1:
        warn(Option("cv", cv), " has nothing random to repeat, so it runs once.")
    frame, named = eager(history, "The history"), named_models(models)
    names, by = chosen(frame, group), column_of(frame, totals)
    projects, lenders = _scorable(frame, others, features, named, outcome, [*names, *by])
    if totals is not None and outcome != "effort":
        raise DataError("Durations do not add up, so ", Option("totals"), " cannot go with ", Option("outcome"), ".")
    sums = None if totals is None else totals_of(projects, by[0] if by else totals)
    when = asked_on(projects) if sums is None else sums.earliest(asked_on(projects))
    units = _units(projects, names)
    if (cv := cv or default_cv(projects, when, repeats, min_history)) == "time":
        fits = int(np.clip((6_000 if sums is None else 200_000) // len(projects), 6, 200))
        splits = time_splits(projects, when, folds or fits, min_history)
    else:
        units = units if sums is None else _linked(units, sums.labels, ~sums.counted)
        folds = folds or int(np.clip(15_000 // len(projects), 3, 10))  # a third less history then hardly shows
        splits = list(random_splits(units, cv, folds, repeats or (10 if cv == "halves" else 1), seed))
    if sums is not None:
        splits = [own._replace(held=kept) for own in splits if len(kept := own.held[sums.counted[own.held]])]
    wanted, labels = quantile_names(quantiles), None if sums is None else sums.labels
    results = _run_all(projects, units, splits, named, level, [*wanted.values()], n_jobs, lenders, labels)
    for message in distinct(message for _, messages in results for message in messages)[:MOST_WARNINGS]:
        warn("In some folds: ", message)
    held = [split.held if sums is None else np.unique(sums.labels[split.held]) for split in splits]
    rows = np.concatenate(held)
    repeat, fold = np.repeat([split[:2] for split in splits], list(map(len, held)), axis=0).T
    order = np.lexsort([projects.rows[rows] if sums is None else sums.names.arg_sort().arg_sort()[rows], repeat])
    rows, figures = rows[order], np.concatenate([figure for figure, _ in results], axis=2)[:, :, order]
    columns = ["estimate", "low", "high", *wanted]
    actual: dict[str, Floats | Ints]
    if sums is None:
        _check(projects.take(rows), named, figures[:, 0])
        key, actual = projects.ids.gather(rows).alias("project_id"), {"effort": projects.effort[rows]}
    else:
        key = sums.names.gather(rows)
        actual = {"projects": np.bincount(sums.labels)[rows], "effort": summed(sums.labels, projects.effort)[rows]}
        refuse_overwrite(key.to_frame(), ["model", "repeat", "fold", *actual, *columns], "backtest")
    common = {"repeat": repeat[order], key.name: key, "fold": fold[order], **actual}
    table = pl.concat(
        pl.DataFrame({"model": name, **common, **dict(zip(columns, own, strict=True))}, nan_to_null=True)
        for name, own in zip(named, figures, strict=True)
    )
    return with_card(table, str(cv), level)


def _scorable(
    frame: pl.DataFrame,
    others: Frame | None,
    features: Columns,
    models: dict[str, Model],
    outcome: str,
    carry: list[str],
) -> tuple[Projects, Others | None]:
    if others is not None and outcome != "effort":
        raise DataError(
            "Only efforts can be borrowed, so ", Option("others"), " cannot go with ", Option("outcome"), "."
        )
    column = None if outcome == "effort" else duration_column(frame, None if outcome == "duration" else outcome)
    projects, lenders = histories(frame, others, features, list(models.values()), [*carry, *as_list(column)])
    warn_of_earlier_steps(frame)
    projects = projects if outcome == "effort" else with_durations(projects, column)
    if not projects.measured.any():
        raise DataError("The history has no finished project with a recorded effort to score against.")
    return projects.take(projects.measured), lenders


def _check(held: Projects, models: dict[str, Model], estimates: Floats) -> None:
    for (name, model), estimate in zip(models.items(), estimates, strict=True):
        refuse_exact(held, estimate, model)
        if (lacking := np.isnan(estimate)).any():
            warn(f"The model {name!r} has no figure for {held.name_rows(lacking)}.")


def named_models(models: Models) -> dict[str, Model]:
    if isinstance(models, Mapping) and "method" not in models:
        named = {str(name): as_model(model) for name, model in models.items()}
    else:
        given: Any = models if isinstance(models, Sequence) and not isinstance(models, str) else [models]
        listed = [as_model(model) for model in given]
        names = [model.name for model in listed]
        named = {model.name if names.count(model.name) == 1 else repr(model): model for model in listed}
    if not named:
        raise DataError(Option("models"), " is empty. Leave it out to test the default model.")
    return named


def _units(projects: Projects, names: list[str]) -> Ints:
    """Numbers, from 0, the sets of projects that must stay in one fold."""
    units = np.unique(projects.outcome.group, return_inverse=True)[1]
    if not names:
        return units
    alone = np.logical_and.reduce([projects.column(name).is_null().to_numpy() for name in names])
    return _linked(units, groups(names, projects)[0], alone)


def _linked(units: Ints, labels: Ints, alone: Bools) -> Ints:
    """Joins the units that share a label. A project that is `alone` has no label."""
    from scipy.sparse import coo_array, csgraph

    first = np.unique(units, return_index=True)[1]
    group = np.unique(np.where(alone, -1 - np.arange(len(units)), labels), return_inverse=True)[1]
    links = coo_array((np.ones(len(units)), (group, group[first][units])), shape=(group.max() + 1,) * 2)
    return np.unique(csgraph.connected_components(links, directed=False)[1][group], return_inverse=True)[1]


def _run_all(
    projects: Projects,
    units: Ints,
    splits: list[Split],
    models: dict[str, Model],
    level: float,
    quantiles: list[float],
    n_jobs: int | None,
    others: Others | None,
    totals: Ints | None,
) -> list[tuple[Floats, list[DataWarning]]]:
    from joblib import Parallel, delayed

    if n_jobs is not None and (not isinstance(n_jobs, int) or n_jobs == 0):
        raise DataError(Option("n_jobs"), f" must be a number of workers, or -1 for every core; got {n_jobs!r}.")
    # Only the unordered generator works on every backend, Dask included.
    parallel = Parallel(n_jobs=n_jobs, return_as="generator_unordered")
    jobs = (
        delayed(_run)(number, projects, units, split, models, level, quantiles, others, totals)
        for number, split in enumerate(splits)
    )
    done = dict(track(parallel(jobs), len(splits), "Backtesting"))
    return [done[number] for number in range(len(splits))]


def _run(
    number: int,
    projects: Projects,
    units: Ints,
    split: Split,
    models: dict[str, Model],
    level: float,
    quantiles: list[float],
    others: Others | None,
    totals: Ints | None,
) -> tuple[int, tuple[Floats, list[DataWarning]]]:
    """One fold's estimate, range and quantiles for each model, and the warnings on the way. `totals` labels sums."""
    history, held = projects.take(split.history(projects, units)), projects.take(split.held).unstarted()
    figures, fills = [], Fills()
    with quietly() as messages:
        for name, model in models.items():
            try:
                batches = list(learn(model, history, others, fills).batches(held))
                if totals is None:
                    each = distribution_of(batches)
                else:
                    each = Futures(batches).totals(np.arange(len(held)), totals[split.held])
            except DataError as error:
                raise DataError(f"The model {name!r} failed in fold {split.fold}: ", error) from None
            figures.append([each.point, *each.interval(level), *map(each.quantile, quantiles)])
    return number, (np.array(figures), messages)
