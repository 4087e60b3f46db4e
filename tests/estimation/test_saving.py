"""Run this file to write the fixtures again: only until their format has been released."""

import io
import json
import zipfile
from dataclasses import dataclass
from pathlib import Path

import duckdb
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn.linear_model import Ridge

import effortframe as ef
from effortframe.cli import main
from effortframe.errors import quietly
from effortframe.io.archive import MANIFEST, packed, unpacked
from effortframe.models import MODELS

FIXTURES = Path(__file__).parent / "saved"
FEATURES = ["team_size", "size", "language"]
FRAME = ef.datasets.sample(46).with_columns(client=pl.lit("Confidential Ltd"))
HISTORY, NEW = FRAME.head(40), FRAME.tail(6).select("project_id", "manager_estimate", *FEATURES)
OTHERS = ef.datasets.sample(40, seed=1).with_columns(source=pl.int_range(pl.len()) % 3)
OWN = {name: ef.Column("manager_estimate") if name == "column" else name for name in MODELS if name != "sklearn"}


def tickets():
    frame = ef.datasets.tracker(120).filter("finished")
    return ef.fit(frame, ["summary", "issue_type", "components"])


def running():
    return ef.fit(HISTORY.with_columns(finished=pl.int_range(pl.len()) % 8 > 0), [*FEATURES, "start_date"])


FITS = {
    **{name: lambda model=model: ef.fit(HISTORY, FEATURES, model) for name, model in OWN.items()},
    "steps": lambda: ef.fit(HISTORY, FEATURES, ef.Analogy(k=3, impute={"method": "knn", "k": 2}, outliers="cooks")),
    "marks": lambda: ef.fit(ef.impute(HISTORY, FEATURES).effort.drop_outliers(), FEATURES),
    "running": running,
    "tickets": tickets,
    "borrowing": lambda: ef.fit(HISTORY.head(4), FEATURES, others=OTHERS, label="industry"),
    "no_history": lambda: ef.fit(pl.DataFrame(), FEATURES, others=OTHERS),
}


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with quietly():
        ef.fit(HISTORY, FEATURES).save("bid.efm")
    return tmp_path / "bid.efm"


def edit(path, change):
    archive = unpacked(path)
    change(archive.manifest)
    path.write_bytes(packed(archive))


@pytest.mark.parametrize("name", FITS)
def test_a_file_of_format_1_gives_the_numbers_that_it_gave(name):
    """If this fails, users' saved models have changed too. Put the new behaviour behind an option of the model, and
    have `saving._restored` give the old value to files that lack the option."""
    with quietly() as messages:
        ef.load(FIXTURES / f"{name}.efm")
    assert messages == []


@pytest.mark.filterwarnings("ignore::effortframe.DataWarning")
@pytest.mark.parametrize("name", ["auto", "column", "steps", "marks", "running", "borrowing", "no_history"])
def test_a_loaded_model_is_the_one_that_was_saved(name, tmp_path):
    fitted, new = FITS[name](), NEW.with_columns(start_date=HISTORY["start_date"].max())
    fitted.save(tmp_path / "model")
    loaded = ef.load(tmp_path / "model")
    assert repr(loaded) == repr(fitted)
    for method in ("estimate", "portfolio", *["explain", "analogues"] * (name in ("steps", "borrowing"))):
        found, expected = (getattr(each, method)(new) for each in (loaded, fitted))
        unsaved = [] if fitted.label else ["name"]
        assert_frame_equal(found.drop(unsaved, strict=False), expected.drop(unsaved, strict=False), check_exact=True)


def test_columns_keep_their_own_spelling(tmp_path):
    names = {"effort": "Effort", "size": "SIZE", "team_size": "^T.*$"}
    fitted, new = ef.fit(HISTORY.rename(names), ["size", "^T.*$"], "regression"), NEW.rename(names, strict=False)
    fitted.save(tmp_path / "model")
    assert_frame_equal(ef.load(tmp_path / "model").estimate(new), fitted.estimate(new))


def test_the_file_is_json_and_parquet_of_the_columns_in_use(path):
    with zipfile.ZipFile(path) as file:
        assert json.loads(file.read(MANIFEST))["format"] == 1
        tables = [pl.read_parquet(io.BytesIO(file.read(name))) for name in file.namelist()[1:]]
    held = {name for table in tables for name in table.columns} - {"spent", "size_low", "size_high"}
    assert held == {"project_id", "effort", "start_date", "finish_date", *FEATURES}


