from pathlib import Path

import polars as pl

import effortframe as ef

FIGURES = ["estimate", "low", "high", "expected"]
OWN_NAMES = {"project_id": "Project ID", "effort": "Hours", "size": "UFP", "start_date": "Begun"}


def same(table, expected, columns=FIGURES):
    return table.select(columns).rows() == expected.select(columns).rows()


def test_the_defaults_give_polars_numbers_to_the_last_digit(run, history, new):
    history.rename(OWN_NAMES).write_csv("own.csv")
    new.drop("project_id").rename({"size": "ufp"}).write_csv("bids.csv")
    result = run(
        "estimate own.csv bids.csv --effort hours --size UFP --start Begun --features UFP,language --id", "Project ID"
    )
    assert same(result.table, ef.estimate(history, new, ["size", "language"]))
    assert result.err == ""


def test_desharnais(run, data):
    projects = ef.read(data / "desharnais.arff")
    projects.head(71).write_csv("past.csv")
    projects.tail(10).drop("Effort").write_csv("next.csv")
    line = "estimate past.csv next.csv --id Project --effort Effort --size PointsAdjust --categorical Language"
    assert run(line, "--features", "PointsAdjust, TeamExp, Language", "--output", "out.parquet").code == 0
    prepared = ef.prepare(projects, id="Project", size="PointsAdjust", categorical="Language")
    expected = ef.estimate(prepared.head(71), prepared.tail(10), ["size", "TeamExp", "Language"])
    assert same(pl.read_parquet("out.parquet"), expected, ["project_id", *FIGURES])


def test_every_repeated_option_reaches_the_model(run, history, new):
    result = run(
        "estimate history.csv new.csv --features size,team_size --features platform --model analogy --level 0.5"
        " --option k=4 --option trim=none --option adjust=none --option impute.k=2 --option impute=knn"
        " --option weights.size=3 --ordinal platform=PC,MR,MF,Multi --budget manager_estimate --quantiles 0.9,0.95"
    )
    model = ef.Analogy(k=4, trim=None, adjust="none", impute={"method": "knn", "k": 2}, weights={"size": 3})
    frames = (ef.prepare(frame, ordinal={"platform": ["PC", "MR", "MF", "Multi"]}) for frame in (history, new))
    expected = ef.estimate(
        *frames, ["size", "team_size", "platform"], model, level=0.5, budget="manager_estimate", quantiles=[0.9, 0.95]
    )
    assert same(result.table, expected, [*FIGURES, "p90", "p95", "p_overrun"])


def test_the_users_own_columns_are_kept(run, history, new):
    new.rename({"manager_estimate": "estimate"}).with_columns(notes=pl.lit("mine")).write_csv("bids.csv")
    result = run("estimate history.csv bids.csv --budget estimate")
    assert result.table["my_estimate"].to_list() == new["manager_estimate"].to_list()
    assert set(result.table["my_notes"]) == {"mine"}
    assert same(result.table, ef.estimate(history, new, budget="manager_estimate"), ["estimate", "p_overrun"])
    assert "'notes' is kept as 'my_notes'" in result.err


def test_another_column_can_be_the_effort(run, history, new):
    expected = ef.estimate(history.with_columns(effort="normalised_effort"), new)
    assert same(run("estimate history.csv new.csv --effort normalised_effort").table, expected)


def test_without_new_the_open_projects_are_estimated(run, history, new):
    lost = history.tail(1).with_columns(project_id=pl.lit("finished, but with no effort"), effort=None)
    pl.concat([history, lost, new], how="diagonal_relaxed").write_csv("all.csv")
    assert same(run("estimate all.csv").table, ef.estimate(history, new), ["project_id", *FIGURES])


def test_the_layout_of_the_history_is_not_applied_to_the_new_projects(run, history, new):
    result = run("estimate history.csv new.csv --footer 2 --text data_quality")
    assert same(result.table, ef.estimate(history.head(-2), new))


def test_a_bad_new_project_is_never_set_aside(run, new):
    new.with_columns(size=pl.Series([10, 0, 30, 40, 50])).write_csv("bids.csv")
    result = run("estimate history.csv bids.csv --invalid drop")
    assert (result.code, result.out) == (1, "")
    assert "In the new projects" in result.err
    assert "P1242" in result.err
    assert "invalid" not in result.err


def test_the_mend_in_an_error_can_be_typed(run, history, new):
    history.with_columns(pl.col("team_size").fill_null(-1)).write_csv("coded.csv")
    line = "estimate coded.csv new.csv --features size,team_size"
    assert "--null-values=-1" in run(line).err
    expected = ef.estimate(history, new, ["size", "team_size"])
    assert same(run(line, "--null-values=-1").table, expected)
    assert same(run(line, "--null-values", "-1,TBD").table, expected)


def test_an_output_never_replaces_an_input(run):
    before = Path("new.csv").read_bytes()
    assert run("estimate history.csv new.csv --output ./new.csv").code == 1
    assert Path("new.csv").read_bytes() == before


def test_names_stay_text(run, new):
    names = ["=1+1", "[red]x", "\x1b[2Jwipe", "<script>", ":smile:"]
    new.with_columns(name=pl.Series(names)).write_csv("bids.csv")
    assert run("estimate history.csv bids.csv").table["name"].to_list() == names
    screen = run("estimate history.csv bids.csv", terminal=True).out
    assert all(name.replace("\x1b", r"\x1b") in screen for name in names)
    assert "\x1b" not in screen
    run("estimate history.csv bids.csv -o out.csv")
    assert pl.read_csv("out.csv")["name"][0] == "'=1+1"
