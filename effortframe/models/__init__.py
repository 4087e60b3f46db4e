"""Estimation models: one file per model, and one line here."""

from typing import TYPE_CHECKING

from effortframe.registry import Registry

if TYPE_CHECKING:
    from effortframe.models.base import Model

MODELS: "Registry[Model]" = Registry(
    "model",
    __name__,
    auto="auto.Auto",
    analogy="analogy.Analogy",
    regression="regression.Regression",
    lp4ee="lp4ee.LP4EE",
    atlm="atlm.ATLM",
    productivity="productivity.Productivity",
    sklearn="scikit_learn.Sklearn",
    column="column.Column",
)
