"""The fine spectrogram in which parts are found. It is the same whatever the extractor."""

import functools

import numpy as np
from numpy.typing import NDArray

from edge_ffcac.runtime.frontend import View
from edge_ffcac.runtime.types import Float32

FRAMES_PER_SECOND = 200  # a 50 ms call still has a shape
FRAME_SECONDS = 0.016
BANDS = 48
LOWEST_HZ, HIGHEST_HZ, MEL_CORNER_HZ = 150, 8000, 1000
QUIET_SHARE = 0.2  # of the frames; a band's level in them is its backdrop
BACKDROP_MARGIN = 1.5  # steady noise seldom rises this far above that level


@functools.cache
def fine_view(sample_rate: int) -> View:
    size = round(FRAME_SECONDS * sample_rate)
    edges = _band_edges(sample_rate)
    hertz = np.fft.rfftfreq(size, 1 / sample_rate)
    filters = np.stack([np.interp(hertz, edges[band : band + 3], [0, 1, 0]) for band in range(BANDS)], axis=1)
    return View(
        name="fine",
        taper=np.hanning(size).astype(np.float32),
        filters=(filters / filters.sum(axis=0) ** 0.5).astype(np.float32),
        hop_samples=sample_rate // FRAMES_PER_SECOND,
        fft_size=size,
        squared=False,
        floor=0,
    )


def magnitudes(samples: Float32, sample_rate: int) -> Float32:
    """(frames, bands), and at least one. Frame n is centred on the nth hop."""
    view = fine_view(sample_rate)
    samples = np.pad(samples, (0, max(0, view.hop_samples - len(samples))))
    before = (len(view.taper) - view.hop_samples) // 2
    return view.energies(np.pad(samples, (before, len(view.taper) - view.hop_samples - before), "reflect"))


def backdrop(frames: Float32) -> Float32:
    """(bands,)."""
    rank = int(QUIET_SHARE * len(frames))
    return np.partition(frames, rank, axis=0)[rank]


def noise_like(floor: Float32, size: int, sample_rate: int) -> Float32:
    """Steady noise with that backdrop. It is the same noise each time, so results repeat."""
    spectrum, own_floor, spread = _white_noise(size, sample_rate)
    return np.fft.irfft(spectrum * np.interp(spread, np.arange(BANDS), floor / own_floor))[:size].astype(np.float32)


@functools.cache
def _white_noise(size: int, sample_rate: int) -> tuple[np.ndarray, Float32, np.ndarray]:
    """Its spectrum, its backdrop, and the band that each bin of the spectrum lies in."""
    noise = np.random.default_rng(0).standard_normal(1 << (size - 1).bit_length(), np.float32)
    bands = np.interp(np.fft.rfftfreq(len(noise), 1 / sample_rate), _band_edges(sample_rate)[1:-1], np.arange(BANDS))
    return np.fft.rfft(noise), backdrop(magnitudes(noise, sample_rate)), bands


def _band_edges(sample_rate: int) -> np.ndarray:
    top = min(HIGHEST_HZ, sample_rate / 2)
    return np.geomspace(LOWEST_HZ + MEL_CORNER_HZ, top + MEL_CORNER_HZ, BANDS + 2) - MEL_CORNER_HZ


def above(frames: Float32, floor: Float32) -> Float32:
    return np.maximum(frames - BACKDROP_MARGIN * floor, 0)


def pool(frames: Float32, step: int) -> Float32:
    """The mean of each `step` frames."""
    return frames[: len(frames) // step * step].reshape(-1, step, frames.shape[1]).mean(axis=1)


def moving_sum(values: Float32, count: int) -> NDArray[np.float64]:
    """Of each run of `count` rows."""
    sums = np.cumsum(values, axis=0, dtype=np.float64)
    return np.concatenate([sums[count - 1 : count], sums[count:] - sums[:-count]])
