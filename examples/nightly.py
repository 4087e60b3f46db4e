"""A scheduled script, replayed over a year of the SiP tasks (Jones and Cullum 2019).

python examples/nightly.py REPOSITORY

Each month it loads the tracker as it then stood, and records estimates of the tasks that are newly open, and the
backlog's total and dates. At the end it reports how the estimates turned out, and how the plan moved.
"""

import sys
from datetime import date

import polars as pl

import effortframe as ef

tasks = ef.datasets.load("sip")
in_order = "SELECT projects.* FROM projects JOIN backlog_order USING (project_id) ORDER BY place"
newly_open = "FROM backlog WHERE project_id::VARCHAR NOT IN (SELECT project_id FROM estimate_ledger)"

with ef.connect(sys.argv[1], write=True) as repo:
    for today in pl.date_range(date(2006, 1, 1), date(2006, 12, 1), "1mo", eager=True):
        finished = pl.col("finish_date") < today
        tracker = tasks.filter(pl.col("start_date") < today).with_columns(
            pl.when(finished).then(pl.col("effort", "finish_date"))
        )
        repo.load(tracker)

        history, backlog = repo.sql("FROM projects WHERE effort IS NOT NULL"), repo.sql(in_order)
        fitted = ef.fit(history, tasks.features)
        how = {"model": "auto", "features": tasks.features, "history": history, "at": today}
        repo.record(fitted.estimate(repo.sql(newly_open, backlog=backlog)), **how)
        repo.record(fitted.portfolio(backlog), members=backlog, name="Backlog", **how)
        repo.record(history.effort.forecast(backlog, tasks.features, start=today), name="Backlog", **how)

    with pl.Config(tbl_rows=12, tbl_cols=10, float_precision=2):
        print(repo.sql("FROM accuracy_by_month"))
        print(repo.sql("SELECT recorded_at, projects, added, removed, estimate, change FROM total_history"))
        print(repo.sql("SELECT recorded_at, items, done, slip_days FROM forecast_history"))
