"""What every kind of feature provides."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np
import polars as pl

from effortframe.core.arrays import Bools, Floats

if TYPE_CHECKING:
    from effortframe.data.projects import Projects

# From a feature and its cells to design columns, one row per cell.
Expansion = Callable[["Feature", Floats], Floats]


@dataclass(frozen=True)
class Feature(ABC):
    """A column of a history. Each cell is one float, NaN for a gap; a richer value is an index into the feature."""

    name: str
    position: int  # among the features as the user listed them
    is_size: bool = False

    kind: ClassVar[str]
    discrete: ClassVar[bool] = False  # cells are the same or not, with no order: distance is 0 or 1, and design dummies
    plain: ClassVar[bool] = True  # every method can read the cells; otherwise it reads the `expansion`
    unfamiliar_note: ClassVar[str] = ""

    @classmethod
    @abstractmethod
    def claims(cls, series: pl.Series) -> bool:
        """Whether a history's column is of this kind."""

    @abstractmethod
    def encoded(self, series: pl.Series, projects: "Projects") -> tuple[Self, Floats]:
        """The feature with any values that are new to it, and the column's cells in the order of `projects`."""

    @abstractmethod
    def decoded(self, cells: Floats) -> pl.Series: ...

    @abstractmethod
    def label(self, cell: float) -> str:
        """As a reader would write it."""

    def check(self, series: pl.Series, cells: Floats, past: Floats, projects: "Projects") -> None:  # noqa: B027
        """Refuse a column that would mislead in silence. For a history, `past` is `cells`."""

    def unfamiliar(self, cells: Floats, past: Floats) -> Bools:
        """The cells that the history says little about."""
        return np.zeros(len(cells), bool)

    def expansion(self, cells: Floats, history: "Projects") -> Expansion:
        """For a kind that is not `plain`: its columns in a design matrix, learnt from one history or fold."""
        raise NotImplementedError
