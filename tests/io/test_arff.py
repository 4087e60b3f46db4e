import contextlib
from datetime import date

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import effortframe as ef

HEAD = """% a comment
@RELATION 'two projects'
@attribute 'Project name' string % another
@ATTRIBUTE language{1,2}
@attribute\teffort REAL
@attribute start date "yyyy-MM-dd"
@data
"""
ARFF = HEAD + "'It\\'s 80\\%, done', 1, 1.125, \"2024-01-31\" % why\n\n007,?,3,?\n"


def test_types_quotes_and_comments(read_text):
    assert read_text(ARFF, "a.arff").to_dict(as_series=False) == {
        "Project name": ["It's 80%, done", "007"],
        "language": ["1", None],
        "effort": [1.125, 3],
        "start": [date(2024, 1, 31), None],
    }


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (HEAD + "a,1,2", "Line 8 has 3 comma-separated values for 4"),
        (HEAD + "'a,1,2,?", "Line 8 has a quotation mark"),
        (HEAD + "{0 a}", "sparse"),
        (HEAD + "a,1,2,?\n@data\n", "Line 9 starts a second"),
        (HEAD + "a,1,2,?\nb,1,3,?\nc,1,many,?", "'many' in row 10"),
        (HEAD, "no rows"),
        (HEAD.replace("REAL", "relational"), "Line 5 should declare"),
        (HEAD.replace("@data", ""), "no @data"),
    ],
)
def test_faults_are_named(read_text, content, cause):
    with pytest.raises(ef.DataError, match=cause):
        read_text(content, "a.arff")


EDITS = st.tuples(st.integers(0, len(ARFF)), st.integers(0, 9), st.text("@,'\"\\{}%?\n -.1aé", max_size=3))


@pytest.mark.filterwarnings("ignore::effortframe.errors.DataWarning")
@settings(max_examples=200, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.lists(EDITS, min_size=1, max_size=3))
def test_any_edit_gives_a_frame_or_a_data_error(read_text, edits):
    content = ARFF
    for start, length, inserted in edits:
        content = content[:start] + inserted + content[start + length :]
    with contextlib.suppress(ef.DataError):
        assert read_text(content, "a.arff").height > 0


@pytest.mark.parametrize(
    "line",
    ["'a b'\t1\t2\t?", "'a b',1,2,?,{0.5}", "'a b', 1,\t2, ? {3} % weighed", "'a b'\t1\t2\t?\t{2}", "'a b' 1 2 ?"],
)
def test_tabs_spaces_and_weights(read_text, line):
    assert read_text(HEAD + line, "a.arff").row(0) == ("a b", "1", 2, None)


@pytest.mark.parametrize(
    ("form", "cell"),
    [
        ('"yy.MM.dd"', "11.02.03"),
        ("MM/dd/yyyy", "02/03/2011"),
        ("yyyyMMdd", "20110203"),
        ("\"dd-MM-yyyy'T'HH:mm\"", "03-02-2011T00:00"),
    ],
)
def test_declared_date_format(read_text, form, cell):
    assert read_text(f"@attribute start date {form}\n@data\n{cell}\n?", "a.arff").rows() == [
        (date(2011, 2, 3),),
        (None,),
    ]


def test_a_declared_level_is_no_gap(read_text):
    content = "@attribute region {NA, 'N/A', EU}\n@data\nNA\n'N/A'\n?"
    assert read_text(content, "a.arff")["region"].to_list() == ["NA", "N/A", None]
    assert read_text(content, "a.arff", null_values="N/A")["region"].to_list() == ["NA", None, None]
