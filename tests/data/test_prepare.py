from datetime import date

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import effortframe as ef
from effortframe.data import validation

BAD = pl.DataFrame(
    {
        "project_id": ["a", "b", "c", "d", "d", "e", "f", "g"],
        "effort": [10.0, 0, float("inf"), 4, 5, None, float("nan"), 3],
        "size": ["1", "2", "3", "4", "5", "about 40", "7", "8"],
        "start_date": [date(2020, 1, 2)] * 8,
        "finish_date": [date(2020, 1, 2)] * 7 + [date(2020, 1, 1)],
    }
)


def test_renames_without_copying_and_ignores_case():
    frame = pl.DataFrame({"Key": [1], "Work Effort": [5], "UFP": [2.5], "Other": ["x"]})
    assert frame.effort.prepare(id="key", effort=" work effort", size="UFP").columns == [
        "project_id",
        "effort",
        "size",
        "Other",
    ]
    assert pl.DataFrame({"Size": [1], "Project ID": [2]}).effort.prepare().columns == ["size", "project_id"]


def test_one_error_lists_every_problem():
    with pytest.raises(ef.DataError) as caught:
        BAD.effort.prepare()
    for expected in (
        "size must be a number: project e (about 40)",
        "effort must be a positive, finite number: project b (0), project c (inf)",
        "project_id must be present and unique: project d",
        "finish_date must not be before start_date: project g (2020-01-01)",
        'invalid="drop"',
    ):
        assert expected in str(caught.value)


def test_drop_says_how_many_and_why():
    with pytest.warns(ef.DataWarning, match="(?s)Set aside 6 of 8 rows.*about 40"):
        kept = BAD.effort.prepare(invalid="drop")
    assert kept.select("project_id", "effort", "size").rows() == [("a", 10, 1), ("f", None, 7)]


def test_drop_keeps_one_of_several_rows_that_agree():
    with pytest.warns(ef.DataWarning):
        kept = pl.DataFrame({"project_id": [1, 1, None], "size": [2, 2, 3]}).effort.prepare(invalid="drop")
    assert kept.rows() == [(1, 2)]


@pytest.mark.parametrize("verb", ["impute", "flag_outliers", "fit", "backtest", "missingness", "productivity"])
def test_verbs_enforce_the_schema_on_lazy_frames_too(verb):
    with pytest.raises(ef.DataError, match="failed validation"):
        getattr(BAD.lazy().effort, verb)()


def test_categories_and_ordinals():
    frame = pl.DataFrame(
        {
            "size": [1, 2],
            "code": [1.0, 2.0],
            "risk": ["High ", None],
            "grade": pl.Series(["b", "a"], dtype=pl.Enum(["b", "a"])),
        }
    )
    assert frame.effort.prepare(categorical="code", ordinal={"risk": ["low", "high"]}).rows() == [
        (1, "1", 2, "b"),
        (2, "2", None, "a"),
    ]
    assert frame.effort.prepare(ordinal=["grade"])["grade"].to_list() == [1, 2]
    with pytest.raises(ef.DataError, match="'High '"):
        frame.effort.prepare(ordinal={"risk": ["low"]})


def test_dates_from_text_and_years():
    frame = pl.DataFrame({"size": [1], "from": ["2020-03-04 10:00"], "to": [2021]})
    assert frame.effort.prepare(start="from", finish="to").row(0) == (1, date(2020, 3, 4), date(2021, 12, 31))
    with pytest.raises(ef.DataError, match="must be a date"):
        frame.with_columns(to=450).effort.prepare(finish="to")


def test_a_role_never_replaces_another_column():
    with pytest.raises(ef.DataError, match="another column named 'size'"):
        pl.DataFrame({"size": [1], "UFP": [2]}).effort.prepare(size="UFP")


@given(
    st.lists(
        st.tuples(
            st.none() | st.integers(0, 6), st.none() | st.sampled_from([-1.0, 0.0, 1e-300, 2.5, 1e101, float("inf")])
        ),
        max_size=3,
    )
)
def test_the_screen_clears_exactly_what_pandera_passes(rows):
    frame = pl.DataFrame(rows, schema={"project_id": pl.Int64, "size": pl.Float64}, orient="row")
    cleared = all(validation._clears(column, validation._rules("projects")[column.name]) for column in frame)
    assert cleared == (not validation._pandera_problems(frame, "projects"))


def test_an_imputed_effort_stays_marked_when_renamed():
    filled = pl.DataFrame({"size": [1, 2], "Hours": [5, None]}).effort.impute(method="mean")
    assert filled.effort.prepare(effort="Hours")["imputed"].to_list() == [[], ["effort"]]
