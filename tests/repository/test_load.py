import hashlib
import json
from datetime import date
from decimal import Decimal

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import effortframe as ef


def frame(**columns):
    return pl.DataFrame(columns)


def counts(load):
    return load.inserted, load.updated, load.unchanged, load.rejected


def test_a_frame_comes_back_as_it_went_in_and_loading_it_again_changes_nothing(path):
    history = ef.datasets.sample(50).reverse()
    with ef.connect(path, write=True) as repo:
        assert counts(repo.load(history)) == (50, 0, 0, 0)
        assert counts(repo.load(history.lazy())) == (0, 0, 50, 0)
        assert_frame_equal(repo.sql("FROM projects"), history)
        assert repo.sql("SELECT count(*), count(DISTINCT source_hash) FROM loads").row(0) == (2, 1)
        assert repo.sql("FROM changes").is_empty()


def test_updates_keep_other_columns_and_log_what_they_replace(repo):
    load = repo.load(
        frame(project_id=[2, 3, 4], Size=[20, 30, 40], effort=[250.5, 300, None], lead=[None, "Zoë", "Al"])
    )
    assert (counts(load), load.new_columns) == ((1, 2, 0, 0), ["lead"])
    assert repo.sql("FROM projects").rows() == [
        (1, 10, 100, 2, None),
        (2, 20, 250.5, 3, None),
        (3, 30, 300, None, "Zoë"),
        (4, 40, None, None, "Al"),
    ]
    assert repo.sql("FROM changes").rows() == [
        (2, "2", "effort", "200.0", "250.5"),
        (2, "3", "effort", None, "300.0"),
        (2, "3", "lead", None, "Zoë"),
    ]


def test_a_gap_replaces_a_value_only_with_a_warning(repo):
    update = frame(project_id=[1], effort=[float("nan")], TEAM=[7])
    repo.load(update, blanks="keep")
    assert repo.sql("FROM projects").row(0) == (1, 10, 100, 7)
    with pytest.warns(ef.DataWarning, match="replaced 1 stored value in 'effort'"):
        repo.load(update)
    assert repo.sql("FROM projects").row(0) == (1, 10, None, 7)


def test_a_file_is_read_with_options_and_logged_without_its_folder(tmp_path):
    file = tmp_path / "export.csv"
    file.write_text("Name;Nr;FP;Hours\na;1.10;10;-1\nb;1.1;20;200\n")
    with ef.connect() as repo:
        repo.load(file, id="nr", size="FP", effort="Hours", null_values=-1, decimal=".")
        repo.load(frame(project_id=["007", "7"], size=[1, 2]))
        assert repo.sql("SELECT project_id, effort FROM projects").rows()[:3] == [
            ("1.10", None),
            ("1.1", 200),
            ("007", None),
        ]
        logged = repo.sql("SELECT source, source_hash FROM loads").row(0)
    assert logged == ("export.csv", hashlib.sha256(file.read_bytes()).hexdigest())


def test_text_ids_join_whole_numbers(repo):
    with pytest.warns(ef.DataWarning, match="'001' beside '1'"):
        assert counts(repo.load(frame(project_id=["1", "001"], size=[11, 5]))) == (1, 1, 0, 0)
    assert repo.sql("SELECT project_id, size FROM projects").rows() == [("1", 11), ("2", 20), ("3", 30), ("001", 5)]


@pytest.mark.parametrize("others", ["2.1,6,A,x\n3.1,7,B,y\n", "1.10,6,A,x\n1.1,7,B,y\n"])
def test_part_of_a_file_loads_as_the_whole_did(tmp_path, others):
    file, part = tmp_path / "export.csv", "project_id,size,centre,signed\n2.0,5,1.10,TRUE\n"
    with ef.connect() as repo:
        file.write_text(part + others)
        repo.load(file, text=["centre"])
        file.write_text(part)
        assert counts(repo.load(file)) == (0, 0, 1, 0)
        assert repo.sql("FROM projects").row(0) == ("2.0", 5, "1.10", "TRUE", None)


def test_whole_ids_saved_as_decimals_find_their_projects(repo, tmp_path):
    repo.load(frame(project_id=["A"], size=[5]))
    (tmp_path / "export.csv").write_text("project_id,size\n1.0,11\n2.0,20\n")
    assert counts(repo.load(tmp_path / "export.csv")) == (0, 1, 1, 0)


