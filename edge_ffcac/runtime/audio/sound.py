"""A sound as the Python API takes it: a file, or an array at any rate and with any number of channels."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from edge_ffcac.runtime.audio.channels import ChannelPicker
from edge_ffcac.runtime.audio.decode import file_chunks, find_audio
from edge_ffcac.runtime.audio.resample import LARGEST_SAMPLE, NO_SAMPLES, Chunk, at_rate, join
from edge_ffcac.runtime.errors import FfcacError
from edge_ffcac.runtime.types import Float32

Sound = str | os.PathLike[str] | Float32
"""A file, or samples between -1 and 1, of shape (samples,) or (samples, channels)."""

MOST_CHANNELS = 64  # a wider array is (channels, samples), as some libraries give it
LOWEST_RATE, HIGHEST_RATE = 1000, 768_000  # a lower one was given in kilohertz


@dataclass(frozen=True)
class Described:
    """A sound, with what the caller says about it."""

    sound: Sound
    sample_rate: int | None = None  # of an array; by default, the rate at which it is read
    channel: int | None = None
    name: str | None = None  # for messages and as its origin, in place of a path that the user never saw


AnySound = Sound | Described


def described(sound: AnySound, sample_rate: int | None = None, channel: int | None = None) -> Described:
    return sound if isinstance(sound, Described) else Described(sound, sample_rate, channel)


def as_sounds(given: Any) -> list[AnySound]:
    """From one sound, or several."""
    return [given] if _is_one_sound(given) else list(given)


def each_recording(given: Any, sample_rate: int | None, channel: int | None) -> list[Described]:
    """From one sound or several, with folders opened."""
    recordings = []
    for each in (described(sound, sample_rate, channel) for sound in as_sounds(given)):
        if isinstance(each.sound, str | os.PathLike):
            recordings += [replace(each, sound=path) for path in find_audio([Path(each.sound)])]
        else:
            recordings.append(each)
    return recordings


def _is_one_sound(given: object) -> bool:
    """And not several, such as a list of paths or an array with one in each row. Bytes are one, to be refused."""
    if isinstance(given, np.ndarray):
        return given.ndim < 2 or (given.ndim == 2 and given.shape[1] <= MOST_CHANNELS)
    return isinstance(given, str | os.PathLike | bytes | Described)


def describe(sound: AnySound) -> str:
    given = described(sound)
    return given.name or (str(given.sound) if isinstance(given.sound, str | os.PathLike) else "recorded sound")


def read_sound(sound: AnySound, sample_rate: int, again: bool = False) -> Iterator[Float32]:
    """Mono samples at that rate, in constant memory for a file. One that is read `again` gives no second warning."""
    given = described(sound)
    if isinstance(given.sound, str | os.PathLike):
        return _read_file(Path(given.sound), given, sample_rate, warn=not again)
    reader = ArrayReader(sample_rate if given.sample_rate is None else given.sample_rate, given.channel)
    samples = join(list(at_rate([reader.read(given.sound), reader.flush()], sample_rate)))
    if not len(samples):
        raise FfcacError(f"The array is too short: it has {len(given.sound)} samples.")
    return iter([samples])


def _read_file(path: Path, given: Described, sample_rate: int, warn: bool) -> Iterator[Float32]:
    try:
        yield from at_rate(file_chunks(path, given.channel, warn), sample_rate)
    except FfcacError as error:
        if given.name is None:
            raise
        raise FfcacError(str(error).replace(str(path), given.name)) from error


class ArrayReader:
    """Checks the arrays that a program gives, one after another, and makes them mono."""

    def __init__(self, sample_rate: float, channel: int | None = None) -> None:
        is_number = isinstance(sample_rate, int | float | np.integer | np.floating)
        if not (is_number and LOWEST_RATE <= sample_rate <= HIGHEST_RATE):
            raise FfcacError(f"The sample rate is {sample_rate!r}. Expected hertz, {LOWEST_RATE} to {HIGHEST_RATE}.")
        self.sample_rate, self._channel = round(sample_rate), channel
        self._picker: ChannelPicker | None = None

    def read(self, samples: Any) -> Chunk:
        frames = _as_frames(samples)
        if not len(frames):
            return Chunk(NO_SAMPLES, self.sample_rate)
        tail = NO_SAMPLES
        if self._picker is None or self._picker.channels != frames.shape[1]:
            tail = self.flush().samples
            self._picker = ChannelPicker("the array", self.sample_rate, frames.shape[1], self._channel)
        return Chunk(join([tail, self._picker.pick(frames)]), self.sample_rate)

    def flush(self) -> Chunk:
        return Chunk(self._picker.flush() if self._picker else NO_SAMPLES, self.sample_rate)


def _as_frames(samples: Any) -> Float32:
    """(samples, channels) in float32. Integer PCM is brought to full scale at 1."""
    if not isinstance(samples, np.ndarray) or samples.dtype.kind not in "fiu":
        given = f"an array of {samples.dtype}" if isinstance(samples, np.ndarray) else type(samples).__name__
        raise FfcacError(
            f"Expected a NumPy array of samples, and got {given}. For 16-bit bytes, use numpy.frombuffer(data, '<i2')."
        )
    frames = samples[:, None] if samples.ndim == 1 else samples
    if frames.ndim != 2 or not 1 <= frames.shape[1] <= MOST_CHANNELS:
        raise FfcacError(f"Expected an array of shape (samples,) or (samples, channels), and got {samples.shape}.")
    if frames.size and not -LARGEST_SAMPLE <= float(frames.min()) <= float(frames.max()) <= LARGEST_SAMPLE:
        raise FfcacError("Expected samples between -1 and 1, and some are not numbers or are far out of range.")
    if frames.dtype.kind == "f" or frames.itemsize == 8:  # no PCM has 64 bits: those are Python's own integers
        return frames.astype(np.float32, copy=False)
    full_scale = 2.0 ** (8 * frames.itemsize - 1)
    return frames.astype(np.float32) / full_scale - (1 if frames.dtype.kind == "u" else 0)
