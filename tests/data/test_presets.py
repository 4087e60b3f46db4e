import itertools
from datetime import datetime

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import effortframe as ef
from effortframe.data import presets
from effortframe.io.write import encoded, save

HEAD = (
    "Summary,Issue key,Issue id,Parent id,Issue Type,Status,Resolution,Created,Updated,Resolved,Component/s,"
    "Component/s,Labels,Original Estimate,Time Spent,Σ Time Spent,Custom field (Story Points),Reporter\n"
)
DAYS = "02/Jan/24 9:00 AM,20/Jan/24 9:00 AM"
END = "19/Jan/24 4:30 PM"
SERVER = (
    HEAD
    + f"""Log in,A-1,1,,Story,Closed,Fixed,{DAYS},{END},web,api,2024,0,5400,12600,3,bo
Form,A-2,2,1,Sub-task,Closed,Fixed,{DAYS},{END},web,,,3600,7200,7200,,bo
Again,A-3,3,,Bug,Closed,Duplicate,{DAYS},{END},,,,,600,600,1,bo
No,A-4,4,,Bug,Closed,Won\u2019t Fix,{DAYS},{END},,,,,,,,bo
Running,A-5,5,,Task,In Progress,,{DAYS},,,,,,1800,1800,5,bo
Back,A-6,6,,Bug,Reopened,Fixed,{DAYS},{END},,,,,3600,3600,,bo
Shell,A-7,7,,Story,Open,,{DAYS},,,,,,,,,bo
Inside,A-8,8,7,Sub-task,Open,,{DAYS},,,,,,0,0,,bo
"""
)
CLOUD = """Summary,Issue key,Issue id,Issue Type,Status,Resolution,Created,Updated,Resolved,Components,Sprint,Sprint,\
Original estimate,Time Spent,Custom field (Story Points),Custom field (Story point estimate),Parent,Status Category
Running,A-5,5,Task,Shipped,,02/Jan/24 9:00 AM,25/Jan/24 9:00 AM,,db,S 1,S 2,,9000,,8.0,9,Done
Shell,A-7,7,Story,Closed,Won't Do,02/Jan/24 9:00 AM,25/Jan/24 9:00 AM,25/Jan/24 9:00 AM,,,,,,,,,Done
Launch,A-9,9,Epic,Building,,02/Jan/24 9:00 AM,25/Jan/24 9:00 AM,,,,,,,,,,In Progress
Stale,A-1,1,Story,Open,,02/Jan/24 9:00 AM,03/Jan/24 9:00 AM,,,,,,60,,,,To Do
"""


@pytest.fixture
def prepared(tmp_path):
    def prepare(*contents, preset="jira", **options):
        files = [tmp_path / f"{number}.csv" for number in range(len(contents))]
        for file, content in zip(files, contents, strict=True):
            file.write_text(content, encoding="utf-8")
        return ef.read(files).effort.prepare(preset=preset, **options)

    return prepare


def by_key(tickets, *columns):
    return {key: tuple(rest) for key, *rest in tickets.select("project_id", *columns).rows()}


def test_names_units_and_lists(prepared):
    first = prepared(SERVER).row(0, named=True)
    expected = {
        "project_id": "A-1",
        "summary": "Log in",
        "issue_type": "Story",
        "project": "A",
        "Reporter": "bo",
        "effort": 1.5,
        "original_estimate": None,
        "story_points": 3,
        "Σ Time Spent": 3.5,
        "description": None,
        "components": ["web", "api"],
        "labels": ["2024"],
        "sprints": [],
        "Status": "Closed",
        "start_date": datetime(2024, 1, 2, 9),
        "finish_date": datetime(2024, 1, 19, 16, 30),
    }
    assert {name: first[name] for name in expected} == expected


def test_history_backlog_and_neither(prepared):
    tickets = prepared(SERVER)
    assert by_key(tickets.filter("finished"), "effort") == {"A-1": (1.5,), "A-2": (2,)}
    backlog = by_key(tickets.filter(~pl.col("finished")), "effort", "finish_date")
    assert backlog == {"A-5": (0.5, None), "A-6": (1, None), "A-8": (None, None)}
    neither = by_key(tickets.filter(pl.col("finished").is_null()), "effort")
    assert neither == {"A-3": (None,), "A-4": (None,), "A-7": (None,)}


