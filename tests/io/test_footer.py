import pytest

import effortframe as ef

TABLE = "id,language,size,effort\nP1,Java,120,900\nP2,C,80,650\nP3,Go,300,2100\n"


@pytest.mark.parametrize(
    "foot",
    [
        "Total,,500,3650",
        "Grand Total:,,,9999",
        "Total (3 projects),,500,3650",
        ",TOTAL,500,3650",
        ",,500,3650",
        "Yhteensä,,500,3650",
        "Portfolio,,500,3650",
        "Total,-,3 projects,3650",
        "Total,,500,3650\nAverage,,166.7,1216.7\n\nFigures are from the time sheets",
        "\nConfidential",
    ],
)
def test_left_out_and_announced(read_text, foot):
    with pytest.warns(ef.DataWarning, match=r"Left out .*row [56].*footer=0"):
        assert read_text(TABLE + foot)["effort"].to_list() == [900, 650, 2100]


@pytest.mark.parametrize(
    "foot", ["Source: PMO, May 2024", "Exported by Al, Bo, Cy, Di, Ed", "* provisional,,,", ",,,\n\n"]
)
def test_evident_notes_go_quietly(read_text, foot):
    assert read_text(TABLE + foot).shape == (3, 4)


def test_subtotals(read_text):
    with pytest.warns(ef.DataWarning, match=r"row 3 \('Java Total'\)"):
        assert read_text(TABLE.replace("P2", "Java Total,,120,900\nP2")).height == 3


def test_totals_with_decimal_commas(read_text):
    with pytest.warns(ef.DataWarning, match="row 5"):
        assert read_text("id;effort\n1;1.000,5\n2;200\n3;30\n;1.230,5\n")["effort"].sum() == 1230.5


@pytest.mark.parametrize(
    "content",
    [
        TABLE + "Total Recall,C,70,400",
        TABLE + "Total,C,70,400",
        TABLE + "Note: check the totals,C,70,400",
        TABLE + "P4,,,",
        TABLE + "Source control,,,",
        TABLE + "(new) portal,,70,",
        TABLE + "P4,C,500,3650",
        TABLE + "P4,,500,700",
        "id,size,effort\n1,100,1000\n2,200,2000\n3,150,900\n4,450,\n",
        "complexity,size\nLow,5\nHigh,9\nLow,4\nAverage,6\n",
    ],
)
def test_projects_that_resemble_totals_are_kept(read_text, content):
    assert read_text(content).height == 4


@pytest.mark.parametrize("last", ["C,300,", "C,300,3000", "C,,3000"])
def test_round_figures_add_up_by_chance(read_text, last):
    assert read_text("id,size,effort\nA,100,1000\nB,200,2000\n" + last).height == 3


def test_footer_option(read_text):
    assert read_text(TABLE + "Total,,500,3650", footer=0).height == 4
    assert read_text(TABLE, footer=1).height == 2
