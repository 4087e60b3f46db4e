"""The commands. Each imports what it needs as it runs, so that `--help` stays quick."""

# ruff: noqa: B006, B008 - cyclopts reads the defaults from the signatures, and nothing changes them.

import re
import sys
from collections.abc import Sequence
from dataclasses import asdict
from functools import cache, partial
from pathlib import Path
from typing import Annotated, Literal

import polars as pl
from cyclopts import App, Group, Parameter

from effortframe.cli.terminal import Exit, brief, deliver, ending_at_ctrl_c, pipe, piped_in, say
from effortframe.errors import DataError, Option, counted, listing, quietly
from effortframe.io.write import FORMATS, check_outputs, save
from effortframe.spelling import for_shell
from effortframe.verbs import VERBS
from effortframe.workflow.options import Backtesting, Estimating, Names, Paths, Reading, Reporting, Switch, changed

app = App(
    name="effortframe",
    help="Estimate software effort from a history of past projects.\n\n"
    "Results go to standard output, as a table on a terminal and as CSV in a pipe.",
    help_format="plaintext",
    result_action="return_value",
    suppress_keyboard_interrupt=False,
    group_commands=Group("Commands", sort_key=0),
    group_parameters=Group("Options", sort_key=-1),
    group_arguments=Group("Arguments", sort_key=-2),
)
replicate = App(name="replicate", help="Repeat a paper's experiment, beside its published figures.", sort_key=7)
app.command(replicate)

Output = Annotated[
    Path | None, Parameter(alias="-o", metavar="FILE", help="Write a .csv, .xlsx, .parquet or .json file instead.")
]
_SEVERAL = Parameter(metavar="FILE", negative=(), show_default=False, consume_multiple=False)
Also = Annotated[
    tuple[Path, ...],
    _SEVERAL,
    Parameter(help="A further part of the history. Repeat it, or quote a pattern: 'a-*.csv'."),
]
Files = Annotated[tuple[Path, ...], Parameter(negative=())]
NOTHING_TO_ESTIMATE = "There is nothing to estimate: no unfinished or new project was found."
FLATTENED = Parameter(name="*")


@cache
def flags_of(command: str) -> frozenset[str]:
    return frozenset(name for argument in app[command].assemble_argument_collection() for name in argument.names)


def guarded(output: Path | None, *paths: Path | str | Sequence[Path] | None) -> list[Path]:
    """The inputs that were given. A bad output is refused before the work, not after it."""
    from effortframe.workflow.sources import files_of

    check_outputs([output] if output else [], inputs := files_of(*paths))
    return inputs


@app.command(sort_key=0, usage="effortframe estimate HISTORY [NEW] [OPTIONS]")
def estimate(
    history: Path,
    new: Path | None = None,
    /,
    *,
    also: Also = (),
    output: Output = None,
    options: Annotated[Estimating, FLATTENED] = Estimating(),
) -> None:
    """Estimate new projects, each with a range.

    Args:
        history: The past projects: a file or a repository.
        new: The projects to estimate. By default, those of HISTORY that are not finished.
    """
    from effortframe.workflow.job import job_from

    inputs = guarded(output, history, also, new, options.others)
    work = job_from([history, *also], options, new)
    if not work.new.height:
        say(NOTHING_TO_ESTIMATE)
    estimates = work.estimates(options)
    if options.record and estimates.height:
        work.record(estimates)
        say(f"Recorded {counted(estimates.height, 'estimate')} in {history}.")
    on_screen = output is None and sys.stdout.isatty()
    deliver(brief(estimates, work.new, work.features) if on_screen else {"estimates": estimates}, output, inputs)


@app.command(sort_key=1)
def profile(
    history: Files,
    /,
    *,
    features: Names = (),
    output: Output = None,
    options: Annotated[Reading, FLATTENED] = Reading(),
) -> None:
    """Describe a history's columns and gaps.

    Args:
        history: The past projects: one or more files, or a repository.
        features: The columns to describe. By default, all of them.
    """
    from effortframe.workflow.profile import profile

    inputs = guarded(output, history)
    tables, sentences = profile(history, features, options)
    deliver(tables, output, inputs)
    say("\n".join(sentence.worded(partial(for_shell, flags=flags_of("profile"))) for sentence in sentences))


