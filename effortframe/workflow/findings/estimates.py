"""The estimates, their totals, the budgets that are enough, and the reasons."""

import polars as pl

from effortframe.data.names import as_list, find, resolve
from effortframe.estimation.figures import quantile_names
from effortframe.estimation.learnt import distribution_of
from effortframe.workflow.findings.base import CHANCES, Findings

ANALOGUES = 5
GROUPS = ("epic", "project")  # of tickets, the likeliest first


def estimate(found: Findings) -> None:
    work, settings, tables = found.work, found.settings, found.tables
    fitted, by = work.fitted, _groups(found)
    tables["estimates"] = work.estimates(settings)
    quantiles = [*dict.fromkeys([*settings.quantiles, *CHANCES.values()])]
    totals = fitted.portfolio(
        work.new, by=by, total=True, level=settings.level, budget=settings.total_budget, quantiles=quantiles
    )
    tables["portfolio"] = totals.tail(1).drop(*by, *CHANCES.keys() - quantile_names(settings.quantiles))
    if by:
        tables["groups"] = totals.drop("p_overrun", strict=False)  # the budget is for them all
    projects = fitted.encode(work.new)
    each = distribution_of(fitted.batches(projects))
    enough = {name: each.quantile(chance)[projects.source_order] for name, chance in CHANCES.items()}
    tables["project_budgets"] = work.new.select("project_id").hstack(pl.DataFrame(enough, nan_to_null=True))
    # The total of one project is that project, without the noise of a simulation.
    whole = totals.row(-1, named=True)
    if work.new.height == 1 and whole["low"] != whole["high"]:
        own = tables["estimates"].row(0, named=True) | tables["project_budgets"].row(0, named=True)
        whole |= {name: own[name] for name in whole.keys() & own.keys() - {"p_overrun", "projects", "sum_of_estimates"}}
    whole["spent"] = max(whole["estimate"] - whole.get("remaining", whole["estimate"]), 0)
    found.facts |= {"whole": whole, "by": by}
    with found.optional("analogues"):
        found.facts["analogues"] = fitted.analogues(work.new, top=ANALOGUES, rest=True)
        tables["analogues"] = found.facts["analogues"].drop_nulls("analogue_id")
    with found.optional("drivers"):
        tables["drivers"] = fitted.explain(work.new)


def _groups(found: Findings) -> list[str]:
    work, new = found.work, found.work.new
    if named := found.settings.by or as_list(found.settings.verbs.get("portfolio", {}).get("by")):
        return [resolve(new.columns, work.column(name)) for name in named]
    usual = filter(None, (find(new.columns, name) for name in GROUPS if work.tracker))
    return [name for name in usual if 1 < new[name].n_unique() < new.height][:1]
