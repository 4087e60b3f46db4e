"""Slow, obvious versions of the fast kernels, written from the papers' equations."""

import math
from fractions import Fraction

import numpy as np


def squared_distance(history, features, a, b, weights=None):
    """Equations 1 and 2 in exact arithmetic, with one-hot categories."""
    total = Fraction(0)
    for name in features:
        values, weight = history[name], Fraction((weights or {}).get(name, 1))
        if len(set(values)) == 1:
            continue
        if isinstance(values[0], str):
            total += weight * sum((a[name] == level) != (b[name] == level) for level in set(values))
        else:
            total += (
                weight
                * ((Fraction(a[name]) - Fraction(b[name])) / (Fraction(max(values)) - Fraction(min(values)))) ** 2
            )
    return total


def neighbours(history, features, target, without=None, weights=None):
    columns = history.to_dict(as_series=False)
    rows = [row for row in history.to_dicts() if row["project_id"] != without]
    return sorted(rows, key=lambda row: (squared_distance(columns, features, target, row, weights), row["project_id"]))


def average(target, near, trim, adjust=True):
    """Equations 3, 4, 7 and 8."""
    efforts = [row["effort"] * (target["size"] / row["size"] if adjust else 1) for row in near]
    first, median, third = np.quantile(efforts, [0.25, 0.5, 0.75])
    if trim is not None and not math.isclose(first, third):
        efforts = [effort for effort in efforts if abs(effort - median) / (0.7413 * (third - first)) <= trim]
    return sum(efforts) / len(efforts)


def analogy(history, new, features, k="auto", trim=1.65, adjust="size", weights=None):
    adjust = adjust == "size"
    if k == "auto":
        own = [(row, neighbours(history, features, row, row["project_id"], weights)) for row in history.to_dicts()]
        errors = {
            k: sum((average(row, near[:k], None, adjust) - row["effort"]) ** 2 for row, near in own)
            for k in range(1, min(20, history.height - 1) + 1)
        }
        k = min(k for k, error in errors.items() if error <= min(errors.values()) * (1 + 1e-12))
    return [
        average(row, neighbours(history, features, row, weights=weights)[:k], trim, adjust) for row in new.to_dicts()
    ]


def expectation_maximisation(values, steps=2000):
    n, d = values.shape
    mean, covariance = np.nanmean(values, axis=0), np.diag(np.nanvar(values, axis=0))
    for _ in range(steps):
        filled, extra = values.copy(), np.zeros((d, d))
        for row in filled:
            m = np.isnan(row)
            slopes = covariance[np.ix_(m, ~m)] @ np.linalg.inv(covariance[np.ix_(~m, ~m)])
            row[m] = mean[m] + slopes @ (row[~m] - mean[~m])
            extra[np.ix_(m, m)] += covariance[np.ix_(m, m)] - slopes @ covariance[np.ix_(~m, m)]
        before, mean, covariance = covariance, filled.mean(axis=0), np.cov(filled.T, bias=True) + extra / n
        if np.abs(before - covariance).max() < 1e-11:
            break
    return mean, covariance, filled
