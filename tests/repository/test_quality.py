import polars as pl
import pytest
from polars.testing import assert_frame_equal

import effortframe as ef
from effortframe.quality_rules.verbs import funnel

FUNNELS = {"standard": [37, 34, 19, 14], "strict": [37, 37, 17, 15, 14], "rated": [37]}


@pytest.mark.parametrize("rules", FUNNELS)
def test_the_isbsg_sample_gives_its_funnels(data, rules):
    projects = ef.read(data / "isbsg10.arff").effort.prepare(preset="isbsg")
    with ef.connect() as repo:
        repo.load(data / "isbsg10.arff", preset="isbsg")
        assert repo.sql("FROM quality_funnel(?)", [rules])["remaining"].to_list() == FUNNELS[rules]
        repo.sql("UPDATE settings SET value = ? WHERE name = 'rule_set'", [rules])
        assert_frame_equal(repo.sql("FROM quality_funnel"), funnel(projects, rules))
        judged = projects.effort.quality(rules)
        assert_frame_equal(repo.sql("FROM quality_projects"), projects.filter(judged["passes"]))
        assert_frame_equal(
            repo.sql("FROM quality_audit").drop("reasons"), judged["project_id", "passes", "failed_rules"]
        )


def test_a_null_rating_is_a_stated_failure(repo):
    repo.load(pl.DataFrame({"project_id": [1, 2], "data_quality": ["a", "C"]}))
    reasons = repo.sql("FROM quality_audit")["reasons"].to_list()
    assert reasons == [[], ["data_quality: not met"], ["data_quality: a value is missing"]]


def test_rules_that_do_not_apply_are_listed_as_skipped(repo):
    assert repo.sql("SELECT skipped, remaining FROM quality_funnel").rows() == [(True, 3)] * 4
    assert repo.sql("FROM quality_projects").height == 3
    assert ef.quality(pl.DataFrame({"x": [1, 2]})).rows() == [(1, True, []), (2, True, [])]


def test_users_add_rules(repo):
    add = "INSERT INTO quality_rules (rule, condition) VALUES (?, ?)"
    repo.sql(add, ["it's big", "size > 10 OR team IS NULL -- a comment"])
    assert repo.sql("SELECT rule, removed, remaining FROM quality_funnel").row(-1) == ("it's big", 1, 2)
    for condition in ("sise > 1", "size", "true); DROP TABLE projects; --"):
        with pytest.raises(ef.DataError, match="quality rule 'bad'"):
            repo.sql(add, ["bad", condition])
    assert repo.sql("FROM quality_projects")["project_id"].to_list() == [2, 3]


def test_rules_on_a_frame_keep_its_order_and_replace_an_earlier_verdict():
    frame = pl.DataFrame({"Size": [30.0, float("nan"), 10, 20]})
    judged = frame.effort.quality({"small": "size < 0"}).effort.quality(
        {"top": "size >= (SELECT avg(size) FROM projects)"}
    )
    assert judged.drop("Size").rows() == [(True, []), (False, ["top"]), (False, ["top"]), (True, [])]
    assert ef.quality(frame.clear()).schema == judged.schema


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ("strct", "Did you mean 'strict'"),
        ([], "empty"),
        ({"a": 1}, "conditions"),
        (["rated", {"data_quality": "true"}], "Two rules"),
    ],
)
def test_wrong_rules(rules, message):
    with pytest.raises(ef.DataError, match=message):
        ef.quality(pl.DataFrame({"size": [1]}), rules)


def test_an_unprepared_export_does_not_pass_silently(data):
    with pytest.warns(ef.DataWarning, match='preset="isbsg"'):
        ef.read(data / "isbsg10.arff").effort.quality()


def test_the_summary_views_equal_the_verbs():
    with ef.connect() as repo:
        repo.load(history := ef.datasets.sample(120))
        found = repo.sql("SELECT * EXCLUDE column_name FROM productivity_percentiles WHERE column_name = 'language'")
        expected = ef.productivity(repo.sql("FROM quality_projects"), "language")
        assert_frame_equal(found.rename({"value": "language"}), expected, rel_tol=1e-12)
        assert repo.sql("FROM missing_values")["missing"].to_list() == list(history.null_count().row(0))
