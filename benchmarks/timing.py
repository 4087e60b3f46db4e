"""Times a call in a process of its own, so that it can be stopped and its memory measured."""

import contextlib
import multiprocessing
import os
import resource
import signal
import tempfile
import time
import warnings
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any, NamedTuple

LIMIT = 120  # seconds


class Timing(NamedTuple):
    seconds: float
    answer: Any = None
    megabytes: float = 0  # by how much the first call raised the peak
    stopped: bool = False


class Reported(NamedTuple):
    """The answer of a call that timed itself, as R does."""

    seconds: float
    answer: Any


def measure(setup: Callable[..., Callable[[], Any]], *arguments: Any) -> Timing:
    """The best of several runs of `setup(*arguments)`'s result; a slow one runs once. Setting up is not timed."""
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    with tempfile.TemporaryDirectory() as scratch:
        process = context.Process(target=_work, args=(theirs, scratch, setup, arguments))
        process.start()
        theirs.close()
        try:
            ours.recv()
            return ours.recv() if ours.poll(LIMIT) else Timing(LIMIT, stopped=True)
        finally:
            assert process.pid
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.join()


def _work(pipe: Connection, scratch: str, setup: Callable[..., Callable[[], Any]], arguments: tuple[Any, ...]) -> None:
    os.setpgid(0, 0)  # so that stopping this process stops what it started
    tempfile.tempdir = scratch
    warnings.simplefilter("ignore")
    call = setup(*arguments)
    pipe.send("ready")
    before, times, megabytes, began = _peak(resource.RUSAGE_SELF), [], 0.0, time.perf_counter()
    while not times or (time.perf_counter() - began < (2 if len(times) < 3 else 0.5) and len(times) < 30):
        started = time.perf_counter()
        answer = call()
        times.append(time.perf_counter() - started)
        if isinstance(answer, Reported):
            pipe.send(Timing(*answer))
            return
        megabytes = megabytes or max(_peak(resource.RUSAGE_SELF) - before, _peak(resource.RUSAGE_CHILDREN), 1e-9)
    pipe.send(Timing(min(times), answer, megabytes))


def _peak(who: int) -> float:
    return resource.getrusage(who).ru_maxrss / 1024


def shown(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 1 else f"{1000 * seconds:.3g} ms"
