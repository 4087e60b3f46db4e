"""Describes a frame's gaps, and classes them as Yenduri and Iyengar do (section 4.1)."""

from collections.abc import Callable
from dataclasses import dataclass
from html import escape

import numpy as np
import polars as pl

from effortframe.core.arrays import Bools, Floats, patterns, ranks
from effortframe.core.normal import MOST_COLUMNS, LittleTest, little_test
from effortframe.core.significance import holm
from effortframe.data.encoding import encode, name_lists
from effortframe.data.features import Labels
from effortframe.data.names import Columns, Frame, chosen, descriptive, eager
from effortframe.data.projects import Projects
from effortframe.errors import DataError, Message, Option, counted, listing
from effortframe.registry import check_choice

ALPHA = 0.05
MECHANISMS = {"mcar": "MCAR", "mar": "MAR", "nonignorable": "non-ignorable"}


@dataclass(frozen=True, repr=False)
class Missingness:
    """What is missing, whether it looks random, and what to do about it. Print it, or read its fields."""

    rows: int
    complete_cases: int
    share: float  # of all cells
    listwise_loss: float  # the share of the rows that listwise deletion drops
    columns: pl.DataFrame  # column, missing, share
    patterns: pl.DataFrame  # missing (column names), rows, share
    predictors: pl.DataFrame  # column, predictor, p_value: the pairs significant after Holm's correction
    little: LittleTest | None
    size_class: str
    mechanism: str
    share_class: str
    pattern: str
    advice: Message
    reason: str

    @property
    def recommendation(self) -> str:
        return str(self.advice)

    def sentences(self, spell: Callable[[Option], str] = str) -> list[str]:
        """The findings in words."""
        lines = [
            f"{self.share:.1%} of the cells are missing. {self.complete_cases:,} of {counted(self.rows, 'row')} are "
            f"complete, so listwise deletion would lose {self.listwise_loss:.1%}."
        ]
        if self.little:
            statistic, freedom, p_value = self.little
            verdict = "are not" if p_value < ALPHA else "may be"
            lines.append(
                f"Little's test: {statistic:.4f} on {freedom} degrees of freedom, p = {p_value:.4f}. "
                f"The gaps in the numbers {verdict} missing completely at random."
            )
        by_column = self.predictors.group_by("column", maintain_order=True).agg("predictor").head(10)
        lines += [f"Gaps in {column} go with {listing(others)}." for column, others in by_column.rows()]
        lines.append(
            f"Class: {self.size_class} data set, {self.mechanism}, {self.share_class} missing, {self.pattern} pattern."
        )
        return [*lines, f"Recommended: {self.advice.worded(spell)}. {self.reason}"]

    def __repr__(self) -> str:
        with pl.Config(
            tbl_rows=30,
            tbl_hide_dataframe_shape=True,
            tbl_hide_column_data_types=True,
            float_precision=3,
            fmt_str_lengths=70,
        ):
            return "\n".join([*self.sentences(), str(self.columns), str(self.commonest_patterns())])

    def _repr_html_(self) -> str:
        parts = [f"<p>{escape(line)}</p>" for line in self.sentences()]
        return "".join(parts + [table._repr_html_() for table in (self.columns, self.commonest_patterns())])

    def commonest_patterns(self) -> pl.DataFrame:
        """The first ten of `patterns`, with their columns as text."""
        return self.patterns.head(10).with_columns(pl.col("missing").list.join(", ").replace("", "(nothing)"))


def missingness(frame: Frame, features: Columns = None, *, mechanism: str | None = None) -> Missingness:
    """Count the gaps, test whether they are random, and recommend a method.

    `features` defaults to `size` and every column without a role. Tests can reject MCAR, but no test tells MAR from
    non-ignorable gaps: if you know, declare `mechanism="mcar"`, `"mar"` or `"nonignorable"`.

    >>> missingness(pl.DataFrame({"size": [1, 2, 3, 4], "team": [2, None, 5, 3]})).listwise_loss
    0.25
    """
    check_choice("mechanism", mechanism, [None, *MECHANISMS])
    frame = eager(frame)
    names = descriptive(frame) if features is None else chosen(frame, features)
    if not frame.height or not names:
        raise DataError("There is nothing to describe: the frame has no rows, or no features were named.")
    labels = [frame[name].cast(pl.List(pl.String)).list.join(",") for name in names if Labels.claims(frame[name])]
    projects = encode(frame.with_columns(labels), names)
    gaps, n = projects.gaps[:, projects.listed], len(projects)
    common = sorted(patterns(projects.gaps), key=lambda rows: -len(rows))
    numbers = projects.numbers
    little = little_test(numbers) if numbers.shape[1] <= MOST_COLUMNS else None
    predictors = _predictors(projects)
    if mechanism is None:
        mechanism = "mar" if predictors.height or (little and little.p_value < ALPHA) else "mcar"
    share, complete = float(gaps.mean()), int((~gaps.any(axis=1)).sum())
    advice, reason = _recommend(n, mechanism, share, 1 - complete / n)
    return Missingness(
        rows=n,
        complete_cases=complete,
        share=share,
        listwise_loss=1 - complete / n,
        columns=pl.DataFrame({"column": names, "missing": gaps.sum(axis=0), "share": gaps.mean(axis=0)}),
        patterns=pl.DataFrame(
            {"missing": name_lists(gaps[[rows[0] for rows in common]], names), "rows": [len(rows) for rows in common]}
        ).with_columns(share=pl.col("rows") / n),
        predictors=predictors,
        little=little,
        size_class="small" if n < 30 else "medium" if n < 100 else "large",
        mechanism=MECHANISMS[mechanism],
        share_class=("below 15%", "15-30%", "30-45%", "above 45%")[sum(share >= edge for edge in (0.15, 0.3, 0.45))],
        pattern=_pattern(gaps),
        advice=advice,
        reason=reason,
    )


