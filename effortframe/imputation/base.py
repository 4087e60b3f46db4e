"""What every imputation method provides, and adjustment cells for all of them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import ClassVar

import numpy as np

from effortframe.core.arrays import Bools, Floats, Ints, members
from effortframe.data.encoding import groups
from effortframe.data.names import as_list
from effortframe.data.projects import Projects
from effortframe.errors import listing, warn


@dataclass
class Filling:
    """Recipients' values as they get filled, and the donors behind each cell."""

    values: Floats
    # (column, recipients, their donors); -1 pads a short list of donors
    sources: list[tuple[int, Ints, Ints]] = field(default_factory=list)

    def set(self, column: int, rows: Ints, values: Floats | float, donors: Ints | None = None) -> None:
        self.values[rows, column] = values
        if donors is not None:
            self.sources.append((column, rows, donors))

    def copy_from(self, donors: Projects, column: int, rows: Ints, picked: Ints) -> None:
        """Take each row's value from its one donor."""
        self.set(column, rows, donors.values[picked, column], picked[:, None])


Filler = Callable[[Projects], Filling]


@dataclass(frozen=True, kw_only=True)
class Imputer(ABC):
    """A method's options. `by` names columns whose values form adjustment cells: donors come from the same cell."""

    by: str | Sequence[str] | None = None

    drops_rows: ClassVar[bool] = False

    @abstractmethod
    def learn(self, donors: Projects, seed: int) -> Filler:
        """Every feature has at least one value among the donors. The filler leaves no gap."""

    @property
    def also_reads(self) -> Sequence[str]:
        """Columns to encode beside the features, without filling them."""
        return ()

    @property
    def other_columns(self) -> list[str]:
        """Columns to carry as they are."""
        return as_list(self.by)

    @property
    def copies(self) -> int | None:
        """How many completed copies a multiple imputation was asked for."""
        return None

    def filler(self, donors: Projects, seed: int) -> Filler:
        return partial(self._fill_by_cell, donors, seed) if self.by else self.learn(donors, seed)

    def _fill_by_cell(self, donors: Projects, seed: int, recipients: Projects) -> Filling:
        by = as_list(self.by)
        donor_cells, cells = groups(by, donors, recipients)
        pools = {donor_cells[rows[0]]: rows for rows in members(donor_cells)}
        filling = Filling(recipients.values.copy())

        def fill(rows: Ints, pool: Ints, columns: Ints) -> None:
            part = self.learn(donors.take(pool).select(columns), seed)(recipients.take(rows).select(columns))
            block = np.ix_(rows, columns)
            filling.sources += [
                (columns[column], rows[own][open_], np.where(picked < 0, -1, pool[picked])[open_])
                for column, own, picked in part.sources
                for open_ in [np.isnan(filling.values[rows[own], columns[column]])]
            ]
            filling.values[block] = np.where(np.isnan(filling.values[block]), part.values, filling.values[block])

        needy = np.flatnonzero(recipients.gaps.any(axis=1))
        for rows in (needy[part] for part in members(cells[needy])):
            if (pool := pools.get(cells[rows[0]])) is not None and not donors.gaps[pool].all():
                fill(rows, pool, np.flatnonzero(~donors.gaps[pool].all(axis=0)))
        if (left := np.isnan(filling.values)).any():
            warn(
                f"No donor with the same {listing(by)} has {name_columns(recipients, left)} for "
                f"{recipients.name_rows(left)}, so those values come from all donors."
            )
            fill(np.flatnonzero(left.any(axis=1)), np.arange(len(donors)), np.arange(len(donors.features)))
        return filling


def gaps_by_column(mask: Bools) -> list[tuple[int, Ints]]:
    """Each column that has gaps, with the rows that have them."""
    return [(column, np.flatnonzero(mask[:, column])) for column in np.flatnonzero(mask.any(axis=0)).tolist()]


def name_columns(projects: Projects, mask: Bools) -> str:
    return listing(repr(projects.names[column]) for column in np.flatnonzero(mask.any(axis=0)))
