"""An analyst's defended bid for three projects, and whether any model beats the managers.

python examples/bid.py kitchenham.arff   (Kitchenham, Pfleeger, McColl and Eagan 2002)
"""

import sys

import polars as pl

import effortframe as ef

pl.Config(tbl_rows=20, tbl_cols=12, tbl_width_chars=140, float_precision=2, fmt_str_lengths=60)

projects = ef.read(sys.argv[1]).effort.prepare(id="Project", effort="Actual.effort", size="Adjusted.function.points")
history, new = projects.head(-3), projects.tail(3).drop("effort")
features = ["size", "Project.type", "Client.code"]

print(history.effort.missingness(features))

# Function points alone, or the managers' own estimate as one more feature?
managers = {"managers": ef.Column("First.estimate")}
alone = history.effort.backtest(features, {**managers, "default": ef.Auto(), "analogy": ef.Analogy()})
informed = history.effort.backtest([*features, "First.estimate"], {"default, told the managers' estimate": ef.Auto()})
verdicts = pl.concat([alone, informed]).effort.compare("managers", metric="log_error")
print(verdicts.select("model", "error", "baseline_error", "wins", "losses", "p_holm", "verdict"))

fitted = history.effort.fit([*features, "First.estimate"])
bids = fitted.estimate(new, quantiles=[0.8], budget="First.estimate")
print(bids.select("project_id", "First.estimate", "estimate", "low", "high", "p80", "p_overrun", "notes"))
print(fitted.portfolio(new, quantiles=[0.8]))
print(fitted.analogues(new, top=3).select("project_id", "analogue_id", "size", "effort", "adjusted_effort"))
print(fitted.explain(new))