def test_naming_the_id_late_does_not_double_the_history():
    export = frame(Ref=["A", "B"], size=[10, 20])
    with ef.connect() as repo:
        with pytest.warns(ef.DataWarning, match="give id="):
            repo.load(export)
        with pytest.raises(ef.DataError, match="repeat 2 projects") as refusal:
            repo.load(export, id="ref")
        repo.sql(str(refusal.value).split("run: ")[1].removesuffix("."))
        assert counts(repo.load(export, id="ref")) == (0, 0, 2, 0)


def test_rows_without_ids_are_never_merged_by_position():
    first = frame(size=[10, 20], effort=[100, 200])
    with ef.connect() as repo:
        with pytest.warns(ef.DataWarning, match="no `project_id`"):
            repo.load(first)
        assert counts(repo.load(first)) == (0, 0, 2, 0)
        with pytest.raises(ef.DataError, match="id="):
            repo.load(first.reverse())
        assert counts(repo.load(frame(project_id=[0, 1], size=[1, 2]))) == (2, 0, 0, 0)


def test_rejected_rows_are_kept_with_their_reasons(repo):
    with pytest.warns(ef.DataWarning, match="Set aside 3 of 4"):
        load = repo.load(frame(project_id=[4, 5, 4, None], size=[1, -2, 1, 3]), invalid="drop")
    assert counts(load) == (1, 0, 0, 3)
    rows = repo.sql("FROM rejected_rows").rows()
    assert [row[:4] for row in rows] == [
        (2, 2, "5", "size must be a positive, finite number"),
        (2, 3, "4", "project_id must be present and unique"),
        (2, 4, None, "project_id must be present and unique"),
    ]
    assert json.loads(rows[0][4]) == {"project_id": 5, "size": -2}


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        (frame(project_id=[1, 9], size=[5, 0]), {}, r"size must be a positive.*project 9"),
        (frame(project_id=[1], fresh=[1], team=["many"]), {}, "'team' is stored as BIGINT"),
        (frame(project_id=[1], lead=["a"], Lead=["b"]), {}, "ignores case"),
        (frame(project_id=[1]), {"siz": "x"}, "Did you mean 'size'"),
        (frame(project_id=[1]), {"blanks": "kep"}, "Did you mean 'keep'"),
        ([1, 2], {}, "Polars DataFrame"),
        ("absent.csv", {}, "no such file"),
    ],
)
def test_a_refused_load_changes_nothing(repo, contents, source, options, message):
    before = contents(repo)
    with pytest.raises(ef.DataError, match=message):
        repo.load(source, **options)
    assert contents(repo) == before


@pytest.mark.parametrize("blanks", ["overwrite", "keep"])
def test_a_finish_is_checked_against_the_stored_start(repo, blanks):
    repo.load(frame(project_id=[1], start_date=[date(2024, 5, 1)]))
    with pytest.raises(ef.DataError, match="must not be before start_date"):
        repo.load(frame(project_id=[1], finish_date=["2024-01-01"]), blanks=blanks)
    repo.load(frame(project_id=[1], finish_date=["2024-06-01"]), blanks=blanks)
    assert repo.sql("SELECT finish_date - start_date FROM projects").item(0, 0) == 31


def test_types_widen_and_an_empty_column_takes_any(repo):
    repo.load(frame(project_id=[1], later=[None], kind=pl.Series(["a"], dtype=pl.Enum(["a"])), tags=[["x"]]))
    repo.load(frame(project_id=[2], later=[1.5], kind=[7], team=[2.5], tags=[["y"]]))
    assert repo.sql("SELECT later, kind, team, tags FROM projects ORDER BY project_id").rows()[:2] == [
        (None, "a", 2.0, ["x"]),
        (1.5, "7", 2.5, ["y"]),
    ]


def test_a_missing_size_is_reported(repo):
    with pytest.warns(ef.DataWarning, match="no size"):
        repo.load(frame(project_id=[9], UFP=[1]))


def test_a_repository_needs_no_size():
    with ef.connect() as repo:
        for n in (1, 2):
            assert repo.load(frame(project_id=[n], effort=[5])).inserted == 1
        assert repo.sql("FROM quality_projects").columns == ["project_id", "effort"]
        assert repo.sql("FROM productivity_percentiles").is_empty()


