"""Estimates every past project from the others, learning the whole pipeline again in each fold."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np
import polars as pl

from effortframe.core.arrays import Floats, Ints
from effortframe.data.encoding import groups
from effortframe.data.names import Columns, Frame, chosen, eager
from effortframe.data.projects import Projects
from effortframe.errors import DataError, DataWarning, Option, distinct, quietly, warn
from effortframe.estimation.borrowing import histories, learn
from effortframe.estimation.others import Others
from effortframe.estimation.pipeline import Fills
from effortframe.evaluation.flattery import refuse_exact, warn_of_earlier_steps
from effortframe.evaluation.splits import Split, default_cv, random_splits, time_splits
from effortframe.models.base import Model, ModelLike, as_model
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
    min_history: int = 10,
    level: float = 0.8,
    seed: int = 0,
    n_jobs: int | None = None,
    others: Frame | None = None,
) -> pl.DataFrame:
    """One row per (`model`, `repeat`, `project_id`), with its `fold`, `effort`, `estimate`, `low` and `high`.

    `models` is one model, a list, or a dict of them by name. All meet the same folds. Imputation, outlier deletion,
    selection and k are learnt again in each fold, and every held-out project is scored, outlier or not. Unfinished
    projects and imputed efforts never are. Left out, `cv` is `"time"` for a history with dates, unless `repeats` asks
    for random folds, and otherwise `"kfold"`.

    - `"kfold"`: `folds` (10) random folds, `repeats` (1) times.
    - `"loo"`: leave one out.
    - `"halves"`: a random half estimates the other, `repeats` (10) times.
    - `"time"`: each project from those that finished before it started, once there are `min_history` of them. The
      model is refitted at most `folds` times (by default from 200 on a short history to 6 on a long one).

    `group` names columns whose equal values stay in one fold, as copies of a project do. Folds run through joblib,
    which `n_jobs` and `joblib.parallel_config` control. The default model borrows from `others`, which are not scored.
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
    names = chosen(frame, group)
    projects, lenders = histories(frame, others, features, list(named.values()), names)
    warn_of_earlier_steps(frame)
    projects = projects.take(projects.measured)
    if not len(projects):
        raise DataError("The history has no finished project with a recorded effort to score against.")
    units = _units(projects, names)
    if (cv := cv or default_cv(projects, repeats, min_history)) == "time":
        splits = time_splits(projects, folds or int(np.clip(6_000 // len(projects), 6, 200)), min_history)
    else:
        splits = list(random_splits(units, cv, folds or 10, repeats or (10 if cv == "halves" else 1), seed))
    results = _run_all(projects, units, splits, named, level, n_jobs, lenders)
    for message in distinct(message for _, messages in results for message in messages)[:MOST_WARNINGS]:
        warn("In some folds: ", message)
    rows = np.concatenate([split.held for split in splits])
    repeat, fold = np.repeat([split[:2] for split in splits], [len(split.held) for split in splits], axis=0).T
    order = np.lexsort([projects.rows[rows], repeat])
    common = {
        "repeat": repeat[order],
        "project_id": projects.ids.gather(rows[order]),
        "fold": fold[order],
        "effort": projects.effort[rows[order]],
    }
    figures = np.concatenate([figure for figure, _ in results], axis=2)[:, :, order]
    for (name, model), (estimate, _, _) in zip(named.items(), figures, strict=True):
        refuse_exact(projects.take(rows[order]), estimate, model)
        if (lacking := np.isnan(estimate)).any():
            warn(f"The model {name!r} has no figure for {projects.take(rows[order]).name_rows(lacking)}.")
    return pl.concat(
        pl.DataFrame({"model": name, **common, "estimate": estimate, "low": low, "high": high}, nan_to_null=True)
        for name, (estimate, low, high) in zip(named, figures, strict=True)
    )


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
    units = projects.outcome.group
    if names:
        from scipy.sparse import coo_array, csgraph

        # A project with no value belongs to no group. Groups that share a project's copies become one.
        alone = np.logical_and.reduce([projects.column(name).is_null().to_numpy() for name in names])
        _, first, original = np.unique(units, return_index=True, return_inverse=True)
        labels = np.where(alone, -1 - np.arange(len(units)), groups(names, projects)[0])
        group = np.unique(labels, return_inverse=True)[1]
        links = coo_array((np.ones(len(units)), (group, group[first][original])), shape=(group.max() + 1,) * 2)
        units = csgraph.connected_components(links, directed=False)[1][group].astype(np.intp)
    return np.unique(units, return_inverse=True)[1]


def _run_all(
    projects: Projects,
    units: Ints,
    splits: list[Split],
    models: dict[str, Model],
    level: float,
    n_jobs: int | None,
    others: Others | None,
) -> list[tuple[Floats, list[DataWarning]]]:
    from joblib import Parallel, delayed

    if n_jobs is not None and (not isinstance(n_jobs, int) or n_jobs == 0):
        raise DataError(Option("n_jobs"), f" must be a number of workers, or -1 for every core; got {n_jobs!r}.")
    # Only the unordered generator works on every backend, Dask included.
    parallel = Parallel(n_jobs=n_jobs, return_as="generator_unordered")
    jobs = (delayed(_run)(number, projects, units, split, models, level, others) for number, split in enumerate(splits))
    done = dict(track(parallel(jobs), len(splits), "Backtesting"))
    return [done[number] for number in range(len(splits))]


def _run(
    number: int,
    projects: Projects,
    units: Ints,
    split: Split,
    models: dict[str, Model],
    level: float,
    others: Others | None,
) -> tuple[int, tuple[Floats, list[DataWarning]]]:
    """One fold's (estimate, low, high) for each model, and the warnings on the way."""
    history, held = projects.take(split.history(projects, units)), projects.take(split.held).unstarted()
    figures, fills = [], Fills()
    with quietly() as messages:
        for name, model in models.items():
            try:
                each = learn(model, history, others, fills).distribution(held)
            except DataError as error:
                raise DataError(f"The model {name!r} failed in fold {split.fold}: ", error) from None
            figures.append([each.point, *each.interval(level)])
    return number, (np.array(figures), messages)
