"""Telling, for far less than the cost of a backbone, that a window holds nothing but more of the same room."""

import numpy as np

from edge_ffcac.runtime.types import Float32

BANDS = 16
FRAMES = 5  # pooled, so that noise evens out and a knock does not
DECIBEL = np.log(10) / 10
MARGIN_RANGE = (3.0 * DECIBEL, 8.0 * DECIBEL)
SPREADS = 8.0
MEMORY = 0.1  # each hop's share of the running level and spread


class Gate:
    """Tracks the peak that the room reaches in each band in a hop. All is relative, so gain makes no difference."""

    def __init__(self, frames: int, bands: int, squared: bool) -> None:
        self._over_time = _pooling(frames, max(1, frames // FRAMES)).T.copy()
        self._over_bands = _pooling(bands, min(bands, BANDS))
        self._exponent = 1 if squared else 2
        self._level: Float32 | None = None
        self._spread = np.full(self._over_bands.shape[1], MARGIN_RANGE[0] / SPREADS, np.float32)

    def stirred(self, energies: Float32) -> bool:
        """Whether one hop's frames (frames, bands) differ from the room: a rise in any band, or a large fall."""
        peaks = np.log((self._over_time @ energies @ self._over_bands).max(axis=0) + 1e-20) * self._exponent
        if self._level is None:
            self._level = peaks
            return True
        margin = np.minimum(np.maximum(SPREADS * self._spread, MARGIN_RANGE[0]), MARGIN_RANGE[1])
        change = peaks - self._level
        # A loud sound moves the level no more than a faint one, and a fall is followed at once.
        step = np.minimum(change, margin)
        fell = change < -2 * margin
        self._level += np.where(fell, step, MEMORY * step)
        excess = change > margin
        if excess.any() or fell.any():
            self._level += excess * (MEMORY * margin)
            return True
        self._spread += MEMORY * (np.abs(step) - self._spread)
        return False


def _pooling(size: int, parts: int) -> Float32:
    """(size, parts): sums runs of neighbours."""
    return np.equal.outer(np.arange(size) * parts // size, np.arange(parts)).astype(np.float32)
