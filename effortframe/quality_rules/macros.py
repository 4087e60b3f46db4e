"""Writes the SQL macros that apply the rules in `quality_rules` to the table `projects`."""

from itertools import groupby

import duckdb

from effortframe.database import Connection, column_types, literal, plain_errors, script, single
from effortframe.errors import DataError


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
