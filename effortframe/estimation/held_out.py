"""What a model says of each past project without having seen its effort."""

import numpy as np

from effortframe.data.projects import Projects
from effortframe.errors import DataError, quietly
from effortframe.models.base import Model, Prediction, Predictor

FOLDS = 10


def held_out(model: Model, predictor: Predictor, history: Projects) -> Prediction:
    """By the model's own shortcut, or else from a fit without each fold. NaN where the rest is too little to fit."""
    if (shortcut := predictor.held_out()) is not None:
        return shortcut
    estimate, spread = np.full(len(history), np.nan), np.ones(len(history))
    fold = np.arange(len(history)) % FOLDS
    for held in (fold == number for number in np.unique(fold)[: FOLDS * (len(history) > 2)]):
        try:
            with quietly():  # the whole fit has said it all
                estimate[held], spread[held] = model.fit(history.take(~held)).predict(history.take(held).unstarted())
        except DataError:
            continue
    return Prediction(estimate, spread)
