"""The errors that are meant for users to read."""

import importlib
from types import ModuleType


class FfcacError(Exception):
    """Something that the user can mend. The message says what arrived, what was expected and what to do."""


def import_extra(module: str, extra: str) -> ModuleType:
    """Import a module that needs an optional part of the package, or name the command that installs it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise FfcacError(
            f"This needs the '{extra}' extra ({error.name} is not installed). "
            f"In a checkout of edge-ffcac, run: pip install '.[{extra}]'"
        ) from error
