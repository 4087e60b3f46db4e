"""k-means for several k at once, and the silhouettes of them all from one pass over the pairs."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from effortframe.core.arrays import Floats, Ints
from effortframe.core.pairs import over_pairs
from effortframe.core.threads import product

SAMPLE = 600  # restarts compete on this many points; the winner then settles on all
_EXACT = 2_000  # above this many points, single precision halves the time of the silhouettes


def k_means(points: Floats, ks: Sequence[int], restarts: int, seed: int) -> list[Ints]:
    """For each k, the labels of the best of several k-means++ restarts."""
    rng, points = np.random.default_rng(seed), points - points.mean(axis=0)
    sample = points[np.sort(rng.permutation(len(points))[:SAMPLE])]
    # The first k seeds of k-means++ are its seeds for k.
    seeds, gap = np.empty((restarts, max(ks), points.shape[1])), np.full((restarts, len(sample)), np.inf)
    for turn in range(max(ks)):
        odds = np.cumsum(gap if turn else np.ones(gap.shape), axis=1)
        seeds[:, turn] = sample[(odds >= rng.random((restarts, 1)) * odds[:, -1:]).argmax(axis=1)]
        gap = np.minimum(gap, ((sample - seeds[:, turn, None]) ** 2).sum(axis=2))
    labels = []
    for k in ks:
        centres, inertia, _ = _lloyd(sample, seeds[:, :k])
        labels.append(_lloyd(points, centres[None, inertia.round(9).argmin()])[2][0].argmax(axis=0))
    return labels


def _lloyd(points: Floats, centres: Floats) -> tuple[Floats, Floats, Floats]:
    """Lloyd's iteration on a batch of starts. Returns their centres, inertia (less a constant) and memberships."""
    starts, k, _ = centres.shape
    table = np.vstack([points.T, np.ones(len(points))])
    # Far above rounding error and far below any real difference, this gives ties to the first centre.
    precedence = 1e-11 * np.arange(k)[:, None]
    for _ in range(100):
        weights = np.concatenate([-2 * centres, (centres**2).sum(axis=2, keepdims=True) + precedence], axis=2)
        cost = product(weights.reshape(starts * k, -1), table).reshape(starts, k, -1)
        least = cost.min(axis=1, keepdims=True)
        member = np.equal(cost, least, out=cost, casting="unsafe")
        sums = product(member.reshape(starts * k, -1), table.T).reshape(starts, k, -1)
        moved = np.where(sums[..., -1:] > 0, sums[..., :-1] / np.maximum(sums[..., -1:], 1), centres)
        if np.abs(moved - centres).max() < 1e-3:
            break
        centres = moved
    return centres, least.sum(axis=(1, 2)), member


def silhouettes(points: Floats, clusterings: Sequence[Ints]) -> list[Floats]:
    """Rousseeuw's (b - a) / max(a, b) for every point under each clustering; 0 for a point alone in its cluster."""
    dtype = np.float64 if len(points) <= _EXACT else np.float32
    labels = [np.unique(found, return_inverse=True)[1] for found in clusterings]
    member = np.hstack([found[:, None] == np.arange(found.max() + 1) for found in labels]).astype(dtype)

    def totals(_: slice, distance: NDArray[Any]) -> Floats:
        return np.asarray(product(distance, member), dtype=float)

    edges = np.cumsum([found.max() + 1 for found in labels])[:-1]
    results, rows = [], np.arange(len(points))
    for found, total in zip(labels, np.split(np.vstack(over_pairs(points, totals, dtype)), edges, axis=1), strict=True):
        count = np.bincount(found)
        own = total[rows, found] / np.maximum(count[found] - 1, 1)
        total[rows, found] = np.inf
        other = (total / count).min(axis=1)
        defined = (count[found] > 1) & np.isfinite(other) & (np.maximum(own, other) > 0)
        results.append(np.divide(other - own, np.maximum(own, other), out=np.zeros(len(rows)), where=defined))
    return results
