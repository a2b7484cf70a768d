"""Audio as it is stored: mono 16-bit FLAC at full scale, named by its content."""

import hashlib
import io
from dataclasses import dataclass

import numpy as np
import soundfile

from edge_ffcac.runtime.errors import FfcacError
from edge_ffcac.runtime.resampler import Resampler
from edge_ffcac.runtime.types import Float32

MAX_STORED_SAMPLES = 1 << 22  # several times the longest shot, at any rate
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
    pcm, stored_rate = _decode(flac)
    return Resampler(stored_rate, sample_rate).convert(pcm.astype(np.float32) / 32768)


def flac_to_wav(flac: bytes) -> bytes:
    file = io.BytesIO()
    soundfile.write(file, *_decode(flac), format="WAV")
    return file.getvalue()


def check_recording(recording: Recording) -> Recording:
    """For audio that moves between files: it must be what its name says."""
    pcm, sample_rate = _decode(recording.flac)
    if pcm.ndim != 1 or not len(pcm) or hashlib.sha256(pcm.tobytes()).hexdigest() != recording.digest:
        raise FfcacError("A stored recording is damaged: it does not match its checksum.")
    return Recording(recording.digest, len(pcm) / sample_rate, recording.flac)


def _decode(flac: bytes) -> tuple[np.ndarray, int]:
    try:
        with soundfile.SoundFile(io.BytesIO(flac)) as file:
            return file.read(min(file.frames, MAX_STORED_SAMPLES), "int16"), file.samplerate
    except soundfile.SoundFileError as error:
        raise FfcacError("A stored recording is damaged: it cannot be decoded.") from error
