"""Pictures of sound for the page, computed only when it asks: one byte a band, low to high, column after column."""

import base64
import io
from collections.abc import Iterable
from typing import Any

import numpy as np
import soundfile
from numpy.lib.stride_tricks import sliding_window_view

from edge_ffcac.runtime.types import Float32

BANDS = 96
COLUMNS_PER_SECOND = 40
FRAME_SAMPLES = 512
DARKEST_DB, BRIGHTEST_DB = -110.0, -10.0

STILL_BANDS = 48
THUMBNAIL_COLUMNS = 64
STRIP_COLUMNS = 6000  # 20 a second for five minutes, and well within the widest canvas of a phone
FLOOR_PERCENTILE = 20  # of a still picture is black, so that a quiet recording shows as well as a loud one
RANGE_DB = (30.0, 70.0)  # from black to white: plain hiss stays dark, and digital silence does not wash the rest out


def columns_after(after: int, end: int, samples: Float32, sample_rate: int) -> dict[str, Any]:
    """Live sound: the columns that follow number `after`, of samples that end at `end`."""
    hop = sample_rate // COLUMNS_PER_SECOND
    last = end // hop  # column n is the frame that ends at sample n * hop
    frames = np.empty((0, FRAME_SAMPLES), np.float32)
    if (usable := len(samples) - end % hop) >= FRAME_SAMPLES and after != last:
        frames = sliding_window_view(samples[:usable], FRAME_SAMPLES)[::-hop][: last - after if after < last else None]
    return {"last": last, **_shaded(_decibels(_magnitudes(frames[::-1], BANDS)), DARKEST_DB, BRIGHTEST_DB)}


def thumbnail(wav: bytes) -> dict[str, Any]:
    samples, _ = soundfile.read(io.BytesIO(wav), dtype="float32")
    return still_picture([samples], len(samples), THUMBNAIL_COLUMNS)


def still_picture(blocks: Iterable[Float32], length: int, columns: int = STRIP_COLUMNS) -> dict[str, Any]:
    """A recording of `length` samples in at most that many columns. Each is its loudest frame, so no click is lost."""
    frame_count = max(1, length // FRAME_SAMPLES)
    peaks = np.zeros((min(columns, frame_count), STILL_BANDS), np.float32)
    rest, done = np.empty(0, np.float32), 0
    for block in blocks:
        samples = np.concatenate([rest, block])
        count = min(len(samples) // FRAME_SAMPLES, frame_count - done)
        frames, rest = samples[: count * FRAME_SAMPLES].reshape(-1, FRAME_SAMPLES), samples[count * FRAME_SAMPLES :]
        places, firsts = np.unique(np.arange(done, done + count) * len(peaks) // frame_count, return_index=True)
        if count:
            peaks[places] = np.maximum(peaks[places], np.maximum.reduceat(_magnitudes(frames, STILL_BANDS), firsts))
        done += count
    decibels = _decibels(peaks)
    darkest = max(float(np.percentile(decibels, FLOOR_PERCENTILE)), float(decibels.max()) - RANGE_DB[1])
    return _shaded(decibels, darkest, max(float(decibels.max()), darkest + RANGE_DB[0]))


def _magnitudes(frames: Float32, bands: int) -> Float32:
    """(frames, FRAME_SAMPLES) to (frames, bands)."""
    taper = np.hanning(FRAME_SAMPLES).astype(np.float32)
    # With the default norm, NumPy takes several times as long over float32.
    spectra = np.fft.rfft((frames - frames.mean(axis=1, keepdims=True)) * (taper / taper.mean()), norm="forward")
    magnitudes = np.abs(spectra)
    # One bin a band at the bottom, and wider bands above, roughly as the ear has them.
    steps = np.arange(bands)
    edges = 1 + steps + ((FRAME_SAMPLES // 2 - bands - 4) * (steps / (bands - 1)) ** 3).astype(int)
    return np.maximum.reduceat(magnitudes, edges, axis=1)


def _decibels(magnitudes: Float32) -> Float32:
    return 20 * np.log10(magnitudes + 1e-9)


def _shaded(decibels: Float32, darkest: float, brightest: float) -> dict[str, Any]:
    shades = ((decibels - darkest) * (255 / (brightest - darkest))).clip(0, 255).astype(np.uint8)
    return {"bands": decibels.shape[1], "columns": base64.b64encode(shades.tobytes()).decode()}
