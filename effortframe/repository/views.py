"""Writes the views and macros that depend on the rules and on the columns of `projects`."""

from effortframe.database import Connection, column_types, identifier, literal, script, single
from effortframe.errors import unknown
from effortframe.quality_rules.macros import write_quality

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
