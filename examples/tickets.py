"""From a Jira export to estimates for its backlog, and whether they beat the median.

python examples/tickets.py examples/jira.csv   (generated; or the parts of your own "Export CSV (all fields)")
"""

import sys

import polars as pl

import effortframe as ef

pl.Config(tbl_rows=20, tbl_cols=12, tbl_width_chars=140, float_precision=2, fmt_str_lengths=60)

tickets = ef.read(sys.argv[1:]).effort.prepare(preset="jira")
done, backlog = tickets.filter("finished").drop_nulls("effort"), tickets.filter(~pl.col("finished"))

# Estimate the latest quarter of the tickets from those that had finished before it began.
cut = done["start_date"].quantile(0.75)
past, later = done.filter(pl.col("finish_date") < cut), done.filter(pl.col("start_date") >= cut)
wanted = ["summary", "description", "issue_type", "assignee", "components", "story_points", "original_estimate"]
features = [name for name in wanted if past[name].count()]
trial = past.effort.estimate(later, features).with_columns(median=past["effort"].median())
errors = trial.select((pl.col("estimate", "median") / pl.col("effort")).log().abs().mean().exp())
print("The typical factor by which each is out:", errors)

fitted = done.effort.fit(features)
print(fitted.summary())
if backlog.height:
    print(fitted.estimate(backlog).select("project_id", "summary", "estimate", "low", "high"))
    print(fitted.portfolio(backlog, quantiles=[0.8]).drop("notes"))

    first, summaries = backlog.head(1), done.select("summary", analogue_id="project_id")
    similar = fitted.analogues(first, top=5).join(summaries, on="analogue_id", maintain_order="left")
    print(first["summary"].item(), similar.select("analogue_id", "summary", "effort"), fitted.explain(first), sep="\n")
