"""The rows that one shot adds to the ridge: its own windows, more of them mixed into the room, and transposed ones."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from edge_ffcac.runtime.audio.activity import STEPS_PER_SECOND, activity
from edge_ffcac.runtime.audio.flac import to_pcm
from edge_ffcac.runtime.audio.resample import Resampler
from edge_ffcac.runtime.embedding.clips import clip_windows
from edge_ffcac.runtime.embedding.extractor import Extractor
from edge_ffcac.runtime.manifest import Manifest
from edge_ffcac.runtime.types import Float32, Float64

MIXED_WINDOWS = 10
MIXED_SHARE = 0.5  # of a shot's weight
SNR_RANGE_DB = (3, 27)
PAUSE_SECONDS = 0.15  # a shorter gap is part of the sound

STRETCHES = (0.7, 0.85, 1.2, 1.45)  # of the length, and so about 6 and 3 semitones up and down
PLACES = (0.12, 0.55)  # how far into each stretched copy its two windows lie
TRANSPOSED_SHARE = 0.4  # of a shot's weight, in a class whose pitch varies
VARIED_PAIRS = 0.15  # of a class's pairs of shots must come nearer by transposing one
MOST_COMPARED = 20
CLASS_WEIGHT = 5  # in shots, at most, or a class with many would take the others' sounds


@dataclass(frozen=True)
class ShotRows:
    """Rows are half precision, as they are stored, so that a rebuilt G equals one that was added to."""

    rows: NDArray[np.float16]  # (n, width)
    weights: Float32  # (n,), and they sum to one, so that a long shot counts no more than a short one
    timing: Float32  # the seconds of its longest unbroken sound, and of its longest pause
    transposed: NDArray[np.float16] = field(default_factory=lambda: np.empty((0, 0), np.float16))  # not yet in `rows`
    share: float = 1.0  # what the whole shot counts for

    def roots(self) -> Float64:
        return np.sqrt(self.weights * self.share, dtype=np.float64)[:, None]

    def weighted(self) -> Float64:
        """The rows as they enter G."""
        return self.rows * self.roots()

    def mean(self) -> Float32:
        return self.weights @ self.rows.astype(np.float32)


def embed_shot(extractor: Extractor, samples: Float32, rooms: Sequence[Float32] = ()) -> ShotRows:
    """A function of its arguments alone. With no `rooms`, noise stands in for them."""
    manifest = extractor.manifest
    windows, weights = clip_windows(manifest, samples)
    power = activity(samples, manifest.sample_rate)
    if not (manifest.recipe.augment and power.any()):
        return ShotRows(extractor.embed(windows).astype(np.float16), weights, _timing(power))
    rng = np.random.default_rng(list(hashlib.sha256(to_pcm(samples)[0].tobytes()).digest()))
    centred = samples - samples.mean()
    parts = [
        windows,
        _mix(manifest, centred, power, rooms, rng),
        *(_transpose(manifest, centred, s) for s in STRETCHES),
    ]
    weights = np.concatenate([weights * (1 - MIXED_SHARE), np.full(MIXED_WINDOWS, MIXED_SHARE / MIXED_WINDOWS)])
    rows, transposed = np.split(extractor.embed(np.concatenate(parts)).astype(np.float16), [len(weights)])
    return ShotRows(rows, weights.astype(np.float32), _timing(power), transposed)


def class_rows(shots: Sequence[ShotRows]) -> list[ShotRows]:
    """One class's shots as they are enrolled. Those of a paper's recipe, which have no copies, stay as they are.

    Transposed copies are used only if the shots show that pitch varies, as it does for an instrument or a bark. For
    one voice or one doorbell, pitch is part of what the class is.
    """
    if not all(len(shot.transposed) for shot in shots):
        return list(shots)
    if len(shots) > 1 and _pitch_varies(shots[:MOST_COMPARED]):
        shots = [_with_transposed(shot) for shot in shots]
    return [replace(shot, share=min(1, CLASS_WEIGHT / len(shots))) for shot in shots]


def _with_transposed(shot: ShotRows) -> ShotRows:
    extra = np.full(len(shot.transposed), TRANSPOSED_SHARE / len(shot.transposed), np.float32)
    weights = np.concatenate([shot.weights * (1 - TRANSPOSED_SHARE), extra])
    return ShotRows(np.concatenate([shot.rows, shot.transposed]), weights, shot.timing)


def _pitch_varies(shots: Sequence[ShotRows]) -> bool:
    plain = _unit(np.array([s.weights[:-MIXED_WINDOWS] @ s.rows[:-MIXED_WINDOWS].astype(np.float32) for s in shots]))
    copies = np.array([s.transposed for s in shots], np.float32).reshape(len(shots), len(STRETCHES), len(PLACES), -1)
    nearer = (_unit(copies.sum(axis=2)) @ plain.T).max(axis=1) > plain @ plain.T
    return bool(nearer[~np.eye(len(shots), dtype=bool)].mean() >= VARIED_PAIRS)


def _unit(rows: Float32) -> Float32:
    return rows / np.linalg.norm(rows, axis=-1, keepdims=True)


def _transpose(manifest: Manifest, samples: Float32, stretch: float) -> Float32:
    rate = manifest.sample_rate
    windows, weights = clip_windows(manifest, Resampler(rate, round(rate * stretch)).convert(samples))
    return windows[np.searchsorted(weights.cumsum(), PLACES)]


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
        room = _stretch_of(rooms[int(rng.integers(len(rooms)))], size, rng) if rooms else _noise(size, rng)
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
