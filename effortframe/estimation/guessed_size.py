"""What a size that is not yet counted, given as `size_low` to `size_high`, adds to a range."""

from dataclasses import replace

import numpy as np

from effortframe.core.arrays import Floats
from effortframe.data.projects import Projects
from effortframe.estimation.pipeline import Pipeline
from effortframe.uncertainty.distribution import LEVELS, Distribution


def size_effects(pipeline: Pipeline, new: Projects) -> tuple[Floats, Floats] | None:
    """How far the model's log estimate falls and rises over each range of sizes; None if there is no range."""
    if new.origin.size_range is None or not pipeline.uses_size:
        return None
    ends = new.origin.size_range[new.rows].T
    moved = [pipeline.log_estimate(new.with_size(np.where(np.isnan(end), new.size, end))) for end in ends]
    moves = np.array(moved) - pipeline.log_estimate(new)
    return -moves.min(axis=0, initial=0), moves.max(axis=0, initial=0)


def widened(outcomes: Distribution, below: Floats, above: Floats) -> Distribution:
    """With an independent normal error in logs, whose 10th percentile is `-below` and whose 90th is `above`.

    At each probability, the two distances from the median add in quadrature. That is exact for normal errors, and keeps
    the median where it is, however lopsided the guess.
    """
    from scipy.special import ndtri

    if not len(rows := np.flatnonzero((below + above > 0) & outcomes.known)):
        return outcomes
    own, scores = outcomes.take(rows), ndtri(LEVELS) / ndtri(0.9)
    middle, extra = own.quantile(0.5), scores * np.where(scores < 0, below[rows, None], above[rows, None])
    shapes = np.sign(scores) * np.hypot(np.log(own.quantile(LEVELS[None]) / middle[:, None]), extra)
    wide = Distribution.of(shapes, middle, np.ones(len(rows)), np.arange(len(rows), dtype=float))
    place = np.arange(len(outcomes))
    place[rows] = len(outcomes) + np.arange(len(rows))
    return Distribution.concat([outcomes, replace(wide, point=own.point)]).take(place)
