"""Seeded sound of many kinds, so that an extractor can be calibrated with no recordings at all."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from scipy import fft, signal

from edge_ffcac.runtime.types import Float32, Float64

RATE = 16_000


def synthesise(seed: int, samples: int, sample_rate: int = RATE) -> Float32:
    """One or two sounds of random kinds, in a random room, at a random level."""
    rng = np.random.default_rng(seed)
    length = -(-samples * RATE // sample_rate)
    sound = _one_sound(rng, length)
    if rng.random() < 0.2:
        sound += _one_sound(rng, length) * _decibels(rng, -20, 0)
    if rng.random() < 0.5:
        sound = _unit(reverberate(rng, sound))
    if rng.random() < 0.85:
        sound += coloured_noise(rng, length) * _decibels(rng, -55, -5)
    sound = signal.resample_poly(sound, sample_rate, RATE)[:samples]
    return (sound / np.abs(sound).max() * _decibels(rng, -25, -1)).astype(np.float32)


def coloured_noise(rng: Generator, length: int) -> Float64:
    return _unit(_colour(rng, rng.standard_normal(length), tilt=rng.uniform(-1.3, 0.3), ripple=rng.uniform(0, 1)))


def reverberate(rng: Generator, sound: Float64) -> Float64:
    taps = int(rng.uniform(0.05, 0.7) * RATE)
    response = _unit(rng.standard_normal(taps) * np.exp(-7 * np.arange(taps) / taps)) / np.sqrt(taps)
    return sound + signal.fftconvolve(sound, response)[: len(sound)] * _decibels(rng, -18, 3)


def _one_sound(rng: Generator, length: int) -> Float64:
    kinds: list[Callable[[Generator, int], Float64]] = [_speech, _note, _call, _impacts, _texture, _machine, _beeps]
    kind = kinds[rng.choice(len(kinds), p=[0.36, 0.16, 0.13, 0.13, 0.12, 0.06, 0.04])]
    return _unit(_colour(rng, kind(rng, length), tilt=rng.uniform(-0.3, 0.3), ripple=rng.uniform(0, 0.6)))


def _speech(rng: Generator, length: int) -> Float64:
    """Babble from a source and filter model: one word, or syllables that run on."""
    hop = 80
    frames = length // hop + 4
    tract, pitch = rng.uniform(0.88, 1.25), _log_uniform(rng, 85, 270)
    word = rng.random() < 0.45
    start = int(rng.uniform(0, 0.55) * frames) if word else 0
    stop = min(frames, start + int(rng.uniform(0.3, 0.7) * RATE / hop)) if word else frames
    formants, voice, hiss, hiss_hz = np.tile([500.0, 1500, 2500], (frames, 1)), *np.zeros((3, frames))
    vowel = rng.random() < 0.25
    while start < stop:
        end = min(stop, start + int((rng.uniform(0.07, 0.28) if vowel else rng.uniform(0.04, 0.13)) * RATE / hop))
        shapes = rng.uniform([270, 800, 2200], [850, 2300, 3100], (2, 3))
        formants[start:] = shapes[1]
        formants[start:end] = np.linspace(shapes[0] if rng.random() < 0.5 else shapes[1], shapes[1], end - start)
        manner = "vowel" if vowel else rng.choice(["fricative", "stop", "nasal", "glide"])
        if manner == "vowel":
            voice[start:end] = _decibels(rng, -8, 0) * np.linspace(1, rng.uniform(0.3, 1), end - start)
        elif manner in ("nasal", "glide"):
            voice[start:end], formants[start:end, 0] = _decibels(rng, -18, -8), rng.uniform(220, 380)
        else:
            hiss[start if manner == "fricative" else (start + 2 * end) // 3 : end] = _decibels(rng, -28, -8)
            hiss_hz[start:] = _log_uniform(rng, 1800, 7000)
        start, vowel = end + (int(rng.uniform(10, 60)) if rng.random() < 0.06 else 0), not vowel or rng.random() < 0.1
    formants = signal.filtfilt([0.3], [1, -0.7], formants, axis=0, padlen=0) * tract
    formants = np.hstack([formants, np.tile(tract * rng.normal([3500, 4500, 5600, 6700], 150), (frames, 1))])
    hertz = np.linspace(0, RATE / 2, 161)
    widths = 70 + 0.04 * formants[..., None] * rng.uniform(0.5, 1.6)
    poles = formants[..., None] ** 2 / np.hypot(formants[..., None] ** 2 - hertz**2, widths * hertz)
    envelope = poles.prod(axis=1) * np.exp(np.minimum(hertz / tract, 6500) ** 2 / 1.5e7) / (1 + hertz / 250)
    envelope /= np.sqrt((envelope**2).mean(axis=1, keepdims=True))
    friction = np.exp(-2 * np.log((hertz + 1) / (hiss_hz[:, None] + 1)) ** 2) + 0.03
    cycles = np.cumsum(pitch * np.exp(0.15 * _wander(rng, length, 3) + 0.008 * _wander(rng, length, 120))) / RATE
    pulses = _unit(_band_limited_pulses(cycles, pitch)) + rng.standard_normal(length) * _decibels(rng, -30, -10)
    voice, hiss = signal.filtfilt([0.55], [1, -0.45], [voice, hiss], padlen=0)
    sound = _filter_in_time(pulses, envelope * voice[:, None], hop)
    return sound + _filter_in_time(rng.standard_normal(length), 2 * friction * hiss[:, None], hop)


def _note(rng: Generator, length: int) -> Float64:
    """A plucked, struck, bowed or blown note, maybe long after its attack."""
    time = np.arange(length) / RATE
    age = np.maximum(time + rng.uniform(-0.6, 1.0), 0)
    pitch = _log_uniform(rng, 35, 1800)
    vibrato = rng.choice([0, 0.003, 0.02]) * np.sin(2 * np.pi * rng.uniform(4, 7) * time)
    phase = (2 * np.pi * np.cumsum(pitch * (1 + vibrato)) / RATE).astype(np.float32)
    orders = np.arange(1, min(40, int(7600 / pitch)) + 1)
    gains = orders ** -rng.uniform(0.3, 3) * np.exp(rng.normal(0, 0.8, len(orders)))
    gains[1::2] *= rng.choice([1, 1, 0.1])
    decays = rng.choice([0, _log_uniform(rng, 0.4, 8)]) * orders ** rng.uniform(0, 0.8)
    partials = np.sin((orders * (1 + rng.choice([0, 0, 4e-4]) * orders**2)).astype(np.float32)[:, None] * phase)
    attack = np.minimum(age / _log_uniform(rng, 0.002, 0.2), 1)
    return gains @ (partials * np.exp(-np.outer(decays, age).astype(np.float32))) * attack


def _call(rng: Generator, length: int) -> Float64:
    """A gliding, resonant voice: a cry, a bark, a chirp or a siren."""
    pitch, speed = _log_uniform(rng, 120, 3500), _log_uniform(rng, 1, 25)
    glide = rng.uniform(0.03, 0.3) * _wander(rng, length, speed) + rng.uniform(0, 0.04) * _wander(rng, length, 200)
    source = _unit(_band_limited_pulses(np.cumsum(pitch * np.exp(glide)) / RATE, pitch))
    source += rng.standard_normal(length) * _decibels(rng, -40, 0)
    return _colour(rng, source, tilt=rng.uniform(-1.2, 0), ripple=1.4) * _bursts(rng, length, speed)


def _impacts(rng: Generator, length: int) -> Float64:
    """Knocks, clinks, claps or crackle."""
    time = np.arange(RATE // 2) / RATE
    modes = np.exp(rng.uniform(np.log(_log_uniform(rng, 60, 2500)), np.log(7500), (rng.integers(2, 12), 1)))
    ring = (np.sin(2 * np.pi * modes * time) * np.exp(-_log_uniform(rng, 5, 200) * (modes / 1000) ** 0.4 * time)).sum(0)
    thud = coloured_noise(rng, len(time)) * np.exp(-_log_uniform(rng, 15, 500) * time)
    hits = np.zeros(length)
    count = max(1, round(_log_uniform(rng, 0.7, 60) * length / RATE))
    hits[rng.integers(0, length * 9 // 10, count)] = rng.lognormal(0, 0.8, count)
    return signal.fftconvolve(hits, _unit(ring) * _decibels(rng, -25, 10) + _unit(thud))[:length]


def _texture(rng: Generator, length: int) -> Float64:
    """Wind, water, scraping or breath."""
    noise = _colour(rng, rng.standard_normal(length), tilt=rng.uniform(-1, 0.5), ripple=rng.uniform(0.2, 1.5))
    speed = _log_uniform(rng, 1, 60)
    return noise * (
        _bursts(rng, length, speed) if speed < 8 else np.exp(rng.uniform(0, 1) * _wander(rng, length, speed))
    )


def _machine(rng: Generator, length: int) -> Float64:
    """Mains hum, a fan or a motor."""
    pitch = rng.choice([50, 60, 100, 120, _log_uniform(rng, 15, 400), _log_uniform(rng, 15, 400)])
    cycles = np.cumsum(pitch * (1 + rng.choice([0, 0.02]) * _wander(rng, length, 4))) / RATE
    buzz = _colour(rng, _band_limited_pulses(cycles, pitch), tilt=rng.uniform(-2.5, 0), ripple=1.2)
    return _unit(buzz) + coloured_noise(rng, length) * _decibels(rng, -40, 6)


def _beeps(rng: Generator, length: int) -> Float64:
    time = np.arange(length) / RATE + rng.random()
    tone = np.tanh(np.sin(2 * np.pi * _log_uniform(rng, 300, 4000) * time) * _log_uniform(rng, 0.2, 5))
    return tone * ((time * _log_uniform(rng, 1.2, 10)) % 1 < rng.uniform(0.3, 1))


def _band_limited_pulses(cycles: Float64, pitch: float) -> Float64:
    """Equal harmonics up to about 7 kHz, summed in closed form."""
    half = np.pi * (cycles % 1) + 1e-9
    return np.sin((2 * max(1, int(7000 / pitch)) + 1) * half) / np.sin(half) - 1


def _filter_in_time(source: Float64, gains: Float64, hop: int) -> Float64:
    """Apply one row of `gains`, a magnitude response, every `hop` samples."""
    size = 4 * hop
    taper = np.hanning(size + 1)[:-1]
    padded = np.pad(source, (0, len(gains) * hop + size - len(source)))
    frames = np.lib.stride_tricks.sliding_window_view(padded, size)[::hop][: len(gains)]
    pieces = (fft.irfft(fft.rfft(frames * taper) * gains) * taper).reshape(len(gains), 4, hop)
    layers = [np.pad(pieces[:, part].ravel(), (part * hop, size - part * hop)) for part in range(4)]
    return np.sum(layers, axis=0)[: len(source)]


def _colour(rng: Generator, sound: Float64, tilt: float, ripple: float) -> Float64:
    hertz = np.maximum(fft.rfftfreq(len(sound), 1 / RATE), 40)
    knots = rng.integers(5, 20)
    bumps = np.interp(np.log(hertz + 300), np.linspace(np.log(340), np.log(8300), knots), rng.normal(0, 1, knots))
    return fft.irfft(fft.rfft(sound) * hertz**tilt * np.exp(ripple * bumps), len(sound))


def _bursts(rng: Generator, length: int, per_second: float) -> Float64:
    curve = _wander(rng, length, 2 * per_second)
    return np.clip(curve - np.quantile(curve, rng.uniform(0, 0.8)), 0, 0.7) ** rng.uniform(0.5, 2)


def _wander(rng: Generator, length: int, per_second: float) -> Float64:
    knots = int(per_second * length / RATE) + 3
    return np.interp(np.linspace(0, knots - 2, length) + rng.random(), np.arange(knots), rng.normal(0, 1, knots))


def _unit(sound: Float64) -> Float64:
    return sound / (np.sqrt(np.mean(sound**2)) + 1e-30)


def _decibels(rng: Generator, low: float, high: float) -> float:
    return float(10 ** (rng.uniform(low, high) / 20))


def _log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))