def test_other_numbers_never_come_in_silence(path):
    def as_if_the_code_had_changed(manifest):
        manifest["checks"]["checks/0"]["estimate"]["high"][5] /= 1.02

    edit(path, as_if_the_code_had_changed)
    with pytest.warns(ef.DataWarning, match="differ by up to 2%.* use effortframe"):
        ef.load(path)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 2}, "format 2.*Upgrade"),
        ({"model": {"method": "os.system"}}, "There is no model 'os.system'"),
        ({"model": {"method": "sklearn"}}, "own models"),
        ({"tables": ["absent"]}, "damaged"),
        ({"checks": {}}, "damaged"),
    ],
)
def test_a_manifest_that_this_release_did_not_write_is_refused(path, change, message):
    edit(path, lambda manifest: manifest.update(change))
    with pytest.raises(ef.DataError, match=message):
        ef.load(path)


def test_a_damaged_or_foreign_file_is_refused(path):
    whole = path.read_bytes()
    for data in (whole[: len(whole) // 2 | 1], whole[:99] + b"\xff\0" + whole[101:], b"", b"size,effort\n"):
        path.write_bytes(data)
        with pytest.raises(ef.DataError, match=r"damaged|not a saved model"):
            ef.load(path)
    with pytest.raises(ef.DataError, match="does not exist"):
        ef.load("absent.efm")


def test_no_archive_has_the_size_of_a_database(path, monkeypatch):
    archive = unpacked(path)
    monkeypatch.setattr("effortframe.io.archive._PAGE", len(packed(archive)))
    path.write_bytes(packed(archive))
    assert ef.load(path).features == FEATURES


@pytest.mark.filterwarnings("ignore::effortframe.DataWarning")
def test_only_a_saved_model_is_replaced(path):
    fitted = ef.fit(HISTORY, model="productivity")
    fitted.save(path)
    assert ef.load(path).model == ef.Productivity()
    Path("history.csv").write_text("size,effort\n")
    with pytest.raises(ef.DataError, match="would be lost"):
        fitted.save("history.csv")
    assert Path("history.csv").read_text() == "size,effort\n"


@pytest.mark.filterwarnings("ignore::effortframe.DataWarning")
def test_a_model_that_is_code_is_not_saved(tmp_path):
    @dataclass(frozen=True)
    class Auto(ef.Productivity):
        pass

    for model in (Ridge(), Auto()):
        with pytest.raises(ef.DataError, match="is code"):
            ef.fit(HISTORY, model=model).save(tmp_path / "model")
    assert not list(tmp_path.iterdir())


@pytest.mark.filterwarnings("ignore::effortframe.DataWarning")
def test_from_sql(path):
    fitted = ef.load(path)
    with ef.connect() as repo:
        saved = repo.sql("FROM save('past', 'sql.efm', features := ?)", [FEATURES], past=HISTORY)
        assert saved["columns"].item().to_list() == fitted.tables["history"].columns
        for verb in ("estimate", "portfolio", "explain", "analogues"):
            assert_frame_equal(repo.sql(f"FROM {verb}('sql.efm', 'bids')", bids=NEW), getattr(fitted, verb)(NEW))
        found = repo.sql("FROM schedule('sql.efm', 'bids', deadline := 200)", bids=NEW)
        assert_frame_equal(found, ef.schedule(HISTORY, NEW, FEATURES, deadline=200))
        borrowing = FIXTURES / "borrowing.efm"
        found = repo.sql("FROM estimate(?, 'bids')", [str(borrowing)], bids=NEW)
        assert_frame_equal(found, ef.load(borrowing).estimate(NEW))
        with pytest.raises(ef.DataError, match="Leave out `features`"):
            repo.sql("FROM estimate('sql.efm', 'bids', features := ['size'])", bids=NEW)
        with pytest.raises(ef.DataError, match="needs a history"):
            repo.sql("FROM backtest('sql.efm')")


def test_sql_touches_no_file_where_duckdb_may_not(path):
    connection = duckdb.connect()
    ef.install(connection)
    connection.register("past", HISTORY.to_arrow()).execute("SET enable_external_access = false")
    for query in ("FROM save('past', 'other.efm')", "FROM estimate('bid.efm', 'past')"):
        with pytest.raises(duckdb.PermissionException):
            connection.execute(query).fetchall()
    assert not Path("other.efm").exists()


def test_from_the_command_line(path, capsys):
    HISTORY.write_parquet("history.parquet")
    NEW.write_parquet("new.parquet")
    assert main(["save", "history.parquet", "--path", "shell.efm", "--features", ",".join(FEATURES)]) == 0
    for verb in ("estimate", "portfolio"):
        assert main([verb, "shell.efm", "new.parquet", "--level", "0.5", "-o", "out.parquet"]) == 0
        assert_frame_equal(pl.read_parquet("out.parquet"), getattr(ef.load(path), verb)(NEW, level=0.5))
    assert main(["estimate", "shell.efm", "new.parquet", "--model", "analogy"]) != 0
    assert "Leave out --model" in capsys.readouterr().err
    assert main(["backtest", "shell.efm"]) != 0
    assert "is a saved model" in capsys.readouterr().err


if __name__ == "__main__":
    for name, fit in FITS.items():
        with quietly():
            fit().save(FIXTURES / f"{name}.efm")
