"""Windows in, events out. It reads and writes nothing."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from edge_ffcac.runtime.audio.activity import midway
from edge_ffcac.runtime.detection.cascade import Cascade, WindowScores
from edge_ffcac.runtime.detection.matcher import Matcher
from edge_ffcac.runtime.detection.tracker import RELEASE_RATIO, Edge, Sighting, Span, Tracker
from edge_ffcac.runtime.detection.windows import Window
from edge_ffcac.runtime.embedding.extractor import Extractor
from edge_ffcac.runtime.events import Event, utc_now
from edge_ffcac.runtime.learning.classifier import Model
from edge_ffcac.runtime.learning.thresholds import BRIEF_GAP_SECONDS

BURST_PAUSE_SECONDS = 0.06  # a shorter dip is part of the sound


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
        self._extractor = extractor
        self._tracker = Tracker(
            manifest.window_samples / manifest.sample_rate, manifest.hop_samples / manifest.sample_rate
        )
        self._source, self._next_id = source, next_id
        self._ids: dict[str, int] = {}  # of the open events, by label
        self._now = 0.0  # seconds into the source, at the end of the latest window
        self.use(None)

    def use(self, model: Model | None) -> list[Event]:
        """Go on with these classes. The open events of any other end."""
        self._classes = model.classes if model else ()
        self.cascade.use(model)
        self.latest = self.cascade.latest
        self._matcher = Matcher(self._extractor, model) if model and any(d.pattern for d in model.details) else None
        waits = self._matcher.waits if self._matcher else {}
        return self._report(self._tracker.use(self._classes, waits))

    def detect(self, window: Window) -> Detection:
        self._now = window.end
        scores, matches = self.cascade.score(window), []
        if self._matcher:
            matches = self._matcher.hear(window, scores.scores if scores.is_fresh else None)
            scores = self._with_matches(scores, list(self._matcher.patterns), matches)
        self.latest = scores
        if scores.peak_ratio < RELEASE_RATIO and not self._tracker.tracks:
            return Detection(window, scores, [])
        edges = self._tracker.step(self._sightings(window, scores) + matches)
        misses = [self._event(edge) for edge in edges if edge.kind == "miss"]
        return Detection(window, scores, self._report(edges), misses)

    def open_events(self) -> list[Event]:
        """Their starts, with the highest score so far."""
        return [self._event(Edge("start", self._tracker.tracks[label])) for label in self._ids]

    def finish(self) -> list[Event]:
        """Judge what was waiting for more sound, and end the open events."""
        matches = self._matcher.flush() if self._matcher else []
        return self._report((self._tracker.step(matches) if matches else []) + self._tracker.finish())

    def _with_matches(self, scores: WindowScores, columns: list[int], matches: list[Sighting]) -> WindowScores:
        """A pattern's score is that of its best match, and not its column's."""
        values, peak_ratio = scores.scores.copy(), scores.peak_ratio
        values[columns] = 0
        for match in matches:
            values[match.column] = max(values[match.column], match.score)
            peak_ratio = max(peak_ratio, match.score / self._classes[match.column].threshold)
        return replace(scores, scores=values, peak_ratio=peak_ratio)

    def _sightings(self, window: Window, scores: WindowScores) -> list[Sighting]:
        """Of the classes that are judged by windows, the highest first."""
        patterns, sightings = self._matcher.patterns if self._matcher else {}, []
        for column in np.argsort(-scores.scores).tolist():
            score = float(scores.scores[column])
            if score >= self._tracker.release(column) and column not in patterns:
                merge_gap = self._classes[column].merge_gap
                # Windows cannot show a pause that is shorter than this, and the sound's own loudness can.
                is_fine = merge_gap < BRIEF_GAP_SECONDS
                spans = self._locate(window, max(merge_gap, BURST_PAUSE_SECONDS) if is_fine else np.inf)
                sightings += [Sighting(column, score, span, is_burst=is_fine) for span in spans]
        return sightings

    def _locate(self, window: Window, pause_seconds: float) -> list[Span]:
        """The window's loud frames, in runs that a longer pause separates."""
        loudness = self.cascade.loudness(window)
        line = min(midway(loudness.min(), loudness.max()), loudness.max() / 2)  # all of a steady sound is loud
        loud = np.flatnonzero(loudness >= line)
        frame = len(window.samples) / len(loudness)
        runs = np.split(loud, 1 + np.flatnonzero((np.diff(loud) - 1) * frame > pause_seconds * window.sample_rate))
        return [
            Span(window.time_at(run[0] * frame), window.time_at(min((run[-1] + 1) * frame, window.filled)))
            for run in runs
        ]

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
