import contextlib

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import effortframe as ef

BODY = "P1,Java,120,900\nP2,C,80,650\nP3,Go,300,2100\n"
NAMES = "id,language,size,effort\n"


@pytest.mark.parametrize(
    "top",
    [
        "Closed projects,,,\n,,,\n" + NAMES,
        "Exported:,2024-05-24\nVersion,3\n\n" + NAMES,
        "About,,Figures,\n" + NAMES,
        "About,About,Figures,Figures\n" + NAMES,
        "id,About,Figures,\n,language,size,effort\n",
        NAMES + ",,FP,hours\n",
        NAMES + "-,text,(points),[h]\n",
        NAMES + NAMES,
        " id , language ,size,effort \n  \n",
    ],
)
def test_rows_around_the_header(read_text, top):
    frame = read_text(top + BODY)
    assert (frame.columns, frame["effort"].to_list()) == (["id", "language", "size", "effort"], [900, 650, 2100])


def test_names_are_distinct(read_text):
    frame = read_text(",id,ID,Sprint,Sprint,^a$,*,2024\n0,1,2,a,b,3,4,5\n")
    assert frame.columns == ["column_1", "id", "ID", "Sprint", "Sprint_2", "^a$", "*", "2024"]
    assert frame.row(0) == (0, 1, 2, "a", "b", 3, 4, 5)


def test_table_of_words(read_text):
    assert read_text("id,label,label\nP1,a,b\nP2,c,d\n").shape == (2, 3)


@pytest.mark.parametrize("title", ["", "Closed projects,,,\n"])
def test_no_header(read_text, title):
    with pytest.raises(ef.DataError, match=r"no header.*header=False"):
        read_text(title + BODY)


def test_header_option(read_text):
    assert read_text(BODY, header=False)["column_4"].to_list() == [900, 650, 2100]
    assert read_text("\nid,2023,2024\nP1,5,6\n", header=2).to_dicts() == [{"id": "P1", "2023": 5, "2024": 6}]
    with pytest.raises(ef.DataError, match="blank row"):
        read_text(BODY, header=9)


def test_figures_above_the_header_are_announced(read_text):
    with pytest.warns(ef.DataWarning, match="Left out row 1"):
        assert read_text("Total,,500,3650\n" + NAMES + BODY).height == 3


def test_a_first_project_of_placeholders_is_no_row_of_units(read_text):
    with pytest.raises(ef.DataError, match="'TBD' in row 2"):
        read_text(NAMES + "Billing,Java,TBD,two weeks\n" + BODY)


def test_header_alone(read_text):
    with pytest.raises(ef.DataError, match="no rows of data"):
        read_text(NAMES)


CELLS = st.one_of(
    st.sampled_from(
        ["", "id", "Total", "Mean", "?", "1", "2", "3", "1.200", "1,5", "-", "(h)", "1/2/24", '"', "'", "5%"]
    ),
    st.text(max_size=4),
)


@pytest.mark.filterwarnings("ignore::effortframe.errors.DataWarning")
@settings(max_examples=200, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.lists(st.lists(CELLS, max_size=4), max_size=7), st.sampled_from(",;\t"), st.sampled_from([None, 0, 1, 2]))
def test_any_grid_gives_a_frame_or_a_data_error(read_text, rows, separator, header):
    with contextlib.suppress(ef.DataError):
        frame = read_text("\n".join(map(separator.join, rows)), header=header)
        assert frame.height > 0
        assert all(name and name == name.strip() for name in frame.columns)


def test_a_dated_title_above_a_table_of_words(read_text):
    assert read_text("Exported,2024-05-24,,\nid,language,size,effort\nN1,Java,,\n").columns[0] == "id"
