"""Design matrices: numbers as they are, and categories as dummy columns."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Self

import numpy as np

from effortframe.core.arrays import Bools, Floats, Ints, z_scale
from effortframe.errors import DataError

MOST_TERMS = 2_000


@dataclass(frozen=True)
class Design:
    """Design column i comes from feature `source[i]`: the number itself, or the dummy for `level[i]`."""

    source: Ints
    level: Floats  # NaN for a number

    @classmethod
    def learn(cls, values: Floats, is_category: Bools, *, drop_first: bool = False, most: int | None = None) -> Self:
        """A dummy for each level present, or for the `most` commonest. `drop_first` leaves a reference level out."""
        levels: list[Floats] = []
        for column, categorical in zip(values.T, is_category, strict=True):
            if not categorical:
                levels.append(np.array([np.nan]))
                continue
            count = level_counts(column)
            present = np.flatnonzero(count)
            if most is not None and len(present) > most:
                present = np.sort(np.argsort(-count, kind="stable")[:most])
            elif drop_first:
                present = present[1:]
            levels.append(present.astype(float))
        source = np.repeat(np.arange(len(levels)), [len(part) for part in levels])
        if len(source) > MOST_TERMS:
            raise DataError(
                f"The features make {len(source):,} terms, past the limit of {MOST_TERMS:,}. Group rare categories, "
                "or use fewer features."
            )
        return cls(source, np.concatenate([np.empty(0), *levels]))

    def __len__(self) -> int:
        return len(self.source)

    @property
    def is_dummy(self) -> Bools:
        return ~np.isnan(self.level)

    @cached_property
    def _dummies(self) -> list[slice]:
        """The columns of each category."""
        edges = accumulate(Counter(self.source.tolist()).values(), initial=0)
        return [slice(start, stop) for start, stop in pairwise(edges) if self.level[start] >= 0]

    def __call__(self, values: Floats) -> Floats:
        """The matrix. A gap in a category is a gap in each of its dummies."""
        matrix = values.T[self.source]
        for rows in self._dummies:
            codes = matrix[rows.start]
            np.add(codes == self.level[rows, None], 0 * codes, out=matrix[rows])
        return matrix.T

    def likeliest(self, matrix: Floats, feature: int, reference: float) -> Floats:
        """The level with the largest dummy; `reference`, which has none, takes what is left of 1."""
        own = self.source == feature
        shares = np.column_stack([1 - matrix[:, own].sum(axis=1), matrix[:, own]])
        return np.asarray(np.r_[reference, self.level[own]][shares.round(9).argmax(axis=1)])


@dataclass(frozen=True)
class Standardised:
    """A small, centred design for a quick ridge regression: z-scores within three, and the commonest levels."""

    design: Design
    centre: Floats
    factor: Floats

    @classmethod
    def learn(cls, values: Floats, is_category: Bools) -> Self:
        design = Design.learn(values, is_category, most=int(np.clip(300 // max(is_category.sum(), 1), 1, 30)))
        centre, factor = z_scale(design(values))
        return cls(design, centre, np.where(design.is_dummy, 1, factor))

    def __call__(self, values: Floats) -> Floats:
        """A gap is the mean."""
        scores = ((self.design(values) - self.centre) * self.factor).clip(-3, 3)
        scores[np.isnan(scores)] = 0
        return np.asarray(scores)


def level_counts(codes: Floats) -> Ints:
    """How often each level occurs. Gaps are not counted."""
    return np.bincount(np.fmax(codes + 1, 0).astype(np.intp), minlength=2)[1:]


def typical(values: Floats, is_category: Bools, mean: bool = False) -> Floats:
    """Each column's median (or mean) and each category's mode, the first among equals. NaN for an empty column."""
    centres = np.full(values.shape[1], np.nan)
    for index, column in enumerate(values.T):
        if len(seen := column[~np.isnan(column)]):
            centres[index] = (
                level_counts(seen).argmax() if is_category[index] else seen.mean() if mean else np.median(seen)
            )
    return centres
