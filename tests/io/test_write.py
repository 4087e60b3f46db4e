import json
import os
import zipfile
from datetime import date

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import effortframe as ef
from effortframe.io.write import check_outputs, encoded, save

TABLE = pl.DataFrame({"id": ["007", "Zürich"], "effort": [1 / 3, -1e-7], "start": [date(2024, 1, 31), None]})
FORMULAS = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1+1", "{=1+1}", "https://example.org"]


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".parquet"])
def test_a_table_comes_back_as_it_went(tmp_path, suffix):
    save(encoded({"table": TABLE}, path := tmp_path / "new folder" / f"out{suffix}"))
    assert_frame_equal(ef.read(path), TABLE, rel_tol=1e-14, abs_tol=0)


def test_json_is_rows_for_one_table_and_an_object_for_several(tmp_path):
    path = tmp_path / "out.json"
    rows = json.loads(encoded({"a": TABLE}, path)[path])
    assert rows[0] == {"id": "007", "effort": 1 / 3, "start": "2024-01-31"}
    assert json.loads(encoded({"a": TABLE, "b": TABLE[:0]}, path)[path]) == {"a": rows, "b": []}


def test_json_takes_bytes_and_maps_with_any_keys(tmp_path):
    with ef.connect() as repo:
        table = repo.sql("SELECT map([1], [2]) AS m, map(['a'], [2]) AS named, 'x'::BLOB AS b, [1] AS l")
    written = json.loads(encoded({"a": table}, tmp_path / "out.json")[tmp_path / "out.json"])
    assert written == [{"m": '{"1": 2}', "named": {"a": 2}, "b": "b'x'", "l": [1]}]


def test_csv_disarms_formulas_and_leaves_numbers(tmp_path):
    path, harmless = tmp_path / "out.csv", ["-5", "+1.5", "-", "a=b"]
    table = pl.DataFrame({"=name": FORMULAS[:5] + harmless, "n": -1.5})
    back = pl.read_csv(encoded({"table": table}, path)[path])
    assert back["'=name"].to_list() == [f"'{text}" for text in FORMULAS[:5]] + harmless
    assert back["n"].to_list() == [-1.5] * 9


def test_a_workbook_holds_text_as_text(tmp_path):
    table = pl.DataFrame({"=Size": FORMULAS, "=size": [[1, 2]] * len(FORMULAS)})
    save(encoded({"Table 5: a title / too long for any sheet": table}, path := tmp_path / "out.xlsx"))
    with zipfile.ZipFile(path) as book:
        sheet = book.read("xl/worksheets/sheet1.xml").decode()
    assert "<f" not in sheet
    assert "hyperlink" not in sheet
    assert pl.read_excel(path).rows() == [(text, "[1, 2]") for text in FORMULAS]


def test_one_failure_replaces_nothing(tmp_path):
    (first := tmp_path / "first.csv").write_text("old")
    with pytest.raises(ef.DataError, match="Cannot write"):
        save({first: b"new", first / "second.csv": b"new"})
    assert first.read_text() == "old"
    assert list(tmp_path.iterdir()) == [first]


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX links and modes")
def test_links_and_modes_survive_and_cannot_hide_an_input(tmp_path):
    (target := tmp_path / "target.csv").write_text("old")
    target.chmod(0o640)
    (link := tmp_path / "link.csv").symlink_to(target)
    with pytest.raises(ef.DataError, match="also an input"):
        save({link: b"new"}, [target])
    save({link: b"new"})
    assert (link.is_symlink(), target.read_text(), target.stat().st_mode & 0o777) == (True, "new", 0o640)


def test_an_unknown_format_is_refused(tmp_path):
    with pytest.raises(ef.DataError, match=r"\.csv, \.xlsx"):
        check_outputs([tmp_path / "out.doc"], [])


def test_a_workbook_loses_no_digit_and_no_text(tmp_path):
    table = pl.DataFrame({"id": [2**53, 2**53 + 1], "note": ["x" * 32_767 + "end", "short"], "size": [1, 2]})
    with pytest.warns(ef.DataWarning, match="'note' has text too long"):
        save(encoded({"table": table}, path := tmp_path / "out.xlsx"))
    assert ef.read(path).rows() == [(2**53, "x" * 32_767, "end", 1), (2**53 + 1, "short", None, 2)]
