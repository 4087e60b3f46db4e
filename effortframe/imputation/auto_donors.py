"""The default imputer's donors: the most alike on ranks, with each column weighed by how much it says of the target.

Distances are whole numbers, so that ties fall the same way in any batch and any unit.
"""

from collections.abc import Sequence
from functools import cached_property, partial

import numpy as np
from numpy.typing import NDArray

from effortframe.core.arrays import Bools, Floats, Ints, blocks, members, ranks, spaced, summed
from effortframe.core.design import Design
from effortframe.core.threads import product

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
        # The tables against all other columns lie side by side in `counts`.
        by_column = partial(summed, source, count=self.values.shape[1])
        by_row, by_level = np.array([by_column(row) for row in counts]), counts.sum(axis=0)
        total, expected = by_column(by_level), by_row[:, source] * by_level
        association = by_column((counts**2 / np.maximum(expected, 1)).sum(axis=0)) - 1
        chance = ((by_row > 0).sum(axis=0) - 1) * (by_column(np.sign(by_level)) - 1) / np.maximum(total, 1)
        relevance = np.where(total >= 4, association - chance, 0).clip(0)
        relevance[column] = 0
        return np.asarray((relevance / (1 + relevance)).round(9))

    def scores(self, values: Floats, columns: Sequence[int]) -> Floats:
        """The coordinates in which rows are compared. `values` holds only those columns."""
        return np.column_stack(
            [
                column % 10_007 * _MISMATCH
                if self.is_category[at]
                else np.rint(self._ranks(column, at) / self.spread[at] * _UNIT)
                for at, column in zip(columns, values.T, strict=True)
            ]
        )

    def _ranks(self, values: Floats, column: int) -> Floats:
        return _mid_ranks(self.ordered[column], values) / len(self.ordered[column])

    @cached_property
    def _bins(self) -> tuple[NDArray[np.float32], Ints]:
        """One indicator per quantile band or common level, and the column that each belongs to."""
        sample = self.values[spaced(len(self.values), MOST_DONORS)]
        bands = int(np.clip(np.sqrt(len(sample) / 4), 2, 10))
        for column in np.flatnonzero(~self.is_category).tolist():
            sample[:, column] = np.floor(self._ranks(sample[:, column], column) * bands)
        design = Design.learn(sample, np.ones(sample.shape[1], bool), most=20)
        return np.nan_to_num(design(sample)).astype(np.float32), design.source


class Finder:
    """Finds a row's nearest donors in three senses.

    Alike overall, which finds near-copies; alike in the relevant columns, which follows curves; and alike in `lead`, a
    model's guess, which gives the values that really occur near that guess. Rows that are alike in any sense tend to
    have similar guesses, so a search may keep to a window of the donors whose guesses lie around the row's own.
    """

    def __init__(self, scores: Floats, is_category: Bools, relevance: Floats, lead: Floats) -> None:
        focus, categories = relevance + 0.01, is_category[:, None]
        weights = np.array([focus / focus.sum() + 1 / len(focus), 2 * focus**2 / (focus**2).sum()])
        # A category is scored in steps of _UNKNOWN, so that its many levels fit 16 bits.
        self.weights = (np.rint(weights * _TOTAL_WEIGHT / 2) * np.where(is_category, _UNKNOWN, 1)).astype(np.float32)
        self.index = np.argsort(lead.round(9), kind="stable").astype(np.uint32)
        self.leads, scores = lead.round(9)[self.index], scores.T.take(self.index, axis=1)
        self.grid, first, count = np.unique(self.leads, return_index=True, return_counts=True)
        self.middles = first + count / 2
        self.place, lacks = self._place(np.repeat(self.middles, count)), np.isnan(scores)
        self.past = np.where(lacks, 0, scores).astype(np.int16)
        self.least = (lacks * np.where(categories, 1, _UNKNOWN)).astype(np.int16)
        self.most = np.where(lacks, self.least, np.where(categories, _MISMATCH, 4 * _UNIT)).astype(np.int16)

    def __call__(self, scores: Floats, lead: Floats, width: int, itself: Ints | None = None) -> Ints:
        """(senses, rows, neighbours), from a window `width` donors wide. `itself` says which donor each row is."""
        donors, known, rank = len(self.index), ~np.isnan(scores), np.interp(lead.round(9), self.grid, self.middles)
        width, k, place = min(width, donors), min(NEIGHBOURS, donors - 1), self._place(rank)
        scores, weights = np.where(known, scores, 0).astype(np.int16), self.weights * known[:, None, :]
        # Windows overlap by half, and a row takes the one that has it nearest the middle.
        starts = ((rank / (width // 2) - 0.5).astype(np.intp) * (width // 2)).clip(0, donors - width)
        near = np.empty((len(scores), 3, k), np.uint32)
        for rows in members(starts):
            window = slice(starts[rows[0]], starts[rows[0]] + width)
            past, least, most = self.past[:, window], self.least[:, window], self.most[:, window]
            for own in (rows[part] for part in blocks(len(rows), width * (len(past) + 3), 1 << 18)):
                apart = scores[own, :, None] - past
                np.maximum(np.minimum(np.abs(apart, out=apart), most, out=apart), least, out=apart)
                distance = np.empty((len(own), 3, width), np.float32)
                np.matmul(weights[own], apart.astype(np.float32), out=distance[:, :2])
                np.add(np.abs(place[own, None] - self.place[window]), distance[:, 0], out=distance[:, 2])
                keys = distance.astype(np.int32).view(np.uint32)
                keys <<= 12
                keys |= self.index[window]
                if itself is not None:
                    row, column = np.divmod(np.flatnonzero(itself[own, None] == self.index[window]), width)
                    keys[row, :, column] = 0xFFFFFFFF
                keys.partition(k - 1, axis=2)
                near[own] = keys[:, :, :k]
        near.sort(axis=2)
        return (near & 0xFFF).astype(np.intp).transpose(1, 0, 2)

    def _place(self, rank: Floats) -> NDArray[np.float32]:
        return (np.rint(rank / len(self.index) * 3.46 * _UNIT + 1e-4) * _TOTAL_WEIGHT).astype(np.float32)


def _mid_ranks(ordered: Floats, values: Floats) -> Floats:
    order, middle = np.argsort(values), np.empty(len(values))  # a search for sorted values is several times as fast
    wanted = values[order]
    middle[order] = (np.searchsorted(ordered, wanted, "left") + np.searchsorted(ordered, wanted, "right")) / 2
    return np.where(np.isnan(values), np.nan, middle)