@app.command(sort_key=2)
def backtest(
    history: Files, /, *, output: Output = None, options: Annotated[Backtesting, FLATTENED] = Backtesting()
) -> None:
    """Score a model on past projects, against baselines.

    Args:
        history: The past projects: one or more files, or a repository.
    """
    from effortframe.workflow.baselines import against_baselines
    from effortframe.workflow.job import job_from

    inputs = guarded(output, history, options.others)
    work = job_from(history, options)
    tables = against_baselines(work, work.history, options, options.quantiles)
    if output is None:
        del tables["backtest"]
    deliver(tables, output, inputs)


@app.command(sort_key=3)
def report(
    source: Files,
    /,
    *,
    new: Annotated[tuple[Path, ...], _SEVERAL] = (),
    output: Annotated[tuple[Path, ...], _SEVERAL, Parameter(alias="-o")] = (),
    options: Annotated[Reporting, FLATTENED] = Reporting(),
) -> Exit:
    """Write an HTML report, from a history or from a TOML file.

    The exit code is 3 if the report was written, but accuracy or data quality did not meet a threshold.

    Args:
        source: The past projects: one or more files, or a repository. Or the settings, which `init` drafts.
        new: The projects to estimate. By default, those of the history that are not finished.
        output: A .html, .xlsx, .csv, .parquet or .json file; repeat it for each. By default, report.html.
    """
    from effortframe.reporting import run

    is_config = any(path.suffix.lower() == ".toml" for path in source)
    if is_config and len(source) > 1:
        raise DataError("Name either one .toml file, or the files of the history.")
    outputs = {"output": output or "report.html"} if output or not is_config else {}
    result = run.report(source[0] if is_config else source, new or None, **outputs, **changed(options))
    say(f"Wrote {', '.join(map(str, result.files))}.")
    for breach in result.breaches:
        say(f"Threshold not met: {breach}")
    return Exit.BELOW_THRESHOLD if result.breaches else Exit.DONE


@app.command(sort_key=4, usage="effortframe init HISTORY [NEW] [OPTIONS]")
def init(
    history: Path,
    new: Path | None = None,
    /,
    *,
    also: Also = (),
    output: Annotated[Path | None, Parameter(alias="-o", metavar="FILE")] = None,
    options: Annotated[Reading, FLATTENED] = Reading(),
) -> None:
    """Draft a report's TOML from a history's columns.

    Args:
        history: The past projects: a file or a repository.
        new: The projects to estimate.
        output: Write the draft to a new .toml file instead.
    """
    from effortframe.workflow.draft import draft

    if output is None:
        return pipe(draft([history, *also], new, options, Path()))
    check_outputs([output], [], [".toml"])
    if output.exists():
        raise DataError(f"{output} exists already. Remove it, or choose another name.")
    save({output: draft([history, *also], new, options, output.parent).encode()})
    say(f"Wrote {output}. Check its guesses, then run `effortframe report {output}`.")


@app.command(sort_key=5)
def load(
    repository: Path,
    files: Files,
    /,
    *,
    blanks: Literal["overwrite", "keep"] = "overwrite",
    options: Annotated[Reading, FLATTENED] = Reading(),
) -> None:
    """Insert or update a file's projects in a repository.

    Args:
        repository: The DuckDB file. It is created if it is missing.
        files: The projects, in one or more files.
        blanks: Whether a gap in the file replaces a stored value, or keeps it.
    """
    from effortframe.repository.detection import repository_at
    from effortframe.repository.store import connect
    from effortframe.workflow.sources import finished_by, recognising

    paths = guarded(None, files)
    if not all(path.is_file() and not repository_at(path) for path in paths) or repository.suffix.lower() in FORMATS:
        raise DataError(
            f"Cannot load {listing(paths)} into {repository}. Name the repository first, then a file that exists."
        )
    with paths[0].open("rb") as file:  # recognising an export takes a second reading, which others can be spared
        is_described = options.preset or options.id or b"project_id" in file.readline(1 << 16)
    with quietly():
        given = changed(options if is_described else recognising(paths, options)[1])
    if options.finished:
        given["finished"] = finished_by(options.finished)
    with connect(repository, write=True) as opened:
        done = opened.load(paths, blanks=blanks, **given)
    if done.new_columns and done.load_id > 1:
        say(f"Added {counted(len(done.new_columns), 'column')}: {listing(done.new_columns)}.")
    deliver({"load": pl.DataFrame([asdict(done)]).drop("new_columns")})


