"""The `df.effort` namespace: every frame-first function, with the frame as its first argument."""

from types import MethodType
from typing import TYPE_CHECKING, Any

import polars as pl

from effortframe.verbs import VERBS

if TYPE_CHECKING:
    from effortframe.reporting.plots import Plots


@pl.api.register_dataframe_namespace("effort")
@pl.api.register_lazyframe_namespace("effort")
class EffortNamespace:
    """`df.effort.impute(...)` is `ef.impute(df, ...)`. A LazyFrame is collected."""

    def __init__(self, frame: pl.DataFrame | pl.LazyFrame) -> None:
        self._frame = frame

    def __getattr__(self, name: str) -> Any:
        if name not in VERBS:
            raise AttributeError(f"df.effort has no verb {name!r}.", name=name, obj=self)
        return MethodType(VERBS[name].function, self._frame)

    @property
    def plot(self) -> "Plots":
        """Altair charts of this frame."""
        from effortframe.reporting.plots import Plots

        return Plots(self._frame)

    def __dir__(self) -> list[str]:
        return [*VERBS, "plot"]
