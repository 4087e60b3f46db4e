"""Paired tests between the models of a backtest."""

import numpy as np
import polars as pl

from effortframe import metrics
from effortframe.core.arrays import ranks
from effortframe.core.significance import holm, wilcoxon
from effortframe.data.names import Frame, eager, resolve
from effortframe.errors import DataError, unknown
from effortframe.evaluation.score import scorable
from effortframe.registry import check_between, check_choice

ERRORS = {
    "ae": metrics.ae(),
    "log_error": metrics.log_ratio().abs(),
    "mre": metrics.mre(),
    "mer": metrics.mer(),
    "bre": metrics.bre(),
}


def compare(results: Frame, baseline: str | None = None, *, metric: str = "ae", alpha: float = 0.05) -> pl.DataFrame:
    """Test each model of a backtest against `baseline`, by default the first, on each project's error.

    `metric` is `"ae"` (absolute error), `"log_error"`, `"mre"`, `"mer"` or `"bre"`. A project's repeats are averaged
    first, since they are not independent. Each row has:

    - `n` projects, and the model's `wins`, `ties` and `losses` on them;
    - the mean `error` and `baseline_error`;
    - `effect_size`: the rank-biserial correlation, from -1 (always worse) to 1 (always better);
    - `p_value` from Wilcoxon's signed-rank test, `p_holm` after Holm's correction, and the `verdict` at `alpha`.
    """
    check_choice("metric", metric, list(ERRORS))
    check_between("alpha", alpha, 0, 1)
    frame = eager(results)
    resolve(frame.columns, "project_id")
    table = scorable(frame, model=frame[resolve(frame.columns, "model")].cast(pl.String).fill_null("null"))
    errors = table.group_by("model", "project_id", maintain_order=True).agg(
        pl.col("effort").first(), error=ERRORS[metric].mean()
    )
    by_model = {str(name): part for (name,), part in errors.partition_by("model", as_dict=True).items()}
    baseline = next(iter(by_model)) if baseline is None else baseline
    if baseline not in by_model:
        raise unknown("model", baseline, by_model)
    reference = by_model.pop(baseline)
    if not by_model:
        raise DataError(f"There is no model to compare with {baseline!r}. Backtest two or more.")
    rows = []
    for name, own in by_model.items():
        pairs = own.join(reference, on="project_id", suffix="_base").sort("project_id")
        if not pairs.height:
            raise DataError(f"The models {name!r} and {baseline!r} estimated no project in common.")
        error, base = pairs["error"].to_numpy(), pairs["error_base"].to_numpy()
        noise = 1e-10 * (pairs["effort"].to_numpy() if metric == "ae" else 1)
        gain = np.where(np.abs(base - error) > noise, base - error, 0)
        rank = ranks(np.abs(gain[gain != 0])) * np.count_nonzero(gain) + 0.5
        rows.append(
            {
                "model": name,
                "baseline": baseline,
                "n": len(gain),
                "wins": int((gain > 0).sum()),
                "ties": int((gain == 0).sum()),
                "losses": int((gain < 0).sum()),
                "error": error.mean(),
                "baseline_error": base.mean(),
                "effect_size": float(rank @ np.sign(gain[gain != 0]) / max(rank.sum(), 1)),
                "p_value": wilcoxon(gain),
            }
        )
    table = pl.DataFrame(rows)
    direction = pl.when(pl.col("effect_size") > 0).then(pl.lit("better")).otherwise(pl.lit("worse"))
    return table.with_columns(p_holm=pl.Series(holm(table["p_value"].to_numpy()))).with_columns(
        verdict=pl.when(pl.col("p_holm") < alpha).then(direction).otherwise(pl.lit("no clear difference"))
    )
