"""What each window and each pattern's match showed, to sounds with a start and an end. Each class is on its own."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from types import MappingProxyType
from typing import Literal, NamedTuple

from edge_ffcac.runtime.learning.classifier import ClassInfo

# These are shares of a class's threshold.
RELEASE_RATIO = 0.55  # a window that scores this much continues a sound, so that one dip does not make two events
NEAR_MISS_RATIO = 0.7  # lower scores are so common that they would crowd out the sounds that were really missed
OVERLAP_RATIO = 1.2  # to start during another class's event, since a part of one sound is often like another


class Span(NamedTuple):
    """Seconds into the source."""

    start: float
    end: float

    @property
    def seconds(self) -> float:
        return self.end - self.start


class Sighting(NamedTuple):
    column: int
    score: float
    span: Span
    is_whole: bool = False  # a pattern's match, which has beaten its rivals already
    is_burst: bool = False  # one of a window's separate sounds


@dataclass(eq=False)
class Track:
    """A sound that may be, or already is, an event."""

    label: str
    start: float
    end: float
    score: float = 0.0
    confident: bool = False  # it has reached the threshold
    reported: bool = False  # it has also lasted long enough, and is an event
    near_from: float | None = None  # where it came near the threshold, while no event went on
    unheard: int = 0  # windows since the last that was heard


class Edge(NamedTuple):
    kind: Literal["start", "end", "miss"]
    track: Track


class Tracker:
    def __init__(self, window_seconds: float, hop_seconds: float) -> None:
        self._window_seconds, self._hop_seconds = window_seconds, hop_seconds
        self.tracks: dict[str, Track] = {}
        self.use(())

    def use(self, classes: Sequence[ClassInfo], waits: Mapping[int, float] = MappingProxyType({})) -> list[Edge]:
        """The sounds of a class that has gone end here. `waits` has how long after its start a pattern can be seen."""
        self._classes = classes
        # A window goes unheard only once the sound has all but left it, so pauses seem shorter.
        hidden_pause = self._window_seconds / 2
        self._patience = {
            info.label: info.merge_gap + waits.get(column, -hidden_pause) for column, info in enumerate(classes)
        }
        return self._close([label for label in self.tracks if label not in self._patience])

    def release(self, column: int) -> float:
        """The least score that counts as a sighting. What is not a whole pattern does not continue one."""
        return RELEASE_RATIO * self._classes[column].threshold

    def step(self, sightings: Sequence[Sighting]) -> list[Edge]:
        """Take one more window's sightings. Those of one class must be in time order."""
        for track in self.tracks.values():
            track.unheard += 1
        edges = []
        for sighting in sightings:
            info = self._classes[sighting.column]
            if sighting.score < (
                NEAR_MISS_RATIO * info.threshold if sighting.is_whole else self.release(sighting.column)
            ):
                continue
            if self._is_another(sighting, info):
                edges += self._close([info.label])
            track = self._extend(info.label, sighting)
            if not track.reported and self._confirm(track, info, sighting):
                edges.append(Edge("start", track))
                for other in self.tracks.values():
                    other.near_from = None
        return edges + self._close([label for label, track in self.tracks.items() if self._is_over(track)])

    def finish(self) -> list[Edge]:
        return self._close(list(self.tracks))

    def _is_another(self, sighting: Sighting, info: ClassInfo) -> bool:
        """Whether a finely located sound comes after a pause that ends the one before. Two calls may touch."""
        track = self.tracks.get(info.label)
        if not (track and (sighting.is_whole or sighting.is_burst)):
            return False
        overlap = 0 if info.merge_gap else min(sighting.span.seconds, track.end - track.start) / 2
        return sighting.span.start - track.end > info.merge_gap - overlap or (sighting.is_whole and not track.confident)

    def _extend(self, label: str, sighting: Sighting) -> Track:
        span = sighting.span
        track = self.tracks.setdefault(label, Track(label, span.start, span.end))
        if not track.confident:
            # A sound that has only hovered below the threshold began with this window, or the one before.
            track.start = span.start if track.unheard > 1 else max(track.start, span.start - self._hop_seconds)
        track.end = max(track.end, span.end)
        track.score = max(track.score, sighting.score)
        track.unheard = 0
        return track

    def _confirm(self, track: Track, info: ClassInfo, sighting: Sighting) -> bool:
        """Make the track an event, if it is now strong enough and long enough."""
        overlaps = any(other.reported and other.unheard <= 1 for other in self.tracks.values())
        track.confident |= sighting.score >= info.threshold * (OVERLAP_RATIO if overlaps > sighting.is_whole else 1)
        if overlaps:
            track.near_from = None
        elif track.near_from is None and sighting.score >= NEAR_MISS_RATIO * info.threshold:
            track.near_from = track.start
        track.reported = track.confident and track.end - track.start >= info.min_duration
        return track.reported

    def _is_over(self, track: Track) -> bool:
        return track.unheard > 0 and track.unheard * self._hop_seconds > self._patience[track.label]

    def _close(self, labels: list[str]) -> list[Edge]:
        edges = []
        for track in map(self.tracks.pop, labels):
            if track.reported:
                edges.append(Edge("end", track))
            elif track.near_from is not None:
                track.start = track.near_from
                edges.append(Edge("miss", track))
        return edges
