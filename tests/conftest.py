import os
from pathlib import Path

import pytest

DATA = Path(os.environ.get("EFFORTFRAME_DATA") or Path(__file__).resolve().parents[2] / "shared" / "data")


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets. Users may lack it; CI may not."""
    if not DATA.is_dir():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"no public data in {DATA}")
    return DATA
