"""Times a call in a process of its own, so that it can be stopped and its memory measured."""

import contextlib
import multiprocessing
import os
import re
import signal
import tempfile
import time
import warnings
from collections.abc import Callable
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NamedTuple

LIMIT = 120  # seconds
STATUS = Path("/proc/self/status")


class Timing(NamedTuple):
    seconds: float
    answer: Any = None
    megabytes: float = 0  # how far above its start the first call took the process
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
    Path("/proc/self/clear_refs").write_text("5")  # forgets the peak of setting up
    before, times, megabytes, began = peak(STATUS.read_text()), [], 0.0, time.perf_counter()
    while not times or (time.perf_counter() - began < 2 and len(times) < 100):
        started = time.perf_counter()
        answer = call()
        times.append(time.perf_counter() - started)
        if isinstance(answer, Reported):
            pipe.send(Timing(*answer))
            return
        if len(times) == 1:
            megabytes = peak(STATUS.read_text()) - before
    pipe.send(Timing(min(times), answer, megabytes))


def peak(status: str) -> float:
    """A Linux process's peak memory in megabytes. `getrusage` would count that of its parent."""
    return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) / 1024


def shown(timing: Timing) -> str:
    seconds = timing.seconds
    return "over " * timing.stopped + (f"{seconds:.3g} s" if seconds >= 0.9995 else f"{1000 * seconds:.3g} ms")
