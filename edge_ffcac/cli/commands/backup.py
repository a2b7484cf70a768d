"""`edge-ffcac backup` and `edge-ffcac restore`."""

from pathlib import Path
from typing import Annotated

import typer

from edge_ffcac.cli.display.text import advise, count, show_progress
from edge_ffcac.cli.options import BackendOption, HomeOption, open_home


def backup(
    file: Annotated[Path, typer.Argument(help="The file to write.")],
    label: Annotated[
        list[str] | None, typer.Option(metavar="TEXT", help="Only this class. It can be given several times.")
    ] = None,
    room: Annotated[bool, typer.Option("--room", help="Add all that `ignored` lists, which may hold speech.")] = False,
    home: HomeOption = None,
) -> None:
    """Write classes, with their shots and settings, to one file that any device can restore."""
    with open_home(home) as opened:
        labels = opened.backup(file, label or (), room)
    print(f"Wrote {count(len(labels), 'class', 'classes')}{' and the background' if room else ''} to {file}.")


def restore(
    file: Annotated[Path, typer.Argument(help="A file that `backup` wrote.")],
    replace: Annotated[
        bool, typer.Option("--replace", help="Also delete the classes and shots that are not in the file.")
    ] = False,
    backend: BackendOption = "auto",
    home: HomeOption = None,
) -> None:
    """Merge a backup into this device, whatever extractor it has."""
    with open_home(home, backend) as opened:
        with show_progress() as progress:
            change = opened.restore(file, replace, progress)
        total = count(len(opened.classes()), "class", "classes")
    print(f"Added {count(change.added, 'recording')}, and had {change.repeated} already. This device has {total}.")
    advise(change)
