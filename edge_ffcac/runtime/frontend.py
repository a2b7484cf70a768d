"""Samples to spectrograms. Training, export and the device all use this one front end."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import as_strided

from edge_ffcac.runtime.types import Float32

STRIP_BANDS = 16  # see `View._strips`


@dataclass(frozen=True, eq=False)
class View:
    """One kind of spectrogram. Its taper and filter bank travel as data.

    `energies` depends on each frame alone, so overlapping windows share it. `compress` sees a whole window.
    The fields' names are keys in a bundle's manifest.
    """

    name: str
    taper: Float32  # (samples in a frame,)
    filters: Float32  # (fft_size // 2 + 1, bands)
    hop_samples: int
    fft_size: int
    squared: bool  # filter the power, and not the magnitude
    floor: float  # added before the logarithm
    scale: float = 1.0
    offset: float = 0.0
    peak: float | None = None  # each window's largest energy is brought to this, so that level does not matter
    remove_dc: bool = True
    preemphasis: float = 0.0

    @property
    def bands(self) -> int:
        return int(self.filters.shape[1])

    @cached_property
    def _strips(self) -> list[tuple[slice, Float32]]:
        """A few bands at a time, with only the bins that they cover. BLAS wakes no threads for products so small."""
        strips = []
        for first in range(0, self.bands, STRIP_BANDS):
            filters = self.filters[:, first : first + STRIP_BANDS]
            used = np.flatnonzero(filters.any(axis=1))
            bins = slice(used.min(initial=len(filters)), used.max(initial=0) + 1)
            strips.append((bins, filters[bins].copy()))
        return strips

    def frame_count(self, samples: int) -> int:
        """How many whole frames fit in that many samples. Nothing is padded."""
        return max(0, (samples - len(self.taper)) // self.hop_samples + 1)

    def energies(self, samples: Float32) -> Float32:
        """(..., samples) to (..., frames, bands)."""
        step = samples.strides[-1]
        shape = (*samples.shape[:-1], self.frame_count(samples.shape[-1]), len(self.taper))
        frames = as_strided(samples, shape, (*samples.strides[:-1], step * self.hop_samples, step), writeable=False)
        if self.remove_dc:
            frames = frames - np.einsum("...i->...", frames)[..., None] / len(self.taper)
        if self.preemphasis:
            frames = frames - self.preemphasis * np.concatenate([frames[..., :1], frames[..., :-1]], axis=-1)
        # NumPy's FFT is six times as fast on frames that are padded already, and when a norm keeps it in float32.
        padded = np.zeros((*shape[:-1], self.fft_size), np.float32)
        np.multiply(frames, self.taper * self.fft_size, out=padded[..., : len(self.taper)])
        spectrum = np.abs(np.fft.rfft(padded, norm="forward")).astype(np.float32, copy=False)
        if self.squared:
            spectrum *= spectrum
        return np.concatenate([spectrum[..., bins] @ filters for bins, filters in self._strips], axis=-1)

    def compress(self, energies: Float32) -> Float32:
        """(..., frames, bands) of one window each, to what the backbone takes."""
        if self.peak is not None:
            energies = energies * (self.peak / np.maximum(energies.max(axis=(-2, -1), keepdims=True), 1e-20))
        return np.log(energies + self.floor) * self.scale + self.offset


def spectrograms(views: Sequence[View], windows: Float32) -> Float32:
    """(windows, samples) to (windows, views, frames, bands), the input of one block's graph."""
    return np.stack([view.compress(view.energies(windows)) for view in views], axis=1)
