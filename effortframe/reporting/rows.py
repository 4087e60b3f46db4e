"""Chooses and joins the rows that the page lists."""

import math
from typing import Any

import polars as pl

from effortframe.estimation.explanation import OTHER_WORDS, SPENT, TYPICAL
from effortframe.reporting.charts import group_names
from effortframe.workflow.findings import Findings

Row = dict[str, Any]

MOST_LISTED = 30
MOST_DRIVERS = 5
MOST_SCENARIOS = 12
LEAST_EFFECT = 0.01
LIKELY = 0.8


def projects(found: Findings) -> list[Row]:
    """All of them in their own order, or else the largest."""
    if (estimates := found.tables.get("estimates")) is None:
        return []
    settings, places = found.settings, pl.int_range(estimates.height, eager=True)
    if estimates.height > min(MOST_LISTED, settings.detail):
        places = places.gather(estimates["estimate"].arg_sort(descending=True))
    budget, start, listed = found.work.budget(settings), typical(found), list[Row]()
    for place in places.head(max(MOST_LISTED, settings.detail)):
        row = estimates.row(place, named=True)
        analogues, drivers, scenarios = (
            []
            if table is None or len(listed) >= settings.detail
            else table.filter(project_id=row["project_id"]).to_dicts()
            for table in (found.facts.get("analogues"), found.tables.get("drivers"), found.facts.get("scenarios"))
        )
        felt = [one for one in drivers if _has_a_name(one) and abs(one["factor"] - 1) >= LEAST_EFFECT]
        felt = [one for rank, one in enumerate(felt) if rank < MOST_DRIVERS or one["feature"] == SPENT]
        limit = row[budget] if isinstance(budget, str) else budget
        listed.append(
            {
                "id": row["project_id"],
                "row": row,
                "enough": found.tables["project_budgets"].row(place, named=True),
                "timing": found.tables["schedule"].row(place, named=True) if "schedule" in found.tables else None,
                "budget": None if limit is None else float(limit),
                "spent": row["estimate"] - row["remaining"]
                if "remaining" in row and found.facts["whole"]["spent"]
                else 0,
                "analogues": analogues,
                "drivers": [
                    one | {"is_spent": one["feature"] == SPENT, "is_word": _is_word(found, one)} for one in felt
                ],
                "rest": start and row["estimate"] / start / math.prod(one["factor"] for one in felt),
                "scenarios": scenarios[:MOST_SCENARIOS],
                "unshown": len(scenarios[MOST_SCENARIOS:]),
            }
        )
    return listed


def typical(found: Findings) -> float | None:
    """One figure for the page. `explain` has one for each project, which moves with its date and its size."""
    if (drivers := found.tables.get("drivers")) is None:
        return None
    middle: float = drivers.filter(feature=TYPICAL).select(pl.col("factor").median()).item()
    return middle


def groups(found: Findings) -> list[Row]:
    """The largest first."""
    if (table := found.tables.get("groups")) is None:
        return []
    table, by = table.head(-1), found.facts["by"]
    named = table.drop(by).with_columns(name=group_names(table, by))
    return named.sort("estimate", descending=True, maintain_order=True).head(MOST_LISTED).to_dicts()


def queue(found: Findings) -> Row | None:
    """The work in its order: evenly spaced items, and how many from the top are likely to fit each limit."""
    if (table := found.facts.get("fits")) is None:
        return None
    chances = [name for name in ("p_done", "p_within_budget") if name in table]
    fits = {name: {"likely": (table[name] >= LIKELY).sum(), "even": (table[name] >= 0.5).sum()} for name in chances}
    step = math.ceil(table.height / MOST_LISTED)
    places = sorted({*range(step - 1, table.height, step), table.height - 1})
    items = [table.row(place, named=True) | {"place": place + 1} for place in places]
    if step == 1 and table["cumulative"][0]:  # the simulation's figure for one project is a little off its own
        own = found.tables["estimates"].row(0, named=True)
        items[0]["cumulative"] = own.get("remaining", own["estimate"])
    return {"rows": items, "fits": fits, "step": step, "last": items[-1]}


def pressing(found: Findings) -> dict[str, Row]:
    """Of the unfinished projects, the one that lasts longest, and the one least likely to meet its deadline."""
    table = found.tables.get("schedule", pl.DataFrame())
    table = table.filter(pl.col("finished").ne_missing(True)) if "finished" in table else table
    picks = {"longest": ("duration", True), "riskiest": ("p_done", False)}
    return {
        name: table.sort(column, descending=descending, nulls_last=True, maintain_order=True).row(0, named=True)
        for name, (column, descending) in picks.items()
        if column in table and table[column].count()
    }


def rivals(found: Findings) -> dict[str, list[str]]:
    """The names of the baselines, by how they did against the chosen model."""
    rows = found.tables["comparison"].select("model", "verdict").rows() if "comparison" in found.tables else []
    verdicts = {"better": "better", "level": "no clear difference", "worse": "worse"}
    return {key: [name for name, own in rows if own == verdict] for key, verdict in verdicts.items()}


def _has_a_name(driver: Row) -> bool:
    """The lines that `explain` puts in brackets are of no one feature."""
    is_bracketed = driver["feature"].startswith("(") and driver["typical"] is None
    return driver["feature"] == SPENT or not (is_bracketed or driver["value"] == OTHER_WORDS)


def _is_word(found: Findings, driver: Row) -> bool:
    return bool(found.summary["kinds"].get(driver["feature"]) == "text" and driver["value"])
