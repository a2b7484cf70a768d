"""Sampling the room while listening: sounds that came and went, and were nothing like any class."""

from collections import deque

import numpy as np
from numpy.typing import NDArray

from edge_ffcac.runtime.detection.tracker import RELEASE_RATIO
from edge_ffcac.runtime.types import Float32

SAMPLED_WINDOWS = 150  # for one update: a quarter of what the state keeps
GUARD_WINDOWS = 4  # on each side of a near miss or an event, where the class's own sound may be
FIRST_SECONDS = 600.0  # until the first update
LONGEST_SECONDS = 4 * 3600.0  # the wait doubles up to this, to spare the SD card


class RoomSampler:
    """A uniform sample, in bounded space, of the windows that are safe to call background."""

    def __init__(self, width: int, hop_seconds: float) -> None:
        self._reservoir = np.zeros((SAMPLED_WINDOWS, width), np.float16)
        self._seen = 0  # safe windows since the last update
        self._guard = 0  # windows still to pass over
        self._waiting: deque[Float32 | None] = deque()  # until it is known that no near miss follows them
        self._rng = np.random.default_rng(0)
        self._hop_seconds = hop_seconds
        self._seconds, self._period = 0.0, FIRST_SECONDS

    def offer(self, embedding: Float32 | None, peak_ratio: float) -> NDArray[np.float16] | None:
        """Call for every window, with its highest score over threshold. Returns the sample when an update is due."""
        if peak_ratio >= RELEASE_RATIO:
            self._waiting.clear()
            self._guard = GUARD_WINDOWS
        elif self._guard:
            self._guard -= 1
        else:
            self._waiting.append(embedding)
        if len(self._waiting) > GUARD_WINDOWS and (safe := self._waiting.popleft()) is not None:
            self._sample(safe)

        self._seconds += self._hop_seconds
        if self._seconds < self._period or not self._seen:
            return None
        sample = self._reservoir[: self._seen].copy()
        self._seen, self._seconds = 0, 0.0
        self._period = min(2 * self._period, LONGEST_SECONDS)
        return sample

    def _sample(self, embedding: Float32) -> None:
        """Reservoir sampling."""
        slot = self._seen if self._seen < SAMPLED_WINDOWS else self._rng.integers(self._seen + 1)
        if slot < SAMPLED_WINDOWS:
            self._reservoir[slot] = embedding
        self._seen += 1
