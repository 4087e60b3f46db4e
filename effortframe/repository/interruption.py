"""Lets Ctrl-C stop a query.

Python delivers it to the main thread only, while DuckDB runs SQL and Python functions on threads of its own. So the
query runs on a helper thread, and the caller's thread runs the functions and otherwise waits.
"""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from contextvars import copy_context
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

from effortframe.database import Connection

Result = TypeVar("Result")
_POLL = 0.05  # seconds; a signal that another thread receives ends no wait


class Foreground:
    def __init__(self) -> None:
        self._calls: SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None] = SimpleQueue()
        self._serving = False

    def wrap(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """For a function that DuckDB calls."""

        def posted(*arguments: Any) -> Any:
            if not self._serving:
                return function(*arguments)
            answer: Future[Any] = Future()
            self._calls.put((partial(function, *arguments), answer))
            return answer.result()

        return posted

    def run(self, connection: Connection, query: Callable[[], Result]) -> Result:
        with ThreadPoolExecutor(1) as pool:
            self._serving = True
            running, call = pool.submit(copy_context().run, query), None
            running.add_done_callback(lambda _: self._calls.put(None))
            try:
                while not running.done():
                    if call := self._next():
                        try:
                            call[1].set_result(call[0]())
                        except Exception as error:
                            call[1].set_exception(error)
            finally:
                while not running.done():
                    with suppress(KeyboardInterrupt):  # a second one must not leave the query waiting for ever
                        connection.interrupt()
                        if call:
                            call[1].cancel()
                        call = self._next()
                self._serving = False
        return running.result()

    def _next(self) -> tuple[Callable[[], Any], Future[Any]] | None:
        with suppress(Empty):
            return self._calls.get(timeout=_POLL)
        return None
