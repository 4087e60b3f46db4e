"""Follows one release of a generated tracker, as a scheduled script would.

python examples/release.py REPOSITORY

Every other Monday it loads the tracker as it then stood, totals the release by epic, forecasts its date, and records
both. At the end it shows how they moved, and how they turned out.
"""

import sys
from datetime import date

import polars as pl

import effortframe as ef

FEATURES = ["issue_type", "story_points"]
FIRST, LAST = date(2024, 7, 1), date(2024, 9, 1)

tickets = ef.datasets.tracker(500).filter("finished")
release = tickets.filter(pl.col("finish_date").is_between(FIRST, LAST)).sort("finish_date").select("project_id")

with ef.connect(sys.argv[1], write=True) as repo:
    for today in pl.date_range(FIRST, date(2024, 8, 12), "2w", eager=True):
        finished = pl.col("finish_date") < today
        tracker = tickets.with_columns(pl.when(finished).then(pl.col("effort", "finish_date")), finished=finished)
        repo.load(tracker)

        done, work = tracker.filter("finished"), release.join(tracker, on="project_id", maintain_order="left")
        totals = done.effort.portfolio(work, FEATURES, by="epic", total=True)
        plan = done.effort.forecast(work.filter(finished=False), FEATURES, start=today, deadline=LAST)
        repo.record(totals, members=work, name="Autumn release", at=today)
        repo.record(plan, name="Autumn release", at=today)
        print(f"{today}: {totals['remaining'][-1]:,.0f} hours left; on time with a chance of {plan['p_done'][-1]:.0%}")

    repo.load(tickets)
    print(repo.sql("SELECT recorded_at, items, done_low, done, done_high, slip_days FROM forecast_history"))
    print(repo.sql("SELECT recorded_at, low, estimate, high, effort FROM total_accuracy WHERE group_name IS NULL"))
