import os
from pathlib import Path

import pytest
from hypothesis import settings

import effortframe as ef

# The tests run side by side, and idle BLAS threads would spin in each other's way.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

DATA = Path(os.environ.get("EFFORTFRAME_DATA") or Path(__file__).resolve().parents[2] / "shared" / "data")


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets. Users may lack it; CI may not."""
    if not DATA.is_dir():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"no public data in {DATA}")
    return DATA


@pytest.fixture
def public(data, monkeypatch):
    """Loads a public data set from that folder."""
    monkeypatch.setenv("EFFORTFRAME_DATA", str(data))
    return ef.datasets.load
