"""Scores of successive windows to sounds with a start and an end. Each class is followed on its own."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from edge_ffcac.runtime.model import ClassInfo
from edge_ffcac.runtime.types import Float32

HOLD = 0.65  # of the threshold: a window that scores this much continues a sound, though it could not start one


@dataclass(eq=False)
class Track:
    """A sound that may be, or already is, an event."""

    label: str
    start: float
    end: float
    score: float = 0.0
    heard: int = 0  # windows
    unheard: int = 0  # windows since the last that was heard
    id: int | None = None  # from when it is reported


Step = tuple[Literal["start", "end"], Track]


class Tracker:
    def __init__(self, window_seconds: float, hop_seconds: float, next_id: Callable[[], int]) -> None:
        self._window, self._hop, self._next_id = window_seconds, hop_seconds, next_id
        self.tracks: dict[str, Track] = {}
        self.use(())

    def use(self, classes: Sequence[ClassInfo]) -> list[Step]:
        """The sounds of a class that has gone end here."""
        self._classes = classes
        self._columns = {info.label: column for column, info in enumerate(classes)}
        self._holds = np.array([HOLD * info.threshold for info in classes], np.float32)
        return self._close([label for label in self.tracks if label not in self._columns])

    def step(self, scores: Float32, locate: Callable[[], tuple[float, float]]) -> list[Step]:
        """`locate` says where, in seconds into the source, this window's sound begins and ends."""
        steps: list[Step] = []
        for track in self.tracks.values():
            track.unheard += 1
        heard = np.flatnonzero(scores >= self._holds)
        if len(heard):
            start, end = locate()
        for column in heard:
            info, score = self._classes[column], float(scores[column])
            track = self.tracks.setdefault(info.label, Track(info.label, start, end))
            if track.id is None and track.score < info.threshold:
                # A sound that has only hovered below the threshold began with this window, or the one before.
                track.start = start if track.unheard > 1 else max(track.start, start - self._hop)
                track.heard = 0 if track.unheard > 1 else min(track.heard, 1)
            track.end, track.score = max(track.end, end), max(track.score, score)
            track.heard, track.unheard = track.heard + 1, 0
            long_enough = (track.heard - 1) * self._hop >= info.min_duration - 1e-6
            if track.id is None and track.score >= info.threshold and long_enough:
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
