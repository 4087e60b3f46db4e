import pytest

from effortframe.workflow.spelling import for_shell, for_toml


@pytest.mark.parametrize(
    ("python", "shell", "toml"),
    [
        ('prepare(invalid="drop")', "--invalid drop", 'invalid = "drop"'),
        ("prepare(start=..., finish=...)", "--start COLUMN, --finish COLUMN", 'start = "COLUMN", finish = "COLUMN"'),
        ("header=False", "--header 0", "header = false"),
        ("new_sheet='Q1 bids'", "--new-sheet 'Q1 bids'", 'new_sheet = "Q1 bids"'),
        ("text=['a,b', 'c']", """--text '"a,b",c'""", 'text = ["a,b", "c"]'),
        ("year_first=True", "--year-first", "year_first = true"),
        ("day_first=True or False", "--day-first or --no-day-first", "day_first = true or false"),
        ("ordinal={'r': ['low', 'high']}", "--ordinal r=low,high", 'ordinal = { "r" = ["low", "high"] }'),
        ("headers={'effort': ...}", "--headers effort=COLUMN", 'headers = { "effort" = ["COLUMN"] }'),
        ("set encoding=", "set --encoding", "set `encoding`"),
        ("the value 'size=3'", "the value 'size=3'", "the value 'size=3'"),
    ],
)
def test_options_are_respelt(python, shell, toml):
    assert (for_shell(f"Try {python}."), for_toml(f"Try {python}.")) == (f"Try {shell}.", f"Try {toml}.")
