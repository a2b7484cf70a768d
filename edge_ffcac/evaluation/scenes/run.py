"""Enrolling a scene's shots in a scratch home, and listening to its recordings."""

import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from edge_ffcac.evaluation.scenes.files import Scene, read_scene, write_labels
from edge_ffcac.evaluation.scenes.metrics import EventCounts, match, score
from edge_ffcac.runtime.audio.decode import stream_file
from edge_ffcac.runtime.detection.listener import Listener
from edge_ffcac.runtime.errors import needs_extra
from edge_ffcac.runtime.events import Event
from edge_ffcac.runtime.home import Home
from edge_ffcac.runtime.types import Progress, no_progress

SENSITIVITIES = (0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8)  # the default, and three steps to each side


class Hearing(NamedTuple):
    """A scene, listened to once."""

    counts: EventCounts
    stream_events: list[Event]
    idle_events: list[Event]


def evaluate_scene(folder: Path, bundle: Path, backend: str, out: Path | None, progress: Progress) -> EventCounts:
    """With `out`, also write the detections as Audacity labels, and plot recall against false events an hour."""
    scene = read_scene(folder)
    if out and scene.idle:
        with needs_extra("export"):
            from edge_ffcac.evaluation.plots import plot_tradeoff
    with enrolled(scene, bundle, backend, progress) as home:
        progress("Listening", 0, 0)
        hearing = detect(home, scene)
        if out:
            out.mkdir(parents=True, exist_ok=True)
            write_labels(out / "stream-detections.txt", hearing.stream_events)
        if out and scene.idle:
            write_labels(out / "idle-detections.txt", hearing.idle_events)
            default = home.settings().sensitivity
            curve = {default: hearing.counts} | _sweep(home, scene, set(SENSITIVITIES) - {default}, progress)
            plot_tradeoff(curve, default, out / "tradeoff.png")
    return hearing.counts


@contextmanager
def enrolled(scene: Scene, bundle: Path, backend: str = "auto", progress: Progress = no_progress) -> Iterator[Home]:
    """A home of its own, with the scene's shots and room."""
    with tempfile.TemporaryDirectory() as folder, Home(folder, backend) as home:
        home.install(bundle, progress)
        home.enroll(scene.shots, [scene.room] if scene.room else [], progress)
        yield home


def hear(home: Home, path: Path, every_window: bool = False) -> tuple[list[Event], float]:
    """The events of a recording, and its hours."""
    listener = Listener(home, str(path), live=False, every_window=every_window)
    events, samples = [], 0
    for chunk in stream_file(path, listener.sample_rate):
        events += listener.feed(chunk)
        samples += len(chunk)
    return events + listener.finish(), samples / listener.sample_rate / 3600


def detect(home: Home, scene: Scene, every_window: bool = False) -> Hearing:
    stream_events, _ = hear(home, scene.stream, every_window)
    idle_events, idle_hours = hear(home, scene.idle, every_window) if scene.idle else ([], 0.0)
    idle = EventCounts(idle_events=len(match(idle_events, truth=[])), idle_hours=idle_hours)
    return Hearing(score(stream_events, scene.truth) + idle, stream_events, idle_events)


def _sweep(home: Home, scene: Scene, sensitivities: Collection[float], progress: Progress) -> dict[float, EventCounts]:
    curve = {}
    for done, sensitivity in enumerate(sorted(sensitivities)):
        progress("Trying other sensitivities", done, len(sensitivities))
        home.tune(sensitivity=sensitivity)
        curve[sensitivity] = detect(home, scene).counts
    return curve
