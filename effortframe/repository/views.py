"""Writes the views and macros that depend on the rules and on the columns of `projects`."""

from itertools import groupby

import duckdb

from effortframe.errors import DataError, unknown
from effortframe.repository.engine import Connection, column_types, identifier, literal, plain_errors, script, single

PEER_GROUPS = ("development_type", "industry", "language", "language_type", "platform")


def write_views(connection: Connection) -> None:
    """Everything in a repository that is not a table."""
    rule_sets = write_quality(connection)
    rule_set = single(connection, "SELECT any_value(value) FROM settings WHERE name = 'rule_set'")
    if rule_set not in rule_sets:
        raise unknown("rule set", rule_set, rule_sets)
    types = {name.lower(): kind for name, kind in column_types(connection, "projects").items()}
    groups = ["{column_name: NULL::VARCHAR, value: NULL::VARCHAR}"] + [
        f"{{column_name: {literal(name)}, value: nullif(trim({identifier(name)}::VARCHAR), '')}}"
        for name in PEER_GROUPS
        if name in types
    ]
    measured = "effort IS NOT NULL"
    if types.get("imputed") == "VARCHAR[]":
        measured += " AND list_contains(imputed, 'effort') IS NOT TRUE"
    connection.execute(script("metrics.sql", scope=""))
    connection.execute(
        script("views.sql", rule_set=literal(rule_set), peer_groups=f"[{', '.join(groups)}]", measured=measured)
    )


def write_quality(connection: Connection) -> list[str]:
    """The quality macros, from the tables `projects` and `quality_rules`. Returns the names of the rule sets."""
    columns = literal(name.lower() for name in column_types(connection, "projects"))
    connection.execute(script("quality_steps.sql", columns=columns))
    steps = connection.execute("SELECT rule_set, rule, if(skipped, 'true', condition) FROM quality_steps").fetchall()
    tests = {condition: _test(connection, rule, condition) for _, rule, condition in steps}
    passes, verdicts = {}, {}
    for rule_set, members in groupby(steps, lambda step: step[0]):
        checks = {rule: tests[condition] for _, rule, condition in members}
        listed = ", ".join(f"{{rule: {literal(rule)}, verdict: {test}}}" for rule, test in checks.items())
        passes[rule_set], verdicts[rule_set] = f"coalesce({' AND '.join(checks.values())}, false)", f"[{listed}]"
    if not passes:
        raise DataError("quality_rules cannot be empty. To pass every project, give one rule the condition 'true'.")
    stamp = literal(single(connection, "SELECT quality_stamp()"))
    connection.execute(script("quality.sql", passes=_cases(passes), verdicts=_cases(verdicts), stamp=stamp))
    return list(passes)


def _test(connection: Connection, rule: str, condition: str) -> str:
    """The condition as one expression, after checking that it is one and that it fits the table."""
    with plain_errors(f"The quality rule {rule!r} cannot run. "):
        test = f"({duckdb.SQLExpression(condition)})"
        kinds = column_types(connection, f"(SELECT {test} FROM projects)")
    if list(kinds.values()) != ["BOOLEAN"]:
        raise DataError(f"The quality rule {rule!r} must be true or false for each project; it is {condition!r}.")
    return test


def _cases(results: dict[str, str]) -> str:
    return " ".join(f"WHEN {literal(rule_set)} THEN {result}" for rule_set, result in results.items())