def test_the_latest_update_wins(prepared):
    found = by_key(prepared(SERVER, CLOUD), "finished", "effort", "story_points", "sprints", "components")
    assert len(found) == 9
    assert found["A-1"] == (True, 1.5, 3, [], ["web", "api"])
    assert found["A-5"] == (True, 2.5, 8, ["S 1", "S 2"], ["db"])
    assert found["A-7"][0] is found["A-9"][0] is None


def test_night_by_night_is_the_same_as_all_at_once(prepared):
    lines = SERVER.splitlines(keepends=True)
    exports = ["".join(lines[:-1]), HEAD + "".join(lines[-1:] + lines[1:3]), CLOUD]
    together = prepared(*exports).sort("project_id")
    for nights in itertools.permutations(map(prepared, exports)):
        stored = presets.merged([presets.merged(nights[:2], "jira"), nights[2]], "jira")
        assert_frame_equal(stored.sort("project_id"), together, check_column_order=False)


@pytest.mark.parametrize("options", [{}, {"effort": "story_points"}, {"size": "Original Estimate"}])
def test_preparing_twice_is_harmless(prepared, tmp_path, options):
    once = prepared(SERVER, CLOUD, **options)
    assert_frame_equal(once.effort.prepare(preset="jira", **options), once)
    assert_frame_equal(once.effort.prepare(preset="jira"), once)
    save(encoded({"tickets": once}, tmp_path / "saved.csv"))
    columns = ["effort", "finished", "components", "sprints", "original_estimate"]
    assert by_key(ef.read(tmp_path / "saved.csv").effort.prepare(preset="jira"), *columns) == by_key(once, *columns)


def test_points_as_the_effort_are_never_effort_so_far(prepared):
    tickets = prepared(SERVER, effort="story_points", size="original_estimate")
    found = by_key(tickets, "effort", "story_points", "time_spent", "size")
    assert [found[key] for key in ("A-1", "A-2", "A-5")] == [
        (3, 3, 1.5, None),
        (None, None, 2, 1),
        (None, 5, 0.5, None),
    ]
    assert tickets.filter(~pl.col("finished"))["project_id"].to_list() == ["A-5", "A-6", "A-7"]  # the story, not A-8
    jira = presets.preset_for("jira")
    assert (jira.unit_in(tickets), jira.unit_in(prepared(SERVER))) == ("story points", "hours")


def test_a_team_that_logs_no_time_is_told_about_points(prepared):
    with pytest.warns(ef.DataWarning, match='effort="story_points"'):
        prepared("Issue key,Status,Story Points\n" + "".join(f"A-{number},Done,3\n" for number in range(10)))


def test_a_total_is_not_counted_again_with_its_parts(prepared):
    assert prepared(SERVER, effort="Σ Time Spent").filter("finished")["effort"].to_list() == [3.5]


def test_the_users_own_rule_for_finished(prepared):
    tickets = prepared(SERVER, finished=pl.col("Status").is_in(["Closed", "Reopened"]))
    assert tickets.filter("finished")["project_id"].to_list() == ["A-1", "A-2", "A-6"]


def test_german_headers_and_written_durations(prepared):
    export = (
        "Zusammenfassung;Vorgangsschlüssel;Status;Lösung;Erstellt;Erledigt;Benötigte Zeit\n"
        "Eins;B-1;Fertig;Fertig;02/Mär/24 9:00 AM;02/Mai/24 9:00 AM;1d 2h\n"
        "Zwei;B-2;Fertig;Duplikat;02/Mär/24 9:00 AM;02/Okt/24 9:00 AM;5m\n"
    )
    assert prepared(export, hours_per_day=7).select("finished", "effort").rows() == [(True, 9), (None, None)]


def test_a_ticket_that_ended_before_it_was_moved_here(prepared):
    with pytest.warns(ef.DataWarning, match="1 ticket ended before"):
        assert prepared(SERVER.replace("02/Jan", "22/Jan", 1))["start_date"][0] is None


