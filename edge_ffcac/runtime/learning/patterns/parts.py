"""Cutting one shot's sound into parts, each of which begins with something new."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge_ffcac.runtime.learning.patterns.frames import FRAMES_PER_SECOND, moving_sum
from edge_ffcac.runtime.types import Float32

SOUND_RANGE = 10 ** (-25 / 10)  # of its peak power: what is fainter is lost across a room, so it is never required
SMOOTHING_FRAMES = 7
LONGEST_PART_SECONDS = 0.8  # a longer one would not fit in a window when it is slow
ONSET_FRAMES = 20  # on each side of a moment, that are compared
LEAST_ONSET = 0.5  # of the sound after it must be new. A note that only dies away has none, and stays one part


class Span(NamedTuple):
    """Frames."""

    first: int
    last: int

    @property
    def seconds(self) -> float:
        return (self.last - self.first) / FRAMES_PER_SECOND


@dataclass(frozen=True)
class Splitting:
    """In seconds."""

    shortest_part: float
    pause: float  # that separates parts
    later_pause: float  # that separates them again, when they are short enough already
    at_onsets: bool  # a long stretch with no pause may be cut too


# A stop inside a word is as long as the pause between two words, but leaves only a consonant on its far side.
INTO_WORDS = Splitting(shortest_part=0.17, pause=0.08, later_pause=0.2, at_onsets=True)
INTO_BEEPS = Splitting(shortest_part=0.04, pause=0.03, later_pause=0.03, at_onsets=False)


def power_of(levels: Float32) -> Float32:
    power = np.pad(np.square(levels).sum(axis=1), SMOOTHING_FRAMES // 2)
    return np.convolve(power, np.ones(SMOOTHING_FRAMES, np.float32), "valid")


def is_loud(power: Float32) -> NDArray[np.bool_]:
    return power >= SOUND_RANGE * power.max()


def trimmed(power: Float32, span: Span) -> Span:
    loud = span.first + np.flatnonzero(is_loud(power[span.first : span.last]))
    return Span(int(loud[0]), int(loud[-1]) + 1)


def split(levels: Float32, sound: Span, splitting: Splitting) -> list[Span]:
    """At the longest pause or, in a stretch that is too long and has none, at the clearest onset. Then again."""
    loudness = is_loud(power_of(levels))
    onsets = _onsets(levels) * loudness

    def parts_of(span: Span, rule: Splitting) -> list[Span]:
        loud = span.first + np.flatnonzero(loudness[span.first : span.last])
        span = Span(int(loud[0]), int(loud[-1]) + 1)
        shortest = round(rule.shortest_part * FRAMES_PER_SECOND)
        is_long = span.seconds > LONGEST_PART_SECONDS
        pauses = np.diff(loud, append=span.last)
        pauses *= ((loud >= span.first + shortest) & (loud + pauses <= span.last - shortest)) | (pauses >= shortest)
        inner = onsets[span.first + shortest : span.last - shortest]
        if pauses.max() >= (splitting.pause if is_long else rule.pause) * FRAMES_PER_SECOND:
            cut = int(loud[pauses.argmax()]) + 1
        elif is_long and rule.at_onsets and inner.max() >= LEAST_ONSET:
            cut = span.first + shortest + int(inner.argmax())
        else:
            return [span]
        later = replace(rule, pause=rule.later_pause)
        return parts_of(Span(span.first, cut), later) + parts_of(Span(cut, span.last), later)

    return parts_of(sound, splitting)


def _onsets(levels: Float32) -> NDArray[np.float64]:
    """For each frame, the share of the sound after it that was not there before it."""
    sums = moving_sum(np.pad(levels, ((ONSET_FRAMES, ONSET_FRAMES - 1), (0, 0))), ONSET_FRAMES)
    before, after = sums[: len(levels)], sums[ONSET_FRAMES:]
    lengths = np.linalg.norm(after, axis=1)
    return np.linalg.norm((after - before).clip(0), axis=1) / (lengths + 0.1 * lengths.max() + 1e-30)
