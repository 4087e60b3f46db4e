"""What a reader should know about each estimate, in words."""

from collections.abc import Mapping
from itertools import compress, islice

import numpy as np
import polars as pl

from effortframe.core.arrays import Bools, Floats
from effortframe.data.encoding import row_texts
from effortframe.data.projects import Projects
from effortframe.errors import counted, listing
from effortframe.estimation.pipeline import Pipeline
from effortframe.uncertainty.distribution import Forecast, errors_needed
from effortframe.uncertainty.unknown_inputs import far_outside, unseen


def too_short(forecast: Forecast, level: float, quantiles: Mapping[str, float]) -> str | None:
    asked = {"this range": (1 + level) / 2, **quantiles}
    if not (lacking := [name for name, probability in asked.items() if not forecast.supports(probability)]):
        return None
    needed = max(errors_needed(asked[name]) for name in lacking)
    return (
        f"The history is too short for {listing(lacking)}: it gives "
        f"{counted(len(forecast.errors), 'held-out error')}, and {needed} are needed."
    )


def notes(pipeline: Pipeline, new: Projects, raw_estimate: Floats, for_all: str | None) -> pl.Series:
    """One text per project, in the order of `new`; null where there is nothing to say."""
    new, past = pipeline.narrow(new), pipeline.history
    # Each text goes with the rows that it is true of, or with the cells whose features it names.
    said: list[tuple[Bools, str]] = []
    if pipeline.uses_size:
        least, most = past.size.min(), past.size.max()
        span, sizeless = (
            f"({least:,.10g} to {most:,.10g})",
            np.isnan(new.size) | (new.unrecorded & new.is_size).any(axis=1),
        )
        said += [
            (sizeless, "The size is missing, so this is only a rough guess."),
            (new.size > most, f"The size is outside the history, above its range {span}."),
            (new.size < least, f"The size is outside the history, below its range {span}."),
            (_in_history(past, new), "This project is in the history, so its own effort counts."),
        ]
    said += [
        (new.unrecorded & ~new.is_size, "Missing, and inferred from the history: {}."),
        (unseen(past, new), "Unseen category, which the history does not have: {}."),
        (
            raw_estimate <= 0,
            "The model gave zero or less, so a tenth of the least past effort stands in. Do not rely on it.",
        ),
        (far_outside(past, new), "Far outside the history's values: {}."),
        (pipeline.predictor.horizon(new) > 0.25, "The date is far outside the history's period."),
    ]
    if pipeline.uses_size:
        rates, rate = past.effort / past.size, raw_estimate / new.size
        wild = (rate > 3 * rates.max()) | ((rate > 0) & (rate < rates.min() / 3))
        said.append((wild, "No past project came near this effort per unit of size. Do not rely on it."))
    if for_all:
        said.append((np.ones(len(new), bool), for_all))
    said = [(cells[:, new.listed] if cells.ndim == 2 else cells, text) for cells, text in said if cells.any()]
    names = [new.names[column] for column in new.listed]

    def note(row: list[bool]) -> str | None:
        flags, sentences = iter(row), []
        for cells, text in said:
            if cells.ndim == 1:
                sentences += [text] * next(flags)
            elif named := list(compress(names, list(islice(flags, len(names))))):
                sentences.append(text.format(", ".join(named)))
        return " ".join(sentences) or None

    return row_texts(np.column_stack([np.empty((len(new), 0), bool), *(cells for cells, _ in said)]), note)


def of_portfolio(projects: Projects, noted: pl.Series) -> list[str]:
    """The first few distinct notes, each with its projects."""
    texts = noted.drop_nulls().unique(maintain_order=True)
    lines = [f"For {projects.name_rows((noted == text).fill_null(False).to_numpy())}: {text}" for text in texts.head(3)]
    return lines + ["`estimate` has more notes."] * (len(texts) > 3)


def _in_history(history: Projects, new: Projects) -> Bools:
    """Two files often both count from 1, so the size must match as well as the id."""
    if history.source_ids is None or new.source_ids is None:
        return np.zeros(len(new), bool)
    # Comparing sizes first is far cheaper, and rules out nearly everything.
    alike = np.flatnonzero(np.isin(history.size, new.size))
    past = history.source_ids[history.rows[alike]].cast(pl.String)
    known = set(zip(past.to_list(), history.size[alike].tolist(), strict=True))
    return np.array(
        [own in known for own in zip(new.ids.cast(pl.String).to_list(), new.size.tolist(), strict=True)], bool
    )
