"""Results on one generated history, pinned. To change them on purpose, run this file as a script."""

import json
import warnings
from pathlib import Path

import numpy as np
import pytest

import effortframe as ef
from effortframe.imputation import IMPUTERS
from effortframe.models import MODELS
from effortframe.outliers import DETECTORS

PINNED = Path(__file__).with_name("golden_master.json")
FEATURES = ["size", "language", "team_size", "complexity"]
FRAME = ef.datasets.sample(84, 7)
HISTORY, NEW = FRAME.head(80), FRAME.tail(4).drop("effort", "finish_date")
FIGURES = ["estimate", "low", "high", "expected"]


def model(name):
    return ef.Column("manager_estimate") if name == "column" else name


CASES = {
    **{f"impute {n}": lambda n=n: HISTORY.effort.impute(FEATURES, n)[FEATURES[2:]].sum() for n in IMPUTERS},
    **{f"flag {n}": lambda n=n: HISTORY.effort.flag_outliers(None, n)[["outlier_score"]].head(4) for n in DETECTORS},
    **{f"estimate {n}": lambda n=n: HISTORY.effort.estimate(NEW, FEATURES, model(n))[["estimate"]] for n in MODELS},
    **{f"range {n}": lambda n=n: HISTORY.effort.estimate(NEW, FEATURES, model(n))[FIGURES[1:]].head(2) for n in MODELS},
    "portfolio": lambda: HISTORY.effort.portfolio(NEW, FEATURES)[FIGURES],
    "explain": lambda: HISTORY.effort.explain(NEW.head(1), FEATURES)[["factor"]],
    "analogues": lambda: HISTORY.effort.analogues(NEW.head(1), FEATURES, "analogy", top=3)[["analogue_id", "weight"]],
    "backtest": lambda: HISTORY.effort.backtest(FEATURES, cv="kfold", folds=3).effort.score()[["mae", "coverage"]],
}


def figures(case):
    with warnings.catch_warnings(action="ignore", category=ef.DataWarning):
        return [float(f"{value:.7g}") for value in CASES[case]().to_numpy().ravel()]


@pytest.mark.parametrize("case", CASES)
def test_results_change_only_on_purpose(case):
    np.testing.assert_allclose(figures(case), json.loads(PINNED.read_text())[case], rtol=1e-5)


if __name__ == "__main__":
    PINNED.write_text("{\n" + ",\n".join(f'  "{case}": {figures(case)}' for case in CASES) + "\n}\n")
