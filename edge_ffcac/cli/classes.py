"""The commands that look after what was enrolled: `classes`, `shots`, `forget` and `rename`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from edge_ffcac.cli.common import (
    HomeOption,
    JsonOption,
    advise,
    count,
    open_home,
    play_wav,
    print_json,
    print_table,
    say,
    show_progress,
)
from edge_ffcac.runtime.errors import FfcacError


def classes(json: JsonOption = False, home: HomeOption = None) -> None:
    """List the enrolled classes."""
    with open_home(home) as opened:
        infos = opened.classes()
    if not infos:
        say(f"Nothing is enrolled in {opened.path}. Start with: edge-ffcac enroll --label dog")
    elif json:
        for info in infos:
            print_json(vars(info))
    else:
        print_table(
            ["label", "shots", "recognised", "threshold", "least duration", "merge gap"],
            [
                [i.label, i.shots, i.recognised, f"{i.threshold:.2f}", f"{i.min_duration:g} s", f"{i.merge_gap:g} s"]
                for i in infos
            ],
        )


def shots(
    label: Annotated[str, typer.Argument(help="The class.")],
    play: Annotated[int | None, typer.Option(metavar="ID", help="Play this shot, or write it to --out.")] = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="A WAV file, for a device with no speaker.")] = None,
    remove: Annotated[int | None, typer.Option(metavar="ID", help="Remove this shot.")] = None,
    json: JsonOption = False,
    home: HomeOption = None,
) -> None:
    """List, play or remove a class's shots. A low score marks one that is unlike the others."""
    with open_home(home) as opened:
        infos = opened.shots(label)
        for given in (play, remove):
            if given is not None and given not in (ids := [info.id for info in infos]):
                raise FfcacError(f"'{infos[0].label}' has no shot {given}. Its shots are: {', '.join(map(str, ids))}.")
        if play is not None:
            play_wav(opened.shot_audio(play), out)
        elif out:
            raise FfcacError("--out needs --play ID, to say which shot to write.")
        if remove is not None:
            with show_progress() as progress:
                change = opened.remove_shot(remove, progress)
            print(f"Removed shot {remove}. {infos[0].label} has {count(len(infos) - 1, 'shot')} left.")
            advise(change)
    if play is not None or remove is not None:
        return
    if json:
        for info in infos:
            print_json(vars(info))
    else:
        rows = [[i.id, f"{i.seconds:.1f} s", "-" if i.score is None else f"{i.score:.2f}", i.origin] for i in infos]
        print_table(["id", "length", "score", "from"], rows)


def forget(
    label: Annotated[str | None, typer.Argument(help="The class.")] = None,
    background: Annotated[
        bool, typer.Option("--background", help="Forget the enrolled background, and corrections that said --wrong.")
    ] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")] = False,
    home: HomeOption = None,
) -> None:
    """Delete a class and its shots, as if it had never been enrolled."""
    if (label is None) != background:
        raise FfcacError("Name the class to forget, or give --background.")
    with open_home(home) as opened:
        infos = [] if label is None else opened.shots(label)
        what = f"{infos[0].label} and its {count(len(infos), 'shot')}" if infos else "the background"
        if not yes and not sys.stdin.isatty():
            raise FfcacError(f"This would delete {what} for good. Add --yes to go ahead.")
        if not yes:
            typer.confirm(f"Delete {what} for good?", abort=True, err=True)
        with show_progress() as progress:
            change = opened.forget_background(progress) if label is None else opened.forget(label, progress)
    print(f"Forgot {what}.")
    advise(change)


def rename(
    old: Annotated[str, typer.Argument(help="The class.")],
    new: Annotated[str, typer.Argument(help="Its new label.")],
    home: HomeOption = None,
) -> None:
    """Give a class another label."""
    with open_home(home) as opened:
        opened.rename(old, new)
    print(f"Renamed {old.strip()} to {new.strip()}.")
