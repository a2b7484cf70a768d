"""Scores of successive windows to sounds with a start and an end. Each class is followed on its own."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from edge_ffcac.runtime.learning.classifier import ClassInfo
from edge_ffcac.runtime.types import Float32

# These are shares of a class's threshold.
RELEASE_RATIO = 0.55  # a window that scores this much continues a sound, so that one dip does not make two events
NEAR_MISS_RATIO = 0.7  # lower scores are so common that they would crowd out the sounds that were really missed
OVERLAP_RATIO = 1.2  # to start during another class's event, since a part of one sound is often like another


class Span(NamedTuple):
    """Seconds into the source."""

    start: float
    end: float


@dataclass(eq=False)
class Track:
    """A sound that may be, or already is, an event."""

    label: str
    start: float
    end: float
    score: float = 0.0
    confident: bool = False  # it has reached the threshold
    reported: bool = False  # it has also lasted long enough, and is an event
    near: bool = False  # it came near the threshold while no event went on
    unheard: int = 0  # windows since the last that was heard


class Edge(NamedTuple):
    kind: Literal["start", "end", "miss"]
    track: Track


class Tracker:
    def __init__(self, window_seconds: float, hop_seconds: float) -> None:
        self._window_seconds, self._hop_seconds = window_seconds, hop_seconds
        self.tracks: dict[str, Track] = {}
        self.use(())

    def use(self, classes: Sequence[ClassInfo], cosine: bool = False) -> list[Edge]:
        """The sounds of a class that has gone end here."""
        self._classes = classes
        self._merge_gaps = {info.label: info.merge_gap for info in classes}
        # Background does not score zero on a cosine, and could hold an event open for ever.
        ratio = 1 if cosine else RELEASE_RATIO
        self._releases = np.array([ratio * info.threshold for info in classes], np.float32)
        # Otherwise a window goes unheard only once the sound has all but left it, so pauses seem shorter.
        self._hidden_pause = 0.0 if cosine else self._window_seconds / 2
        return self._close([label for label in self.tracks if label not in self._merge_gaps])

    def step(self, scores: Float32, span: Span) -> list[Edge]:
        """`span` is where this window's sound lies."""
        for track in self.tracks.values():
            track.unheard += 1
        edges = []
        heard = np.flatnonzero(scores >= self._releases)
        for column in heard[np.argsort(-scores[heard])]:
            info, score = self._classes[column], float(scores[column])
            track = self._extend(info.label, score, span)
            if not track.reported and self._confirm(track, info, score):
                edges.append(Edge("start", track))
                for other in self.tracks.values():
                    other.near = False
        return edges + self._close([label for label, track in self.tracks.items() if self._is_over(track)])

    def finish(self) -> list[Edge]:
        return self._close(list(self.tracks))

    def _extend(self, label: str, score: float, span: Span) -> Track:
        track = self.tracks.setdefault(label, Track(label, span.start, span.end))
        if not track.confident:
            # A sound that has only hovered below the threshold began with this window, or the one before.
            track.start = span.start if track.unheard > 1 else max(track.start, span.start - self._hop_seconds)
        track.end = max(track.end, span.end)
        track.score = max(track.score, score)
        track.unheard = 0
        return track

    def _confirm(self, track: Track, info: ClassInfo, score: float) -> bool:
        """Make the track an event, if it is now strong enough and long enough."""
        overlaps = any(other.reported and other.unheard <= 1 for other in self.tracks.values())
        track.confident |= score >= info.threshold * (OVERLAP_RATIO if overlaps else 1)
        track.near = not overlaps and (track.near or score >= NEAR_MISS_RATIO * info.threshold)
        track.reported = track.confident and track.end - track.start >= info.min_duration
        return track.reported

    def _is_over(self, track: Track) -> bool:
        pause = track.unheard * self._hop_seconds + self._hidden_pause
        return track.unheard > 0 and pause > self._merge_gaps[track.label]

    def _close(self, labels: list[str]) -> list[Edge]:
        closed = [self.tracks.pop(label) for label in labels]
        return [Edge("end" if track.reported else "miss", track) for track in closed if track.reported or track.near]
