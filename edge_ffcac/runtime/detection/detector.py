"""Windows in, events out. It reads and writes nothing."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from edge_ffcac.runtime.audio.activity import midway
from edge_ffcac.runtime.detection.cascade import Cascade, WindowScores
from edge_ffcac.runtime.detection.tracker import RELEASE_RATIO, Edge, Span, Tracker
from edge_ffcac.runtime.detection.windows import Window
from edge_ffcac.runtime.embedding.extractor import Extractor
from edge_ffcac.runtime.events import Event, utc_now
from edge_ffcac.runtime.learning.classifier import Model


@dataclass(frozen=True)
class Detection:
    """What one window gave."""

    window: Window
    scores: WindowScores
    events: list[Event]
    misses: list[Event] = field(default_factory=list)  # the ends of sounds that were nearly events; their ids are 0


class Detector:
    """One source's events, with one extractor. `next_id` numbers them."""

    def __init__(
        self, extractor: Extractor, source: str, next_id: Callable[[], int], every_window: bool = False
    ) -> None:
        manifest = extractor.manifest
        self.cascade = Cascade(extractor, every_window)
        self._tracker = Tracker(
            manifest.window_samples / manifest.sample_rate, manifest.hop_samples / manifest.sample_rate
        )
        self._source, self._next_id = source, next_id
        self._ids: dict[str, int] = {}  # of the open events, by label
        self._now = 0.0  # seconds into the source, at the end of the latest window

    def use(self, model: Model | None) -> list[Event]:
        """Go on with these classes. The open events of any other end."""
        self.cascade.use(model)
        edges = self._tracker.use(model.classes, model.classifier.cosine) if model else self._tracker.use(())
        return self._report(edges)

    def detect(self, window: Window) -> Detection:
        self._now = window.end
        scores = self.cascade.score(window)
        if scores.peak_ratio < RELEASE_RATIO and not self._tracker.tracks:
            return Detection(window, scores, [])
        edges = self._tracker.step(scores.scores, self._locate(window))
        misses = [self._event(edge) for edge in edges if edge.kind == "miss"]
        return Detection(window, scores, self._report(edges), misses)

    def open_events(self) -> list[Event]:
        """Their starts, with the highest score so far."""
        return [self._event(Edge("start", self._tracker.tracks[label])) for label in self._ids]

    def finish(self) -> list[Event]:
        """End the open events."""
        return self._report(self._tracker.finish())

    def _locate(self, window: Window) -> Span:
        """From the window's first loud frame to its last."""
        loudness = self.cascade.loudness(window)
        line = min(midway(loudness.min(), loudness.max()), loudness.max() / 2)  # all of a steady sound is loud
        loud = np.flatnonzero(loudness >= line)
        frame_samples = len(window.samples) / len(loudness)
        first, last = loud[0] * frame_samples, min((loud[-1] + 1) * frame_samples, window.filled)
        return Span(window.time_at(first), window.time_at(last))

    def _report(self, edges: list[Edge]) -> list[Event]:
        events = []
        for edge in edges:
            if edge.kind == "miss":
                continue
            if edge.kind == "start":
                self._ids[edge.track.label] = self._next_id()
            events.append(self._event(edge))
            if edge.kind == "end":
                del self._ids[edge.track.label]
        return events

    def _event(self, edge: Edge) -> Event:
        track = edge.track
        return Event(
            event="start" if edge.kind == "start" else "end",
            id=0 if edge.kind == "miss" else self._ids[track.label],
            label=track.label,
            start=round(float(track.start), 2),
            end=None if edge.kind == "start" else round(float(track.end), 2),
            score=round(track.score, 3),
            source=self._source,
            time=utc_now(),
            reported_at=round(self._now, 2),
        )
