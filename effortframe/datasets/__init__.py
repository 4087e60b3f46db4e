"""Data to try effortframe on: a generated history and tracker, and the public research data sets."""

from effortframe.datasets.generated import FEATURES, sample
from effortframe.datasets.public import PUBLIC, load, reference
from effortframe.datasets.tickets import TICKET_FEATURES, tracker

__all__ = ["FEATURES", "PUBLIC", "TICKET_FEATURES", "load", "reference", "sample", "tracker"]
