"""A scheduled script, replayed over a year of the SiP tasks (Jones and Cullum 2019).

python examples/nightly.py REPOSITORY

Each month it loads the tracker as it then stood, estimates the tasks that are newly open, and records the estimates.
At the end it reports how they turned out.
"""

import sys
from datetime import date, datetime, time

import polars as pl

import effortframe as ef

tasks = ef.datasets.load("sip")
unfinished = (
    "FROM projects WHERE effort IS NULL AND project_id::VARCHAR NOT IN (SELECT project_id FROM estimate_ledger)"
)

with ef.connect(sys.argv[1], write=True) as repo:
    for today in pl.date_range(date(2006, 1, 1), date(2006, 12, 1), "1mo", eager=True):
        finished = pl.col("finish_date") < today
        tracker = tasks.filter(pl.col("start_date") < today).with_columns(
            pl.when(finished).then(pl.col("effort", "finish_date"))
        )
        repo.load(tracker)

        history = repo.sql("FROM projects WHERE effort IS NOT NULL")
        estimates = history.effort.estimate(repo.sql(unfinished), tasks.features)
        repo.record(
            estimates, model="auto", features=tasks.features, history=history, at=datetime.combine(today, time())
        )

    with pl.Config(tbl_rows=12, tbl_cols=10, float_precision=2):
        print(repo.sql("FROM accuracy_by_month"))
