"""How much the reader accepts: far above any project history, and below what would exhaust a workstation."""

from effortframe.errors import DataError

LIMITS = {
    "bytes": 1_000_000_000,
    "bytes when unpacked": 2_000_000_000,
    "rows": 5_000_000,
    "columns": 5_000,
    "cells": 100_000_000,
}


def check(unit: str, found: int) -> None:
    if found > LIMITS[unit]:
        raise DataError(
            f"It has {found:,} {unit}, and the limit is {LIMITS[unit]:,}. Save only the rows and columns that you need."
        )


def check_shape(rows: int, columns: int) -> None:
    check("rows", rows)
    check("columns", columns)
    check("cells", rows * columns)
