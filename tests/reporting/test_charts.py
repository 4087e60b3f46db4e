import json
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest
import vl_convert

import effortframe as ef

NAMES = ["</script><script>", "=1+1", "a.b[0]'\"\\", "\x1b[red]"]


def drawn(chart):
    """The texts of the chart as Vega draws it."""
    svg = ElementTree.fromstring(vl_convert.vegalite_to_svg(chart.to_dict(), allowed_base_urls=[]))
    return [
        "".join(node.itertext()).replace("\N{ZERO WIDTH SPACE}", "")
        for node in svg.iter("{http://www.w3.org/2000/svg}text")
    ]


def plotted(chart):
    return pl.DataFrame(max(chart.to_dict()["datasets"].values(), key=len), infer_schema_length=None)


@pytest.fixture(scope="module")
def history():
    return ef.datasets.sample(80, seed=1)


@pytest.fixture(scope="module")
def new(history):
    return history.head(4).select("size", project_id=pl.Series(NAMES))


def test_estimates_are_largest_first_and_names_stay_text(history, new):
    estimates = history.effort.estimate(new)
    chart = estimates.effort.plot.estimates()
    expected = [name.replace("\x1b", r"\x1b") for name in estimates.sort("estimate", descending=True)["project_id"]]
    assert [text for text in drawn(chart) if text in expected] == expected
    assert "</script><script>" not in chart.to_html()


def test_projects_of_one_name_keep_their_own_lines():
    estimates = pl.DataFrame({"name": ["Same"] * 2, "estimate": [1.0, 2.0], "low": None, "high": None})
    assert sum(text.startswith("Same") for text in drawn(estimates.effort.plot.estimates("name"))) == 2


def test_outliers_and_new_projects_are_marked(history, new):
    flagged = history.effort.flag_outliers()
    chart = flagged.lazy().effort.plot.effort_by_size(history.effort.estimate(new))
    outliers = flagged["is_outlier"].sum()
    counts = {rows[0]["kind"]: len(rows) for rows in chart.to_dict()["datasets"].values()}
    assert counts == {"Past": 80 - outliers, "Outlier": outliers, "New, estimated": 4}
    assert set(counts) <= set(drawn(chart))


def test_the_map_of_gaps_counts_nan_and_blanks():
    frame = pl.DataFrame({"a.b": [1.0, float("nan"), None], "text": ["x", " ", "y"]})
    assert plotted(frame.effort.plot.gaps())["share"].to_list() == [0, 1, 1, 0, 1, 0]


def test_analogues(history, new):
    analogues = history.effort.analogues(new, top=5)
    chart = analogues.effort.plot.analogues("=1+1")
    assert plotted(chart)["adjusted_effort"].equals(analogues.filter(project_id="=1+1")["adjusted_effort"])
    assert "Analogues of =1+1, most similar first" in drawn(chart)
    with pytest.raises(ef.DataError, match="no project 'nope'"):
        analogues.effort.plot.analogues("nope")


def test_a_backtest_is_drawn_with_its_own_scores(history):
    results = history.effort.backtest(None, ["productivity", "regression"], cv="kfold", folds=2)
    scores, plot = results.effort.score(), results.effort.plot
    assert plotted(plot.models("mae"))["score"].to_list() == scores["mae"].to_list()
    bands = plotted(plot.calibration("regression"))
    assert np.average(bands["coverage"], weights=bands["n"]) == pytest.approx(scores["coverage"][1])
    assert sorted(plotted(plot.actuals("regression"))["estimate"]) == sorted(results["estimate"][80:])


def test_productivity(history):
    expected = history.effort.productivity("language").drop_nulls("median")["median"].sort()
    assert plotted(history.effort.plot.productivity("language"))["median"].equals(expected)


def test_charts_stay_light_and_say_that_they_sample():
    big = ef.datasets.sample(100_000, seed=1).with_columns(model=pl.lit("m"), estimate="manager_estimate")
    plot = big.with_columns(low=pl.col("estimate") / 2, high=pl.col("estimate") * 2).effort.plot
    for name in ("gaps", "effort_by_size", "estimates", "actuals", "models", "calibration", "productivity"):
        spec = json.dumps(getattr(plot, name)().to_dict(validate=False))
        assert len(spec) < 200_000
        assert (" of 100,000 " in spec) == (name in ("effort_by_size", "estimates", "actuals"))
