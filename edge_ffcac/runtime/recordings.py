"""Audio as it is stored: mono 16-bit FLAC at full scale, named by its content."""

import hashlib
import io
from dataclasses import dataclass

import numpy as np
import soundfile

from edge_ffcac.runtime.resampler import Resampler
from edge_ffcac.runtime.types import Float32

SILENCE = 1e-5  # less than one step of 16-bit audio


@dataclass(frozen=True)
class Recording:
    digest: str
    seconds: float
    flac: bytes

    @classmethod
    def of(cls, samples: Float32, sample_rate: int) -> "Recording":
        """Level and DC offset say nothing of what a sound is, so they are taken out, and no bit is wasted."""
        pcm = to_pcm(samples)
        file = io.BytesIO()
        soundfile.write(file, pcm, sample_rate, format="FLAC")
        return cls(hashlib.sha256(pcm.tobytes()).hexdigest(), len(pcm) / sample_rate, file.getvalue())


def is_silent(samples: Float32) -> bool:
    return not len(samples) or bool(np.ptp(samples) < SILENCE)


def to_pcm(samples: Float32) -> np.ndarray:
    centred = samples.astype(np.float64) - samples.mean(dtype=np.float64)
    return np.round(centred * (30000 / max(np.abs(centred).max(), 1e-30))).astype("<i2")


def read_flac(flac: bytes, sample_rate: int) -> Float32:
    samples, stored_rate = soundfile.read(io.BytesIO(flac), dtype="float32")
    return Resampler(stored_rate, sample_rate).convert(samples)


def flac_to_wav(flac: bytes) -> bytes:
    file = io.BytesIO()
    soundfile.write(file, *soundfile.read(io.BytesIO(flac), dtype="int16"), format="WAV")
    return file.getvalue()