def test_names_and_values_stay_text(repo):
    names = ['a"b', "it's", "x); DROP TABLE projects; --", "Größe $x ?", "^a.*$", "stored", "missing", "column_name"]
    for value in ("'; DELETE FROM projects; --", 'é"'):
        repo.load(frame(project_id=[1], **dict.fromkeys(names, value)))
        assert repo.sql("FROM quality_projects").row(0)[4:] == (value,) * len(names)
    assert repo.sql("SELECT column_name FROM missing_values").to_series().to_list()[4:] == names


def test_a_file_takes_the_stored_spelling_of_a_category(tmp_path):
    january, february = tmp_path / "january.csv", tmp_path / "february.csv"
    january.write_text("project_id,size,language,name\n1,5,Java,Portal\n2,6,Java,Shop\n")
    february.write_text("project_id,size,Language,name\n3,7,JAVA,portal\n")
    with ef.connect() as repo:
        repo.load(january)
        repo.load(february)
        assert counts(repo.load(february)) == (0, 0, 1, 0)
        assert repo.sql("SELECT language, name FROM projects").row(2) == ("Java", "portal")
        january.write_text("project_id,language\n1,JAVA\n2,JAVA\n3,JAVA\n")
        assert counts(repo.load(january)) == (0, 3, 0, 0)


def test_stored_ranks_keep_their_meaning(contents):
    first, later = frame(project_id=[1, 2], size=5, risk=["low", "high"]), frame(project_id=[3], size=5, risk="mid")
    three = {"risk": ["low", "mid", "high"]}
    with ef.connect() as repo:
        repo.load(first, ordinal={"Risk": ["Low", "High"]})
        before = contents(repo)
        with pytest.raises(ef.DataError, match=r"stored as ranks of \['low', 'high'\]"):
            repo.load(later, ordinal=three)
        assert contents(repo) == before
        repo.load(pl.concat([first, later]), ordinal=three)
        repo.load(later.with_columns(pl.col("risk").cast(pl.Enum([*three["risk"], "dire"]))), ordinal="risk")
        assert repo.sql("SELECT risk FROM projects").to_series().to_list() == [1, 3, 2]


def test_an_effort_under_a_new_header_is_pointed_out(repo):
    with pytest.warns(ef.DataWarning, match="count as unfinished.*'Hours'"):
        repo.load(frame(project_id=[9], size=[5], Hours=[40]))


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    "values", [(2**53 + 1, 2.0), (2**53 + 1, 0.5), (2**63 + 1, -1), (Decimal("0.12345678901234567"), 1)]
)
def test_widening_changes_no_value(values, order):
    with ef.connect() as repo:
        for n, value in list(enumerate(values))[::order]:
            repo.load(frame(project_id=[n], code=[value]))
        assert tuple(repo.sql("SELECT code FROM projects ORDER BY project_id").to_series()) == values


def test_values_that_no_type_holds_are_refused(repo):
    repo.load(frame(project_id=[1], team=[2**53 + 1]))
    with pytest.raises(ef.DataError, match="No type holds both"):
        repo.load(frame(project_id=[2], team=[1e-30]))


@pytest.mark.parametrize(
    ("name", "options"), [("Fix Version/s", {}), ("release", {}), ("platform", {"categorical": "platform"})]
)
def test_versions_stay_apart_across_files(tmp_path, name, options):
    versions, file = ["1.1", "1.10", "2.0", "2.0"], tmp_path / "export.csv"
    with ef.connect() as repo:
        for rows in ([0], [1, 2], [3]):
            file.write_text(f"project_id,{name}\n" + "".join(f"{row},{versions[row]}\n" for row in rows))
            repo.load(file, **options)
        assert repo.sql("FROM projects")[name].to_list() == versions


@pytest.mark.filterwarnings("ignore:Gaps in this load")
def test_a_removed_label_goes_but_a_numbered_column_stays(tmp_path):
    file = tmp_path / "export.csv"
    with ef.connect() as repo:
        file.write_text("project_id,Labels,Labels,Labels,phase,phase_2\n1,a,b,c,x,y\n2,a,b,,x,y\n")
        repo.load(file)
        file.write_text("project_id,Labels,phase\n1,b,z\n")
        repo.load(file)
        assert repo.sql("SELECT * EXCLUDE effort FROM projects").rows() == [
            (1, "b", None, None, "z", "y"),
            (2, "a", "b", None, "x", "y"),
        ]


