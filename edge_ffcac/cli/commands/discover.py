"""`edge-ffcac discover`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from edge_ffcac.cli.display.text import count, print_json, print_table, say, show_progress
from edge_ffcac.cli.options import BackendOption, ChannelOption, HomeOption, JsonOption, open_home
from edge_ffcac.runtime.errors import FfcacError

if TYPE_CHECKING:
    from edge_ffcac.runtime.discovery.discover import SoundGroup

EXAMPLES = 3  # times that are shown for a group


def discover(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH", help="Recordings, or folders of them.")],
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="A new folder, which gets a folder of clips for each group.")
    ] = None,
    limit: Annotated[int, typer.Option(metavar="N", min=1, help="How many of the best groups to give.")] = 30,
    channel: ChannelOption = None,
    json: JsonOption = False,
    backend: BackendOption = "auto",
    home: HomeOption = None,
) -> None:
    """Group the sounds that recur in recordings, with nothing enrolled.

    A recording that cannot be read is named, and the others are still used.
    """
    from edge_ffcac.runtime.discovery.discover import check_empty

    if out:
        check_empty(out)  # now, and not after hours of sound
    problems: list[FfcacError] = []
    with open_home(home, backend) as opened, show_progress() as progress:
        found = opened.discover(paths, progress, on_error=problems.append, channel=channel)
        groups = found[:limit]
        if out and groups:
            opened.write_groups(groups, out, progress)
    if json:
        for group in groups:
            print_json(group.as_json())
    elif groups:
        print_table(["group", "sounds", "length", "hint", "for example"], [_row(group) for group in groups])
    if not groups and not problems:
        say("No sound recurs in that.")
    if len(found) > limit:
        say(f"A higher --limit gives {count(len(found) - limit, 'more group')}.")
    if out and groups:
        say(f"In {out}, name each folder after its sound and delete the rest. Then: edge-ffcac enroll {out}")
    if problems:
        raise FfcacError("\n".join(map(str, problems)))


def _row(group: "SoundGroup") -> list[object]:
    first = group.sounds[0]
    times = " ".join(str(sound) for sound in group.sounds[:EXAMPLES] if sound.path == first.path)
    length = f"{sorted(sound.seconds for sound in group.sounds)[len(group.sounds) // 2]:.1f} s"
    return [group.group, len(group.sounds), length, group.hint or "", f"{first.path} at {times}"]
