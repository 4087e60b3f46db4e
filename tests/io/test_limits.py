import polars as pl
import pytest
import xlsxwriter

import effortframe as ef
from effortframe.io.limits import LIMITS

FRAME = pl.DataFrame({"id": range(10), "size": range(10), "effort": range(10)})
SAVERS = {
    "csv": FRAME.write_csv,
    "xlsx": FRAME.write_excel,
    "parquet": FRAME.write_parquet,
    "jsonl": FRAME.write_ndjson,
    "arff": lambda file: file.write_text("@attribute a real\n" * 3 + "@data\n" + FRAME.write_csv(include_header=False)),
}


@pytest.mark.parametrize("suffix", SAVERS)
@pytest.mark.parametrize("unit", ["bytes", "rows", "columns", "cells"])
def test_each_limit_holds_for_each_format(tmp_path, monkeypatch, suffix, unit):
    SAVERS[suffix](tmp_path / f"a.{suffix}")
    monkeypatch.setitem(LIMITS, unit, 2)
    with pytest.raises(ef.DataError, match=f"{unit}, and the limit is 2"):
        ef.read(tmp_path / f"a.{suffix}")


def test_unpacked_size(workbook, monkeypatch):
    monkeypatch.setitem(LIMITS, "bytes when unpacked", 1000)
    with pytest.raises(ef.DataError, match="when unpacked"):
        ef.read(workbook(Data=[["size"], [1]]))


def test_a_far_cell_is_refused_but_far_formatting_is_not(tmp_path):
    def save(value):
        with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
            sheet = book.add_worksheet()
            sheet.write_column("A1", ["size", 5])
            sheet.write("XFD7000", value, book.add_format({"bold": True}))
        return tmp_path / "a.xlsx"

    assert ef.read(save(None)).rows() == [(5,)]
    with pytest.raises(ef.DataError, match="cells, and the limit"):
        ef.read(save("stray"))
