"""The errors that are meant for users to read."""

from collections.abc import Iterator
from contextlib import contextmanager


class FfcacError(Exception):
    """Something that the user can mend. The message says what arrived, what was expected and what to do."""


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Goes around imports that need an optional part of the package, to name the command that installs it."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise FfcacError(
            f"This needs the '{extra}' extra ({error.name} is not installed). "
            f"In a checkout of edge-ffcac, run: pip install '.[{extra}]'"
        ) from error
