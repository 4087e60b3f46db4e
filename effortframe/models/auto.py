"""The default model: analogy with learnt weights. `auto_process` reads numbers and categories, `auto_text` words."""

import os
from dataclasses import dataclass

from effortframe.data.projects import Projects
from effortframe.errors import DataError, Option, warn
from effortframe.models.auto_process import ProcessPredictor
from effortframe.models.base import Model, Predictor


@dataclass(frozen=True, kw_only=True, repr=False)
class Auto(Model):
    """The recommended model, which needs no tuning.

    With dates, it follows any drift in productivity that the history supports; `recency=False` ignores the dates.
    It reads gaps itself, unless `impute` names another method. `embed` adds the meaning of free text to its words:
    it is the Hugging Face name of an ONNX sentence encoder, or a folder that holds one.
    """

    recency: bool = True
    embed: str | os.PathLike[str] | None = None

    centred = True
    native_kinds = ("text", "labels")

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.embed, str | os.PathLike | None) or self.embed == "":
            raise DataError(Option("embed"), f" must be the name or the folder of a model; got {self.embed!r}.")

    @property
    def uses_size(self) -> bool:
        return True

    @property
    def reads_gaps(self) -> bool:
        return self.impute == "auto"

    def fit(self, history: Projects) -> Predictor:
        if self.embed is not None and all(feature.kind != "text" for feature in history.features):
            warn(
                Option("embed"), " does nothing, since no feature is free text. Name one in ", Option("free_text"), "."
            )
        if history.is_plain.all():
            return ProcessPredictor(history, self.recency)
        from effortframe.models.auto_text import text_predictor

        return text_predictor(history, self.recency, None if self.embed is None else os.fspath(self.embed))
