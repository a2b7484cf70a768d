"""The last minutes of a live source. They are held in memory, and never written anywhere."""

import math
import time
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge_ffcac.runtime.audio import finder
from edge_ffcac.runtime.audio.activity import is_silent, trim
from edge_ffcac.runtime.audio.flac import PEAK, to_wav
from edge_ffcac.runtime.audio.resample import join
from edge_ffcac.runtime.audio.sound import Described
from edge_ffcac.runtime.audio.spans import Span
from edge_ffcac.runtime.errors import FfcacError
from edge_ffcac.runtime.types import Float32

HELD_SECONDS = 300.0  # 9.6 MB at 16 kHz
LONGEST_SOUND_SECONDS = 60.0  # what goes on for longer is the room
PLAYED_SECONDS = 60.0  # at a time
BLOCKS_AT_ONCE = 10  # are made floats again to be measured


class _Block(NamedTuple):
    """Sixteen bits at the block's own scale take half the space of floats, and lose nothing that can be heard."""

    pcm: NDArray[np.int16]
    step: np.float32
    end: float  # seconds into the source
    follows: bool  # nothing was lost before it

    def samples(self) -> Float32:
        return self.pcm * self.step


def _samples_of(blocks: Sequence[_Block]) -> Float32:
    return join([block.samples() for block in blocks])


@dataclass(frozen=True)
class RecentSound(Span):
    ago: float  # seconds from its start until the `Recent` was taken
    level_db: float  # over the room


class SoundMemory:
    """The listening thread fills it, and any other may take a `Recent`."""

    def __init__(self, source: str, sample_rate: int) -> None:
        self._source, self._sample_rate = source, sample_rate
        self._blocks: deque[_Block] = deque()
        self._added_at = time.monotonic()

    def add(self, samples: Float32, end: float, follows: bool) -> None:
        step = np.float32(max(float(np.abs(samples).max()), 1e-30) / PEAK)
        self._blocks.append(_Block(np.rint(samples / step).astype(np.int16), step, end, follows))
        self._added_at = time.monotonic()
        while self._blocks[0].end <= end - HELD_SECONDS:
            self._blocks.popleft()

    def clear(self) -> None:
        self._blocks.clear()

    def between(self, start: float, end: float) -> Float32:
        """By seconds into the source, and from no earlier than its latest break."""
        parts, position = [], self._blocks[-1].end if self._blocks else start
        for block in reversed(self._blocks):
            position -= len(block.pcm) / self._sample_rate
            if position < end:
                first, last = (round((seconds - position) * self._sample_rate) for seconds in (start, end))
                parts.append(block.samples()[max(0, first) : last])
            if position <= start or not block.follows:
                break
        return join(parts[::-1])

    def freeze(self) -> "Recent":
        blocks = list(self._blocks.copy())  # one step for the interpreter, so that the listener cannot come between
        now = (blocks[-1].end if blocks else 0.0) + time.monotonic() - self._added_at
        if not (blocks := [block for block in blocks if block.end > now - HELD_SECONDS]):
            raise FfcacError(f"Nothing was heard from {self._source} in the last five minutes.")
        return Recent(self._source, self._sample_rate, blocks, now)


class Recent:
    """What was held at one moment, closed up over any breaks. Its times are seconds from its own start."""

    def __init__(self, source: str, sample_rate: int, blocks: list[_Block], now: float) -> None:
        self.source, self.sample_rate = source, sample_rate
        self._blocks, self._now, self._taken_at = blocks, now, time.time()
        self._ends = np.cumsum([len(block.pcm) for block in blocks])
        self.seconds = int(self._ends[-1]) / sample_rate

    @cached_property
    def sounds(self) -> list[RecentSound]:
        """The newest first."""
        found = finder.sounds_in(self._rise)[::-1]
        return [RecentSound(each.start, each.end, self._ago(each.start), round(each.rise_db, 1)) for each in found]

    def samples(self, start: float = 0.0, end: float | None = None) -> Float32:
        end = self.seconds if end is None else end
        if not (math.isfinite(end) and 0 <= start < min(end, self.seconds)):
            raise FfcacError(f"{self.seconds:.1f} s are held, and {start:g} to {end:g} s is no part of them.")
        first, last = round(start * self.sample_rate), round(min(end, self.seconds) * self.sample_rate)
        first_block, last_block = np.searchsorted(self._ends, [first + 1, last]).tolist()
        passed = int(self._ends[first_block - 1]) if first_block else 0
        held = _samples_of(self._blocks[first_block : last_block + 1])
        return held[first - passed : last - passed]

    def audio(self, start: float, end: float) -> bytes:
        """Up to a minute, as a WAV file."""
        if not len(samples := self.samples(start, min(end, start + PLAYED_SECONDS))):
            raise FfcacError(f"{start:g} to {end:g} s is too short to play.")
        return to_wav(samples, self.sample_rate)

    def recordings(self, cuts: Sequence[Span]) -> tuple[list[Described], list[Described]]:
        """Those shots, and as background the latest seconds in which nothing stood out, as `Home.enroll` takes them."""
        shots = []
        for cut, wide in zip(cuts, finder.with_margins(cuts, self.seconds), strict=True):
            self.samples(cut.start, cut.end)  # refuses a cut that lies outside
            heard_at = time.localtime(self._taken_at - self._ago(cut.start))
            name = f"{self.source} at {time.strftime('%Y-%m-%d %H:%M:%S', heard_at)}"
            shots.append(
                Described(trim(self.samples(wide.start, wide.end), self.sample_rate), self.sample_rate, name=name)
            )
        seconds = [span for span in finder.quiet_seconds(self._rise) if not any(span.overlaps(cut) for cut in cuts)]
        quiet = join([self.samples(span.start, span.end) for span in seconds[-finder.MOST_QUIET_SECONDS :]])
        return shots, [] if is_silent(quiet) else [
            Described(quiet, self.sample_rate, name=f"the quiet of {self.source}")
        ]

    @cached_property
    def _rise(self) -> Float32:
        starts = range(0, len(self._blocks), BLOCKS_AT_ONCE)
        stretches = (_samples_of(self._blocks[start : start + BLOCKS_AT_ONCE]) for start in starts)
        levels = finder.measure(stretches, self.sample_rate)
        return finder.rise_in(levels, LONGEST_SOUND_SECONDS)

    def _ago(self, seconds: float) -> float:
        index = int(np.searchsorted(self._ends, seconds * self.sample_rate, "right"))
        in_source = self._blocks[index].end - (int(self._ends[index]) / self.sample_rate - seconds)
        return round(self._now - in_source, 1)
