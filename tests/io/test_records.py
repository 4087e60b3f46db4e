from datetime import date, datetime
from decimal import Decimal

import polars as pl
import pytest

import effortframe as ef


def test_parquet_comes_in_the_common_types(tmp_path):
    pl.DataFrame(
        {
            " size ": pl.Series([120, -1, 7], dtype=pl.Int16),
            "effort": [900.0, float("nan"), 3.0],
            "rate": [Decimal("1.50"), None, None],
            "language": pl.Series(["Java", "java ", "Java"], dtype=pl.Categorical),
            "client": ["1", "2", "NA"],
            "start": [datetime(2024, 1, 31), None, None],
            "tags": [["a"], [], None],
        }
    ).write_parquet(tmp_path / "a.parquet")
    frame = ef.read(tmp_path / "a.parquet", null_values=[-1])
    assert frame.dtypes == [pl.Int64, pl.Int64, pl.Float64, pl.String, pl.String, pl.Date, pl.List(pl.String)]
    assert frame.rows()[:2] == [
        (120, 900, 1.5, "Java", "1", date(2024, 1, 31), ["a"]),
        (None, None, None, "Java", "2", None, []),
    ]
    assert frame.columns[0] == "size"


def test_json_lines_with_late_and_nested_keys(read_text):
    frame = read_text('{"size": 1.125}\n\n{"size": 2, "tags": ["a"]}\n', "a.jsonl")
    assert frame.rows() == [(1.125, None), (2, '["a"]')]


@pytest.mark.parametrize(
    ("line", "cause"), [('{"size": "about 40"}', "'about 40' in row 3"), ("[1]", "Row 3"), ('{"size', "Line 3")]
)
def test_json_lines_faults(read_text, line, cause):
    with pytest.raises(ef.DataError, match=cause):
        read_text('{"size": 1}\n{"size": 2}\n' + line, "a.jsonl")


@pytest.mark.parametrize(
    "content",
    [
        '[\n {"size": 1},\n {"size": 2}\n]',
        '{"total": 2, "issues": [{"size": 1}, {"size": 2}]}',
        '{"size": 1}\n{"size": 2}',
    ],
)
def test_json_documents(read_text, content):
    assert read_text(content, "a.json").rows() == [(1,), (2,)]


def test_json_with_several_tables(read_text):
    content = '{"past": [{"size": 1}], "new": [{"size": 2}]}'
    with pytest.raises(ef.DataError, match='sheet="past"'):
        read_text(content, "a.json")
    assert read_text(content, "a.json", sheet="new").rows() == [(2,)]


@pytest.mark.parametrize("content", ['{"size": {"0": 1, "1": 2}}', '{"columns": ["size"], "data": [[1], [2]]}'])
def test_json_by_column_is_not_taken_for_one_row(read_text, content):
    with pytest.raises(ef.DataError, match="no array of objects"):
        read_text(content, "a.json")
