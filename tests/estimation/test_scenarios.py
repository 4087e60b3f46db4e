import polars as pl
import pytest

import effortframe as ef
from effortframe.reporting import scenario_charts

SAMPLE = ef.datasets.sample(82, gaps=0)
FITTED, NEW = SAMPLE[:80].effort.fit(["size", "team_size", "language"]), SAMPLE[80:].reverse().drop("effort")


def test_each_scenario_is_the_estimate_of_the_changed_project():
    result = FITTED.what_if(NEW, vary={"size": [100, 300], "Language": ["Java", "COBOL"]}, level=0.5)
    assert result["project_id"].to_list() == [82] * 4 + [81] * 4
    assert result["scenario"].to_list() == [1, 2, 3, 4] * 2
    changed = FITTED.estimate(NEW[1].with_columns(size=300, language=pl.lit("Java")), level=0.5)
    assert result[6].select("estimate", "low", "high").row(0) == pytest.approx(
        changed["estimate", "low", "high"].row(0)
    )
    assert result["change"][6] == pytest.approx(changed["estimate"][0] / FITTED.estimate(NEW)["estimate"][1] - 1)
    assert result["notes"].str.contains("not a cause").all()
    assert not result["outside"].any()


@pytest.mark.parametrize("vary", [{"size": [200, 1e5]}, {"team_size": [4, 0.9]}, {"language": ["Java", "Ada"]}])
def test_a_scenario_outside_the_history_says_so(vary):
    result = FITTED.what_if(NEW[0], vary=vary)
    assert result["outside"].to_list() == result["notes"].str.contains("outside the history").to_list() == [False, True]
    drawn = {layer.name: layer.table.height for layer in scenario_charts.what_if(result).layers}
    assert drawn["Outside the history"] == 1


def test_a_scenarios_size_replaces_a_guess():
    guessed = NEW[0].drop("size").with_columns(size_low=100, size_high=400)
    assert FITTED.what_if(guessed, vary={"size": 900})["high"][0] == FITTED.what_if(NEW, vary={"size": 900})["high"][0]


@pytest.mark.parametrize(
    ("vary", "message"),
    [
        ({}, "at least one feature"),
        ({"size": []}, "no value"),
        ({"platform": ["PC"]}, "does not read 'platform'"),
        ({"size": [-1]}, "In `vary`"),
        ({"team_size": [2, "many"]}, "In `vary`"),
        ({"size": range(1, 2000), "team_size": range(2000)}, "past the limit"),
    ],
)
def test_scenarios_that_mean_nothing_are_refused(vary, message):
    with pytest.raises(ef.DataError, match=message):
        FITTED.what_if(NEW, vary=vary)


def test_a_number_that_stands_in_for_the_size_can_be_outside_the_history():
    history = ef.datasets.sample(80, gaps=0).select("effort", points="size")
    result = history.effort.what_if(history.head(1), ["points"], vary={"points": [history["points"].median(), 1e6]})
    assert result["outside"].to_list() == [False, True]
