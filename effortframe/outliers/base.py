"""What every outlier method provides, and the rules that they share for rows that cannot be judged."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple

import numpy as np
import polars as pl

from effortframe.core.arrays import Bools, Floats, Ints, members
from effortframe.core.design import Design
from effortframe.data.encoding import groups, row_texts
from effortframe.data.names import as_list
from effortframe.data.projects import Projects
from effortframe.errors import warn


class CannotJudge(Exception):
    """The method has nothing to say about these projects. The message completes "Not judged: ..."."""


class Verdict(NamedTuple):
    flagged: Bools
    score: Floats  # NaN where a row could not be judged
    # Why a row is flagged, over the columns `score` and `value`; reasons are worked out only for those who ask.
    reason: pl.Expr
    value: Floats
    unjudged: str = ""  # why a score is NaN


class Findings(NamedTuple):
    flagged: Bools
    score: Floats
    verdicts: list[tuple[Ints, Verdict]]
    gaps: Bools  # the features, and then effort

    def reasons(self, names: Sequence[str]) -> pl.Series:
        """Why each row was flagged or not judged; null for the others."""
        columns = [*names, "effort"]
        reasons = row_texts(
            self.gaps,
            lambda row: f"Not judged: it has no {', no '.join(compress(columns, row))}." if any(row) else None,
        )
        for rows, verdict in self.verdicts:
            if len(unjudged := rows[np.isnan(verdict.score)]):
                reasons.scatter(unjudged, f"Not judged: {verdict.unjudged}.")
            if len(flagged := np.flatnonzero(verdict.flagged)):
                facts = pl.DataFrame(
                    [pl.Series("score", verdict.score[flagged]), pl.Series("value", verdict.value[flagged])]
                )
                reasons.scatter(rows[flagged], facts.select_seq(verdict.reason).to_series())
        return reasons


@dataclass(frozen=True, kw_only=True)
class Detector(ABC):
    """A method's options. `log` takes logs of effort and size first; `by` names columns to judge within."""

    log: bool = False
    by: str | Sequence[str] | None = None

    @abstractmethod
    def judge(self, projects: Projects, seed: int) -> Verdict:
        """The projects have no gaps, and `log` has been applied. Raises `CannotJudge`."""

    def examine(self, projects: Projects, seed: int) -> Findings:
        gaps = np.column_stack([projects.gaps, ~projects.measured])
        findings = Findings(np.zeros(len(projects), bool), np.full(len(projects), np.nan), [], gaps)
        usable = np.flatnonzero(~gaps.any(axis=1))
        cells = groups(as_list(self.by), projects)[0][usable]
        for rows in (usable[part] for part in members(cells)):
            part = projects if len(rows) == len(projects) else projects.take(rows)
            try:
                verdict = self.judge(part.logged() if self.log else part, seed)
            except CannotJudge as refusal:
                nothing = np.full(len(rows), np.nan)
                verdict = Verdict(np.zeros(len(rows), bool), nothing, pl.lit(None), nothing, str(refusal))
            findings.flagged[rows], findings.score[rows] = verdict.flagged, verdict.score
            findings.verdicts.append((rows, verdict))
        if len(projects) and np.isnan(findings.score).all():
            cause = findings.verdicts[0][1].unjudged if findings.verdicts else "none has an effort and every feature"
            warn(f"No project could be judged as an outlier or not, so all are kept: {cause}.")
        return findings

    def against_peers(self, residuals: Floats, leverage: Floats) -> tuple[pl.Expr, Floats]:
        """Says how far from a regression a project lies, unless the regression has no business predicting it."""
        value = pl.col("value")
        if self.log:
            words = pl.format("It took {} times the effort that its features predict", rounded(value, 2))
            residuals = np.exp(residuals.clip(-99, 99))
        else:
            direction = pl.when(value > 0).then(pl.lit("more")).otherwise(pl.lit("less"))
            words = pl.format("It took {} {} effort than its features predict", rounded(value.abs(), 3), direction)
        if (remote := leverage > max(0.5, 3 * leverage.mean())).any():
            words = pl.when(value.is_nan()).then(pl.lit("Its features lie far from all the others'")).otherwise(words)
        return words, np.where(remote, np.nan, residuals)


def rounded(number: pl.Expr, digits: int) -> pl.Expr:
    """As text, without the ".0" that would claim more precision."""
    return number.round_sig_figs(digits).cast(pl.String).str.strip_suffix(".0")


def require(projects: Projects, least: int, method: str) -> None:
    if len(projects) < least:
        raise CannotJudge(f"{method} needs at least {least} complete projects, and there are {len(projects)}")
    if np.ptp(projects.effort) <= 1e-12 * np.abs(projects.effort).max():
        raise CannotJudge("all the efforts are equal")


def regression_design(projects: Projects) -> Floats:
    return Design.learn(projects.values, projects.is_category, drop_first=True)(projects.values)
