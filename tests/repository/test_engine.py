import subprocess
import sys


def test_duckdb_draws_no_bar_on_standard_output():
    """DuckDB turns its bar on where the main module has no file, as under `python -c`."""
    code = (
        """import effortframe as ef; print(ef.connect().sql("SELECT current_setting('enable_progress_bar')").item())"""
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "False\n"
