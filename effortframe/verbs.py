"""Every verb, declared once. Its public name, method, SQL macro, command, TOML table and reference follow from here.

After a change, `python tests/test_reference.py` rewrites the stub and the manual's tables.
"""

from dataclasses import replace
from typing import Any

import polars as pl

from effortframe.registry import is_period
from effortframe.verb import Options, Verb

_FIGURES = "estimate, low, high, expected, {quantiles}, p_overrun IF budget"
_REMAINING = ", ".join(f"remaining{end} IF new.spent OR new.finished" for end in ("", "_low", "_high"))
_ESTIMATES = f"new.*, {_FIGURES}, {_REMAINING}, own_weight IF others, nearest_points IF new.story_points, notes VARCHAR"
_PERCENTILES = "n BIGINT, p10, p25, median, p75, p90"


def _productivity(options: Options) -> str:
    return f"bids.*, rate, percentile, {_PERCENTILES}" if "bids" in options else f"source.by, {_PERCENTILES}"


def _backtest(options: Options) -> str:
    key, totals = _ID, options.get("totals")
    if totals is not None:
        key = "period DATE" if is_period(totals) else "{totals} LIKE source.{totals}"
    figures = "effort, estimate, low, high, {quantiles}"
    return f"model VARCHAR, repeat BIGINT, {key}, fold BIGINT, projects BIGINT IF totals, {figures}"


def _schedule(options: Options) -> str:
    both = "p_both IF deadline, " * (options.get("budget") is not None)
    return (
        "new.*, estimate, low, high, duration, duration_low, duration_high, staff, p_done IF deadline, "
        f"p_within_budget IF budget, {both}notes VARCHAR"
    )


def _filled_cells(options: Options) -> str:
    donors = f"donors LIKE {'donors' if 'donors' in options else 'source'}.project_id[]"
    return f"{_ID}, column VARCHAR, value VARCHAR, method VARCHAR, {donors}, imputation BIGINT"