def test_lists_are_replaced_whole_and_widen(repo):
    repo.load(frame(project_id=[1, 2], labels=["a", None], sprints=[[11, 12], [12]]))
    assert counts(repo.load(frame(project_id=[2], labels=[["b", "c"]], sprints=[[]]))) == (0, 1, 0, 0)
    assert counts(repo.load(frame(project_id=[1, 3], labels=["a", "d"], sprints=[["11", "12"], ["May"]]))) == (
        0,
        1,
        1,
        0,
    )
    assert repo.sql("SELECT labels, sprints FROM projects ORDER BY project_id").rows() == [
        (["a"], ["11", "12"]),
        (["b", "c"], []),
        (["d"], ["May"]),
    ]


def test_several_files_are_one_load(tmp_path):
    files = [tmp_path / "a.csv", tmp_path / "b.csv"]
    files[0].write_text("project_id,effort\n1,5\n")
    files[1].write_text("project_id,effort,team\n2,6,x\n")
    with ef.connect() as repo:
        assert repo.load(files).source == "a.csv, b.csv"
        assert repo.sql("FROM projects").rows() == [(1, 5, None), (2, 6, "x")]


@pytest.mark.parametrize("emptied", [False, True])
def test_the_users_own_columns_and_indexes_stay(repo, emptied):
    repo.sql("ALTER TABLE projects ADD mine VARCHAR DEFAULT 'x'; CREATE UNIQUE INDEX ids ON projects (project_id)")
    if emptied:
        repo.sql("DELETE FROM projects")
    repo.load(frame(project_id=["1", "A"], size=[1.5, 2], team=[0.5, 1]))
    assert repo.sql("SELECT size, mine FROM projects WHERE project_id IN ('1', 'A') ORDER BY 1").rows() == [
        (1.5, "x"),
        (2, "x"),
    ]
    with pytest.raises(ef.DataError, match="Duplicate key"):
        repo.sql("INSERT INTO projects (project_id) VALUES ('A')")


def test_an_id_stored_twice_counts_once(repo):
    repo.sql("INSERT INTO projects FROM projects")
    assert counts(repo.load(frame(project_id=[1, 2], size=[11, 20]))) == (0, 1, 1, 0)


def test_a_key_and_comments_outlive_widening():
    with ef.connect() as repo:
        repo.sql("ALTER TABLE projects ADD PRIMARY KEY (project_id); COMMENT ON COLUMN projects.size IS 'it''s FP'")
        repo.load(frame(project_id=[1], size=[5]))
        repo.load(frame(project_id=["1", "A"], size=[5.5, 6]))
        assert repo.sql("SELECT project_id, size FROM projects").rows() == [("1", 5.5), ("A", 6)]
        assert repo.sql("SELECT comment FROM duckdb_columns() WHERE comment NOT NULL").item() == "it's FP"
        with pytest.raises(ef.DataError, match="primary key"):
            repo.sql("INSERT INTO projects FROM projects")


def test_unfinished_rows_are_counted_by_what_is_stored_too():
    day = date(2024, 1, 1)
    running = frame(project_id=[3, 4], effort=5, start_date=day, status=["open", "done"])
    with ef.connect() as repo:
        with pytest.warns(ef.DataWarning, match="unfinished.* 1 project,.*finished"):
            repo.load(frame(project_id=[1, 2], effort=5, start_date=day, finish_date=[day, None]))
        with pytest.warns(ef.DataWarning, match="unfinished.* 2 projects") as caught:
            repo.load(running)
        assert len(caught) == 1
        repo.load(running, finished=pl.col("status") == "done")
        assert repo.sql("SELECT list(finished ORDER BY project_id) FROM project_outcomes").row(0) == (
            [True, False, False, True],
        )


def test_a_header_with_other_separators_is_the_stored_column(repo):
    repo.load(frame(project_id=[1], team_size=[4]))
    assert repo.load(frame(project_id=[2], **{"Team Size": [5]})).new_columns == []
    assert repo.sql("SELECT sum(team_size) FROM projects").item() == 9


def test_ids_never_become_doubles(repo):
    assert counts(repo.load(frame(project_id=pl.Series([1, 2**70], dtype=pl.Int128), size=10))) == (1, 0, 1, 0)
    assert repo.sql("SELECT project_id FROM projects").to_series().to_list() == ["1", "2", "3", str(2**70)]
