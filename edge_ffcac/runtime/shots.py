"""The rows that one shot adds to the ridge: its own windows, and more of them shifted and mixed into the room."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from edge_ffcac.runtime.clips import STEPS_PER_SECOND, activity, clip_windows
from edge_ffcac.runtime.extractor import Extractor
from edge_ffcac.runtime.manifest import Manifest
from edge_ffcac.runtime.recordings import to_pcm
from edge_ffcac.runtime.types import Float32, Float64

MIXED_WINDOWS = 12
MIXED_SHARE = 0.5  # of a shot's weight
SNR_RANGE_DB = (3, 27)
PAUSE_SECONDS = 0.15  # a shorter gap is part of the sound


@dataclass(frozen=True)
class ShotRows:
    """Rows are half precision, as they are stored, so that a rebuilt G equals one that was added to."""

    rows: NDArray[np.float16]  # (n, width)
    weights: Float32  # (n,), and they sum to one, so that a long shot counts no more than a short one
    timing: Float32  # the seconds of its longest unbroken sound, and of its longest pause

    def weighted(self) -> Float64:
        """The rows as they enter G."""
        return self.rows * np.sqrt(self.weights, dtype=np.float64)[:, None]

    def mean(self) -> Float32:
        return self.weights @ self.rows.astype(np.float32)


def embed_shot(extractor: Extractor, samples: Float32, rooms: Sequence[Float32] = ()) -> ShotRows:
    """A function of its arguments alone. With no `rooms`, noise stands in for them."""
    manifest = extractor.manifest
    windows, weights = clip_windows(manifest, samples)
    power = activity(samples, manifest.sample_rate)
    if manifest.recipe.augment and power.any():
        rng = np.random.default_rng(list(hashlib.sha256(to_pcm(samples)[0].tobytes()).digest()))
        windows = np.concatenate([windows, _mix(manifest, samples - samples.mean(), power, rooms, rng)])
        weights = np.concatenate([weights * (1 - MIXED_SHARE), np.full(MIXED_WINDOWS, MIXED_SHARE / MIXED_WINDOWS)])
    return ShotRows(extractor.embed(windows).astype(np.float16), weights.astype(np.float32), _timing(power))


def _timing(power: Float32) -> Float32:
    active = np.flatnonzero(power) / STEPS_PER_SECOND
    gaps = np.diff(active)
    bursts = np.split(active, np.flatnonzero(gaps > PAUSE_SECONDS) + 1)
    return np.array([max(map(np.ptp, bursts)) if len(active) else 0, gaps.max(initial=0)], np.float32)


def _mix(manifest: Manifest, samples: Float32, power: Float32, rooms: Sequence[Float32], rng: Generator) -> Float32:
    """Windows that a listener might catch, each drawn by how much of the sound it holds, over the room."""
    count, size, step = MIXED_WINDOWS, manifest.window_samples, manifest.sample_rate // STEPS_PER_SECOND
    held = np.convolve(power / power.max(), np.ones(size // step))
    chances = np.where(held > 0.15 * held.max(), held, 0).cumsum()
    starts = np.searchsorted(chances, (np.arange(count) + rng.random(count)) / count * chances[-1], "right") * step
    padded = np.pad(samples, ((size // step - 1) * step, size + step))
    level = np.sqrt(power[power > 0].mean())
    windows = np.empty((count, size), np.float32)
    for window, start, snr in zip(windows, starts, rng.permutation(np.linspace(*SNR_RANGE_DB, count)), strict=True):
        room = _stretch_of(rooms[rng.integers(len(rooms))], size, rng) if rooms else _noise(size, rng)
        window[:] = padded[start : start + size] + room * (level * 10 ** (-snr / 20) / max(room.std(), 1e-9))
    return windows


def _stretch_of(room: Float32, size: int, rng: Generator) -> Float32:
    start = rng.integers(max(1, len(room) - size))
    return np.resize(room[start : start + size], size)


def _noise(size: int, rng: Generator) -> Float32:
    """From white to brown, as rooms are."""
    length = 1 << (size - 1).bit_length()
    slope = np.maximum(np.fft.rfftfreq(length), 0.005) ** rng.uniform(-1.2, 0)
    return np.fft.irfft(np.fft.rfft(rng.standard_normal(length)) * slope)[:size].astype(np.float32)
