"""`where`: picks rows by a condition in DuckDB's SQL, as the quality rules are written."""

import json
from collections.abc import Mapping

import duckdb
import polars as pl

from effortframe.data.names import fold
from effortframe.database import fetch, scratch, storable
from effortframe.errors import DataError, Option

_OUTCOMES = ("effort", "finish_date")


def holds(frame: pl.DataFrame, option: str, condition: str, aliases: Mapping[str, str]) -> pl.Series:
    """True, false or null for each row. `aliases` gives the columns' names by those that they had in the file."""
    try:
        return _evaluated(frame, condition, aliases)
    except duckdb.Error as error:
        raise DataError(Option(option), f" cannot be applied. {error}") from None


def holds_so_far(new: pl.DataFrame, condition: str, aliases: Mapping[str, str]) -> pl.Series:
    """For work that is still to be done: what a condition asks of an outcome, or of a column that it lacks, is waived.

    >>> holds_so_far(pl.DataFrame({"team": ["a", "b"]}), "team = 'a' AND effort > 5", {}).to_list()
    [True, False]
    """
    known, kept = new.drop(_OUTCOMES, strict=False), pl.repeat(True, new.height, eager=True)
    for part in _conjuncts(condition):
        try:
            kept &= _evaluated(known, part, aliases)
        except duckdb.BinderException:  # it has run on the history, so it names a column that `known` lacks
            continue
        except duckdb.Error as error:
            raise DataError(Option("where"), f" cannot be applied to the new projects. {error}") from None
    return kept


def _conjuncts(condition: str) -> list[str]:
    """The parts that AND joins, as DuckDB's parser finds them."""
    with scratch() as connection:
        tree = json.loads(fetch(connection, "SELECT json_serialize_sql(?::VARCHAR)", [f"SELECT {condition}"]).item())
        select = tree["statements"][0]["node"]["select_list"]
        parts = []
        for part in select[0]["children"] if select[0]["type"] == "CONJUNCTION_AND" else [select[0]]:
            select[0] = part
            parts.append(fetch(connection, "SELECT json_deserialize_sql(?::JSON)", [json.dumps(tree)]).item())
    return [part.removeprefix("SELECT ") for part in parts]


def _evaluated(frame: pl.DataFrame, condition: str, aliases: Mapping[str, str]) -> pl.Series:
    own = {fold(name): name for name in frame.columns}
    names = {alias: name for alias, name in aliases.items() if name in frame.columns} | own
    words = condition.lower().replace('""', '"')
    # The others are there by name alone, for DuckDB to suggest.
    read = [
        frame[name].alias(alias) if alias in words else pl.repeat(None, frame.height, eager=True).alias(alias)
        for alias, name in names.items()
        if alias
    ]
    with scratch() as connection:
        connection.register("projects", storable(pl.DataFrame(read)).to_arrow())
        result = fetch(connection, f"SELECT {duckdb.SQLExpression(condition)} FROM projects").to_series()
    if result.dtype != pl.Boolean or result.len() != frame.height:
        raise duckdb.InvalidInputException(
            f"It must be true or false for each row, as in size > 100; got {condition!r}."
        )
    return result
