"""Brings the verbs to a DuckDB connection, as temporary macros over Python functions.

A macro asks `plan` for its query while DuckDB binds it, and that query calls `run`.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any
from uuid import uuid4

import duckdb
import polars as pl
import pyarrow as pa

from effortframe.bridge import lists, plan, presets, transfer
from effortframe.bridge.calls import Call
from effortframe.bridge.shapes import shape
from effortframe.bridge.signatures import definitions
from effortframe.database import Connection, script
from effortframe.errors import DataError, DataWarning, quietly, warn
from effortframe.spelling import for_sql


def install(connection: Connection) -> None:
    """Give your own DuckDB connection every verb, list function and metric. It is safe to call again.

    All are temporary, so nothing is written to the database. A verb's `DataError` arrives as a `duckdb.Error` with the
    same message.

    >>> connection = duckdb.connect()
    >>> install(connection)
    >>> connection.sql("SELECT mre(100, 80), filtered_mean([90, 100, 110, 120, 500])").fetchall()
    [(0.2, 105.0)]
    """
    if not isinstance(connection, Connection):
        raise DataError(f"`install` takes a DuckDB connection; got {type(connection).__name__}.")
    Bridge(connection)


class Bridge:
    """The Python side of one connection's macros."""

    def __init__(self, connection: Connection, wrap: Callable[[Any], Any] = lambda function: function) -> None:
        """DuckDB calls each Python function through `wrap`."""
        self._wrap = wrap
        self._errors: list[Exception] = []
        self._messages: list[DataWarning] | None = None
        # Functions belong to the database, which other connections may share, so each bridge has its own names.
        suffix = uuid4().hex[:12]
        names = {name: f"effortframe_{name}_{suffix}" for name in ("plan", "run")}
        self._run_name = names["run"]
        create: Any = partial(connection.create_function, parameters=None, type="arrow", null_handling="special")
        create(names["plan"], self._guarded(self._plan), return_type="VARCHAR")
        create(names["run"], self._guarded(self._run), return_type=transfer.RESULT, side_effects=True)
        for function, returns in lists.FUNCTIONS.items():
            name = names[function.__name__] = f"effortframe_{function.__name__}_{suffix}"
            create(name, self._guarded(partial(lists.for_each_group, function)), return_type=returns)
        connection.execute(script("metrics.sql", scope="TEMP") + script("verbs.sql", **names) + definitions())

    @contextmanager
    def relaying(self) -> Iterator[list[DataWarning]]:
        """Raise a verb's error as it is, where DuckDB would keep only its text, and collect the verbs' warnings."""
        messages: list[DataWarning] = []
        self._errors, self._messages = [], messages
        try:
            yield messages
        except duckdb.Error:
            if self._errors:
                raise self._errors[0] from None
            raise
        finally:
            self._errors, self._messages = [], None

    def _guarded(self, function: Callable[..., Any]) -> Callable[..., Any]:
        def guarded(*arguments: Any) -> Any:
            try:
                with quietly() as messages:
                    result = function(*arguments)
            except Exception as error:
                failure = error.spelt(for_sql) if isinstance(error, DataError) else error
                if self._messages is not None:
                    self._errors.append(failure)
                raise failure from error.__cause__
            for message in messages:
                (warn if self._messages is None else self._messages.append)(message.spelt(for_sql))
            return result

        wrapped: Callable[..., Any] = self._wrap(guarded)
        return wrapped

    def _plan(self, requests: pa.ChunkedArray) -> pa.Array:
        call = Call.parse(request := requests[0].as_py())
        return transfer.arrow([plan.query(call, shape(call), request, self._run_name)])

    @staticmethod
    def _run(request: pa.ChunkedArray, *tables: pa.ChunkedArray) -> pa.Array:
        call = Call.parse(request[0].as_py())
        frames = dict(zip(call.tables, map(transfer.unpack, tables[::2], tables[1::2]), strict=True))
        form = shape(call)
        if call.macro == "prepare" and call.options.get("preset"):
            frames["source"] = presets.with_dates(frames["source"], call.options)
        elif call.macro == "prepare":
            presets.refuse_unasked_durations(frames["source"], call.options)
        if form.only_checks:
            transfer.refuse_lost_columns(call.run(frames), form, frames["source"])
            return transfer.pack(pl.DataFrame(), form, None)
        if form.carrier is None:
            return transfer.pack(call.run(frames), form, None)
        try:
            result = call.run(frames | {form.carrier: transfer.numbered(frames[form.carrier])})
        except DataError:
            call.run(frames)  # for the message that names the user's columns alone
            raise
        return transfer.pack(result, form, frames[form.carrier])
