"""Scores of successive windows to sounds with a start and an end. Each class is followed on its own."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from edge_ffcac.runtime.learning.classifier import ClassInfo
from edge_ffcac.runtime.types import Float32

HOLD = 0.55  # of the threshold: a window that scores this much continues a sound, though it could not start one
SECOND = 1.2  # of the threshold, to start during another class's event, since a part of one sound is often like another


@dataclass(eq=False)
class Track:
    """A sound that may be, or already is, an event."""

    label: str
    start: float
    end: float
    score: float = 0.0
    confident: bool = False  # it has reached the threshold
    unheard: int = 0  # windows since the last that was heard
    id: int | None = None  # from when it is reported


Step = tuple[Literal["start", "end"], Track]


class Tracker:
    def __init__(self, window_seconds: float, hop_seconds: float, next_id: Callable[[], int]) -> None:
        self._window, self._hop, self._next_id = window_seconds, hop_seconds, next_id
        self.tracks: dict[str, Track] = {}
        self.use(())

    def use(self, classes: Sequence[ClassInfo], cosine: bool = False) -> list[Step]:
        """The sounds of a class that has gone end here."""
        self._classes = classes
        self._columns = {info.label: column for column, info in enumerate(classes)}
        # Background does not score zero on a cosine, and could hold an event open for ever.
        self._holds = np.array([(1 if cosine else HOLD) * info.threshold for info in classes], np.float32)
        return self._close([label for label in self.tracks if label not in self._columns])

    def step(self, scores: Float32, locate: Callable[[], tuple[float, float]]) -> list[Step]:
        """`locate` says where, in seconds into the source, this window's sound begins and ends."""
        steps: list[Step] = []
        for track in self.tracks.values():
            track.unheard += 1
        heard = np.flatnonzero(scores >= self._holds)
        if len(heard):
            start, end = locate()
        for column in heard[np.argsort(-scores[heard])]:
            info, score = self._classes[column], float(scores[column])
            track = self.tracks.setdefault(info.label, Track(info.label, start, end))
            if track.id is None and not track.confident:
                # A sound that has only hovered below the threshold began with this window, or the one before.
                track.start = start if track.unheard > 1 else max(track.start, start - self._hop)
            track.end, track.score, track.unheard = max(track.end, end), max(track.score, score), 0
            if track.id is None:
                busy = any(other.id is not None and other.unheard <= 1 for other in self.tracks.values())
                track.confident |= score >= info.threshold * (SECOND if busy else 1)
                if track.confident and track.end - track.start >= info.min_duration:
                    track.id = self._next_id()
                    steps.append(("start", track))
        return steps + self._close([label for label, track in self.tracks.items() if self._is_over(track)])

    def finish(self) -> list[Step]:
        return self._close(list(self.tracks))

    def _is_over(self, track: Track) -> bool:
        # A window goes unheard only once the sound has all but left it, so the pause is that much longer.
        pause = track.unheard * self._hop + self._window / 2
        return track.unheard > 0 and pause > self._classes[self._columns[track.label]].merge_gap

    def _close(self, labels: list[str]) -> list[Step]:
        closed = [self.tracks.pop(label) for label in labels]
        return [("end", track) for track in closed if track.id is not None]
