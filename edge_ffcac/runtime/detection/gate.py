"""Telling, for far less than the cost of a backbone, that a window holds nothing but more of the same room."""

import numpy as np

from edge_ffcac.runtime.types import Float32

BANDS = 16  # wide enough that noise evens out, and narrow enough that a thin beep stands out
FRAMES = 5  # pooled, so that noise evens out and a knock does not
DECIBEL = np.log(10) / 10  # levels are natural logarithms of power
MARGIN_SPREADS = 8.0  # the margin in mean deviations of the room's level: steady noise almost never rises so far
LEAST_MARGIN = 3.0 * DECIBEL  # or in a very steady room every flutter would pass
GREATEST_MARGIN = 8.0 * DECIBEL  # so that in a lively room a sound 10 dB over it still passes
SUDDEN_MARGIN = 13.0 * DECIBEL  # for words alone: one that can be heard over talk rises this far, and the talk seldom
MEMORY = 0.1  # each hop's share of the running level and spread, which so follow the room over about 5 s


class Gate:
    """Tracks the peak that the room reaches in each band in a hop. All is relative, so gain makes no difference."""

    def __init__(self, frames: int, bands: int, squared: bool) -> None:
        self._over_time = _pooling(frames, max(1, frames // FRAMES)).T.copy()
        self._over_bands = _pooling(bands, min(bands, BANDS))
        self._exponent = 1 if squared else 2
        self._level: Float32 | None = None
        self._spread = np.full(self._over_bands.shape[1], LEAST_MARGIN / MARGIN_SPREADS, np.float32)

    def is_active(self, energies: Float32, greatest_margin: float = GREATEST_MARGIN) -> bool:
        """Whether one hop's frames (frames, bands) differ from the room: a rise in any band, or a large fall."""
        peaks = np.log((self._over_time @ energies @ self._over_bands).max(axis=0) + 1e-20) * self._exponent
        if self._level is None:
            self._level = peaks
            return True
        margin = np.minimum(np.maximum(MARGIN_SPREADS * self._spread, LEAST_MARGIN), greatest_margin)
        change = peaks - self._level
        # A loud sound moves the level no more than a faint one, and a fall is followed at once.
        step = np.minimum(change, margin)
        fell = change < -2 * margin
        self._level += np.where(fell, step, MEMORY * step)
        rose = change > margin
        if rose.any() or fell.any():
            self._level += rose * (MEMORY * margin)
            return True
        self._spread += MEMORY * (np.abs(step) - self._spread)
        return False


def _pooling(size: int, parts: int) -> Float32:
    """(size, parts): sums runs of neighbours."""
    return np.equal.outer(np.arange(size) * parts // size, np.arange(parts)).astype(np.float32)
