"""Sequential and random hot-deck (Yenduri and Iyengar, 3.4.3.1 and 3.4.3.2): one complete case fills a whole row."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from effortframe.core.arrays import Ints
from effortframe.data.keyed_draws import keys, uniform
from effortframe.data.names import as_list
from effortframe.data.projects import Projects
from effortframe.errors import DataError, warn
from effortframe.imputation.base import Filler, Filling, Imputer, gaps_by_column, name_columns

# (the donors to choose from, the recipients) -> one donor for each recipient
Chooser = Callable[[Ints, Ints], Ints]


@dataclass(frozen=True, kw_only=True)
class HotDeck(Imputer):
    @abstractmethod
    def chooser(self, donors: Projects, recipients: Projects, seed: int) -> Chooser: ...

    def learn(self, donors: Projects, seed: int) -> Filler:
        complete = np.flatnonzero(donors.complete)

        def fill(recipients: Projects) -> Filling:
            filling, choose = Filling(recipients.values.copy()), self.chooser(donors, recipients, seed)
            if not len(complete):
                warn(
                    f"No donor is complete, so {name_columns(recipients, recipients.gaps)} took donors column "
                    "by column."
                )
            for column, rows in gaps_by_column(recipients.gaps):
                pool = complete if len(complete) else np.flatnonzero(~donors.gaps[:, column])
                filling.copy_from(donors, column, rows, choose(pool, rows))
            return filling

        return fill


@dataclass(frozen=True, kw_only=True)
class Random(HotDeck):
    """A complete case drawn at random."""

    def chooser(self, donors: Projects, recipients: Projects, seed: int) -> Chooser:
        draws = uniform(keys(recipients), seed)
        return lambda pool, rows: pool[(draws[rows] * len(pool)).astype(np.intp)]


@dataclass(frozen=True, kw_only=True)
class Sequential(HotDeck):
    """The closest preceding complete case, in row order or by `order_by`. A leading gap takes the next one.

    Donors from another frame come before its recipients.
    """

    order_by: str | Sequence[str] | None = None

    @property
    def other_columns(self) -> list[str]:
        return [*super().other_columns, *as_list(self.order_by)]

    def chooser(self, donors: Projects, recipients: Projects, seed: int) -> Chooser:
        shift = 0 if recipients.origin.columns is donors.origin.columns else donors.origin.height
        order = pl.DataFrame({"row": np.r_[donors.rows, recipients.rows + shift]})
        for index, name in enumerate(as_list(self.order_by)):
            past, own = donors.column(name), recipients.column(name)
            if past.dtype != own.dtype and not (
                (past.dtype.is_numeric() and own.dtype.is_numeric()) or own.is_null().all()
            ):
                raise DataError(f"Column {name!r} holds {own.dtype}, but {past.dtype} among the donors. Cast one.")
            both = pl.concat([past.to_frame("key"), own.to_frame("key")], how="vertical_relaxed")
            order.insert_column(index, both.to_series().alias(f"key{index}"))
        place = np.argsort(order.select(pl.arg_sort_by(order.columns, nulls_last=True)).to_series().to_numpy())

        def choose(pool: Ints, rows: Ints) -> Ints:
            pool = pool[np.argsort(place[pool])]
            return pool[np.maximum(np.searchsorted(place[pool], place[len(donors) + rows]) - 1, 0)]

        return choose
