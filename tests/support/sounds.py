"""SYNTHESISED stand-ins for everyday sounds, named after what they imitate. The toy extractor tells them apart."""

import numpy as np

RATE = 16_000
ROOM_LEVEL = 0.003  # RMS, about 40 dB under a sound's peak
PEAK = 0.4
TAKE_SECONDS = 1.5


def _voice(hertz, overtones):
    """A tone that follows the pitch `hertz`, with these levels for its harmonics."""
    phase = 2 * np.pi * hertz.cumsum() / RATE
    return sum(level * np.sin(number * phase) for number, level in enumerate(overtones, 1))


def _band(rng, length, low, high):
    hertz = np.fft.rfftfreq(length, 1 / RATE)
    return np.fft.irfft(np.fft.rfft(rng.normal(size=length)) * ((low < hertz) & (hertz < high)), length)


def _pulses(time, each_second, rng):
    """Uneven and shallow, so that they are no pattern."""
    return 0.6 + 0.4 * np.sin(np.pi * each_second * _wandering(time, rng)) ** 4


def _wandering(time, rng):
    return time + np.interp(time, np.linspace(0, TAKE_SECONDS, 5), rng.uniform(-0.15, 0.15, 5))


def _arch(time):
    return np.sin(np.pi * time / TAKE_SECONDS) ** 0.5


# Each takes the time of every sample, a factor on the pitch, and a random generator.
SOUNDS = {
    "cat": lambda t, pitch, rng: _voice(pitch * (2420 - 20 * t), [1, 0.5]) * _arch(t),
    "clapping": lambda t, pitch, rng: _band(rng, len(t), 5500 * pitch, 7000) * _pulses(t, 6, rng),
    "coughing": lambda t, pitch, rng: _band(rng, len(t), 3300 * pitch, 4100) * _pulses(t, 2, rng),
    "dog": lambda t, pitch, rng: _voice(pitch * (520 - 30 * (beat := _pulses(t, 4, rng))), [1, 0.1, 0.8]) * beat,
    "rooster": lambda t, pitch, rng: _voice(pitch * (700 + 4 * t), [0.7, 0, 1, 0, 0.5]) * _arch(t),
    "siren": lambda t, pitch, rng: _voice(pitch * (1050 + 25 * np.sin(2 * np.pi * 2 * _wandering(t, rng))), [1]),
}


def room(seconds, seed=0):
    """The hiss of a quiet room."""
    length = round(seconds * RATE)
    slope = np.maximum(np.fft.rfftfreq(length), 0.01) ** -0.5
    hiss = np.fft.irfft(np.fft.rfft(np.random.default_rng([seed, length]).normal(size=length)) * slope, length)
    return (hiss * ROOM_LEVEL / hiss.std()).astype(np.float32)


def _dry(label, number):
    rng = np.random.default_rng([number, *label.encode()])
    sound = SOUNDS[label](np.arange(round(TAKE_SECONDS * RATE)) / RATE, rng.uniform(0.98, 1.02), rng)
    return (sound * PEAK / np.abs(sound).max()).astype(np.float32)


def take(label, number=0):
    """A second and a half of that sound in the room. Each number is a little different."""
    return _dry(label, number) + room(TAKE_SECONDS, number)


def takes(label, count=5):
    return [take(label, number) for number in range(count)]


def scene(seconds, *script):
    """The room, with each (second, label) of the script in it. None is one of the first hundred takes."""
    samples = room(seconds, seed=1)
    for number, (start, label) in enumerate(script, 100):
        stretch = samples[round(start * RATE) :][: round(TAKE_SECONDS * RATE)]
        stretch += _dry(label, number)[: len(stretch)]
    return samples
