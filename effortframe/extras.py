"""Libraries that are installed only on request."""

from collections.abc import Iterator
from contextlib import contextmanager

from effortframe.errors import DataError


class MissingExtra(DataError, ImportError):
    """Every interface reports it as it does bad input."""


@contextmanager
def needs_extra(extra: str, purpose: str) -> Iterator[None]:
    """Put it round the imports."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtra(
            f"{purpose} needs the package {error.name!r}. Install it with: pip install 'effortframe[{extra}]'"
        ) from None
