"""What a reader should know about each estimate, in words."""

from collections.abc import Iterable

import numpy as np
import polars as pl

from effortframe.core.arrays import Bools, Floats
from effortframe.errors import counted
from effortframe.frames.encoding import name_lists
from effortframe.frames.projects import Projects
from effortframe.models.doubt import far_outside, unseen
from effortframe.models.pipeline import Pipeline
from effortframe.models.ranges import Forecast, errors_needed


def too_short(forecast: Forecast, level: float, quantiles: Iterable[float]) -> str | None:
    probability = max([(1 + level) / 2, *quantiles], key=errors_needed)
    if forecast.supports(probability):
        return None
    return (
        f"The history is too short for this range: it gives {counted(len(forecast.errors), 'held-out error')}, "
        f"and {errors_needed(probability)} are needed."
    )


def notes(pipeline: Pipeline, new: Projects, raw_estimate: Floats, for_all: str | None) -> pl.Series:
    """One text per project, in the order of `new`; null where there is nothing to say."""
    new, parts = pipeline.narrow(new), []

    def say(rows: Bools, text: str) -> None:
        if rows.any():
            parts.append(pl.Series([None, text]).gather(rows.astype(np.intp)))

    def say_of_features(cells: Bools, template: str) -> None:
        if cells.any():
            names = pl.lit(
                name_lists(cells[:, new.listed], [new.names[column] for column in new.listed]).list.join(", ")
            )
            parts.append(pl.select(pl.when(names != "").then(pl.format(template, names))).to_series())

    if pipeline.uses_size:
        least, most = pipeline.history.size.min(), pipeline.history.size.max()
        say(
            np.isnan(new.size) | (new.unrecorded & new.is_size).any(axis=1),
            "The size is missing, so this is only a rough guess.",
        )
        span = f"({least:,.10g} to {most:,.10g})"
        say(new.size > most, f"The size is outside the history, above its range {span}.")
        say(new.size < least, f"The size is outside the history, below its range {span}.")
        say(_in_history(pipeline.history, new), "This project is in the history, so its own effort counts.")
    say_of_features(new.unrecorded & ~new.is_size, "Missing, and inferred from the history: {}.")
    say_of_features(unseen(pipeline.history, new), "Unseen category, which the history does not have: {}.")
    say(
        raw_estimate <= 0,
        "The model gave zero or less, so a tenth of the least past effort stands in. Do not rely on it.",
    )
    past = pipeline.history
    say_of_features(far_outside(past, new), "Far outside the history's values: {}.")
    say(pipeline.predictor.horizon(new) > 0.25, "The date is far outside the history's period.")
    if pipeline.uses_size:
        rates, rate = past.effort / past.size, raw_estimate / new.size
        wild = (rate > 3 * rates.max()) | ((rate > 0) & (rate < rates.min() / 3))
        say(wild, "No past project came near this effort per unit of size. Do not rely on it.")
    if for_all:
        say(np.ones(len(new), bool), for_all)
    if not parts:
        return pl.Series(dtype=pl.String).clear(len(new))
    return pl.select(
        pl.concat_str([pl.lit(part) for part in parts], separator=" ", ignore_nulls=True).replace("", None)
    ).to_series()


def of_portfolio(projects: Projects, noted: pl.Series) -> list[str]:
    """The first few distinct notes, each with its projects."""
    texts = noted.drop_nulls().unique(maintain_order=True)
    lines = [f"For {projects.name_rows((noted == text).fill_null(False).to_numpy())}: {text}" for text in texts.head(3)]
    return lines + ["`estimate` has more notes."] * (len(texts) > 3)


def _in_history(history: Projects, new: Projects) -> Bools:
    """Two files often both count from 1, so the size must match as well as the id."""
    found = np.zeros(len(new), bool)
    if history.source_ids is not None and new.source_ids is not None:
        past, own = history.ids, new.ids
        if past.dtype != own.dtype:
            past, own = past.cast(pl.String), own.cast(pl.String)
        # Comparing sizes first is far cheaper, and rules out nearly everything.
        alike = np.flatnonzero(np.isin(history.size, new.size))
        if len(alike):
            sizes = own.replace_strict(past[alike], history.size[alike], default=np.nan)
            found = sizes.to_numpy() == new.size
    return found
