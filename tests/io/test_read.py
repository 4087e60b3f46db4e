import gzip
import lzma
import subprocess
import sys
from datetime import date

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import effortframe as ef

PROJECTS = pl.DataFrame(
    {
        "Project ID": ["007", "008", "010", "011"],
        "Name": ["Café, phase 2", "Billing", "Payroll", "CRM"],
        "Language": ["Java", None, "None", "Java"],
        "UFP": [1200, 85, None, 430],
        "Effort": [10250.5, 1 / 3, 980.0, 1.125],
        "Agile": [True, False, None, True],
        "Start": [date(2024, 1, 31), date(2023, 2, 1), None, date(2022, 12, 5)],
    }
)
SAVERS = {
    "a.csv": PROJECTS.write_csv,
    "a.CSV": lambda file: PROJECTS.write_csv(file, quote_style="always", include_bom=True, line_terminator="\r\n"),
    "german.csv": lambda file: PROJECTS.write_csv(file, separator=";", decimal_comma=True, date_format="%d.%m.%Y"),
    "a.tsv": lambda file: PROJECTS.write_csv(file, separator="\t", null_value="NULL", date_format="%m/%d/%Y"),
    "a.txt": lambda file: PROJECTS.write_csv(file, separator="|", null_value="?", date_format="%d-%b-%y"),
    "utf16.csv": lambda file: file.write_bytes(PROJECTS.write_csv().encode("utf-16")),
    "windows.csv": lambda file: file.write_bytes(PROJECTS.write_csv().encode("cp1252")),
    "mac.csv": lambda file: PROJECTS.write_csv(file, line_terminator="\r"),
    "a.jsonl": PROJECTS.write_ndjson,
    "a.json": PROJECTS.write_json,
    "a.csv.gz": lambda file: file.write_bytes(gzip.compress(PROJECTS.write_csv().encode())),
    "a.json.xz": lambda file: file.write_bytes(lzma.compress(PROJECTS.write_json().encode())),
    "a.parquet": PROJECTS.write_parquet,
    "a.xlsx": lambda file: PROJECTS.write_excel(file, position="C4"),
    "copy [2] *.csv": lambda file: file.write_text(PROJECTS.write_csv(), encoding="utf-8"),
}


@pytest.mark.parametrize("name", SAVERS)
def test_same_frame_however_it_was_saved(tmp_path, name):
    SAVERS[name](tmp_path / name)
    assert_frame_equal(ef.read(tmp_path / name), PROJECTS, rel_tol=1e-15, abs_tol=0)


@pytest.mark.parametrize(
    ("name", "rows", "effort", "total"),
    [
        ("desharnais.arff", 81, "Effort", 408_751),
        ("kitchenham.arff", 145, "Actual.effort", 451_402),
        ("china.arff", 499, "Effort", 1_956_603),
        ("maxwell.arff", 62, "Effort", 509_839),
        ("usp05.arff", 203, "Effort", 2_352.5),
        ("isbsg10.arff", 37, "S_effort", 109_480),
        ("forms/desharnais-sdee.csv", 81, "Effort", 408_751),
        ("forms/desharnais-bharatnilam.csv", 81, "Effort", 408_751),
        ("forms/desharnais-kaggle.csv", 81, "Effort", 408_751),
        ("forms/kitchenham-yusuf.csv", 145, "Actual.effort", 451_402),
        ("forms/maxwell-semicolons.csv", 63, "effort", 510_901),
        ("forms/isbsg10-pipe.csv", 37, "S_effort", 109_480),
    ],
)
def test_public_totals(data, name, rows, effort, total):
    frame = ef.read(data / name)
    assert (frame.height, frame[effort].sum()) == (rows, pytest.approx(total))


@pytest.mark.parametrize(("name", "shape"), [("albrecht", (24, 8)), ("kemerer", (15, 8)), ("cocomo81", (63, 17))])
def test_public_numeric_sets(data, name, shape):
    assert ef.read(data / f"{name}.arff").select(pl.selectors.numeric()).shape == shape


@pytest.mark.parametrize("form", ["sdee", "bharatnilam", "kaggle"])
def test_desharnais_gaps(data, form):
    frame = ef.read(data / f"forms/desharnais-{form}.csv", null_values=[-1] if form == "kaggle" else None)
    assert frame["TeamExp"].null_count() + frame["ManagerExp"].null_count() == 5
    assert set(frame.dtypes) == {pl.Int64}


