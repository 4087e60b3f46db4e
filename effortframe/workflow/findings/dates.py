"""When the work will be done, and how much of it fits.

Small items wait in one queue for the team, so its pace gives the date. Long projects run side by side, each for its own
duration.
"""

from datetime import date, timedelta

import polars as pl

from effortframe.verbs import VERBS
from effortframe.workflow.calls import run
from effortframe.workflow.findings.base import Findings, new_sentences

LONGEST_QUEUED = timedelta(31)  # the typical item's duration
HORIZONS = (7, 14, 28, 91, 182, 364)  # days


def plan(found: Findings) -> None:
    work, settings, whole = found.work, found.settings, found.facts["whole"]
    left = None if settings.total_budget is None else settings.total_budget - whole["spent"]
    budget = left if left and left > 0 else None
    start = VERBS["forecast"].typed(settings.verbs.get("forecast", {})).get("start", date.today())
    # A nightly report goes on giving a date after its deadline.
    found.facts["overdue"] = bool(settings.deadline and settings.deadline < start)
    deadline = None if found.facts["overdue"] else settings.deadline
    lasted = _typical_duration(work.history)
    queued = lasted <= LONGEST_QUEUED if lasted is not None else settings.deadline
    if queued or work.tracker or settings.capacity or "forecast" in settings.verbs:
        found.plan("forecast", deadline=deadline, capacity=settings.capacity, budget=budget)
    if "schedule" in settings.verbs or ("forecast" not in found.facts and lasted is not None):
        found.plan("schedule", deadline=deadline, budget=None if work.fitted.borrows else work.budget(settings))
    if (queue := found.tables.get("forecast")) is not None:
        ends = [end for days in HORIZONS if (end := start + timedelta(days)) < (queue["done_high"][-1] or date.max)]
        found.facts["horizons"] = [
            (end, (queue["done"] <= end).sum(), (queue["done_high"] <= end).sum()) for end in ends
        ]
        pace_note = new_sentences(queue["notes"][-1], found.tables["estimates"]["notes"][-1])
        found.facts |= {"fits": queue, "pace_note": pace_note}
    elif budget and work.new.height > 1:
        with found.optional("fits"):  # any capacity does, since only the effort is read
            queue = run(VERBS["forecast"], work, {"capacity": budget, "budget": budget})
            found.facts["fits"] = found.tables["fits"] = queue.select("project_id", "cumulative", "p_within_budget")


def _typical_duration(history: pl.DataFrame) -> timedelta | None:
    if "start_date" not in history or "finish_date" not in history:
        return None
    start, finish = (pl.col(name).cast(pl.Date) for name in ("start_date", "finish_date"))
    lasted: timedelta | None = history.select((finish - start).median()).item()
    return lasted
