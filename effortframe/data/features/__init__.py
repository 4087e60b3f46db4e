"""The kinds of feature: one file each, and one line here. The first kind that claims a column gets it."""

from effortframe.data.features.base import Feature
from effortframe.data.features.category import Category
from effortframe.data.features.date import Date
from effortframe.data.features.labels import Labels
from effortframe.data.features.number import Number
from effortframe.data.features.text import Text

__all__ = ["KINDS", "Category", "Feature", "Labels", "Number", "Text"]

KINDS: tuple[type[Feature], ...] = (Number, Date, Text, Category, Labels)
