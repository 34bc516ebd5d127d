"""The errors that a user can mend."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """A file, setting or argument is wrong. The message names it and says how to mend it."""


class FlightError(RuntimeError):
    """A flight could not be started or finished."""


@contextmanager
def needs_extra(extra: str, feature: str) -> Iterator[None]:
    """Put this round the import of an optional library."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise InputError(
            f"{feature} needs {error.name}; in the project's folder, run: pip install '.[{extra}]'"
        ) from None
