"""`edge-ffcac tune`."""

from typing import Annotated

import typer

from edge_ffcac.cli.common import HomeOption, JsonOption, advise, open_home, print_json
from edge_ffcac.runtime.errors import FfcacError


def tune(
    label: Annotated[str | None, typer.Argument(help="A class, for the three options that follow.")] = None,
    threshold: Annotated[float | None, typer.Option(metavar="SCORE", help="The score that starts an event.")] = None,
    min_duration: Annotated[float | None, typer.Option(metavar="S", help="Ignore a shorter sound.")] = None,
    merge_gap: Annotated[float | None, typer.Option(metavar="S", help="A shorter pause does not end an event.")] = None,
    auto: Annotated[bool, typer.Option("--auto", help="Set those three from the class's shots again.")] = False,
    sensitivity: Annotated[
        float | None,
        typer.Option(metavar="0..1", help="For every automatic threshold. Higher misses less. Usually 0.5."),
    ] = None,
    learn_room: Annotated[
        bool | None, typer.Option("--learn-room/--freeze-room", help="Whether live listening learns the room.")
    ] = None,
    reset_room: Annotated[bool, typer.Option("--reset-room", help="Drop what was learned while listening.")] = False,
    keep_audio: Annotated[
        bool | None,
        typer.Option(help="Whether recent live events keep their audio. Turning it off deletes that audio."),
    ] = None,
    keep_days: Annotated[float | None, typer.Option(metavar="DAYS", help="How long events are kept.")] = None,
    keep_megabytes: Annotated[float | None, typer.Option(metavar="MB", help="The most event audio to keep.")] = None,
    json: JsonOption = False,
    home: HomeOption = None,
) -> None:
    """Show or change the sensitivity, one class's settings, room learning, and how events are kept."""
    from edge_ffcac.runtime.labels import label_key

    of_class = {"threshold": threshold, "min_duration": min_duration, "merge_gap": merge_gap}
    of_class = {name: value for name, value in of_class.items() if auto or value is not None}
    of_home = {
        "sensitivity": sensitivity,
        "learn_room": learn_room,
        "keep_audio": keep_audio,
        "keep_days": keep_days,
        "keep_megabytes": keep_megabytes,
    }
    of_home = {name: value for name, value in of_home.items() if value is not None}
    if label is None and of_class:
        raise FfcacError("That setting belongs to one class. Name it, as in: edge-ffcac tune dog --threshold 0.6")
    if label is not None and (of_home or reset_room):
        raise FfcacError("That setting is for all classes, so leave the label out. One class takes --threshold.")
    with open_home(home) as opened:
        if label is not None:
            opened.shots(label)
            if of_class:
                advise(opened.tune_class(label, **of_class))
            info = next(info for info in opened.classes() if label_key(info.label) == label_key(label))
            shown = vars(info)
        else:
            if of_home:
                advise(opened.tune(**of_home))
            if reset_room:
                advise(opened.reset_room())
            shown = vars(opened.settings())
    if json:
        print_json(shown)
    else:
        for name, value in shown.items():
            print(f"{name.replace('_', '-')}: {('yes' if value else 'no') if isinstance(value, bool) else value}")
