"""Predictive mean matching in chained equations (Little 1988; van Buuren and Groothuis-Oudshoorn 2011).

Each column in turn is regressed on the others. Coefficients drawn from their posterior predict the gaps, and each gap
takes the value of one of the `k` donors whose own prediction is closest. Copies differ as much as the data allow.
"""

from dataclasses import dataclass

import numpy as np

from effortframe.core.arrays import Floats, Ints, ranks, z_scale
from effortframe.core.design import Design
from effortframe.core.threads import product
from effortframe.data.keyed_draws import keys, uniform
from effortframe.data.projects import Projects
from effortframe.imputation.base import Filler, Filling, Imputer, gaps_by_column
from effortframe.registry import check_count

MOST_DUMMIES = 20  # per category


@dataclass(frozen=True, kw_only=True)
class MeanMatching(Imputer):
    """`m` asks for that many completed copies."""

    m: int | None = None
    k: int = 5
    iterations: int = 5

    def __post_init__(self) -> None:
        check_count("m", 1 if self.m is None else self.m)
        check_count("k", self.k)
        check_count("iterations", self.iterations)

    @property
    def copies(self) -> int | None:
        return self.m

    def learn(self, donors: Projects, seed: int) -> Filler:
        """The chain visits the columns in an order that their values decide, so that their names do not."""
        order = np.array(sorted(range(len(donors.features)), key=lambda at: _signature(donors.values[:, at])), np.intp)
        ordered = donors.select(order)

        def fill(recipients: Projects) -> Filling:
            filling = self._fill(ordered, seed, ordered if recipients is donors else recipients.select(order))
            sources = [(int(order[column]), rows, picked) for column, rows, picked in filling.sources]
            return Filling(filling.values[:, np.argsort(order)], sources)

        return fill

    def _fill(self, donors: Projects, seed: int, recipients: Projects) -> Filling:
        """Other recipients ride along with the donors' own chain, and never influence it."""
        parts = [donors] if recipients is donors else [donors, recipients]
        n, values = len(donors), np.vstack([part.values for part in parts])
        row_keys = np.concatenate([keys(part) for part in parts])
        design = Design.learn(donors.values, donors.is_category, drop_first=True, most=MOST_DUMMIES)
        matrix = design(values)
        centre, factor = z_scale(matrix[:n])
        # One row per design column, and a last one for the intercept.
        state = np.vstack([((matrix - centre) * factor).T, np.ones(len(values))])
        needs = [
            (column, rows, np.flatnonzero(~donors.gaps[:, column]), np.flatnonzero(design.source == column))
            for column, rows in gaps_by_column(np.isnan(values))
        ]
        picked = {}
        for sweep in range(self.iterations + 1):
            for column, rows, pool, own in needs:
                draws = uniform(row_keys[rows], seed, sweep, column)
                if sweep == 0 or not len(own):
                    choice = (draws * len(pool)).astype(np.intp)
                else:
                    rng = np.random.default_rng([seed, sweep, column])
                    fitted, drawn = _coefficients(state.take(pool, axis=1), own, rng)
                    choice = _match(product(fitted, state)[pool], product(drawn, state)[rows], self.k, draws)
                picked[column] = pool[choice]
                for row in state[own[0] : own[-1] + 1] if len(own) else ():
                    row[rows] = row[picked[column]]
        filling, first = Filling(recipients.values.copy()), len(values) - len(recipients)
        for column, rows, _, _ in needs:
            filling.copy_from(donors, column, rows[rows >= first] - first, picked[column][rows >= first])
        return filling


def _signature(column: Floats) -> tuple[int, list[float]]:
    """The fewest gaps first, as in mice's monotone order; then by the ranks of the first values, in any unit."""
    return int(np.isnan(column).sum()), ranks(column[:200]).tolist()


def _coefficients(observed: Floats, own: Ints, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Least-squares coefficients for the `own` rows on the rest, and a draw from their posterior."""
    products = product(observed, observed.T)
    cross, total = products[:, own], products[own][:, own]
    # Cutting the target out of the system leaves its own coefficients at zero.
    products[own], products[:, own], cross[own] = 0, 0, 0
    products.flat[:: len(products) + 1] += 1e-5 * observed.shape[1]
    root = np.linalg.inv(np.linalg.cholesky(products))
    projected = root @ cross
    score = np.ones(1)
    if len(own) > 1:  # a category is predicted through the scoring of its levels that is most predictable
        whiten = np.linalg.inv(np.linalg.cholesky(total + 1e-9 * np.eye(len(own))))
        score = whiten.T @ np.linalg.eigh(whiten @ projected.T @ projected @ whiten.T)[1][:, -1]
        score *= np.sign(score[np.abs(score).round(9).argmax()])
    effects = projected @ score
    residual = max(float(score @ total @ score - effects @ effects), 0)
    freedom = max(observed.shape[1] - len(products) + len(own), 1)
    noise = rng.standard_normal(len(products)) * np.sqrt(residual / rng.chisquare(freedom))
    noise[own] = 0
    return effects @ root, (effects + noise) @ root


def _match(fitted: Floats, wanted: Floats, k: int, draws: Floats) -> Ints:
    """For each wanted value, one of the `k` closest fitted values; among equal values, any one."""
    k = min(k, len(fitted))
    # Rounded values with the index in their low bits sort in one stable pass.
    bits, step = len(fitted).bit_length(), 1e-8 * max(float(np.abs(fitted).max()), 1)
    packed = np.sort(np.rint(fitted / step).astype(np.int64) << bits | np.arange(len(fitted)))
    ordered, order = packed >> bits, packed & ((1 << bits) - 1)
    among_tied, offset = np.modf(draws * k)
    target = np.rint((wanted / step).clip(-1e17, 1e17)).astype(np.int64)
    window = np.searchsorted(ordered[:-k] + ordered[k:], 2 * target)
    place = window + offset.astype(np.intp)
    starts = np.r_[True, ordered[1:] != ordered[:-1], True]
    if not starts.all():
        edges, run = np.flatnonzero(starts), np.cumsum(starts)[place]
        place = edges[run - 1] + (among_tied * (edges[run] - edges[run - 1])).astype(np.intp)
    return np.asarray(order[place])
