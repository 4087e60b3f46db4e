"""Finds `sql/` and `schemas/`: inside the package in a wheel, beside it in a checkout."""

from pathlib import Path

_PACKAGE = Path(__file__).parent
_ROOT = _PACKAGE if (_PACKAGE / "schemas").is_dir() else _PACKAGE.parent

SQL = _ROOT / "sql"
SCHEMAS = _ROOT / "schemas"