@app.command(sort_key=6, usage="effortframe sql REPOSITORY [QUERY] [OPTIONS]")
def sql(
    repository: Path,
    query: str | None = None,
    /,
    *,
    table: Annotated[Paths, Parameter(metavar="NAME=FILE")] = {},
    write: Switch = False,
    output: Output = None,
) -> None:
    """Run SQL on a repository, with every macro at hand.

    Args:
        repository: The DuckDB file, or :memory: for none.
        query: One or more statements; the last gives the result. By default, standard input.
        table: A file for the query to read as a table. Repeat it for each.
        write: Allow the statements to change the repository.
    """
    import duckdb

    from effortframe.io.read import read
    from effortframe.repository.store import connect

    inputs = guarded(output, repository, *map(Path, table.values()))
    if query is None and sys.stdin.isatty():
        raise DataError("Give the query after the repository, or on standard input.")
    if taken := sorted(table.keys() & {"self", "query", "params"}):  # the parameters of `Repository.sql`
        raise DataError(f"A table cannot be named {taken[0]!r}. Choose another name.")
    tables = {name: read(guarded(None, Path(path))) for name, path in table.items()}
    query = piped_in() if query is None else query
    with ending_at_ctrl_c(), connect(str(repository), write=write) as opened:
        try:
            result = opened.sql(query, None, **tables)
        except DataError as error:
            refused = isinstance(error.__cause__, duckdb.InvalidInputException) and not opened.writable
            if refused and any(each.type != duckdb.StatementType.SELECT for each in duckdb.extract_statements(query)):
                raise DataError(
                    error, " To change the repository, add ", Option("write", True, "connect"), "."
                ) from None
            raise
    if result.width:
        deliver({"result": result}, output, inputs)


@replicate.command
def tsunoda(*, isbsg: Path | None = None, halvings: int = 100, seed: int = 0, output: Output = None) -> None:
    """Tsunoda et al.: does deleting outliers help estimation by analogy?

    Args:
        isbsg: Your own ISBSG export, for the paper's Table 4.
        halvings: How many random halvings to average over.
        seed: The seed of the halvings.
    """
    from effortframe.replication.tsunoda import replicate

    inputs = guarded(output, isbsg)
    deliver(replicate(halvings=halvings, isbsg=isbsg, seed=seed), output, inputs, stacked=True)


@replicate.command
def yenduri(*, repeats: int = 5, seed: int = 0, output: Output = None) -> None:
    """Yenduri and Iyengar: which way of filling gaps gives the best models?

    Args:
        repeats: How many times to draw the gaps.
        seed: The seed of the gaps.
    """
    from effortframe.replication.yenduri import replicate

    inputs = guarded(output)
    deliver(replicate(repeats=repeats, seed=seed), output, inputs, stacked=True)


_VERBS = Group("Other verbs, each of which writes", sort_key=1)
for _place, (_name, _verb) in enumerate(VERBS.items()):
    if _name not in (*app, "prepare"):  # every command prepares
        _words = re.sub(r"`|\[|\]\(.*?\)", "", _verb.returns)
        app.command(
            f"effortframe.cli.verbs:{_name}", name=_name.replace("_", "-"), help=_words, group=_VERBS, sort_key=_place
        )
