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
    # With some, `filters` are the gains of a filter bank, and a band's energy is the peak of its output in the hop.
    instants: int = 0  # at which the output is taken, evenly through the hop about the frame's middle

    @property
    def bands(self) -> int:
        return int(self.filters.shape[1])

    @cached_property
    def _strips(self) -> list[tuple[slice, np.ndarray]]:
        """A few bands at a time, with only the bins that they cover. BLAS wakes no threads for products so small."""
        strips = []
        for first in range(0, self.bands, STRIP_BANDS):
            filters = self.filters[:, first : first + STRIP_BANDS]
            used = np.flatnonzero(filters.any(axis=1))
            bins = slice(used.min(initial=len(filters)), used.max(initial=0) + 1)
            strips.append((bins, self._at_instants(filters, bins) if self.instants else filters[bins].copy()))
        return strips

    def _at_instants(self, gains: Float32, bins: slice) -> np.ndarray:
        """(bins, instants x bands): the gains, times the inverse transform at each instant."""
        shares = (np.arange(self.instants) + 0.5) / self.instants - 0.5
        times = len(self.taper) / 2 + shares * min(self.hop_samples, len(self.taper))
        turns = np.exp(2j * np.pi * np.outer(np.arange(len(gains))[bins], times) / self.fft_size)
        kernels = turns[:, :, None] * gains[bins, None, :]
        return kernels.reshape(len(turns), self.instants * gains.shape[1]).astype(np.complex64)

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
        spectrum = np.fft.rfft(padded, norm="forward")
        if self.instants:
            return self._envelope_peaks(spectrum.astype(np.complex64, copy=False)) ** (2 if self.squared else 1)
        levels = np.abs(spectrum).astype(np.float32, copy=False)
        if self.squared:
            levels *= levels
        return np.concatenate([levels[..., bins] @ filters for bins, filters in self._strips], axis=-1)

    def _envelope_peaks(self, spectrum: np.ndarray) -> Float32:
        """A wide filter rings briefly, so this shows clicks and pulses that the frame's power spectrum evens out."""
        peaks = []
        for bins, kernels in self._strips:
            envelopes = np.abs(spectrum[..., bins] @ kernels)
            by_instant = envelopes.reshape(*spectrum.shape[:-1], self.instants, kernels.shape[1] // self.instants)
            peaks.append(by_instant.max(axis=-2))
        return np.concatenate(peaks, axis=-1)

    def compress(self, energies: Float32) -> Float32:
        """(..., frames, bands) of one window each, to what the backbone takes."""
        if self.peak is not None:
            energies = energies * (self.peak / np.maximum(energies.max(axis=(-2, -1), keepdims=True), 1e-20))
        return np.log(energies + self.floor) * self.scale + self.offset


def spectrograms(views: Sequence[View], windows: Float32) -> Float32:
    """(windows, samples) to (windows, views, frames, bands), the input of one block's graph."""
    return np.stack([view.compress(view.energies(windows)) for view in views], axis=1)
