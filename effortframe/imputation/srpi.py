"""Similar response pattern imputation (Yenduri and Iyengar, 3.4.3.3).

The one donor nearest on a matching set fills the whole row. It needs only those columns and the missing ones.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from effortframe.core.arrays import Ints, patterns
from effortframe.core.threads import in_threads
from effortframe.data.names import as_list, find
from effortframe.data.projects import Projects
from effortframe.errors import warn
from effortframe.imputation.base import Filler, Filling, Imputer, gaps_by_column, name_columns
from effortframe.imputation.distances import METRICS
from effortframe.imputation.knn import closest, fill_by_column, fill_strangers, standardised


@dataclass(frozen=True, kw_only=True)
class SimilarResponse(Imputer):
    """`match_on` defaults to the columns that no donor lacks, or else to all. A row that has none of them uses all."""

    match_on: str | Sequence[str] | None = None

    @property
    def also_reads(self) -> Sequence[str]:
        return as_list(self.match_on)

    def learn(self, donors: Projects, seed: int) -> Filler:
        return partial(self._fill, donors)

    def _fill(self, donors: Projects, recipients: Projects) -> Filling:
        matching = ~donors.gaps.any(axis=0)
        if self.match_on:
            matching = np.isin(donors.names, [find(donors.names, name) or "" for name in self.also_reads])
        filling, (past, own) = Filling(recipients.values.copy()), standardised(donors, recipients)
        picked, lacks = np.full(len(recipients), -1), np.ascontiguousarray(donors.gaps.T)

        def search(rows: Ints) -> None:
            missing = recipients.gaps[rows[0]]
            used = matching & ~missing if (matching & ~missing).any() else ~missing
            pool = np.flatnonzero(~lacks[used | missing].any(axis=0))
            if missing.any() and used.any() and len(pool):
                numbers, codes = used[~donors.is_category], used[donors.is_category]
                theirs, ours = past.take(pool).select(numbers, codes), own.take(rows).select(numbers, codes)
                picked[rows] = pool[closest(theirs, ours, 1, METRICS["euclidean"])[:, 0]]

        in_threads(search, patterns(recipients.gaps), "Finding donors", len(donors) * len(recipients))
        for column, rows in gaps_by_column(recipients.gaps & (picked >= 0)[:, None]):
            filling.copy_from(donors, column, rows, picked[rows])
        left = np.isnan(filling.values) & ~recipients.gaps.all(axis=1, keepdims=True)
        if left.any():
            warn(
                f"No one donor has all that {recipients.name_rows(left)} needs, so "
                f"{name_columns(recipients, left)} took donors column by column there."
            )
            fill_by_column(filling, donors, past, own, 1, 2)
        fill_strangers(filling, donors, recipients)
        return filling
