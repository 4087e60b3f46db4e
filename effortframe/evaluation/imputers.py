"""Ranks imputation methods on the user's own data."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from effortframe import metrics
from effortframe.core.arrays import Bools, Floats
from effortframe.core.design import typical
from effortframe.data.encoding import encode_history
from effortframe.data.leaks import refuse_leaks
from effortframe.data.names import Columns, Frame, as_list, descriptive, eager
from effortframe.data.projects import Projects
from effortframe.errors import DataError, quietly
from effortframe.estimation.learnt import usable
from effortframe.estimation.pipeline import Pipeline
from effortframe.evaluation.splits import random_splits
from effortframe.imputation import IMPUTERS
from effortframe.imputation.distances import METRICS
from effortframe.models.regression import Regression
from effortframe.progress import track
from effortframe.registry import Spec, check_between, check_count

PAPER_METHODS: dict[str, Spec] = {
    **{name: name for name in ("listwise", "mean", "sequential", "random", "srpi")},
    **{f"knn_{metric}": {"method": "knn", "metric": metric} for metric in METRICS},
    "fiml": "fiml",
}
_FIGURES = ("cell_error", "category_error", "adjusted_r_squared", "mmre", "pred25")


def compare_imputers(
    history: Frame,
    features: Columns = None,
    methods: Sequence[str] | Mapping[str, Spec] | None = None,
    *,
    share: float = 0.1,
    repeats: int = 3,
    seed: int = 0,
) -> pl.DataFrame:
    """One row per method, best first by `cell_error`. By default: the paper's 13 variants, and every other method.

    `features` defaults to `size` and every column without a role.

    - `cell_error`: hide `share` of the observed cells, `repeats` times. This is the mean absolute error on the hidden
      numbers over that of filling in the median, averaged over the columns. Below 1 beats the median.
    - `category_error`: the share of the hidden categories that came back wrong.
    - `adjusted_r_squared`, `mmre`, `pred25`: Yenduri and Iyengar's measures, of a stepwise regression after the method
      has dealt with the history's real gaps. The last two are from 10-fold cross-validation of that regression.
    - `notes`: why a figure is missing.
    """
    check_between("share", share, 0, 1)
    check_count("repeats", repeats)
    check_count("seed", seed, least=0)
    if methods is None:
        methods = {**PAPER_METHODS, **{name: name for name in IMPUTERS if name != "knn"}}
    specs = (
        methods if isinstance(methods, Mapping) else {name: PAPER_METHODS.get(name, name) for name in as_list(methods)}
    )
    models = {name: _model(spec, seed) for name, spec in specs.items()}
    frame = eager(history, "The history")
    carry = [name for model in models.values() for name in model.other_columns]
    projects = encode_history(frame, descriptive(frame) if features is None else features, carry=carry)
    scored = projects.take(usable(projects, Regression()) & projects.measured)
    if len(scored) < 4:
        raise DataError(f"Comparing imputers needs at least 4 projects with an effort; there are {len(scored)}.")
    refuse_leaks(scored)
    hidden = [_hide(projects, share, [seed, repeat]) for repeat in range(repeats)]
    rows = []
    for name, model in track(models.items(), len(models), "Comparing imputers"):
        figures: list[float | None] = [None] * len(_FIGURES)
        note = None
        with quietly():
            try:
                figures[:2] = _cell_errors(projects, hidden, model.impute, seed)
                figures[2:] = _model_figures(scored, model, seed)
            except DataError as error:
                note = str(error)
        rows.append((name, *figures, note))
    schema = {"method": pl.String, **dict.fromkeys(_FIGURES, pl.Float64), "notes": pl.String}
    table = pl.DataFrame(rows, schema=schema, orient="row").sort(
        "cell_error", "category_error", nulls_last=True, maintain_order=True
    )
    return table.with_columns(rank=pl.int_range(1, pl.len() + 1))


def _model(spec: Spec, seed: int) -> Regression:
    return Regression(select="stepwise", missing="fiml" if spec == "fiml" else "impute", impute=spec, seed=seed)


def _hide(projects: Projects, share: float, seed: list[int]) -> Bools:
    """Observed cells at random, but never a column's last."""
    draws = np.where(projects.gaps, np.inf, np.random.default_rng(seed).random(projects.values.shape))
    seen = (~projects.gaps).sum(axis=0)
    return np.asarray(draws.argsort(axis=0).argsort(axis=0) < np.minimum(np.ceil(share * seen), seen - 1))


def _cell_errors(projects: Projects, hidden: list[Bools], spec: Spec, seed: int) -> list[float | None]:
    imputer, category = IMPUTERS.create(spec), projects.is_category
    if imputer.drops_rows:
        return [None, None]

    def errors(filled: Floats, mask: Bools) -> Floats:
        difference = np.where(mask, np.abs(filled - projects.values), 0)
        return np.asarray(np.where(category, difference > 0, difference).sum(axis=0))

    own, median = np.zeros((2, len(category)))
    for mask in hidden:
        gappy = projects.with_values(np.where(mask, np.nan, projects.values))
        own += errors(imputer.filler(gappy, seed)(gappy).values, mask)
        median += errors(typical(gappy.values, category), mask)
    varying, labels = ~category & (median > 0), sum(int(mask[:, category].sum()) for mask in hidden)
    return [
        float((own[varying] / median[varying]).mean()) if varying.any() else None,
        own[category].sum() / labels if labels else None,
    ]


def _model_figures(projects: Projects, model: Regression, seed: int) -> list[float | None]:
    """No method sees an effort, so the table is completed once for all folds."""
    units, estimate, whole = np.arange(len(projects)), np.empty(len(projects)), Pipeline(model, projects)
    projects = projects if whole.incomplete else whole.history
    for split in random_splits(units, "kfold", 10, 1, seed):
        pipeline = Pipeline(model, projects.take(split.history(projects, units)))
        held = pipeline.fill(pipeline.encode(projects.take(split.held).unstarted()))
        estimate[split.held] = pipeline.positive(pipeline.predict(held).estimate)
    accuracy = pl.DataFrame({"effort": projects.effort, "estimate": estimate}).select(
        metrics.mre().mean(), metrics.pred()
    )
    return [whole.predictor.details()["adjusted_r_squared"], *accuracy.row(0)]
