"""k-nearest neighbours (Yenduri and Iyengar, 3.4.3.4).

The k complete cases nearest to a row, over the columns that it has, give the mean for a number and a vote for a
category. With fewer than k complete cases, each column takes its own donors.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from effortframe.core.arrays import Bools, Floats, Ints, blocks, patterns, z_scale
from effortframe.core.design import typical
from effortframe.core.neighbours import nearest
from effortframe.core.neighbours.points import Points
from effortframe.core.neighbours.screening import refuse_quadratic
from effortframe.core.neighbours.top_k import least_of
from effortframe.core.threads import in_threads, product
from effortframe.data.projects import Projects
from effortframe.errors import counted, warn
from effortframe.imputation.base import Filler, Filling, Imputer, gaps_by_column, name_columns
from effortframe.imputation.distances import METRICS, Metric
from effortframe.registry import check_choice, check_count


@dataclass(frozen=True, kw_only=True)
class NearestNeighbours(Imputer):
    k: int = 2
    metric: str = "euclidean"

    def __post_init__(self) -> None:
        check_count("k", self.k)
        check_choice("metric", self.metric, list(METRICS))

    def learn(self, donors: Projects, seed: int) -> Filler:
        return partial(self._fill, donors)

    def _fill(self, donors: Projects, recipients: Projects) -> Filling:
        filling, metric = Filling(recipients.values.copy()), METRICS[self.metric]
        past, own = standardised(donors, recipients)
        complete = np.flatnonzero(donors.complete)
        rows = np.flatnonzero(recipients.gaps.any(axis=1) & ~recipients.gaps.all(axis=1))
        if len(complete) >= self.k:
            picked = complete[closest(past.take(complete), own.take(rows), self.k, metric)]
            for column, needy in gaps_by_column(recipients.gaps[rows]):
                take_from(filling, donors, column, rows[needy], picked[needy])
        elif len(rows):
            warn(
                f"With {counted(len(complete), 'complete donor')}, {name_columns(recipients, recipients.gaps)} took "
                f"donors column by column, by {'Manhattan' if metric.power == 1 else 'Euclidean'} distance."
            )
            fill_by_column(filling, donors, past, own, self.k, metric.power)
        fill_strangers(filling, donors, recipients)
        return filling


def standardised(donors: Projects, recipients: Projects) -> tuple[Points, Points]:
    """Both as z-scores of the donors' observed values."""
    centre, factor = z_scale(donors.numbers)
    past, own = (Points((part.numbers - centre) * factor, part.codes) for part in (donors, recipients))
    return past, own


def closest(donors: Points, recipients: Points, k: int, metric: Metric) -> Ints:
    """Each recipient's `k` nearest complete donors."""
    if metric.mapping is None:
        return nearest(donors, recipients, k, np.full(donors.codes.shape[1], metric.mismatch), metric.power).row
    mapping, picked = metric.mapping, np.empty((len(recipients), k), np.intp)

    def search(rows: Ints) -> None:
        numbers, codes = ~np.isnan(recipients.numbers[rows[0]]), recipients.codes[rows[0]] >= 0
        past, own = donors.select(numbers, codes), recipients.take(rows).select(numbers, codes)
        picked[rows] = closest(*mapping(past, own), k, metric._replace(mapping=None))

    gaps = np.hstack([np.isnan(recipients.numbers), recipients.codes < 0])
    in_threads(search, patterns(gaps), "Finding donors", len(donors) * len(recipients))
    return picked


def take_from(filling: Filling, donors: Projects, column: int, rows: Ints, picked: Ints) -> None:
    """The donors' mean, or their vote with the nearest winning ties. A row with no donor keeps its gap."""
    rows, picked = rows[picked[:, 0] >= 0], picked[picked[:, 0] >= 0]
    offered: Floats = np.where(picked >= 0, donors.values[picked, column], np.nan)
    if donors.is_category[column]:
        votes = np.column_stack([(offered == offer[:, None]).sum(axis=1) for offer in offered.T])
        filling.set(column, rows, offered[np.arange(len(rows)), votes.argmax(axis=1)], picked)
    else:
        filling.set(column, rows, np.nansum(offered, axis=1) / (picked >= 0).sum(axis=1), picked)


def fill_by_column(filling: Filling, donors: Projects, past: Points, own: Points, k: int, power: int) -> None:
    """Fill what is still open from the nearest donors that have the column, by mean distance over shared columns."""
    open_cells: Bools = np.isnan(filling.values)
    needy = np.flatnonzero(open_cells.any(axis=1))
    refuse_quadratic(len(needy) * len(donors) * 10, "Taking donors column by column")
    barred = np.where(donors.gaps.T, np.inf, 0)

    def search(rows: Ints) -> list[tuple[int, Ints, Ints]]:
        distance, found = _shared_distance(past, own.take(rows), power), []
        for column, part in gaps_by_column(open_cells[rows]):
            index, length = least_of(distance[part] + barred[column], min(k, len(donors)))
            found.append((column, rows[part], np.where(np.isinf(length), -1, index)))
        return found

    for found in in_threads(
        search, [needy[part] for part in blocks(len(needy), len(donors), 1 << 18)], "Finding donors"
    ):
        for column, rows, picked in found:
            take_from(filling, donors, column, rows, picked)


def fill_strangers(filling: Filling, donors: Projects, recipients: Projects) -> None:
    """Rows that share no column with any donor take the mean or the mode."""
    if (left := np.isnan(filling.values)).any():
        warn(
            f"No donor shares a column with {recipients.name_rows(left)}, so "
            f"{name_columns(recipients, left)} took the mean or the commonest value there."
        )
        filling.values = np.where(left, typical(donors.values, donors.is_category, mean=True), filling.values)


def _shared_distance(past: Points, own: Points, power: int) -> Floats:
    """The mean distance over the columns that both have; infinite where there is none."""
    has_past, has_own = (np.hstack([~np.isnan(part.numbers), part.codes >= 0]).astype(float) for part in (past, own))
    x, q = np.nan_to_num(past.numbers), np.nan_to_num(own.numbers)
    p = x.shape[1]
    shared = product(has_own, has_past.T)
    if power == 2:
        total = product(np.hstack([q * q, -2 * q, has_own[:, :p]]), np.hstack([has_past[:, :p], x, x * x]).T)
    else:
        total = np.zeros(shared.shape)
        for theirs, ours in zip(past.numbers.T, own.numbers.T, strict=True):
            total += np.fmax(np.abs(ours[:, None] - theirs), 0)
    for theirs, ours in zip(past.codes.T, own.codes.T, strict=True):
        total += 2 * ((ours[:, None] != theirs) & (ours >= 0)[:, None] & (theirs >= 0))
    return np.asarray(np.divide(np.abs(total), shared, out=np.full(shared.shape, np.inf), where=shared > 0))
