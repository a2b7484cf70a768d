"""The `edge-ffcac` command. Each command imports what it needs when it runs, so that `--help` is quick."""

import importlib.util
import logging
import os
import sys

import typer

from edge_ffcac.cli.common import say
from edge_ffcac.runtime.errors import FfcacError

app = typer.Typer(
    help="Teach this device a sound from five examples, and it reports that sound, offline.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

for _name in "demo export install enroll classify listen train evaluate bench devices doctor".split():
    if importlib.util.find_spec(f"edge_ffcac.cli.{_name}"):
        app.command()(getattr(importlib.import_module(f"edge_ffcac.cli.{_name}"), _name))
app.callback()(lambda: None)


def main() -> None:
    # BLAS threads spin after each product, which wastes a core on every window.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
    logging.basicConfig(format="%(message)s")
    logging.getLogger("edge_ffcac").setLevel(logging.INFO)
    try:
        app()
    except FfcacError as error:
        say(f"Error: {error}")
        sys.exit(1)
    except OSError as error:
        say(f"Error: {f'{error.filename}: ' if error.filename else ''}{error.strerror or error}.")
        sys.exit(1)
