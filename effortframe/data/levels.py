"""Text as category codes. Spellings that differ only in case or padding are one level."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from effortframe.core.arrays import Floats
from effortframe.data.names import commonest_spellings, fold


class Spellings(NamedTuple):
    counts: list[tuple[str, int]]
    of_row: NDArray[Any]  # an index into `counts`; one past its end for a gap

    def coded(self, known: tuple[str, ...]) -> tuple[tuple[str, ...], Floats]:
        """The `known` levels followed by any new ones, and each row's code; NaN for a gap or a blank."""
        commonest, code = commonest_spellings(self.counts), {fold(level): index for index, level in enumerate(known)}
        fresh = sorted(key for key in commonest if key and key not in code)
        code.update({key: index for index, key in enumerate(fresh, len(known))})
        lookup = np.array([*(code.get(fold(text), np.nan) for text, _ in self.counts), np.nan], dtype=float)
        return (*known, *(commonest[key] for key in fresh)), lookup.take(self.of_row)


def spellings(columns: Sequence[pl.Series]) -> list[Spellings]:
    """Takes all the columns at once, because on a short history starting a Polars query costs more than its work."""
    if not columns:
        return []
    counts = [[row for row in column.value_counts().rows() if row[0] is not None] for column in columns]
    kinds = [pl.Enum([text for text, _ in own]) for own in counts]
    enums = pl.DataFrame([column.cast(kinds[at]).alias(str(at)) for at, column in enumerate(columns)])
    found = []
    for own, codes in zip(counts, enums.select_seq(pl.all().to_physical()), strict=True):
        of_row = codes.to_numpy()
        found.append(Spellings(own, np.fmin(of_row, len(own)).astype(np.intp) if codes.has_nulls() else of_row))
    return found