def _pattern(gaps: Bools) -> str:
    gappy = gaps[:, gaps.any(axis=0)]
    if gappy.shape[1] < 2:
        return "univariate" if gappy.shape[1] else "no"
    ordered = gappy[:, np.argsort(gappy.sum(axis=0))]
    return "monotone" if (ordered[:, :-1] <= ordered[:, 1:]).all() else "arbitrary"


def _recommend(n: int, mechanism: str, share: float, loss: float) -> tuple[Message, str]:
    """The paper's section 7."""
    fiml = Message(Option("method", "fiml"))
    if share == 0:
        return Message("no imputation"), "Nothing is missing."
    if share > 0.5:
        return Message("use fewer features"), "Above 50% missing, the paper advises against imputing at all."
    if share >= 0.45:
        return fiml, "With 45% missing or more, only FIML gave usable models in the paper."
    if mechanism == "nonignorable":
        return fiml, "The paper found it the least biased, though it too assumes MAR: expect some bias."
    if mechanism == "mcar" and loss < 0.05:
        return (
            Message(Option("method", "listwise")),
            "The gaps look random and cost under 5% of the rows, so dropping them does little harm.",
        )
    if n < 50:
        return (
            Message(Option("method", "knn"), ", ", Option("metric", "manhattan")),
            "Below 50 projects, the paper found hot-deck methods better than FIML.",
        )
    return fiml, "From 50 projects on, the paper found FIML as good as the best hot-deck method, or better."


def _predictors(projects: Projects) -> pl.DataFrame:
    """Test each column's gaps against every other column and the effort: on ranks, or by chi-squared for a category."""
    from scipy.special import chdtrc

    gappy = np.flatnonzero(projects.gaps.any(axis=0) & ~projects.gaps.all(axis=0))
    others = list(zip(projects.names, projects.values.T, projects.is_category, strict=True))
    if "effort" not in projects.names:
        others.append(("effort", projects.effort, np.False_))
    tests = []
    for name, values, categorical in others:
        seen = ~np.isnan(values)
        scores = values[seen] if categorical else ranks(values[seen])
        for column in gappy:
            missing = projects.gaps[seen, column]
            if missing.any() and not missing.all() and np.ptp(scores) > 0:
                statistic, freedom = (_chi_squared if categorical else _rank_sum)(scores, missing)
                tests.append((projects.names[column], name, float(chdtrc(freedom, statistic)) if freedom else 1.0))
    table = pl.DataFrame(
        tests, schema={"column": pl.String, "predictor": pl.String, "p_value": pl.Float64}, orient="row"
    )
    table = table.with_columns(p_value=pl.Series(holm(table["p_value"].to_numpy())))
    return table.filter(pl.col("p_value") < ALPHA).sort("p_value", maintain_order=True)


def _rank_sum(scores: Floats, missing: Bools) -> tuple[float, int]:
    """Kruskal-Wallis for two groups."""
    return (len(scores) - 1) * float(np.corrcoef(scores, missing)[0, 1]) ** 2, 1


def _chi_squared(codes: Floats, missing: Bools) -> tuple[float, int]:
    """Pearson's test, with the levels too rare for it pooled."""
    rate, level = missing.mean(), codes.astype(np.intp)
    count = np.bincount(level)
    level = np.where(count[level] * min(rate, 1 - rate) >= 2, level + 1, 0)
    count, gone = np.bincount(level), np.bincount(level, missing)
    present = count * min(rate, 1 - rate) >= 1
    statistic = ((gone - count * rate)[present] ** 2 / (count[present] * rate * (1 - rate))).sum()
    return float(statistic), max(int(present.sum()) - 1, 0)
