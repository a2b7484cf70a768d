"""From what the user gives, a file or samples of any length, to the recordings that are stored."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from edge_ffcac.runtime.audio.activity import MAX_SHOT_SECONDS, activity, pieces, trim
from edge_ffcac.runtime.audio.decode import stream_file
from edge_ffcac.runtime.audio.flac import Recording, is_silent
from edge_ffcac.runtime.errors import FfcacError
from edge_ffcac.runtime.types import Float32

Sound = str | os.PathLike[str] | Float32
"""A file, or mono samples between -1 and 1 at the extractor's sample rate."""

ROOM_SECONDS = 5
SEARCH_SECONDS = 60
SHORTEST_SECONDS = 0.02


def describe(sound: Sound) -> str:
    return "recorded sound" if isinstance(sound, np.ndarray) else str(sound)


def blocks_of(sound: Sound, sample_rate: int) -> Iterable[Float32]:
    if not isinstance(sound, np.ndarray):
        return stream_file(Path(sound), sample_rate)
    if sound.ndim != 1 or not len(sound) or not np.isfinite(sound).all():
        raise FfcacError(f"Expected mono samples, all of them numbers, and got an array of shape {sound.shape}.")
    return [sound.astype(np.float32, copy=False)]


def shot_samples(sound: Sound, sample_rate: int) -> Float32:
    """The strongest stretch of sound, wherever it is, in constant memory."""
    stretches = pieces(blocks_of(sound, sample_rate), SEARCH_SECONDS * sample_rate, MAX_SHOT_SECONDS * sample_rate)
    trimmed = (trim(stretch, sample_rate) for stretch in stretches)
    samples = max(trimmed, key=lambda samples: float(activity(samples, sample_rate).sum()))
    if is_silent(samples):
        raise FfcacError(f"{describe(sound)} is silent.")
    if len(samples) < SHORTEST_SECONDS * sample_rate:
        raise FfcacError(f"{describe(sound)} is too short: it has {len(samples)} samples.")
    return samples


def room_recordings(sound: Sound, sample_rate: int) -> Iterator[Recording]:
    """Background in short stretches, without those that are digital silence."""
    silent = True
    for stretch in pieces(blocks_of(sound, sample_rate), ROOM_SECONDS * sample_rate):
        if not is_silent(stretch):
            silent = False
            yield Recording.of(stretch, sample_rate)
    if silent:
        raise FfcacError(f"{describe(sound)} is silent.")
