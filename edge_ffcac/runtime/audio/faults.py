"""Telling that live sound is muted or clipping, without taking a pause or one loud bang for either."""

from collections import deque

import numpy as np

from edge_ffcac.runtime.audio.activity import is_silent
from edge_ffcac.runtime.audio.resample import Chunk
from edge_ffcac.runtime.types import Float32

FULL_SCALE = 0.98  # a lossy codec or a resampler leaves a clipped peak a little under 1
CLIPPED_SHARE = 0.002  # of the samples; a recording that was normalised has a few at full scale too
CLIPPING_SECONDS, CLIPPING_SPAN_SECONDS = 5, 60  # so many clipped seconds in such a span are more than a slammed door
CLIPPING_ADVICE = "Turn the microphone's gain down, or move it further from the sound."

MUTED_SECONDS = 4.0
GATED_MUTED_SECONDS = 12 * 3600.0  # a source with a noise gate may send zeros all night
PAUSE_SECONDS = 0.5  # of zeros: more than a device gives as it starts
UNGATED_SECONDS = 60.0  # of unbroken sound: a noise gate would have closed by then


def is_clipped(samples: Float32) -> bool:
    return bool(np.count_nonzero(np.abs(samples) >= FULL_SCALE) > CLIPPED_SHARE * len(samples))


class ClippingDetector:
    """`clipping` starts with enough clipped seconds, and lasts until a whole span has had none."""

    def __init__(self) -> None:
        self.clipping = False
        self._seconds: deque[bool] = deque(maxlen=CLIPPING_SPAN_SECONDS)
        self._samples = self._at_full_scale = 0  # of the current second

    def feed(self, chunk: Chunk) -> None:
        rest = chunk.samples
        while len(rest):
            room = max(1, chunk.sample_rate - self._samples)
            part, rest = rest[:room], rest[room:]
            self._samples += len(part)
            self._at_full_scale += int(np.count_nonzero(np.abs(part) >= FULL_SCALE))
            if self._samples >= chunk.sample_rate:
                self._seconds.append(self._at_full_scale > CLIPPED_SHARE * self._samples)
                self._samples = self._at_full_scale = 0
                self.clipping = sum(self._seconds) >= (1 if self.clipping else CLIPPING_SECONDS)


class MuteDetector:
    """Zeros soon count as muted, unless the source has shown a noise gate, by coming back from them."""

    def __init__(self) -> None:
        self._zeros = self._sound = 0.0  # seconds, unbroken
        self._gated = False

    @property
    def muted(self) -> bool:
        return self._zeros >= (GATED_MUTED_SECONDS if self._gated else MUTED_SECONDS)

    def feed(self, chunk: Chunk) -> None:
        if is_silent(chunk.samples):
            self._zeros += chunk.seconds
            self._sound = 0.0
            return
        self._sound += chunk.seconds
        self._gated = self._zeros >= PAUSE_SECONDS or (self._gated and self._sound < UNGATED_SECONDS)
        self._zeros = 0.0
