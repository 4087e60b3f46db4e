"""The command line. Results go to standard output, and everything else to standard error."""

import os
import sys
import warnings
from collections.abc import Callable, Sequence
from functools import cache

from cyclopts import CycloptsError

from effortframe.cli.commands import app, flags_of
from effortframe.cli.terminal import Exit, say
from effortframe.errors import DataError, DataWarning, Message, Option
from effortframe.spelling import for_shell, for_sql, for_toml


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit code. `EFFORTFRAME_DEBUG=1` lets an unexpected error show its traceback."""
    words = list(sys.argv[1:] if arguments is None else arguments)
    command = words[0] if words and words[0] in app else None

    def respell(message: object) -> str:
        return message.worded(_spelling(command, words)) if isinstance(message, Message) else str(message)

    say_once = cache(say)
    try:
        with warnings.catch_warnings(action="always", category=DataWarning):
            warnings.showwarning = lambda message, *_, **__: say_once(f"Warning: {respell(message)}")
            code = app(words, print_error=False, exit_on_error=False)
        sys.stdout.flush()
        return int(code or Exit.DONE)
    except CycloptsError as error:
        say(f"Error: {error} See `effortframe{f' {command}' if command else ''} --help`.")
        return Exit.USAGE
    except KeyboardInterrupt:
        say("Interrupted.")
        return Exit.INTERRUPTED
    except BrokenPipeError:
        # Python flushes once more as it exits, and would complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return Exit.CLOSED_PIPE
    except (DataError, OSError) as error:
        say(f"Error: {respell(error)}")
        return Exit.REFUSED
    except Exception as error:
        if os.environ.get("EFFORTFRAME_DEBUG"):
            raise
        say(f"Unexpected {type(error).__name__}: {error} (EFFORTFRAME_DEBUG=1 shows where it arose.)")
        return Exit.UNEXPECTED


def _spelling(command: str | None, words: list[str]) -> Callable[[Option], str]:
    """Options are spelt as they are written where the user gave them."""
    if command == "report" and any(word.lower().endswith(".toml") for word in words):
        return for_toml
    flags = flags_of(command) if command and app[command].default_command else frozenset()
    return lambda option: for_sql(option) if command == "sql" and option.of != "connect" else for_shell(option, flags)
