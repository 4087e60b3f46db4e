"""Runs a repository's quality SQL on a plain frame.

`quality(frame, rules)` gives each row's verdict. `funnel(frame, rules)` gives the table that the view `quality_funnel`
would: `step`, `rule`, `removed`, `remaining`, `skipped` and `description`.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

import polars as pl

from effortframe.data.names import Frame, eager, fold, has_own, refuse_overwrite
from effortframe.data.presets import preset_for
from effortframe.database import Connection, fetch, plain_errors, scratch, script, storable
from effortframe.errors import DataError, Option, listing, unknown, warn
from effortframe.quality_rules.macros import write_quality

# The name of a rule set, SQL conditions by name, or several of these in order.
Rules = str | Mapping[str, str] | Sequence[str | Mapping[str, str]]

JUDGED = {"passes": pl.Boolean(), "failed_rules": pl.List(pl.String)}


def quality(frame: Frame, rules: Rules = "standard") -> pl.DataFrame:
    """The same rows, plus `passes` and `failed_rules`.

    `rules` is `"standard"`, `"strict"` or `"rated"`; or your own SQL conditions by name; or a list of both. A missing
    value fails its rule. A built-in rule is skipped where the frame lacks its column, as `funnel` shows.

    >>> frame = pl.DataFrame({"size": [80, 5, 90], "data_quality": ["A", "B", None]})
    >>> quality(frame, ["rated", {"big_enough": "size >= 10"}])["failed_rules"].to_list()
    [[], ['big_enough'], ['data_quality']]
    """
    frame = eager(frame)
    if not has_own(frame, JUDGED):
        refuse_overwrite(frame, JUDGED, "quality")
    with _judging(frame, rules) as connection:
        verdicts = fetch(
            connection,
            "SELECT __passes AS passes, list_transform(__failures, lambda failure: failure.rule) AS failed_rules "
            "FROM quality_verdicts('chosen') ORDER BY __row",
        )
    return frame.with_columns(*verdicts)


def funnel(frame: Frame, rules: Rules = "standard") -> pl.DataFrame:
    """One row per rule, in order: the projects that it `removed`, those `remaining`, and whether it was `skipped`.

    >>> funnel(pl.DataFrame({"data_quality": ["A", "C"]})).select("rule", "remaining", "skipped").rows()[:2]
    [('data_quality', 1, False), ('ifpug_4', 1, True)]
    """
    with _judging(eager(frame), rules) as connection:
        return fetch(connection, "FROM quality_funnel('chosen')")


@contextmanager
def _judging(frame: pl.DataFrame, rules: Rules) -> Iterator[Connection]:
    """A database in which the frame is `projects`, and `rules` is the rule set 'chosen'."""
    with scratch() as connection, plain_errors():
        connection.execute(script("format/1_rules.sql"))
        chosen = _chosen(fetch(connection, "FROM quality_rules"), rules)
        connection.register("chosen", chosen.to_arrow())
        connection.execute("DELETE FROM quality_rules; INSERT INTO quality_rules BY NAME FROM chosen")
        conditions = " ".join(chosen["condition"]).lower().replace('""', '"')
        read = [name for name in frame.columns if fold(name) and fold(name) in conditions]
        projects = pl.DataFrame([pl.int_range(frame.height, eager=True).alias("__row"), *map(frame.get_column, read)])
        connection.register("projects", storable(projects).to_arrow())
        write_quality(connection)
        _warn_of_raw_export(frame, {name for needs in chosen["needs"].to_list() for name in needs})
        yield connection


def _chosen(built_in: pl.DataFrame, rules: Rules) -> pl.DataFrame:
    parts = []
    for part in rules if isinstance(rules, list | tuple) else [rules]:
        if isinstance(part, str):
            if fold(part) not in built_in["rule_set"]:
                raise unknown("rule set", part, built_in["rule_set"])
            parts.append(built_in.filter(rule_set=fold(part)))
        elif isinstance(part, Mapping) and all(isinstance(text, str) for text in (*part, *part.values())):
            parts.append(
                pl.DataFrame(list(part.items()), dict.fromkeys(["rule", "condition"], pl.String), orient="row")
            )
        else:
            raise DataError(f"Give a rule set by name, or conditions as {{'big': 'size >= 10'}}; got {part!r}.")
    chosen = pl.concat([built_in.clear(), *parts], how="diagonal").unique(["rule", "condition"], maintain_order=True)
    if not chosen.height:
        raise DataError(Option("rules"), " is empty. Leave it out for the standard rules.")
    if twice := chosen.filter(pl.col("rule").is_duplicated())["rule"].unique().sort().to_list():
        raise DataError(f"Two rules are named {listing(map(repr, twice))}. Give yours another name.")
    return chosen.with_columns(pl.col("needs").fill_null([]), rule_set=pl.lit("chosen"), step=pl.int_range(pl.len()))


def _warn_of_raw_export(frame: pl.DataFrame, needs: set[str]) -> None:
    """Every rule would be skipped, and every project would pass."""
    unread = {
        name: header
        for header, name in preset_for("isbsg").renames(frame.columns).items()
        if name in needs and fold(header) != name
    }
    if len(unread) > 1:  # one alone may be a company's own, such as UFP for a size
        warn(
            f"The rules that need {listing(map(repr, unread))} were skipped: the frame has ISBSG's own headers. Run ",
            Option("preset", "isbsg", "prepare"),
            " first.",
        )
