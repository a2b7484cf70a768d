"""What a room and a microphone do to a sound on its way. Enrolling and training both simulate it."""

import numpy as np
from numpy.random import Generator

from edge_ffcac.runtime.types import Float32

REVERBERATION_SECONDS = (0.2, 1.3)  # to fall by 60 dB: from a bedroom to a stairwell
DIRECT_TO_REVERBERANT_DB = (-12.0, 4.0)  # from the next room to a metre or two away
TREBLE_DECAY = (1.0, 2.5)  # walls and air absorb the top of the band this many times as fast
LOW_CUT_HZ = (50.0, 450.0)  # small microphones and loudspeakers lose the bass
HIGH_CUT_HZ = (2500.0, 12_000.0)  # doors, cameras and codecs lose the treble
TILT_DB_PER_OCTAVE = 1.5
RIPPLE_DB, RIPPLE_KNOTS = 2.5, 10


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def room_response(sample_rate: int, rng: Generator) -> Float32:
    """The impulse response of a random room: the direct sound, then noise that decays."""
    seconds = log_uniform(rng, *REVERBERATION_SECONDS)
    time = np.arange(round(0.7 * seconds * sample_rate)) / sample_rate  # until it has fallen by 42 dB
    decay = np.log(1000) * time / seconds
    noise = rng.standard_normal(len(time))
    bass = np.convolve(noise, np.full(4, 0.25), "same")
    response = bass * np.exp(-decay) + (noise - bass) * np.exp(-decay * rng.uniform(*TREBLE_DECAY))
    response /= np.linalg.norm(response)
    response[0] = 10 ** (rng.uniform(*DIRECT_TO_REVERBERANT_DB) / 20)
    return response.astype(np.float32)


def microphone_response(hertz: Float32, rng: Generator) -> Float32:
    """A random gain for each frequency: a band-pass, a tilt and a few bumps."""
    hertz = np.maximum(hertz, 20)
    low_cut, high_cut = log_uniform(rng, *LOW_CUT_HZ), log_uniform(rng, *HIGH_CUT_HZ)
    order = int(rng.integers(1, 5))
    band = ((1 + (low_cut / hertz) ** (2 * order)) * (1 + (hertz / high_cut) ** (2 * order))) ** -0.5
    octaves = np.log2(hertz / 1000)
    bumps = np.interp(octaves, np.linspace(-4, 3, RIPPLE_KNOTS), rng.normal(0, RIPPLE_DB, RIPPLE_KNOTS))
    decibels = bumps + rng.normal(0, TILT_DB_PER_OCTAVE) * octaves
    return (band * 10 ** (decibels / 20)).astype(np.float32)


def transmit(samples: Float32, response: Float32, sample_rate: int, rng: Generator) -> Float32:
    """The sound and its echo through a room with that response, and a random microphone. Its energy is kept."""
    length = len(samples) + len(response) - 1
    size = 1 << length.bit_length()
    hertz = np.fft.rfftfreq(size, 1 / sample_rate).astype(np.float32)
    spectrum = np.fft.rfft(samples, size) * np.fft.rfft(response, size) * microphone_response(hertz, rng)
    heard = np.fft.irfft(spectrum, size)[:length]
    return (heard * (np.linalg.norm(samples) / (np.linalg.norm(heard) + 1e-20))).astype(np.float32)