def test_a_backlog_of_a_few_fields_and_no_key(prepared):
    assert prepared("Issue key,Summary\nA-1,Log in\n").select("finished", "effort").rows() == [(False, None)]
    with pytest.raises(ef.DataError, match="no column for the ticket's key"):
        prepared("Summary,Time Spent\nLog in,60\n")


def test_an_empty_frame_has_the_same_columns(prepared, tmp_path):
    full = prepared(SERVER)
    assert ef.read(tmp_path / "0.csv").clear().effort.prepare(preset="jira").schema == full.schema


def test_linear(prepared):
    export = """\
ID,Team,Title,Status,Estimate,Project ID,Labels,Cycle Number,Created,Updated,Completed,Canceled,Parent issue
E-1,Eng,One,Done,3,p1,"Bug, API",1,2024-05-14,2024-05-23,2024-05-23,,
E-2,Eng,Two,Parked,2,p1,,1,2024-05-14,2024-05-23,,2024-05-23,
E-3,Eng,Three,Todo,5,p1,,1,2024-05-14,2024-05-23,,,E-1
"""
    assert presets.recognised(export.partition("\n")[0].split(",")) == "linear"
    found = prepared(export, preset="linear").select("project_id", "finished", "effort", "labels").rows()
    assert found == [("E-1", True, 3, ["Bug", "API"]), ("E-2", None, None, []), ("E-3", False, None, [])]


def test_azure_devops(prepared):
    export = """\
ID,Work Item Type,Title 1,Title 2,State,Reason,Tags,Effort,Completed Work,Parent,Created Date,Closed Date
1,Product Backlog Item,Log in,,Done,Work finished,,8,,,1/13/2024 9:00:00 AM,1/20/2024 9:00:00 AM
2,Task,,Form,Done,Work finished,web; ux,,6.5,1,1/13/2024 9:00:00 AM,1/20/2024 9:00:00 AM
3,Bug,Again,,Closed,Duplicate,,,1,,1/13/2024 9:00:00 AM,1/20/2024 9:00:00 AM
4,Bug,Soon,,Active,Approved,,,,,1/13/2024 9:00:00 AM,
"""
    assert presets.recognised(export.partition("\n")[0].split(",")) == "azure-devops"
    assert prepared(export, preset="azure-devops").select(
        "summary", "finished", "effort", "story_points", "labels"
    ).rows() == [
        ("Log in", None, None, 8, []),
        ("Form", True, 6.5, None, ["web", "ux"]),
        ("Again", None, None, None, []),
        ("Soon", False, None, None, []),
    ]


def test_a_preset_of_ones_own(prepared, tmp_path):
    (file := tmp_path / "own.toml").write_text(
        '[columns]\nproject_id = "Nr"\ntime_spent = "Minutes"\n'
        '[tickets]\nminutes = "time_spent"\nstatus = "Stage"\ndone = "Live"'
    )
    tickets = prepared("Nr,Stage,Minutes\n1,Live,90\n2,Idea,\n", preset=file)
    assert tickets.select("project_id", "finished", "effort").rows() == [(1, True, 1.5), (2, False, None)]
    renamed = prepared("Nr,FP,Note\n1,90,java\n", preset={"columns": {"project_id": "Nr", "size": ["UFP", "FP"]}})
    assert renamed.columns == ["project_id", "size", "Note"]
    stricter = prepared(SERVER, preset={"extends": "jira", "tickets": {"dropped": "Fixed"}})
    assert stricter.filter("finished").is_empty()


@pytest.mark.parametrize(
    ("preset", "cause"),
    [
        ("jirra", "Did you mean 'jira'"),
        ("none.toml", "Cannot read the preset"),
        ({"colums": {}}, "Did you mean 'columns'"),
        ({"columns": {"size": 3}}, "takes a name or a list"),
        ({"tickets": []}, "takes a mapping"),
        ({"extends": "trello"}, "preset to extend"),
        (3, "no preset"),
    ],
)
def test_faulty_presets(preset, cause):
    with pytest.raises(ef.DataError, match=cause):
        ef.prepare(pl.DataFrame({"size": [1]}), preset=preset)