def test_desharnais_without_header(data):
    with pytest.raises(ef.DataError, match="header=False"):
        ef.read(data / "forms/desharnais-mlsdee.csv")
    assert ef.read(data / "forms/desharnais-mlsdee.csv", header=False).shape == (77, 12)


@pytest.mark.parametrize("name", ["kitchenham.arff", "forms/kitchenham-yusuf.csv"])
def test_kitchenham_gaps_and_dates(data, name):
    frame = ef.read(data / name)
    assert (frame["Project.type"].null_count(), frame["Actual.start.date"][0]) == (10, date(1996, 12, 10))


def test_maxwell_workbook_equals_its_csv(data):
    frame = ef.read(data / "forms/maxwell.xls")
    assert (frame.shape, frame["prod"][0]) == ((63, 33), 0.52919)
    assert frame.rows() == ef.read(data / "forms/maxwell-semicolons.csv").rows()


def test_isbsg_with_apostrophes_for_quotes(data):
    with pytest.warns(ef.DataWarning, match="fewer than 95 fields"):
        frame = ef.read(data / "forms/isbsg10-yusuf.csv")
    columns = ["ID", "Data_Quality", "CA", "FS", "N_effort", "S_effort", "Resource_Level"]
    assert frame["id"].to_list() == list(range(1, 38))
    assert_frame_equal(frame[columns], ef.read(data / "isbsg10.arff")[columns])


def test_usp05_levels(data):
    frame = ef.read(data / "usp05.arff")
    assert frame["DBMS"].drop_nulls().n_unique() == 3
    assert "None" in frame["Method"]
    assert frame["UFP"].cast(pl.Float64).has_nulls()


def test_sip(data):
    tasks, dates = ef.read(data / "sip-tasks.csv"), ef.read(data / "sip-dates.csv")
    assert (tasks.height, dates.height, tasks["TaskNumber"].n_unique()) == (12_299, 12_299, 10_266)
    assert dates["EstimateOn"][0] == date(2004, 11, 2)


def test_two_data_sections(data):
    with pytest.raises(ef.DataError, match="Line 346 starts a second @data section"):
        ef.read(data / "forms/coc81_1_1.arff")


@pytest.mark.parametrize(("path", "cause"), [("a.csv", "no such file"), ("", "folder"), ("s3://a/b.csv", "no such")])
def test_not_a_file(tmp_path, monkeypatch, path, cause):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ef.DataError, match=cause):
        ef.read(path)


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "xls", "ods", "arff", "parquet", "jsonl", "json", "csv.gz"])
@pytest.mark.parametrize("content", [b"", b" \n\n", b"\xef\xbb\xbf", b"PK\x03\x04 cut short", bytes(range(256))])
def test_empty_or_damaged(read_text, suffix, content):
    with pytest.raises(ef.DataError, match=rf"Cannot read .*a\.{suffix}"):
        read_text(content, f"a.{suffix}")


@pytest.mark.parametrize(
    "option",
    [{"decimal": ";"}, {"day_first": "yes"}, {"header": -1}, {"footer": "1"}, {"separator": "||"}, {"quote": "`"}],
)
def test_bad_option(read_text, option):
    with pytest.raises(ef.DataError, match=f"`{next(iter(option))}` takes"):
        read_text("id,size\n1,2", **option)


def test_options_that_match_nothing(read_text):
    with pytest.raises(ef.DataError, match="Did you mean 'size'"):
        read_text("id,size\n1,2", text=["sise"])
    with pytest.raises(ef.DataError, match="no sheets"):
        read_text("id,size\n1,2", sheet="Data")


def test_reading_loads_no_heavy_library(tmp_path):
    PROJECTS.write_csv(tmp_path / "a.csv")
    PROJECTS.write_excel(tmp_path / "a.xlsx")
    code = "import sys, effortframe as ef; ef.read('a.csv'); ef.read('a.xlsx'); print(*sys.modules)"
    run = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert not {"numpy", "scipy", "pandas", "duckdb", "babel"} & set(run.stdout.split())


@pytest.mark.parametrize("name", ["a.csv", "a.json", "a.xlsx", "a.parquet"])
def test_no_unstable_polars_call(tmp_path, name):
    SAVERS[name](tmp_path / name)
    with pl.Config(warn_unstable=True):
        assert ef.read([tmp_path / name] * 2).height == 8
