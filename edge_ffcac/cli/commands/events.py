"""`edge-ffcac events` and `edge-ffcac correct`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from edge_ffcac.cli.display.text import advise, count, play_wav, print_json, print_table, say, show_progress
from edge_ffcac.cli.options import HomeOption, JsonOption, open_home
from edge_ffcac.runtime.errors import FfcacError

if TYPE_CHECKING:
    from edge_ffcac.runtime.storage.events_db import StoredEvent


def events(
    limit: Annotated[int, typer.Option(metavar="N", min=1, help="How many of the latest to list.")] = 50,
    play: Annotated[int | None, typer.Option(metavar="ID", help="Play this event, or write it to --out.")] = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="A WAV file, for a device with no speaker.")] = None,
    purge: Annotated[bool, typer.Option("--purge", help="Delete every kept event and its audio.")] = False,
    json: JsonOption = False,
    home: HomeOption = None,
) -> None:
    """List, play or purge recent events from the microphone and from streams."""
    with open_home(home) as opened:
        if play is not None:
            play_wav(opened.event_audio(play), out)
        elif out:
            raise FfcacError("--out needs --play ID, to say which event to write.")
        elif purge:
            print(f"Deleted {count(opened.purge_events(), 'event')}.")
        elif not (recent := opened.events(limit)[::-1]):
            say("There are no recent events. Those from a microphone or a stream are kept, and not those from a file.")
        elif json:
            for event in recent:
                print_json(vars(event))
        else:
            header = ["id", "time (UTC)", "label", "score", "source", "audio", "corrected to"]
            print_table(header, [_row(event) for event in recent])


def _row(event: "StoredEvent") -> list[object]:
    to_the_second = event.time[: len("2000-01-01T00:00:00")]
    audio = "yes" if event.has_audio else "no"
    verdict = event.corrected_label or event.correction or ""
    return [event.id, to_the_second, event.label, f"{event.score:.2f}", event.source, audio, verdict]


def correct(
    event: Annotated[int, typer.Argument(metavar="ID", help="The event, as `events` lists it.")],
    wrong: Annotated[bool, typer.Option("--wrong", help="It was none of the classes.")] = False,
    label: Annotated[
        str | None, typer.Option(metavar="TEXT", help="It was this class, and becomes a shot of it.")
    ] = None,
    undo: Annotated[bool, typer.Option("--undo", help="Take the event's correction back.")] = False,
    home: HomeOption = None,
) -> None:
    """Say that an event was wrong, or was another class. A running `listen` follows at once."""
    if [wrong, undo, label is not None].count(True) != 1:
        raise FfcacError("Give one of --wrong, --label LABEL and --undo.")
    with open_home(home) as opened, show_progress() as progress:
        change = opened.undo_correction(event, progress) if undo else opened.correct(event, label, progress)
    if undo:
        print(f"Took back the correction of event {event}.")
    elif change.repeated:
        print(f"Event {event} has the very same sound as one that was corrected that way already.")
    else:
        print(f"Event {event} is now {'sound to ignore' if label is None else f'a shot of {label.strip()}'}.")
    advise(change)
