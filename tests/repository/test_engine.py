import os
import subprocess
import sys


def test_duckdb_draws_no_bar_on_standard_output():
    """DuckDB turns its bar on where the main module has no file, as under `python -c`."""
    code = (
        """import effortframe as ef; print(ef.connect().sql("SELECT current_setting('enable_progress_bar')").item())"""
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "False\n"


def test_hashes_and_logs_ignore_the_machines_time_zone():
    code = """
import datetime as dt, polars as pl, effortframe as ef
repo = ef.connect()
for hour in (1, 2):
    repo.load(pl.DataFrame({"project_id": [1], "seen": dt.datetime(2024, 1, 1, hour, tzinfo=dt.UTC)}))
repo.record(pl.DataFrame({"project_id": [1], "estimate": 5}))
print(*repo.sql("SELECT new_value, data_hash FROM changes, estimate_ledger").row(0))
"""
    first, second = (
        subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, env=os.environ | {"TZ": zone})
        for zone in ("UTC", "Asia/Tokyo")
    )
    assert first.stdout == second.stdout
    assert first.stdout.startswith("2024-01-01 02:00:00+00 ")
