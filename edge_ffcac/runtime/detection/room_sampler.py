"""Sampling the room while listening: sounds that came and went, and were nothing like any class."""

from collections import deque

import numpy as np
from numpy.typing import NDArray

from edge_ffcac.runtime.detection.tracker import RELEASE_RATIO
from edge_ffcac.runtime.learning.reservoir import Reservoir
from edge_ffcac.runtime.types import Float32

SAMPLED_WINDOWS = 150  # for one update: a quarter of what the state keeps
GUARD_WINDOWS = 4  # on each side of a near miss or an event, where the class's own sound may be
FIRST_SECONDS = 600.0  # until the first update
LONGEST_SECONDS = 4 * 3600.0  # the wait doubles up to this, to spare the SD card


class RoomSampler:
    """A uniform sample, in bounded space, of the windows that are safe to call background."""

    def __init__(self, hop_seconds: float) -> None:
        self._reservoir: Reservoir[NDArray[np.float16]] = Reservoir(SAMPLED_WINDOWS, np.random.default_rng(0).integers)
        self._guard = 0  # windows still to pass over
        self._waiting: deque[Float32 | None] = deque()  # until it is known that no near miss follows them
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
            self._reservoir.offer(safe.astype(np.float16))

        self._seconds += self._hop_seconds
        if self._seconds < self._period or not self._reservoir.items:
            return None
        self._seconds = 0.0
        self._period = min(2 * self._period, LONGEST_SECONDS)
        return np.stack(self._reservoir.take())
