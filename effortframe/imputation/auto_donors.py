"""The default imputer's donors: the most alike on ranks, with each column weighed by how much it says of the target.

Distances are whole numbers, so that ties fall the same way in any batch and any unit.
"""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from effortframe.core.arrays import Bools, Floats, Ints, blocks, ranks, spaced
from effortframe.core.design import Design
from effortframe.core.threads import in_threads, product

MOST_DONORS = 4_096  # so that a donor's index fits in 12 bits
NEIGHBOURS = 30
_UNIT = 128  # steps per standard deviation of rank
_UNKNOWN = _UNIT // 2  # the cost of a donor's gap
_MISMATCH = 3  # another category costs as much as this many gaps
_TOTAL_WEIGHT = 512


class Likeness:
    def __init__(self, values: Floats, is_category: Bools) -> None:
        self.values, self.is_category = values, is_category
        self.ordered = [np.sort(column[~np.isnan(column)]) for column in values.T]
        self.spread = [max(float(ranks(column[spaced(len(column), 2_000)]).std()), 0.2) for column in self.ordered]

    def relevance(self, column: int) -> Floats:
        """From 0 to 1 for every column: a contingency coefficient less its chance level, which sees curves too."""
        bins, source = self._bins
        counts = product(bins[:, source == column].T, bins).astype(float)
        relevance = np.zeros(self.values.shape[1])
        for other in np.flatnonzero(np.arange(len(relevance)) != column):
            table = counts[:, source == other]
            table = table[table.any(axis=1)][:, table.any(axis=0)]
            if table.sum() >= 4:
                association = (table**2 / np.outer(table.sum(axis=1), table.sum(axis=0))).sum() - 1
                relevance[other] = max(association - (len(table) - 1) * (table.shape[1] - 1) / table.sum(), 0)
        return np.asarray((relevance / (1 + relevance)).round(9))

    def finder(
        self, rows: Floats, donors: int, columns: Ints, relevance: Floats, lead: Floats
    ) -> Callable[[Ints], Ints]:
        """Finds the nearest of the first `donors` rows to any rows, themselves excluded, in three senses.

        Alike overall, which finds near-copies; alike in the relevant columns, which follows curves; and alike in
        `lead`, a model's guess, which gives the values that really occur near that guess.
        """
        focus = relevance[columns] + 0.01
        weights = np.array([focus / focus.sum() + 1 / len(columns), 2 * focus**2 / (focus**2).sum()])
        weights = np.rint(weights * _TOTAL_WEIGHT / 2).astype(np.float32)
        scores = np.column_stack([self._scores(rows[:, column], column) for column in columns])
        known, categories = ~np.isnan(scores), self.is_category[columns, None]
        scores = np.nan_to_num(scores).astype(np.int16)
        past, lacks = np.ascontiguousarray(scores[:donors].T), np.ascontiguousarray(~known[:donors].T)
        # A category is scored in steps of _UNKNOWN, so that its many levels fit 16 bits.
        weights *= np.where(categories.T, _UNKNOWN, 1).astype(np.float32)
        least = (lacks * np.where(categories, 1, _UNKNOWN)).astype(np.int16)
        most = np.where(lacks, least, np.where(categories, _MISMATCH, 4 * _UNIT)).astype(np.int16)
        grid, places = np.unique(lead[:donors].round(9)), np.sort(lead[:donors].round(9))
        place = np.interp(
            lead, grid, (np.searchsorted(places, grid, "left") + np.searchsorted(places, grid, "right")) / 2
        )
        place = (np.rint(place / donors * 3.46 * _UNIT + 1e-4) * _TOTAL_WEIGHT).astype(np.float32)
        k, index = min(NEIGHBOURS, donors - 1), np.arange(donors, dtype=np.uint32)

        def search(own: Ints) -> Ints:
            apart = scores[own, :, None] - past
            np.maximum(np.minimum(np.abs(apart, out=apart), most, out=apart), least, out=apart)
            distance = np.empty((len(own), 3, donors), np.float32)
            np.matmul(weights * known[own, None, :], apart.astype(np.float32), out=distance[:, :2])
            np.abs(place[own, None] - place[:donors], out=distance[:, 2])
            distance[:, 2] += distance[:, 0]
            keys = distance.astype(np.int32).view(np.uint32)
            keys <<= 12
            keys |= index
            itself = np.flatnonzero(own < donors)
            keys[itself, :, own[itself]] = 0xFFFFFFFF
            keys.partition(k - 1, axis=2)
            return (np.sort(keys[:, :, :k], axis=2) & 0xFFF).astype(np.intp)

        def find(asked: Ints) -> Ints:
            parts = (asked[part] for part in blocks(len(asked), donors * (len(columns) + 3), 1 << 19))
            return np.concatenate(in_threads(search, parts, "Finding donors")).transpose(1, 0, 2)

        return find

    def _ranks(self, values: Floats, column: int) -> Floats:
        ordered = self.ordered[column]
        middle = (np.searchsorted(ordered, values, "left") + np.searchsorted(ordered, values, "right")) / 2
        return np.where(np.isnan(values), np.nan, middle / len(ordered))

    def _scores(self, values: Floats, column: int) -> Floats:
        if self.is_category[column]:
            return values % 10_007 * _MISMATCH
        return np.rint(self._ranks(values, column) / self.spread[column] * _UNIT)

    @cached_property
    def _bins(self) -> tuple[NDArray[np.float32], Ints]:
        """One indicator per quantile band or common level, and the column that each belongs to."""
        sample = self.values[spaced(len(self.values), MOST_DONORS)]
        bands = int(np.clip(np.sqrt(len(sample) / 4), 2, 10))
        for column in np.flatnonzero(~self.is_category).tolist():
            sample[:, column] = np.floor(self._ranks(sample[:, column], column) * bands)
        design = Design.learn(sample, np.ones(sample.shape[1], bool), most=20)
        return np.nan_to_num(design(sample)).astype(np.float32), design.source
