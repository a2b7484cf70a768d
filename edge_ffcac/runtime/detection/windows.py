"""Cutting a stream of samples into the extractor's overlapping windows, and keeping the source's clock."""

from dataclasses import dataclass

import numpy as np

from edge_ffcac.runtime.audio.resample import join
from edge_ffcac.runtime.manifest import Manifest
from edge_ffcac.runtime.types import Float32

SHORTEST_TAIL_SECONDS = 0.05  # less at the end of a source is not worth a window of its own


@dataclass(frozen=True)
class Window:
    """It belongs to a run: samples with nothing lost between them."""

    samples: Float32
    sample_rate: int
    run_start: float  # seconds into the source
    offset: int  # samples into the run
    filled: int  # how many samples came from the source; the last window of all is padded

    @property
    def follows(self) -> bool:
        """Whether it starts one hop after the window before it."""
        return self.offset > 0

    @property
    def end(self) -> float:
        return self.time_at(len(self.samples))

    def time_at(self, sample: float) -> float:
        """Seconds into the source."""
        return self.run_start + (self.offset + sample) / self.sample_rate


class Windows:
    """The size of the chunks that it is fed changes no window."""

    def __init__(self, manifest: Manifest, start: float = 0.0) -> None:
        self.sample_rate = manifest.sample_rate
        self._size, self._hop = manifest.window_samples, manifest.hop_samples
        self._run_start = start
        self._pending: list[Float32] = []  # from the start of the next window on
        self._fed = 0  # samples of this run
        self._offset = 0  # of the next window

    @property
    def now(self) -> float:
        """Seconds into the source, after the last sample that was fed."""
        return self._run_start + self._fed / self.sample_rate

    def cut(self, samples: Float32) -> list[Window]:
        """The windows that these samples complete."""
        self._fed += len(samples)
        if self._fed < self._offset + self._size:
            self._pending.append(samples.copy())  # the caller may fill its buffer again
            return []
        pending = np.concatenate([*self._pending, samples])
        starts = range(0, len(pending) - self._size + 1, self._hop)
        windows = [self._window(pending[start : start + self._size], self._offset + start) for start in starts]
        used = len(starts) * self._hop
        self._offset += used
        self._pending = [pending[used:].copy()]
        return windows

    def tail(self) -> list[Window]:
        """A padded window for the samples that no window has held yet, if there are enough."""
        pending = join(self._pending)
        already_heard = self._size - self._hop if self._offset else 0
        if len(pending) - already_heard <= SHORTEST_TAIL_SECONDS * self.sample_rate:
            return []
        return [self._window(np.pad(pending, (0, self._size - len(pending)), "mean"), self._offset)]

    def shift(self, seconds: float) -> None:
        """Move the clock on, and let the run go on."""
        self._run_start += seconds

    def restart(self, lost_seconds: float) -> None:
        """Move the clock on, and begin a new run."""
        self._run_start = self.now + lost_seconds
        self._pending, self._fed, self._offset = [], 0, 0

    def _window(self, samples: Float32, offset: int) -> Window:
        return Window(samples, self.sample_rate, self._run_start, offset, min(self._size, self._fed - offset))
