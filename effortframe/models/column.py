"""An estimate that someone has already made, such as a manager's, as a model to score and to give ranges to."""

from dataclasses import dataclass

from effortframe.data.encoding import positive_column
from effortframe.data.names import fold
from effortframe.data.projects import Projects
from effortframe.errors import DataError, Option
from effortframe.models.base import Model, Prediction, Predictor


@dataclass(frozen=True, repr=False)
class Column(Model):
    """The values of `column`, unchanged. Its past errors give the range."""

    column: str

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.column, str) or fold(self.column) == "effort":
            raise DataError(
                Option("column"), f" must name a column of estimates, and not the effort; got {self.column!r}."
            )

    @property
    def reads_features(self) -> bool:
        return self.outliers is not None

    @property
    def other_columns(self) -> list[str]:
        return [*super().other_columns, self.column]

    def fit(self, history: Projects) -> Predictor:
        return _Given(self.column, history)


class _Given(Predictor):
    def __init__(self, column: str, history: Projects) -> None:
        self.column, self.past = column, positive_column(history, column, gaps=True)

    def predict(self, new: Projects) -> Prediction:
        return Prediction.even(positive_column(new, self.column, gaps=True))

    def held_out(self) -> Prediction:
        return Prediction.even(self.past)
