"""Audio as it is stored: mono 16-bit FLAC at full scale, named by its content."""

import hashlib
import io
from dataclasses import dataclass

import numpy as np
import soundfile

from edge_ffcac.runtime.audio.resample import Resampler
from edge_ffcac.runtime.errors import FfcacError
from edge_ffcac.runtime.types import Float32

MAX_STORED_SAMPLES = 1 << 22  # several times the longest shot, at any rate
PEAK = 30000  # of 32767; part of every recording's name, so it must not change


@dataclass(frozen=True)
class Recording:
    digest: str
    seconds: float
    flac: bytes

    @classmethod
    def of(cls, samples: Float32, sample_rate: int) -> "Recording":
        """Full scale wastes no bit of a quiet recording. The level goes in a tag, for extractors that listen to it."""
        pcm, step = to_pcm(samples)
        buffer = io.BytesIO()
        with soundfile.SoundFile(buffer, "w", sample_rate, 1, format="FLAC") as file:
            file.comment = repr(step)
            file.write(pcm)
        return cls(hashlib.sha256(pcm.tobytes()).hexdigest(), len(pcm) / sample_rate, buffer.getvalue())


def to_pcm(samples: Float32) -> tuple[np.ndarray, float]:
    """16-bit samples with no DC offset, and the size of one step."""
    centred = samples.astype(np.float64) - samples.mean(dtype=np.float64)
    step = max(float(np.abs(centred).max()), 1e-30) / PEAK
    return np.round(centred / step).astype("<i2"), step


def read_flac(flac: bytes, sample_rate: int) -> Float32:
    pcm, stored_rate, step = _decode(flac)
    return Resampler(stored_rate, sample_rate).convert((pcm * step).astype(np.float32))


def flac_to_wav(flac: bytes) -> bytes:
    file = io.BytesIO()
    soundfile.write(file, *_decode(flac)[:2], format="WAV")
    return file.getvalue()


def to_wav(samples: Float32, sample_rate: int) -> bytes:
    """At full scale, as stored sound is played."""
    file = io.BytesIO()
    soundfile.write(file, to_pcm(samples)[0], sample_rate, format="WAV")
    return file.getvalue()


def check_recording(recording: Recording) -> Recording:
    """For audio that moves between files: it must be what its name says."""
    pcm, sample_rate, _ = _decode(recording.flac)
    if pcm.ndim != 1 or not len(pcm) or hashlib.sha256(pcm.tobytes()).hexdigest() != recording.digest:
        raise FfcacError("A stored recording is damaged: it does not match its checksum.")
    return Recording(recording.digest, len(pcm) / sample_rate, recording.flac)


def _decode(flac: bytes) -> tuple[np.ndarray, int, float]:
    try:
        with soundfile.SoundFile(io.BytesIO(flac)) as file:
            return file.read(min(file.frames, MAX_STORED_SAMPLES), "int16"), file.samplerate, float(file.comment)
    except (soundfile.SoundFileError, ValueError) as error:
        raise FfcacError("A stored recording is damaged: it cannot be decoded.") from error
