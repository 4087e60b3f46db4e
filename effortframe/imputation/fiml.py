"""Full information maximum likelihood (Yenduri and Iyengar, 3.4.3.5).

EM gives the mean and covariance of all the data, and a gap takes its conditional mean. A category enters as dummies
and takes its likeliest level.
"""

from dataclasses import dataclass

import numpy as np

from effortframe.core.design import Design, level_counts
from effortframe.core.normal import Normal, maximum_likelihood
from effortframe.data.projects import Projects
from effortframe.errors import warn
from effortframe.imputation.base import Filler, Filling, Imputer, gaps_by_column

MOST_DUMMIES = 30  # per category; rarer levels share the reference level's mean


@dataclass(frozen=True, kw_only=True)
class FullInformation(Imputer):
    def learn(self, donors: Projects, seed: int) -> Filler:
        design = Design.learn(donors.values, donors.is_category, drop_first=True, most=MOST_DUMMIES)
        fit = stated_fit(maximum_likelihood(design(donors.values)))
        least = np.fmin.reduce(donors.values, axis=0)

        def fill(recipients: Projects) -> Filling:
            filling, means = Filling(recipients.values.copy()), fit.complete(design(recipients.values))
            for column, rows in gaps_by_column(recipients.gaps):
                own = design.source == column
                if donors.is_category[column]:
                    count = level_counts(donors.values[:, column])
                    count[design.level[own].astype(np.intp)] = 0
                    filling.set(column, rows, design.likeliest(means[rows], column, float(count.argmax())))
                else:
                    # A normal model knows nothing of zero; a size or a count cannot go below it.
                    mean = means[rows, own.argmax()]
                    filling.set(column, rows, np.where((mean <= 0) & (least[column] >= 0), least[column], mean))
            return filling

        return fill


def stated_fit(fit: Normal) -> Normal:
    if fit.prior >= 1:
        warn(
            "There are too few projects for FIML on this many columns, so it took a ridge prior worth "
            f"{fit.prior:g} projects."
        )
    return fit
