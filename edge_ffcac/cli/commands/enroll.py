"""`edge-ffcac enroll`."""

from pathlib import Path
from typing import Annotated

import typer

from edge_ffcac.cli.display.text import advise, count, show_progress
from edge_ffcac.cli.options import BackendOption, ChannelOption, DeviceOption, HomeOption, open_home
from edge_ffcac.runtime.errors import FfcacError


def enroll(
    paths: Annotated[
        list[Path] | None, typer.Argument(metavar="PATH", help="Recordings or folders. With none, the microphone.")
    ] = None,
    label: Annotated[str | None, typer.Option(metavar="TEXT", help="The sound's name.")] = None,
    background: Annotated[
        bool, typer.Option("--background", help="This is sound to ignore, such as the room.")
    ] = False,
    device: DeviceOption = None,
    channel: ChannelOption = None,
    shots: Annotated[int, typer.Option(metavar="N", help="How many shots to record from the microphone.")] = 5,
    seconds: Annotated[
        float | None,
        typer.Option(
            metavar="S", help="Record each shot, or the background, for this long: for a sound that never stops."
        ),
    ] = None,
    backend: BackendOption = "auto",
    home: HomeOption = None,
) -> None:
    """Teach a sound, from the microphone or from files.

    Each file is one shot, and five work well. With neither --label nor --background, each subfolder of PATH is a class.
    """
    from edge_ffcac.runtime.audio.decode import find_classes
    from edge_ffcac.runtime.labels import label_key

    if label is not None and background:
        raise FfcacError("Give --label or --background, not both.")
    if label is None and not background and not (paths and all(path.is_dir() or not path.exists() for path in paths)):
        raise FfcacError(
            "Say what the sound is: --label NAME, --background, or a folder with a subfolder for each class."
        )
    classes: dict[str, list[Path]] = {} if label is None else {label: paths or []}
    if label is None and not background:
        for folder in paths or []:
            for name, files in find_classes(folder).items():
                classes.setdefault(name, []).extend(files)
    with open_home(home, backend) as opened:
        if paths:
            with show_progress() as progress:
                change = opened.enroll(classes, paths if background else (), progress, channel=channel)
        else:
            from edge_ffcac.cli.display.guided import enroll_from_microphone

            change = enroll_from_microphone(opened, label, device, channel, shots, seconds)
        keys = set(map(label_key, classes))
        for info in opened.classes():
            if label_key(info.label) in keys:
                print(f"Enrolled {info.label}: {count(info.shots, 'shot')}.")
    if background:
        print(f"Enrolled {count(change.added, 'recording')} as background.")
    if change.repeated:
        print(f"Skipped {count(change.repeated, 'recording')} that had been enrolled already.")
    advise(change)
