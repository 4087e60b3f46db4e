"""A progress bar for long runs, on a terminal or in a notebook, and nowhere else."""

import sys
import threading
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

Item = TypeVar("Item")

PATIENCE = 1.0  # seconds before a bar appears
_showing = threading.Lock()  # only one loop at a time gets the bar


def track(items: Iterable[Item], total: int, description: str) -> Iterator[Item]:
    """Yield the items, and show a bar on standard error once the loop has proved slow."""
    watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    if not watched or not _showing.acquire(blocking=False):
        yield from items
        return
    try:
        rest, started = iter(items), time.monotonic()
        for done, item in enumerate(rest, 1):
            yield item
            if done < total and time.monotonic() - started > PATIENCE:
                yield from _with_bar(rest, done, total, description)
    finally:
        _showing.release()


def _with_bar(rest: Iterator[Item], done: int, total: int, description: str) -> Iterator[Item]:
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(description, total=total, completed=done)
        for item in rest:
            yield item
            bar.advance(task)
