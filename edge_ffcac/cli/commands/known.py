"""`edge-ffcac known`."""

from typing import Annotated

import typer

from edge_ffcac.cli.display.text import print_json, print_table, say
from edge_ffcac.cli.options import HomeOption, JsonOption, open_home


def known(
    words: Annotated[
        list[str] | None, typer.Argument(metavar="TEXT", help="Words to look for. With none, all are listed.")
    ] = None,
    json: JsonOption = False,
    home: HomeOption = None,
) -> None:
    """List or search the built-in sounds, which `enroll --known` adds with no shot."""
    text = " ".join(words or [])
    with open_home(home) as opened:
        sounds, labels = opened.known(text), {info.known: info.label for info in opened.classes()}
    if not sounds:
        say(f"No built-in sound is called '{text}'. Teach it by example: edge-ffcac enroll --label NAME")
    elif json:
        for sound in sounds:
            print_json({"name": sound.name, "other_names": sound.other_names, "enrolled_as": labels.get(sound.name)})
    else:
        rows = [[sound.name, labels.get(sound.name, ""), ", ".join(sound.other_names)] for sound in sounds]
        print_table(["name", "enrolled as", "also called"], rows)
