"""The separate sounds of a recording, each with a vector that says what it is like. The recording is read twice."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from edge_ffcac.runtime.audio import finder
from edge_ffcac.runtime.audio.activity import is_silent
from edge_ffcac.runtime.audio.finder import FoundSound
from edge_ffcac.runtime.audio.sound import AnySound, describe, described, read_sound
from edge_ffcac.runtime.audio.spans import Span, Tape
from edge_ffcac.runtime.bundle import BACKGROUND, Bundle
from edge_ffcac.runtime.embedding.clips import clip_windows
from edge_ffcac.runtime.embedding.extractor import Extractor
from edge_ffcac.runtime.errors import FfcacError
from edge_ffcac.runtime.types import Float32, Float64

STRANGERS = 500  # windows of the built-in background, which show how alike unrelated sounds are
STRANGER_PERCENTILE = 95
SOUNDS_AT_ONCE = 24  # share their probes of the room
ROOM_PROBES = 6
ROOM_SHRINKAGE = 0.3  # so that probes that are nearly the same remove one direction, and not each one's noise
EMBEDDED_SECONDS = 5.0  # from the middle of a long sound
LEAST_MARGIN_SECONDS = 0.1


@dataclass(frozen=True)
class Survey:
    """What the first reading gives."""

    sound: AnySound
    levels: Float32  # (steps, bands)
    rise: Float32  # (steps,)

    @classmethod
    def of(cls, sound: AnySound, sample_rate: int, longest_seconds: float, again: bool = False) -> "Survey":
        given = described(sound).sound
        if isinstance(given, str | os.PathLike) and Path(given).is_fifo():
            raise FfcacError(f"{describe(sound)} is a pipe, and a long recording is read twice. Save it as a file.")
        levels = finder.measure(read_sound(sound, sample_rate, again), sample_rate)
        return cls(sound, levels, finder.rise_in(levels, longest_seconds))

    @property
    def power(self) -> Float64:
        """Of each step, over all bands."""
        return (10 ** (self.levels / 10)).sum(axis=1, dtype=np.float64)

    @property
    def seconds(self) -> float:
        return round(len(self.rise) * finder.STEP_SECONDS, 2)


@dataclass(frozen=True)
class Character:
    """What one sound is like."""

    embedding: Float32  # as the extractor gives it, over the sound's windows
    vector: Float32  # of length one, and without what all sounds share or the room adds


class Comparer:
    """Its scale comes from the bundle's own background, so that it suits any extractor."""

    def __init__(self, bundle: Bundle, extractor: Extractor) -> None:
        self.sample_rate = extractor.manifest.sample_rate
        self._extractor = extractor
        background = bundle.array(BACKGROUND)
        strangers = background[:: max(1, len(background) // STRANGERS)].astype(np.float32)
        self._centre = strangers.mean(axis=0)
        units = _unit(strangers - self._centre)
        self.least_alike = float(np.percentile(units @ units.T, STRANGER_PERCENTILE))
        """Sounds that are less alike than this may well be unrelated."""

    def characters(self, survey: Survey, sounds: Sequence[FoundSound]) -> Iterator[Character]:
        """In order, and in constant memory."""
        tape = Tape(read_sound(survey.sound, self.sample_rate, again=True), self.sample_rate)
        quiet = np.array([second.start for second in finder.quiet_seconds(survey.rise)])
        read_to = 0.0
        for first in range(0, len(sounds), SOUNDS_AT_ONCE):
            spans = [_embedded_part(sound) for sound in sounds[first : first + SOUNDS_AT_ONCE]]
            is_last = first + SOUNDS_AT_ONCE >= len(sounds)
            nearby = quiet[
                np.searchsorted(quiet, read_to) : None if is_last else np.searchsorted(quiet, spans[-1].start)
            ]
            probes = [Span(start, start + 1) for start in nearby[:: max(1, len(nearby) // ROOM_PROBES)][:ROOM_PROBES]]
            read_to = spans[-1].start
            clips = {span: tape.cut(span).copy() for span in sorted({*spans, *probes}, key=lambda span: span.start)}
            room = self._embed([clips[probe] for probe in probes if not is_silent(clips[probe])])
            embeddings = self._embed([clips[span] for span in spans])
            yield from map(Character, embeddings, self._apart_from(room, embeddings))

    def _embed(self, clips: list[Float32]) -> Float32:
        manifest = self._extractor.manifest
        if not clips:
            return np.empty((0, manifest.width), np.float32)
        windows, weights = zip(*(clip_windows(manifest, clip) for clip in clips), strict=True)
        rows = np.split(self._extractor.embed(np.concatenate(windows)), np.cumsum([len(own) for own in windows])[:-1])
        return np.array([own_weights @ own_rows for own_weights, own_rows in zip(weights, rows, strict=True)])

    def _apart_from(self, room: Float32, embeddings: Float32) -> Float32:
        """Most of a short sound's window is the room, which would make all short sounds alike."""
        centred, directions = embeddings - self._centre, _unit(room - self._centre)
        overlaps = directions @ directions.T + ROOM_SHRINKAGE * np.eye(len(room), dtype=np.float32)
        return _unit(centred - centred @ directions.T @ np.linalg.solve(overlaps, directions))


def _embedded_part(sound: Span) -> Span:
    """At least a second, so that a window needs no padding."""
    seconds = min(max(1.0, sound.seconds + 2 * LEAST_MARGIN_SECONDS), EMBEDDED_SECONDS)
    start = max(0.0, (sound.start + sound.end - seconds) / 2)
    return Span(start, start + seconds)


def _unit(rows: Float32) -> Float32:
    return rows / (np.linalg.norm(rows, axis=1, keepdims=True) + np.float32(1e-20))