_ID, _NEW_ID = "project_id LIKE source.project_id", "project_id LIKE new.project_id"
_LIST = (
    Verb("data.prepare:prepare", "The frame, with [roles](getting-started.md#read-and-prepare), validated", "source.*"),
    Verb(
        "quality_rules.verbs:quality",
        "The frame, plus `passes` and `failed_rules` from the [quality rules](isbsg.md)",
        "source.*, passes BOOLEAN, failed_rules VARCHAR[]",
    ),
    Verb(
        "imputation.missingness:missingness",
        "A [description of the gaps](missing-data.md#seeing-the-gaps)",
        "column VARCHAR, missing BIGINT, share",
        reads="features",
        table=lambda found: found.columns,
    ),
    Verb(
        "imputation.impute:impute",
        "The frame, [filled](missing-data.md#methods), plus `imputed`",
        "source.*, imputed VARCHAR[]",
        reads="features",
    ),
    Verb(
        "imputation.impute:imputed_cells",
        "One row per filled cell, with its method and donors",
        _filled_cells,
        reads="features",
    ),
    Verb("imputation.ampute:ampute", "The frame, with new gaps", "source.*", reads="features"),
    Verb(
        "evaluation.imputers:compare_imputers",
        "One row per method of filling gaps, best first",
        "method VARCHAR, cell_error, category_error, adjusted_r_squared, mmre, pred25, notes VARCHAR, rank BIGINT",
        reads="features",
    ),
    Verb(
        "outliers.flag:flag_outliers",
        "The frame, plus [`is_outlier`](outliers.md), `outlier_score` and `outlier_reason`",
        "source.*, is_outlier BOOLEAN, outlier_score, outlier_reason VARCHAR, dropped_outliers VARCHAR",
    ),
    Verb(
        "outliers.flag:drop_outliers",
        "The rows that are not flagged, plus `dropped_outliers`",
        "source.*, dropped_outliers VARCHAR",
    ),
    Verb(
        "outliers.mantel:mantel_test",
        "One row: `n`, `r`, `p_value`, `suits_analogy`",
        "n BIGINT, r, p_value, suits_analogy BOOLEAN",
    ),
    Verb(
        "estimation.verbs:estimate",
        "`new`, plus [`estimate`, `low`, `high`, `expected` and `notes`](estimating.md)",
        _ESTIMATES,
    ),
    Verb("estimation.verbs:analogy", "As `estimate`, with the model `analogy` and its options", _ESTIMATES),
    Verb(
        "estimation.verbs:analogues",
        "One row per new project and analogue",
        f"{_NEW_ID}, analogue_id LIKE source.project_id, rank BIGINT, distance, weight, effort, size, adjusted_effort, "
        "kept BOOLEAN, reason VARCHAR, name VARCHAR",
    ),
    Verb(
        "estimation.verbs:what_if",
        "One row per new project and [scenario](short-histories.md#what-if), with its `estimate` and `change`",
        f"{_NEW_ID}, scenario BIGINT, {{vary}}, estimate, low, high, change, outside BOOLEAN, notes VARCHAR",
    ),
    Verb(
        "estimation.verbs:explain",
        "One row per new project and feature, with its `factor`",
        f"{_NEW_ID}, feature VARCHAR, value VARCHAR, typical VARCHAR, factor, width_share, notes VARCHAR",
    ),
    Verb(
        "planning.portfolio:portfolio",
        "One row for the [total](planning.md#totals), or for each value of `by`",
        f"new.by, projects BIGINT, {_FIGURES}, sum_of_estimates, {_REMAINING}, own_weight IF others, notes VARCHAR",
    ),
    Verb(
        "planning.forecast:forecast",
        "`backlog`, plus the [dates](planning.md#dates) `done`, `done_low` and `done_high`, and the effort until then",
        "backlog.*, cumulative, cumulative_low, cumulative_high, done DATE, done_low DATE, done_high DATE, "
        "p_done IF deadline, p_within_budget IF budget, notes VARCHAR",
    ),
    Verb(
        "planning.schedule:schedule",
        "`new`, plus its effort, [`duration`](planning.md#duration-and-staff) and `staff`",
        _schedule,
    ),
    Verb(
        "estimation.percentiles:productivity",
        "Percentiles of effort per unit of size, or each bid's place among them",
        _productivity,
    ),
    Verb(
        "estimation.verbs:fit",
        "An `ef.Fitted`; in SQL and at a shell, the coefficients of a regression",
        "term VARCHAR, coefficient, std_error, p_value, low, high, scale VARCHAR",
        defaults={"model": "regression"},  # the default model has no coefficients
        table=lambda fitted: fitted.coefficients,
    ),
    Verb(
        "estimation.saving:save",
        "One row about the [file](ecosystem.md#saving-a-model) in which it kept the fitted model",
        "path VARCHAR, model VARCHAR, projects BIGINT, columns VARCHAR[]",
    ),
    Verb(
        "evaluation.backtest:backtest",
        "One row per model, repeat and project; see [evaluation](evaluation.md)",
        _backtest,
    ),
    Verb(
        "evaluation.ranking:rank_features",
        "One row per candidate column, with its [backtested `gain`](short-histories.md#which-columns-to-collect)",
        "feature VARCHAR, gain, gain_low, gain_high, hindsight BOOLEAN, recommended BOOLEAN, notes VARCHAR",
        reads="candidates",
    ),
    Verb(
        "evaluation.score:score",
        "One row of error measures per model, or per value of `by`",
        "source.by OR model, n BIGINT, mae, mdae, sa, mmre, mdmre, mmer, mdmer, mbre, mdbre, pred25, bias, coverage, "
        "log_error",
    ),
    Verb(
        "evaluation.compare:compare",
        "One row per model other than the baseline",
        "model VARCHAR, baseline VARCHAR, n BIGINT, wins BIGINT, ties BIGINT, losses BIGINT, error, baseline_error, "
        "effect_size, p_value, p_holm, verdict VARCHAR",
    ),
)
VERBS = {verb.name: verb for verb in _LIST}


def _summary_of_gaps(found: Any) -> pl.DataFrame:
    figures = {name: value for name, value in vars(found).items() if isinstance(value, str | int | float)}
    little = found.little.p_value if found.little else None
    return pl.DataFrame([figures | {"little_p_value": little, "recommendation": found.recommendation}])


# A macro returns one table, so a result with several has a macro for each.
MACROS = VERBS | {
    "missingness_patterns": replace(
        VERBS["missingness"], columns="missing VARCHAR[], rows BIGINT, share", table=lambda found: found.patterns
    ),
    "missingness_summary": replace(
        VERBS["missingness"],
        columns="rows BIGINT, complete_cases BIGINT, share, listwise_loss, little_p_value, size_class VARCHAR, "
        "mechanism VARCHAR, share_class VARCHAR, pattern VARCHAR, recommendation VARCHAR, reason VARCHAR",
        table=_summary_of_gaps,
    ),
}
