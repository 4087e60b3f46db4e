from datetime import date

import polars as pl
import pytest

import effortframe as ef


@pytest.fixture
def read_parts(tmp_path):
    def read(*contents, **options):
        files = [tmp_path / f"part-{number}.csv" for number in range(1, len(contents) + 1)]
        for file, content in zip(files, contents, strict=True):
            file.write_text(content)
        return ef.read(files, **options)

    return read


def test_columns_are_matched_by_name(read_parts):
    frame = read_parts("key,Effort\nA,3\n", "key,Effort\n", "effort,team,key\n4.5,web,B\n")
    assert frame.to_dict(as_series=False) == {"key": ["A", "B"], "Effort": [3, 4.5], "team": [None, "web"]}


def test_one_part_settles_another(read_parts):
    frame = read_parts("id,start\n12,01/02/2024\n", "id,start\n007,25/02/2024\n")
    assert frame.rows() == [("12", date(2024, 2, 1)), ("007", date(2024, 2, 25))]


def test_a_stray_cell_is_placed_in_its_file(read_parts):
    with pytest.raises(ef.DataError, match=r"'many' in row 3 of .*part-2\.csv"):
        read_parts("key,size\nA,3\nB,4\n", "key,size\nC,5\nD,many\n")


def test_formats_and_conventions_may_differ(tmp_path, workbook):
    (tmp_path / "a.csv").write_text("id;effort;team\n1.10;2,5;\n1.1;3;\n")
    pl.DataFrame({"id": ["7"], "effort": [1], "team": [4]}).write_parquet(tmp_path / "b.parquet")
    files = [tmp_path / "a.csv", tmp_path / "b.parquet", workbook(Data=[["id", "effort"], [8, 1.125]])]
    with pytest.warns(ef.DataWarning, match="different kinds"):
        assert ef.read(files).rows() == [("1.10", 2.5, None), ("1.1", 3, None), ("7", 1, 4), ("8", 1.125, None)]


def test_unrelated_files_and_none(read_parts):
    with pytest.raises(ef.DataError, match="no column in common"):
        read_parts("key,size\nA,3\n", "name,age\nB,4\n")
    with pytest.raises(ef.DataError, match="one or more"):
        read_parts()
