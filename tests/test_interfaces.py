"""Polars, SQL and the command line give the same numbers, from the public files as they are."""

import io

import numpy as np
import polars as pl
import pytest

import effortframe as ef
from effortframe.cli import main

FIGURES = ["estimate", "low", "high", "expected"]


@pytest.mark.parametrize("model", ["auto", "analogy"])
@pytest.mark.parametrize(
    ("file", "roles", "features"),
    [
        ("desharnais.arff", ("Project", "Effort", "PointsAdjust"), ["TeamExp", "ManagerExp", "Language"]),
        ("kitchenham.arff", ("Project", "Actual.effort", "Adjusted.function.points"), ["Project.type", "Client.code"]),
        ("china.arff", ("ID", "Effort", "AFP"), ["Input", "Output", "Resource"]),
        ("sip-tasks.csv", ("TaskNumber", "HoursActual", "HoursEstimate"), ["Priority", "Category", "ProjectCode"]),
    ],
)
def test_the_last_ten_from_the_rest(file, roles, features, model, data, tmp_path, capsys):
    raw, features = ef.read(data / file).unique(roles[0], keep="first", maintain_order=True), ["size", *features]
    options = dict(zip(("id", "effort", "size"), roles, strict=True))
    projects = raw.effort.prepare(**options)
    history, new = projects.head(-10), projects.tail(10).drop("effort")
    expected = history.effort.estimate(new, features, model).select(FIGURES)
    assert np.isfinite(expected.to_numpy()).all()

    with ef.connect(tmp_path / "team.duckdb", write=True) as repo:
        repo.load(history)
        np.testing.assert_allclose(
            repo.sql("FROM estimate('projects', 'bids', ?, ?)", [features, model], bids=new).select(FIGURES), expected
        )

    raw.head(-10).write_parquet(tmp_path / "history.parquet")
    raw.tail(10).drop(roles[1]).write_csv(tmp_path / "new.csv")
    flags = [f"--{role}={column}" for role, column in options.items()]
    assert (
        main(
            [
                "estimate",
                str(tmp_path / "history.parquet"),
                str(tmp_path / "new.csv"),
                *flags,
                "--features",
                ",".join(features),
                "--model",
                model,
            ]
        )
        == 0
    )
    np.testing.assert_allclose(pl.read_csv(io.StringIO(capsys.readouterr().out)).select(FIGURES), expected)
