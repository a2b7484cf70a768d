"""Several channels to one, by choosing and never by mixing.

A mean cancels the sound of microphones that are spaced or wired in opposite phase, and mixes in an array's own
playback. So one channel is heard at a time: the one that the user names, or else the first that is alive.
"""

import numpy as np

from edge_ffcac.runtime.audio.activity import SILENCE
from edge_ffcac.runtime.audio.resample import NO_SAMPLES
from edge_ffcac.runtime.errors import FfcacError
from edge_ffcac.runtime.types import Float32

STEPS_PER_SECOND = 20  # a step divides a microphone's chunk, so that choosing adds no delay

# Levels are peak-to-peak amplitudes, and ratios are of the loudest channel's level.
DECAY = 0.89  # of a held level in each step: 20 dB a second, which bridges the dips within one sound
PAIR_RATIO = 0.25  # -12 dB: two microphones in one place differ by less
ARRAY_RATIO = 0.003  # -50 dB: a microphone can be this far below an array's playback, and crosstalk is further
HISS = 1e-3  # noise at -77 dBFS: an input with nothing plugged in gives less, and a microphone in a room more
HYSTERESIS = 1.5  # favours the channel in use, so that one on the line is not switched in and out


class ChannelPicker:
    """Chooses anew in each step, counted from the first sample, so the size of the chunks changes no result."""

    def __init__(self, origin: str, sample_rate: int, channels: int, channel: int | None = None) -> None:
        if channel is not None and not (isinstance(channel, int | np.integer) and 0 <= channel < channels):
            there_are = f"channels 0 to {channels - 1}" if channels > 1 else "only channel 0"
            raise FfcacError(f"There is no channel {channel!r} in {origin}, which has {there_are}.")
        self.channels = channels
        self._fixed = 0 if channels == 1 else channel
        self._step = max(1, sample_rate // STEPS_PER_SECOND)
        self._waiting = np.empty((channels, 0), np.float32)
        self._levels = [0.0] * channels
        self._current = 0

    def pick(self, frames: Float32) -> Float32:
        """(samples, channels) to mono. Less than a step may stay behind."""
        if self._fixed is not None:
            return np.ascontiguousarray(frames[:, self._fixed])
        planar = np.empty((self.channels, self._waiting.shape[1] + len(frames)), np.float32)
        np.concatenate([self._waiting, frames.T], axis=1, out=planar)
        whole = planar.shape[1] - planar.shape[1] % self._step
        self._waiting = planar[:, whole:].copy()
        return self._pick_steps(planar[:, :whole].reshape(self.channels, -1, self._step))

    def flush(self) -> Float32:
        """What stayed behind."""
        last, self._waiting = self._waiting, self._waiting[:, :0]
        return self._pick_steps(last[:, None]) if last.size else NO_SAMPLES

    def _pick_steps(self, steps: Float32) -> Float32:
        """(channels, steps, samples) to mono."""
        choices = [self._choose(spans) for spans in np.ptp(steps, axis=2).T.tolist()]
        return steps[choices, range(len(choices))].ravel() if choices else NO_SAMPLES

    def _choose(self, spans: list[float]) -> int:
        """The channel for a step in which each has that peak-to-peak amplitude."""
        self._levels = [
            max(span, DECAY * level) if span >= SILENCE else 0.0
            for span, level in zip(spans, self._levels, strict=True)
        ]
        loudest = max(self._levels)
        line = PAIR_RATIO * loudest
        if self.channels > 2:  # the loudest may then be playback, so anything over the hiss counts as alive
            line = min(line, max(HISS, ARRAY_RATIO * loudest))
        self._current = next(
            index
            for index, level in enumerate(self._levels)
            if level * (HYSTERESIS if index == self._current else 1) >= line
        )
        return self._current
