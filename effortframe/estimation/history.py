"""The rows of a frame that models can learn from, checked for what would mislead them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from effortframe.data.copies import evidence_groups
from effortframe.data.encoding import encode_history
from effortframe.data.leaks import refuse_leaks
from effortframe.data.names import DROPPED, IMPUTED, ROLES, Columns, as_list, find
from effortframe.data.projects import Projects
from effortframe.errors import DataError, Option, counted, warn
from effortframe.estimation.learnt import usable
from effortframe.models.base import Model


def history_for(frame: pl.DataFrame, features: Columns, models: Sequence[Model], carry: Sequence[str] = ()) -> Projects:
    """The rows that all the models can learn from, with copies grouped. The others are counted in a warning."""
    if not frame.height:
        raise DataError("The history is empty: there is no project to learn from.")
    for model in models:
        if model.needs_size and find(frame.columns, "size") is None:
            raise DataError(
                f"The model {model.name!r} needs a size, and there is no column 'size'. Say which column holds it: ",
                Option("size", ..., of="prepare"),
                "; or use the default model, which needs none.",
                column="size",
            )
    carry = [*carry, *(name for model in models for name in model.other_columns)]
    history = encode_history(frame, features, carry=carry, text=[name for m in models for name in as_list(m.free_text)])
    kept = np.logical_and.reduce([usable(history, model) for model in models])
    # Open work that nobody has started is no surprise.
    if (lost := ~kept & ~(history.outcome.unfinished & ~history.outcome.at_least)).any() and kept.any():
        lacking = "no effort" if np.isnan(history.effort[lost]).all() else "no effort or no size"
        warn(
            f"Left out {lost.sum():,} of {counted(len(history), 'past project')}, with {lacking}: "
            f"{history.name_rows(lost)}.",
            ids=history.ids_of(lost),
        )
    history = history.take(kept)
    if any(model.reads_features or model.uses_size for model in models):
        refuse_leaks(history, [name for model in models for name in as_list(model.known)])
    group = evidence_groups(history)
    if (copied := group != np.arange(len(history))).any():
        warn(
            f"{counted(int(copied.sum()), 'row')} only repeated another project, which counts "
            f"once: {history.name_rows(copied)}.",
            ids=history.ids_of(copied),
        )
    return replace(history, outcome=replace(history.outcome, group=group))


def used_columns(frame: pl.DataFrame, names: Sequence[str]) -> pl.DataFrame:
    """The named columns that the frame has, with those that a fit reads unasked."""
    marks = (*IMPUTED, DROPPED, *["is_outlier"] * bool(find(frame.columns, DROPPED)))
    used = {find(frame.columns, name) for name in (*ROLES, "finished", "spent", "story_points", *marks, *names)}
    return pl.DataFrame([frame.get_column(name) for name in frame.columns if name in used])
