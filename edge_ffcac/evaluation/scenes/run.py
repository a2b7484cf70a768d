"""Detection on a scene: a folder with shots/, a stream with known events, and maybe a room and idle audio."""

import csv
import dataclasses
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from edge_ffcac.evaluation.intervals import poisson_interval
from edge_ffcac.runtime.audio.decode import AUDIO_SUFFIXES, find_classes, stream_file
from edge_ffcac.runtime.detection.listener import Listener
from edge_ffcac.runtime.errors import FfcacError
from edge_ffcac.runtime.events import Event
from edge_ffcac.runtime.home import Home
from edge_ffcac.runtime.labels import label_key
from edge_ffcac.runtime.types import Progress, no_progress

EARLY_SECONDS = 1.5  # how long before its onset a report may start
PROMPT_SECONDS = 1.5  # how long after its onset it should have been reported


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


@dataclass(frozen=True)
class Detection:
    """Counts, which add up over scenes."""

    true: int = 0
    found: int = 0
    false: int = 0
    prompt: int = 0
    idle_events: int = 0
    idle_hours: float = 0.0

    def __add__(self, other: "Detection") -> "Detection":
        return Detection(*(a + b for a, b in zip(dataclasses.astuple(self), dataclasses.astuple(other), strict=True)))

    def summary(self) -> dict[str, Any]:
        """With the rates, and the exact Poisson 95% interval of the false events an hour."""
        rates: dict[str, Any] = {
            "f1": 2 * self.found / max(self.true + self.found + self.false, 1),
            "precision": self.found / max(self.found + self.false, 1),
            "recall": self.found / max(self.true, 1),
            "prompt_share": self.prompt / max(self.found, 1),
        }
        if hours := self.idle_hours:
            interval = [count / hours for count in poisson_interval(self.idle_events)]
            rates |= {"false_per_hour": self.idle_events / hours, "false_per_hour_interval": interval}
        return rates | vars(self)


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


def match(events: Sequence[Event], truth: Sequence[Span]) -> list[tuple[Event, Span | None]]:
    """Each start, with the true event that it is the first to report, if there is one."""
    left = sorted(truth, key=lambda span: span.start)
    pairs: list[tuple[Event, Span | None]] = []
    for event in (event for event in events if event.event == "start"):
        timely = (span for span in left if span.start - EARLY_SECONDS <= event.start <= span.end)
        if span := next((span for span in timely if label_key(span.label) == label_key(event.label)), None):
            left.remove(span)
        pairs.append((event, span))
    return pairs


def score(events: Sequence[Event], truth: Sequence[Span]) -> Detection:
    pairs = match(events, truth)
    delays = [event.reported_at - span.start for event, span in pairs if span]
    return Detection(len(truth), len(delays), len(pairs) - len(delays), sum(d <= PROMPT_SECONDS for d in delays))


@contextmanager
def enrolled(scene: Scene, bundle: Path, backend: str = "auto", progress: Progress = no_progress) -> Iterator[Home]:
    """A home of its own, with the scene's shots and room."""
    with tempfile.TemporaryDirectory() as folder, Home(folder, backend) as home:
        home.install(bundle, progress)
        home.enroll(scene.shots, [scene.room] if scene.room else [], progress)
        yield home


def hear(home: Home, path: Path, skip: bool = True) -> tuple[list[Event], float]:
    """The events of a recording, and its hours."""
    listener = Listener(home, str(path), live=False, skip=skip)
    events, samples = [], 0
    for block in stream_file(path, listener.sample_rate):
        events += listener.feed(block)
        samples += len(block)
    return events + listener.finish(), samples / listener.sample_rate / 3600


def detect(home: Home, scene: Scene, skip: bool = True) -> tuple[Detection, list[Event], list[Event]]:
    """The counts, the stream's events and the idle audio's."""
    events, _ = hear(home, scene.stream, skip)
    idle, hours = hear(home, scene.idle, skip) if scene.idle else ([], 0.0)
    return score(events, scene.truth) + Detection(idle_events=len(match(idle, [])), idle_hours=hours), events, idle
