"""The commands. Each imports what it needs as it runs, so that `--help` stays quick."""

from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter

from effortframe.cli.terminal import deliver, say
from effortframe.errors import DataError
from effortframe.io.write import check_outputs
from effortframe.reporting.options import Estimating

app = App(
    name="effortframe",
    help="Estimate software effort from a history of past projects.",
    help_format="plaintext",
    result_action="return_value",
    suppress_keyboard_interrupt=False,
)

Output = Annotated[
    Path | None, Parameter(alias="-o", metavar="FILE", help="Write a .csv, .xlsx, .parquet or .json file instead.")
]
FLATTENED = Parameter(name="*")


def _guard(output: Path | None, *inputs: Path | None) -> list[Path]:
    """Refuse a bad output before the work, not after it."""
    given = [path for path in inputs if path]
    check_outputs([output] if output else [], given)
    return given


@app.command(sort_key=0)
def estimate(
    history: Path,
    new: Path | None = None,
    /,
    *,
    output: Output = None,
    options: Annotated[Estimating, FLATTENED] = Estimating(),
) -> None:
    """Estimate new projects, each with a range.

    Args:
        history: The past projects: a file or a repository.
        new: The projects to estimate. By default, those of HISTORY with no effort and no finish date yet.
    """
    from effortframe.reporting.study import study

    inputs = _guard(output, history, new)
    work = study(history, options, new)
    if not work.new.height:
        raise DataError("There is no project to estimate. Name a file of new projects after the history.")
    deliver({"estimates": work.estimates(options)}, output, inputs)
