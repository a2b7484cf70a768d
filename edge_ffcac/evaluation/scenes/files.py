"""A scene's folder: shots/, a stream with its labelled events, and maybe a room and idle audio."""

import csv
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from edge_ffcac.runtime.audio.decode import AUDIO_SUFFIXES, find_classes
from edge_ffcac.runtime.errors import FfcacError
from edge_ffcac.runtime.events import Event
from edge_ffcac.runtime.labels import label_key


@dataclass(frozen=True)
class Span:
    start: float
    end: float
    label: str


@dataclass(frozen=True)
class Scene:
    shots: dict[str, list[Path]]
    truth: list[Span]
    stream: Path
    room: Path | None
    idle: Path | None


def read_scene(folder: Path) -> Scene:
    def recording(stem: str) -> Path | None:
        return next((path for path in sorted(folder.glob(f"{stem}.*")) if path.suffix.lower() in AUDIO_SUFFIXES), None)

    if not (stream := recording("stream")):
        raise FfcacError(f"{folder} has stream.tsv, but no recording such as stream.wav beside it.")
    shots, truth = find_classes(folder / "shots"), read_labels(folder / "stream.tsv")
    known = set(map(label_key, shots))
    if unknown := sorted({span.label for span in truth if label_key(span.label) not in known}):
        raise FfcacError(f"{folder / 'stream.tsv'} names '{unknown[0]}', which has no folder in {folder / 'shots'}.")
    return Scene(shots, truth, stream, recording("room"), recording("idle"))


def read_labels(path: Path) -> list[Span]:
    """Start, end and label between tabs, as Audacity writes them: with a decimal comma too, in some languages."""
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except UnicodeDecodeError as error:
        raise FfcacError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    spans = []
    for number, row in enumerate(csv.reader(lines, delimiter="\t"), 1):
        cells = [cell.strip() for cell in row]
        # A backslash starts the frequencies of the label above.
        if not any(cells) or cells[0] == "\\" or [cell.lower() for cell in cells[:2]] == ["start", "end"]:
            continue
        try:
            span = Span(float(cells[0].replace(",", ".")), float(cells[1].replace(",", ".")), cells[2])
        except (ValueError, IndexError):
            span = None
        if not (span and span.label and 0 <= span.start <= span.end < np.inf):
            raise FfcacError(f"{path}, line {number}: expected start, end and label between tabs, and got {row}.")
        spans.append(span)
    if not spans:
        raise FfcacError(f"{path} lists no events. Expected a line of start, end and label for each.")
    return spans


def write_labels(path: Path, events: Sequence[Event]) -> None:
    lines = [f"{event.start:.2f}\t{event.end:.2f}\t{event.label}\n" for event in events if event.event == "end"]
    path.write_text("".join(lines), encoding="utf-8")
