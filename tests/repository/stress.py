"""Threads, processes, plain DuckDB clients, reports and kills, all on one repository.

    python tests/repository/stress.py FOLDER [WRITES [SEED]]

Every write adds a row with its own name, and is acknowledged in a log once its call has returned. The seed fixes what
each writer does and when the kills come; the operating system decides how they interleave.
"""

import json
import os
import random
import signal
import struct
import sys
import threading
import time
import traceback
import warnings
from contextlib import suppress
from itertools import count
from pathlib import Path

import duckdb
import polars as pl

import effortframe as ef
from effortframe.repository.store import connect

ACL = "system.posix_acl_access"
# The owner and user 4242 may write, and the group may only read, though the mode shows rw for it.
ENTRIES = [(1, 6, -1), (2, 6, 4242), (4, 4, -1), (16, 6, -1), (32, 0, -1)]
WRITTEN = """SELECT project_id FROM projects UNION SELECT project_id FROM estimate_ledger UNION FROM mine"""


def own_write(path, name, chance):
    with connect(path, write=True, timeout=300) as repo:
        match chance.randrange(3):
            case 0:
                repo.load(pl.DataFrame({"project_id": [name], "size": 5, f"c{chance.randrange(9)}": 1.5}))
            case 1:
                repo.record(pl.DataFrame({"project_id": [name], "estimate": 5.0}))
            case 2:
                repo.sql("INSERT INTO mine VALUES (?)", [name])


def plain_write(path, name, chance):
    """A torn file stays closed to a plain client until effortframe has opened it, so that too is waited out."""
    while True:
        try:
            connection = duckdb.connect(path)
            break
        except duckdb.Error as error:
            if not any(phrase in str(error) for phrase in ("lock", "conflict", "checksum")):
                raise
            time.sleep(chance.uniform(0.02, 0.2))
    with connection:
        connection.execute("INSERT INTO mine VALUES (?)", [name])


class Run:
    def __init__(self, folder, writes, seed):
        self.folder, self.path, self.writes, self.seed = folder, folder / "team.duckdb", writes, seed
        self.children = []

    def note(self, log, line):
        with (self.folder / log).open("a") as file:
            file.write(line + "\n")

    def noted(self, log):
        return (self.folder / log).read_text().splitlines() if (self.folder / log).exists() else []

    def running(self):
        return len(self.noted("acknowledged")) < self.writes and not self.noted("errors")

    def fork(self, *jobs):
        """Each job is a thread. This process never starts Polars' threads, so that it can fork."""

        def guarded(job):
            try:
                job()
            except BaseException:
                self.note("errors", traceback.format_exc())

        if child := os.fork():
            return child
        threads = [threading.Thread(target=guarded, args=[job]) for job in jobs]
        for step in (threading.Thread.start, threading.Thread.join):
            list(map(step, threads))
        os._exit(0)

    def writer(self, write, name, pause=0.3):
        def job():
            chance = random.Random(f"{self.seed} {name}")
            for n in count():
                if not self.running():
                    return
                write(self.path, f"{name}-{n}", chance)
                self.note("acknowledged", f"{name}-{n}")
                time.sleep(chance.uniform(0, pause))

        return job

    def reporter(self):
        while self.running():
            ef.report(self.path, features=["size"], model="productivity", output=self.folder / "report.html")
            self.note("reports", "")
            time.sleep(3)

    def backup(self):
        while self.running():
            self.path.open("rb").close()
            time.sleep(0.02)

    def kill_writers(self):
        """Each victim dies within moments of its own write-ahead log, or at any time."""
        chance, log = random.Random(self.seed), self.path.with_name(self.path.name + ".wal")
        for n in count():
            if not self.running():
                return
            victim, limit = (
                self.fork(self.writer(own_write, f"victim{n}", 0)),
                time.monotonic() + chance.uniform(0.2, 2),
            )
            while time.monotonic() < limit:
                with suppress(OSError):
                    if log.stat().st_size and self.is_writing(victim, log):
                        time.sleep(chance.uniform(0, 0.03))
                        break
                time.sleep(0.002)
            os.kill(victim, signal.SIGKILL)
            os.waitpid(victim, 0)
            self.note("kills", str(self.path.with_name(self.path.name + ".rollback").exists()))

    @staticmethod
    def is_writing(process, log):
        return any(descriptor.readlink() == log for descriptor in Path(f"/proc/{process}/fd").iterdir())

    def set_up(self):
        with connect(self.path, write=True) as repo:
            repo.load(
                pl.DataFrame({"size": range(1, 21)}).with_columns(
                    project_id=pl.format("P{}", "size"), effort=pl.col("size") * (5 + pl.col("size") * 3 % 7)
                )
            )
            repo.sql("CREATE TABLE mine (name VARCHAR)")

    def identity(self):
        status = self.path.stat()
        return status.st_ino, status.st_mode, status.st_nlink, os.getxattr(self.path, ACL)

    def __call__(self):
        os.waitpid(self.fork(self.set_up), 0)
        os.setxattr(self.path, ACL, struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in ENTRIES))
        os.link(self.path, self.folder / "link.duckdb")
        before = self.identity()
        children = [
            self.fork(self.writer(own_write, "a"), self.writer(own_write, "b"), self.reporter),
            self.fork(self.writer(own_write, "c"), self.backup),
            self.fork(self.writer(plain_write, "plain")),
        ]
        self.kill_writers()
        for child in children:
            os.waitpid(child, 0)
        with connect(self.path) as repo:
            lost = set(self.noted("acknowledged")) - set(repo.sql(WRITTEN).to_series())
            whole = repo.sql("SELECT sum(inserted) = (SELECT count(*) FROM projects) FROM loads").item()
        return {
            **{log: len(self.noted(log)) for log in ("acknowledged", "reports", "kills")},
            "kills_in_a_write": self.noted("kills").count("True"),
            "errors": "\n".join(self.noted("errors")),
            "lost": sorted(lost),
            "whole": whole,
            "same_file": self.identity() == before,
        }


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    writes, seed = [*map(int, sys.argv[2:]), *(1000, 0)[len(sys.argv) - 2 :]]
    print(json.dumps(Run(Path(sys.argv[1]).resolve(), writes, seed)()))
