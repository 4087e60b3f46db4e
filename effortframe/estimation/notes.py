"""What a reader should know about each estimate, in words."""

from collections.abc import Mapping
from itertools import compress, islice

import numpy as np
import polars as pl

from effortframe.core.arrays import Bools
from effortframe.data.encoding import row_texts
from effortframe.data.projects import Projects
from effortframe.errors import counted, listing
from effortframe.estimation.analogues import resting_on_one
from effortframe.estimation.learnt import Batch
from effortframe.uncertainty.calibration import FEWEST
from effortframe.uncertainty.unknown_inputs import unfamiliar

EXACT, EXACT_FROM = 0.02, 20  # a mean log error that no honest history of that many projects has


def thin_history(batch: Batch, asked: Mapping[str, float]) -> str | None:
    """`asked` has the probability behind each figure. Among n errors, the outermost lie at 1 / (n + 1)."""
    if remark := batch.pipeline.predictor.remark():
        return remark
    count = batch.pipeline.calibration.count
    if count < FEWEST:
        return f"The history is too short for a range: it gives {counted(count, 'error')}, and {FEWEST} are needed."
    if beyond := [name for name, level in asked.items() if min(level, 1 - level) * (count + 1) < 1 - 1e-6]:
        return f"The history is too short to show {listing(beyond)}, which rests on an assumed shape of the errors."
    return None


def notes(batch: Batch, for_all: str | None) -> pl.Series:
    """One text per project of the batch; null where there is nothing to say."""
    pipeline, new, past, raw_estimate = batch.pipeline, batch.encoded, batch.pipeline.history, batch.prediction.estimate
    # Each text goes with the rows that it is true of, or with the cells whose features it names.
    sizeless, strange = batch.sizeless | (new.unrecorded & new.is_size).any(axis=1), unfamiliar(past, new)
    said: list[tuple[Bools, str]] = [(sizeless, "The size is missing, so this rests on the other features.")]
    if pipeline.uses_size:
        least, most = past.size.min(), past.size.max()
        span = f"({least:,.10g} to {most:,.10g})"
        said += [
            (new.size > most, f"The size is outside the history, above its range {span}."),
            (new.size < least, f"The size is outside the history, below its range {span}."),
            (_in_history(past, new), "This project is in the history, so its own effort counts."),
        ]
    kinds = [feature.unfamiliar_note for feature in new.features]
    said += [
        (new.unrecorded & ~new.is_size & new.is_plain, "Missing, and inferred from the history: {}."),
        *((strange & (np.array(kinds) == note), note) for note in sorted(set(kinds))),
        (
            raw_estimate <= 0,
            "The model gave zero or less, so a tenth of the least past effort stands in. Do not rely on it.",
        ),
        (pipeline.predictor.horizon(new) > 0.25, "The date is far outside the history's period."),
    ]
    if pipeline.uses_size and past.outcome.exponent == 1:
        rates, rate = past.effort / past.size, raw_estimate / new.size
        wild = (rate > 3 * rates.max()) | ((rate > 0) & (rate < rates.min() / 3))
        said.append((wild, "No past project came near this effort per unit of size. Do not rely on it."))
    if len(ratio := pipeline.held_out.errors.ratio) >= EXACT_FROM and np.abs(ratio).mean() < EXACT:
        exact = "Past efforts follow from the features almost exactly. Check that each is known before the work starts."
        said.append((np.ones(len(new), bool), exact))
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

    texts = row_texts(np.column_stack([np.empty((len(new), 0), bool), *(cells for cells, _ in said)]), note)
    if (lone := resting_on_one(batch)) is None:
        return texts
    return pl.select(pl.concat_str(texts, lone, separator=" ", ignore_nulls=True).replace("", None)).to_series()


def of_portfolio(projects: Projects, noted: pl.Series) -> list[str]:
    """The first few distinct notes, each with its projects."""
    texts = noted.drop_nulls().unique(maintain_order=True)
    lines = [f"For {projects.name_rows((noted == text).fill_null(False).to_numpy())}: {text}" for text in texts.head(3)]
    return lines + ["`estimate` has more notes."] * (len(texts) > 3)


def _in_history(history: Projects, new: Projects) -> Bools:
    """Two files often both count from 1, so the size must match as well as the id."""
    if history.origin.ids is None or new.origin.ids is None:
        return np.zeros(len(new), bool)
    # Comparing sizes first is far cheaper, and rules out nearly everything.
    alike = np.flatnonzero(np.isin(history.size, new.size))
    past = history.origin.ids[history.rows[alike]].cast(pl.String)
    known = set(zip(past.to_list(), history.size[alike].tolist(), strict=True))
    return np.array(
        [own in known for own in zip(new.ids.cast(pl.String).to_list(), new.size.tolist(), strict=True)], bool
    )
