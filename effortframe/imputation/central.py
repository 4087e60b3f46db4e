"""Methods that look at one column at a time: the mean, the median, and listwise deletion."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from effortframe.core.design import typical
from effortframe.data.projects import Projects
from effortframe.imputation.base import Filler, Filling, Imputer


@dataclass(frozen=True, kw_only=True)
class Median(Imputer):
    """The median of the observed values; the mode for a category."""

    uses_mean: ClassVar[bool] = False

    def learn(self, donors: Projects, seed: int) -> Filler:
        centres = typical(donors.values, donors.is_category, mean=self.uses_mean)
        return lambda recipients: Filling(np.where(recipients.gaps, centres, recipients.values))


@dataclass(frozen=True, kw_only=True)
class Mean(Median):
    """The mean of the observed values (Yenduri and Iyengar, 3.4.2); the mode for a category."""

    uses_mean: ClassVar[bool] = True


@dataclass(frozen=True, kw_only=True)
class Listwise(Median):
    """Drop every row with a gap (3.4.1). A project that a model has to estimate anyway takes the median."""

    drops_rows: ClassVar[bool] = True
