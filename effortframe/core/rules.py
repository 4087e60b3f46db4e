"""Finds steps: regions, bounded on a few axes, in which a residual is clearly high or low.

It grows one regression tree, best split first, and stops where a split could be chance.
"""

from typing import NamedTuple

import numpy as np

from effortframe.core.arrays import Bools, Floats, Ints
from effortframe.core.auto_constants import RULE_EVIDENCE

MOST_RULES = 16
SMALLEST = 15  # rows on either side
MOST_LEVELS = 24  # a category with more could be split to fit anything


class Rule(NamedTuple):
    """Narrows an earlier region: rule i's own rows are region 2i + 1, the rest of its parent 2i + 2, and 0 is all."""

    parent: int
    axis: int
    threshold: float
    levels: Floats | None

    def holds(self, values: Floats) -> Bools:
        column = values[:, self.axis]
        return column < self.threshold if self.levels is None else np.isin(column, self.levels)


def indicators(rules: list[Rule], values: Floats) -> Floats:
    """One column per rule: a half on its own rows, minus a half on the rest of its parent, and zero elsewhere."""
    regions, columns = [np.ones(len(values), bool)], np.empty((len(rules), len(values)))
    for rule, column in zip(rules, columns, strict=True):
        inside = rule.holds(values)
        regions += [regions[rule.parent] & inside, regions[rule.parent] & ~inside]
        column[:] = regions[rule.parent] * (inside - 0.5)
    return columns.T


def find_rules(values: Floats, is_category: Bools, residuals: Floats) -> list[Rule]:
    limit = 4 * np.median(np.abs(residuals))
    residuals = residuals.clip(-limit, limit)  # outliers must not make a rule
    bins, edges = np.empty(values.T.shape, np.intp), []
    for axis, column in enumerate(values.T.round(7)):
        levels, place = np.unique(np.nan_to_num(column, nan=-1), return_inverse=True)
        step = 1 if is_category[axis] else -(-len(levels) // 512)
        bins[axis] = place // step
        edges.append(levels if is_category[axis] else (levels[step::step] + levels[step - 1 : -1 : step]) / 2)
    axes = [axis for axis, own in enumerate(edges) if not is_category[axis] or len(own) <= MOST_LEVELS]

    def best_split(region: int, rows: Ints) -> tuple[float, Rule, Ints]:
        best, own = (0.0, Rule(region, 0, 0, None), rows), residuals[rows] - residuals[rows].mean()
        for axis in axes if len(rows) >= 2 * SMALLEST else ():
            count, total = np.bincount(bins[axis, rows]), np.bincount(bins[axis, rows], own)
            order = np.arange(len(count))
            if is_category[axis]:
                order = np.argsort((total / np.maximum(count, 1)).round(9), kind="stable")
            left = np.cumsum(count[order])
            balance = left * (len(rows) - left) / len(rows)
            allowed = np.minimum(left, len(rows) - left) >= SMALLEST
            gain = np.cumsum(total[order]) ** 2 / np.maximum(balance, 1) * allowed
            at = int(gain.round(7).argmax())
            if gain[at] > best[0] + 1e-7:
                levels = edges[axis][order[: at + 1]] if is_category[axis] else None
                best = float(gain[at]), Rule(region, axis, float(edges[axis][at]), levels), rows
        return best

    rules: list[Rule] = []
    leaves = [best_split(0, np.arange(len(values)))]
    while len(rules) < MOST_RULES:
        gain, rule, rows = leaves.pop(int(np.argmax([leaf[0] for leaf in leaves])))
        inside = rule.holds(values[rows])
        if gain <= RULE_EVIDENCE * residuals.var() + 1e-6 or inside.all() or not inside.any():
            break
        rules.append(rule)
        leaves += [best_split(2 * len(rules) - 1, rows[inside]), best_split(2 * len(rules), rows[~inside])]
    return rules
