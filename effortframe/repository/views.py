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
    connection.execute(script("metrics.sql", scope="") + script("views.sql", rule_set=literal(rule_set)))
    write_scores(connection)


def write_scores(connection: Connection, scope: str = "") -> None:
    """The views that rest on which efforts are final."""
    # A temporary view would otherwise take a temporary table named `projects` for the stored one.
    projects = identifier(single(connection, "SELECT current_database()")) + ".projects" if scope else "projects"
    types = {name.lower() for name in column_types(connection, projects)}
    groups = ["{column_name: NULL::VARCHAR, value: NULL::VARCHAR}"] + [
        f"{{column_name: {literal(name)}, value: nullif(trim({identifier(name)}::VARCHAR), '')}}"
        for name in PEER_GROUPS
        if name in types
    ]
    optional = ("size", "start_date", "finish_date", "finished", "imputed", "ticket_state")
    columns = {name: name if name in types else "NULL" for name in optional}
    connection.execute(
        script("outcomes.sql", scope=scope, projects=projects, peer_groups=f"[{', '.join(groups)}]", **columns)
        + script("ledgers.sql", scope=scope)
    )
