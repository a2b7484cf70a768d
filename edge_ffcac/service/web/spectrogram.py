"""The picture of live sound on the page. It is computed only while a page asks for it."""

import base64
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from edge_ffcac.runtime.types import Float32

BANDS = 96
COLUMNS_PER_SECOND = 40
FRAME_SAMPLES = 512
DARKEST_DB, BRIGHTEST_DB = -110.0, -10.0


def columns_after(after: int, end: int, samples: Float32, sample_rate: int) -> dict[str, Any]:
    """The columns that follow number `after`, of samples that end at `end`: one byte a band, low to high, in base64."""
    hop = sample_rate // COLUMNS_PER_SECOND
    last = end // hop  # column n is the frame that ends at sample n * hop
    frames = np.empty((0, FRAME_SAMPLES), np.float32)
    if (usable := len(samples) - end % hop) >= FRAME_SAMPLES and after != last:
        frames = sliding_window_view(samples[:usable], FRAME_SAMPLES)[::-hop][: last - after if after < last else None]
    taper = np.hanning(FRAME_SAMPLES)
    magnitudes = np.abs(np.fft.rfft((frames - frames.mean(axis=1, keepdims=True))[::-1] * taper)) / taper.sum()
    # One bin a band at the bottom, and wider bands above, roughly as the ear has them.
    steps = np.arange(BANDS)
    edges = 1 + steps + ((FRAME_SAMPLES // 2 - BANDS - 4) * (steps / (BANDS - 1)) ** 3).astype(int)
    decibels = 20 * np.log10(np.maximum.reduceat(magnitudes, edges, axis=1) + 1e-9)
    shades = np.interp(decibels, (DARKEST_DB, BRIGHTEST_DB), (0, 255)).astype(np.uint8)
    return {"last": last, "bands": BANDS, "columns": base64.b64encode(shades.tobytes()).decode()}
