"""Tsunoda et al.'s equations 1 and 2: the space in which projects are near or far."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from effortframe.core.arrays import Floats, min_max
from effortframe.core.design import Design, level_counts
from effortframe.core.neighbours.points import Points
from effortframe.data.projects import Projects


@dataclass(frozen=True)
class Space:
    """Numbers are scaled by the history's minimum and maximum, without clipping, and constant columns are ignored."""

    design: Design
    low: Floats
    factor: Floats
    categories: list[int]  # compared by level, which equals one-hot coding without its width
    known: list[Floats]  # for each of those, its own code for a level that the history has, and -1 otherwise
    costs: Floats

    @classmethod
    def learn(cls, history: Projects, weights: Floats | None = None, *, dummies: bool = False) -> Self:
        """A weight multiplies a feature's squared difference. `dummies` codes n levels as the paper's n - 1 columns."""
        weights = np.ones(len(history.features)) if weights is None else weights
        low, factor = min_max(history.values)
        used = (factor > 0) & (weights > 0)
        by_level = used & history.is_category & (not dummies)
        design = Design.learn(history.values, history.is_category & dummies, drop_first=True)
        spelt_out = (used & ~by_level)[design.source]
        design = Design(design.source[spelt_out], design.level[spelt_out])
        categories = np.flatnonzero(by_level).tolist()
        counts = [level_counts(history.values[:, column]) for column in categories]
        return cls(
            design,
            np.where(design.is_dummy, 0, low[design.source]),
            np.where(design.is_dummy, 1, factor[design.source]) * np.sqrt(weights[design.source]),
            categories,
            [np.append(np.where(count > 0, np.arange(len(count)), -1), -1) for count in counts],
            2 * weights[categories],
        )

    def __call__(self, projects: Projects) -> Points:
        codes = np.fmax(projects.values[:, self.categories], -1).astype(np.intp)
        for column, known in zip(codes.T, self.known, strict=True):
            column[:] = known[np.minimum(column, len(known) - 1)]
        return Points((self.design(projects.values) - self.low) * self.factor, codes)
