"""Data to try effortframe on: a generated history, and the public research data sets."""

from effortframe.datasets.generated import FEATURES, sample
from effortframe.datasets.public import PUBLIC, load

__all__ = ["FEATURES", "PUBLIC", "load", "sample"]
