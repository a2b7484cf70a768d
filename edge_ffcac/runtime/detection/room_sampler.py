"""Learning the room while listening: sounds that came and went, and were nothing like any class."""

import os
import sys
from collections import deque
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from edge_ffcac.runtime.detection.tracker import HOLD
from edge_ffcac.runtime.errors import FfcacError
from edge_ffcac.runtime.storage.snapshot import Store
from edge_ffcac.runtime.types import Float32

MAX_LEARNED = 600  # windows in the state
MAX_FRESH = 150  # windows from one stretch of listening
GUARD_WINDOWS = 4  # on each side of a near miss or an event, where the class's own sound may be
FIRST_SECONDS, LONGEST_SECONDS = 600.0, 4 * 3600.0  # between lessons, doubling, to spare the SD card


class RoomSampler:
    """A uniform sample, in bounded space, of the windows that are safe to call background."""

    def __init__(self, width: int, hop_seconds: float) -> None:
        self._rows = np.zeros((MAX_FRESH, width), np.float16)
        self._seen = self._guard = 0
        self._waiting: deque[Float32 | None] = deque()
        self._rng = np.random.default_rng(0)
        self._hop_seconds, self._seconds, self._period = hop_seconds, 0.0, FIRST_SECONDS

    def offer(self, embedding: Float32 | None, nearness: float) -> NDArray[np.float16] | None:
        """Call for every window, with its highest score over threshold. Returns the sample when a lesson is due."""
        if nearness >= HOLD:
            self._waiting.clear()
            self._guard = GUARD_WINDOWS
        elif self._guard:
            self._guard -= 1
        else:
            self._waiting.append(embedding)
        if len(self._waiting) > GUARD_WINDOWS and (safe := self._waiting.popleft()) is not None:
            self._seen += 1
            if (slot := self._seen - 1 if self._seen <= MAX_FRESH else self._rng.integers(self._seen)) < MAX_FRESH:
                self._rows[slot] = safe
        self._seconds += self._hop_seconds
        if self._seconds < self._period or not self._seen:
            return None
        sample = self._rows[: self._seen].copy()
        self._seen, self._seconds, self._period = 0, 0.0, min(2 * self._period, LONGEST_SECONDS)
        return sample


def learn_room(store: Store, identity: str, rows: NDArray[np.float16]) -> None:
    """Add to the learned windows, of which the oldest go. They are dropped if the extractor has changed meanwhile."""
    with store.edit() as edit:
        manifest = edit.installation.bundle.manifest
        if manifest.identity == identity and edit.state.settings().learn_room:
            earlier = edit.state.load("learned", identity) or []
            merged = np.concatenate([*earlier, rows.reshape(-1, manifest.width)])
            edit.state.save("learned", identity, [merged[-MAX_LEARNED:]])


if __name__ == "__main__":
    os.nice(10)
    try:
        learn_room(Store(Path(sys.argv[1]), "cpu"), sys.argv[2], np.frombuffer(sys.stdin.buffer.read(), np.float16))
    except (FfcacError, OSError) as error:
        sys.exit(str(error))
