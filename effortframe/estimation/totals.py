"""The distribution of a total: each project is drawn from its own, and a normal copula ties the draws together."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from effortframe.core.arrays import Floats, Ints, blocks
from effortframe.estimation.factors import factors_of
from effortframe.estimation.learnt import Batch
from effortframe.uncertainty.distribution import LEVELS, Distribution

FEWEST_DRAWS, MOST_DRAWS, CELLS = 400, 8_000, 400_000
LEADING = 20  # projects that could each, alone, pass a quantile of the total


def total_of(batches: list[Batch], each: Distribution) -> Distribution:
    """One row. Its estimate is the median, or nearer the largest project's own as that dominates."""
    if len(each) == 1:
        return each
    if not each.known.all():
        return Distribution.of(each.shapes[:1] * np.nan, each.point.sum(keepdims=True), np.ones(1), np.zeros(1))
    total = Distribution.of_draws(np.sum([part.sum(axis=0) for _, part in draws(batches, each)], axis=0)[None])
    # Chance in the draws must not put a total below one of its parts.
    alone = each.take(np.argsort(-each.point)[:LEADING]).quantile(LEVELS[None]).max(axis=0)
    total = replace(total, shapes=np.maximum(total.shapes, np.log(alone) - total.location[:, None]))
    concentration = ((each.point / each.point.sum()) ** 2).sum()  # Herfindahl's: 1 / n for n equal projects
    return replace(total, point=total.quantile(0.5) * (each.point.sum() / each.quantile(0.5).sum()) ** concentration)


def draws(batches: list[Batch], each: Distribution) -> Iterator[tuple[Ints, Floats]]:
    """Some of the projects at a time, largest first, with a column for each simulated future."""
    from scipy.special import ndtri

    rng, count = (
        np.random.default_rng(batches[0].pipeline.model.seed),
        int(np.clip(CELLS / len(each), FEWEST_DRAWS, MOST_DRAWS)),
    )
    factors = factors_of(batches, each)
    own = np.sqrt(1 - np.vecdot(factors, factors))
    order = np.lexsort([each.scale.round(7), np.log(each.point / each.point.max()).round(7)])[::-1]
    # Evenly spaced scores, shuffled, leave less to chance than random ones.
    even = ndtri((np.arange(count) + 0.5) / count)
    shared = rng.permuted(np.tile(even, (factors.shape[1], 1)), axis=1)
    for rows in (order[part] for part in blocks(len(each), count, 1 << 16)):
        alone = rng.permuted(np.tile(even, (len(rows), 1)), axis=1)
        yield rows, each.take(rows).sample(factors[rows] @ shared + own[rows, None] * alone)