def test_the_spring_exports(data):
    export = ef.read([data / "jira/spring-1.csv", data / "jira/spring-2.csv"])
    jira = presets.preset_for(presets.recognised(export))
    tickets = export.effort.prepare(preset="jira")
    assert tickets["time_spent"].sum() == pytest.approx(2770.47 + 4157.75, abs=0.01)
    assert (tickets.height, tickets["finished"].sum(), tickets["finished"].null_count()) == (1805, 1760, 45)
    assert {"summary", "components", "original_estimate"} <= set(jira.features_in(tickets))
    assert not {"story_points", *jira.hindsight_in(tickets)} & set(jira.features_in(tickets))
    assert {"Work Ratio", "Remaining Estimate", "Σ Time Spent", "Status", "Updated"} <= set(jira.hindsight_in(tickets))
    assert len({name.lower() for name in tickets.columns}) == tickets.width


def test_jira_cloud_has_epics_as_parents_and_may_set_no_resolution(tmp_path):
    (tmp_path / "cloud.csv").write_text("""\
Summary,Issue key,Issue id,Issue Type,Status,Resolved,Time Spent,Parent,Parent key,Status Category,\
Status Category Changed
Shop,A-1,101,Epic,Building,,,,,In Progress,15/Jan/24 9:00 AM
Cart,A-2,102,Story,Shipped,,3600,101,A-1,Done,19/Jan/24 9:00 AM
Icon,A-3,103,Subtask,Shipped,17/Jan/24 9:00 AM,1800,102,A-2,Done,18/Jan/24 9:00 AM
Pay,A-4,104,Story,Building,,,101,A-1,In Progress,20/Jan/24 9:00 AM
""")
    tickets = ef.prepare(ef.read(tmp_path / "cloud.csv"), preset="jira")
    assert tickets.select("epic", "finished", pl.col("finish_date").dt.day()).rows() == [
        (None, None, None),
        ("A-1", True, 19),
        ("A-1", True, 17),
        ("A-1", False, None),
    ]
    assert_frame_equal(ef.prepare(tickets, preset="jira"), tickets)


@pytest.mark.parametrize(
    "export",
    [
        """Résumé,Clé de ticket,État,Résolution,Création,Résolue,Temps consacré,Estimation d'origine
Un,A-1,Terminé(e),,14/févr./24 9:00 AM,16/août/24 4:30 PM,5400,7200
Deux,A-2,Terminé(e),Doublon,14/févr./24 9:00 AM,16/août/24 4:30 PM,600,
Trois,A-3,À faire,,14/févr./24 9:00 AM,,,
""",
        """Resumen,Clave de incidencia,Estado,Resolución,Creada,Resuelta,Tiempo Trabajado,Estimación original
Uno,A-1,Finalizada,Listo,14/ene/24 9:00 AM,16/ago/24 4:30 PM,5400,7200
Dos,A-2,Finalizada,Duplicado,14/ene/24 9:00 AM,16/ago/24 4:30 PM,600,
Tres,A-3,Tareas por hacer,,14/ene/24 9:00 AM,,,
""",
    ],
    ids=["French", "Spanish"],
)
def test_jira_in_other_languages(tmp_path, export):
    (tmp_path / "export.csv").write_text(export, encoding="utf-8")
    frame = ef.read(tmp_path / "export.csv")
    tickets = ef.prepare(frame, preset=presets.recognised(frame))
    assert tickets["finished"].to_list() == [True, None, False]
    assert tickets.select("effort", "original_estimate", "finish_date").row(0) == (
        1.5,
        2,
        datetime(2024, 8, 16, 16, 30),
    )


def test_a_tickets_own_words_may_be_anything(tmp_path):
    (tmp_path / "export.csv").write_text("""\
Summary,Issue key,Status,Description,Labels,Components,Time Spent
Fix,A-1,Done,404,1.10,web;api,3600
Slow,A-2,Done,500,1.1,web,7200
Exported by mistake,A-3,Open,See the log,,,
""")
    tickets = ef.prepare(ef.read(tmp_path / "export.csv"), preset="jira")
    assert tickets.select("description", "labels", "components").rows() == [
        ("404", ["1.10"], ["web", "api"]),
        ("500", ["1.1"], ["web"]),
        ("See the log", [], []),
    ]
