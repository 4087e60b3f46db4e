import re
import zipfile
from datetime import date

import pytest
import xlsxwriter
from odf import opendocument, table, text

import effortframe as ef

DATA = [["id", "size"], ["P1", 120], ["P2", 80]]
OTHER = [["id", "size"], ["N1", 55]]
NOTES = [["Read me"], ["Author", "PMO"], ["Exported", date(2024, 5, 24)], ["Version", 3]]


def test_the_data_sheet_is_found(workbook):
    file = workbook(Notes=NOTES, Blank=[], Data=DATA, Lookups=OTHER, hidden=["Lookups"])
    assert ef.read(file).rows() == [("P1", 120), ("P2", 80)]


def test_several_data_sheets(workbook):
    file = workbook(History=DATA, Bids=OTHER)
    with pytest.raises(ef.DataError, match=r"'History', 'Bids'.*sheet="):
        ef.read(file)
    assert [ef.read(file, sheet=sheet).rows() for sheet in ("bids ", 2, "2")] == [[("N1", 55)]] * 3
    with pytest.raises(ef.DataError, match="Did you mean 'Bids'"):
        ef.read(file, sheet="Bid")


def test_empty_sheets(workbook):
    with pytest.raises(ef.DataError, match="Every sheet is empty"):
        ef.read(workbook(Blank=[]))
    with pytest.raises(ef.DataError, match="'Blank' is empty"):
        ef.read(workbook(Blank=[], Data=DATA), sheet="Blank")


def test_late_text_is_reported_with_the_sheets_own_row(workbook):
    rows = [[], ["Title"], *DATA, *([f"Q{number}", number] for number in range(1200)), ["Z", "about 40"]]
    with pytest.raises(ef.DataError, match="'about 40' in row 1206"):
        ef.read(workbook(Data=rows))


def test_only_text_can_be_ambiguous(workbook):
    file = workbook(Data=[["id", "size"], ["P1", 1.125], ["P2", "1.125"], ["P3", 1e-12]])
    with pytest.raises(ef.DataError, match=r"has '1\.125' in row 3, where"):
        ef.read(file)
    assert ef.read(file, decimal=",")["size"].to_list() == [1.125, 1125, 1e-12]


def test_failed_formula_is_announced(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        for number, row in enumerate(DATA):
            sheet.write_row(number + 2, 1, row)
        sheet.write_formula("C5", "=1/0", None, "#DIV/0!")
    with pytest.warns(ef.DataWarning, match="'size' has .* in row 5"):
        assert ef.read(tmp_path / "a.xlsx")["size"].to_list() == [120, None]


def test_open_document(tmp_path):
    sheet = table.Table(name="Data")
    for cells in [
        [("string", "size"), ("string", "start")],
        [("float", "1.125"), ("date", "2024-01-31")],
    ]:
        row = table.TableRow(parent=sheet)
        for kind, value in cells:
            stored = {"float": {"value": value}, "date": {"datevalue": value}}.get(kind, {})
            text.P(text=value, parent=table.TableCell(valuetype=kind, parent=row, **stored))
    document = opendocument.OpenDocumentSpreadsheet()
    document.spreadsheet.addElement(sheet)
    document.save(tmp_path / "a.ods")
    assert ef.read(tmp_path / "a.ods").rows() == [(1.125, date(2024, 1, 31))]


@pytest.mark.parametrize("length", [600, 20_000, 33_167])
def test_cut_off_xls(data, read_text, length):
    with pytest.raises(ef.DataError, match="damaged"):
        read_text((data / "forms/maxwell.xls").read_bytes()[:length], "a.xls")


def test_words_merged_down_hold_for_every_row(tmp_path):
    with xlsxwriter.Workbook(file := tmp_path / "merged.xlsx") as book:
        book.add_worksheet("Notes").merge_range("C4:C6", "Read me")
        sheet = book.add_worksheet("Data")
        sheet.merge_range("B2:B3", "id")
        sheet.write_row("C2", ["client", "size", "effort"])
        sheet.write_row("D3", ["FP", "hours"])
        sheet.merge_range("C4:C5", "Acme")
        sheet.merge_range("E5:E6", 900)
        sheet.write_column("B4", ["P1", "P2", "P3"])
        sheet.write_column("D4", [10, 20, 30])
        sheet.write("E4", 100)
    with pytest.warns(ef.DataWarning, match="first alone: 900 in row 5"):
        assert ef.read(file).rows() == [("P1", "Acme", 10, 100), ("P2", "Acme", 20, 900), ("P3", None, 30, None)]

    with zipfile.ZipFile(file) as plain, zipfile.ZipFile(other := tmp_path / "prefixed.xlsx", "w") as prefixed:
        for part in plain.namelist():
            xml = plain.read(part)
            if "worksheets/sheet" in part:  # as the Open XML SDK writes it
                xml = re.sub(rb"<(/?)(\w)", rb"<\1x:\2", xml).replace(b"xmlns=", b"xmlns:x=")
            prefixed.writestr(part, xml)
    with pytest.warns(ef.DataWarning, match="first alone"):
        assert ef.read(other)["client"].to_list() == ["Acme", "Acme", None]


@pytest.mark.parametrize(
    "legend",
    [
        {"Felder": [["Nr", "Feld", "Bedeutung"], [1, "id", "Nummer"], [2, "size", "Größe"]]},
        {"Legend": [["Code", "Meaning"], [1, "Low"], [2, "High"]]},
    ],
)
def test_data_beside_its_legend(workbook, legend):
    assert ef.read(workbook(**legend, Data=DATA)).rows() == [("P1", 120), ("P2", 80)]


def test_durations_read_as_in_a_csv(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column("A1", ["size", 1, 2, 3, 4])
        sheet.write("B1", "spent")
        sheet.write_column("B2", [36.25 / 24, 2 / 24, 100.5, None], book.add_format({"num_format": "[h]:mm"}))
    assert ef.read(tmp_path / "a.xlsx")["spent"].to_list() == ["36:15:00", "02:00:00", "2412:00:00", None]
