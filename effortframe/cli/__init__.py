"""The command line. Results go to standard output, and everything else to standard error."""

import os
import sys
import warnings
from collections.abc import Sequence
from functools import cache

from cyclopts import CycloptsError

from effortframe.cli.commands import app
from effortframe.cli.terminal import Exit, say
from effortframe.errors import DataError, DataWarning
from effortframe.workflow.spelling import for_shell, for_sql, for_toml


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit code. `EFFORTFRAME_DEBUG=1` lets an unexpected error show its traceback."""
    words = list(sys.argv[1:] if arguments is None else arguments)
    respell = {"report": for_toml, "sql": for_sql}.get("".join(words[:1]), for_shell)
    say_once = cache(say)
    try:
        with warnings.catch_warnings(action="always", category=DataWarning):
            warnings.showwarning = lambda message, *_, **__: say_once(f"Warning: {respell(str(message))}")
            code = app(words, print_error=False, exit_on_error=False)
        sys.stdout.flush()
        return int(code or Exit.DONE)
    except CycloptsError as error:
        command = words[:1] if words and words[0] in app else []
        say(f"Error: {error} See `{' '.join(['effortframe', *command])} --help`.")
        return Exit.USAGE
    except KeyboardInterrupt:
        say("Interrupted.")
        return Exit.INTERRUPTED
    except BrokenPipeError:
        # Python flushes once more as it exits, and would complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return Exit.CLOSED_PIPE
    except (DataError, OSError) as error:
        say(f"Error: {respell(str(error))}")
        return Exit.REFUSED
    except Exception as error:
        if os.environ.get("EFFORTFRAME_DEBUG"):
            raise
        say(f"Unexpected {type(error).__name__}: {error} (EFFORTFRAME_DEBUG=1 shows where it arose.)")
        return Exit.UNEXPECTED
