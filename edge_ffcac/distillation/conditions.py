"""How a device really hears a clean excerpt: through a room, over other sound, and by a poor microphone."""

import io

import numpy as np
import soundfile
from numpy.random import Generator
from scipy import fft

from edge_ffcac.distillation.corpus import RATE, Corpus
from edge_ffcac.distillation.excerpts import LENGTH, MARGIN, STEP, WINDOW, Excerpt, change_speed
from edge_ffcac.runtime.audio.acoustics import log_uniform, microphone_response, room_response
from edge_ffcac.runtime.types import Float32

# How often each thing happens to a window.
MEASURED_ECHO = 0.65  # of the echoes
SECOND_NOISE = 0.35
AUTOMATIC_GAIN, CODEC, CLIPPING = 0.08, 0.03, 0.03
NOISES = {
    "coloured": 0.2,
    "hum": 0.05,
    "ambience": 0.2,
    "homes": 0.1,
    "effects": 0.1,
    "music": 0.08,
    "television": 0.27,
}

SNR_DB = (2.0, 22.0)  # below this it is no longer clear which sound is meant
OVERHANG = 800  # samples of a short sound that may fall outside the window
CODECS = (("WAV", "GSM610", 8000), ("WAV", "ULAW", 8000), ("MP3", "MPEG_LAYER_III", 8000), ("OGG", "OPUS", 16_000))
FFT_SIZE = 32_768
NOISES_FOR_EACH_ROOM = 4
HERTZ = np.fft.rfftfreq(16_384, 1 / RATE).astype(np.float32)


class Conditions:
    """Rooms and noises are made once, from `rng`, since making one costs more than using it."""

    def __init__(self, corpus: Corpus, count: int, echo_share: float, rng: Generator) -> None:
        self._echoes = [_from_direct_sound(echo.samples) for echo in corpus.by_kind["echoes"]]
        # Only a recording that is longer than a window can lie behind all of it.
        self._backdrops = {
            kind: [recording.stored for recording in recordings if len(recording.stored) > 2 * WINDOW]
            for kind, recordings in corpus.by_kind.items()
        }
        self._paths = [self._path(echo_share, rng) for _ in range(count)]
        self._noises = [self._one_noise(rng).astype(np.float16) for _ in range(NOISES_FOR_EACH_ROOM * count)]

    def hear(self, excerpt: Excerpt, speed_change: float, clean_share: float, rng: Generator) -> Float32:
        """One window. A change of speed, by up to that factor, stands for another voice or another of its kind."""
        size = fft.next_fast_len(round(FFT_SIZE * log_uniform(rng, 1 / speed_change, speed_change)), real=True)
        speed = size / FFT_SIZE
        reach = max(0, excerpt.slack + OVERHANG + round((speed - 1) * WINDOW / 2))
        start = round((LENGTH - speed * WINDOW) / 2) + int(rng.integers(-reach, reach + 1))
        # The lead is long enough that the echo which wraps round the FFT ends before the window.
        source = np.pad(excerpt.samples, LENGTH)[LENGTH + start - round(speed * MARGIN) :]
        spectrum = fft.rfft(source[: round(speed * (MARGIN + WINDOW))], size)[: FFT_SIZE // 2 + 1]
        is_clean = rng.random() < clean_share
        if not is_clean:
            spectrum *= self._paths[rng.integers(len(self._paths))][: len(spectrum)]
        window = fft.irfft(spectrum, FFT_SIZE)[MARGIN : MARGIN + WINDOW]
        if is_clean:
            return window
        window = window / _active_level(window) + self._noise(rng) * 10 ** (-rng.uniform(*SNR_DB) / 20)
        if rng.random() < AUTOMATIC_GAIN:
            window = _automatic_gain(window, rng)
        if rng.random() < CLIPPING:
            window = (_unit_peak(window) * rng.uniform(2, 8)).clip(-1, 1)
        if rng.random() < CODEC:
            window = _through_codec(window, rng)
        return _unit_peak(window).astype(np.float32)

    def _noise(self, rng: Generator) -> Float32:
        """A window of what goes on behind sounds, at a level of one."""
        first, second = (self._noises[index].astype(np.float32) for index in rng.integers(len(self._noises), size=2))
        return _unit_level(first + second * rng.uniform(0.2, 1)) if rng.random() < SECOND_NOISE else first

    def _path(self, echo_share: float, rng: Generator) -> np.ndarray:
        """The frequency response from a sound to the samples."""
        if rng.random() > echo_share:
            response = np.ones(1, np.float32)
        elif self._echoes and rng.random() < MEASURED_ECHO:
            response = self._echoes[rng.integers(len(self._echoes))]
        else:
            response = room_response(RATE, rng)
        return fft.rfft(response, FFT_SIZE) * microphone_response(fft.rfftfreq(FFT_SIZE, 1 / RATE), rng)

    def _one_noise(self, rng: Generator) -> Float32:
        kind = str(rng.choice(list(NOISES), p=list(NOISES.values())))
        if kind == "television":
            noise = self._backdrop("speech", rng) + self._backdrop("music", rng) * rng.uniform(0, 1)
        else:
            noise = _hum(rng) if kind == "hum" else self._backdrop(kind, rng)
        return _unit_level(_filtered(noise, microphone_response(HERTZ, rng)))

    def _backdrop(self, kind: str, rng: Generator) -> Float32:
        """Coloured noise stands in for a kind that the corpus lacks."""
        if not (recordings := self._backdrops.get(kind)):
            white = rng.standard_normal(WINDOW, np.float32)
            return _unit_level(_filtered(white, np.maximum(HERTZ, 50) ** rng.uniform(-1, 0)))
        recording = recordings[rng.integers(len(recordings))]
        start = rng.integers(len(recording) - WINDOW)
        return _unit_level(recording[start : start + WINDOW].astype(np.float32))


def _from_direct_sound(response: Float32) -> Float32:
    """Without the silence before it, which would only delay the sound."""
    first = int(np.argmax(np.abs(response) > 0.3 * np.abs(response).max()))
    return response[max(0, first - 16) :][:WINDOW]


def _filtered(window: Float32, gains: np.ndarray) -> Float32:
    return fft.irfft(fft.rfft(window, 2 * (len(HERTZ) - 1)) * gains)[:WINDOW].astype(np.float32)


def _unit_level(window: Float32) -> Float32:
    return window / (window.std() + 1e-12)


def _active_level(window: Float32) -> float:
    """The level while the sound lasts, which is while it is within 20 dB of its peak."""
    power = window[: WINDOW // STEP * STEP].reshape(-1, STEP).var(axis=1)
    return float(np.sqrt(power[power >= power.max() / 100].mean()) + 1e-12)


def _hum(rng: Generator) -> Float32:
    cycle = int(rng.integers(RATE // 62, RATE // 49))  # about that of the mains
    harmonics = rng.standard_normal(30) * np.arange(1, 31) ** -rng.uniform(0.5, 2)
    return np.resize(np.fft.irfft([0, *harmonics], cycle), WINDOW).astype(np.float32)


def _automatic_gain(window: Float32, rng: Generator) -> Float32:
    """The gain falls at once for a loud sound, and creeps back."""
    levels = np.pad(window, (0, -WINDOW % STEP)).reshape(-1, STEP).std(axis=1) + 1e-6
    release = rng.uniform(0.7, 0.97) ** np.arange(len(levels))
    held = np.maximum.accumulate(levels / release) * release
    gains = held ** -rng.uniform(0.4, 0.9)
    return window * np.interp(np.arange(WINDOW) / STEP - 0.5, np.arange(len(gains)), gains).astype(np.float32)


def _through_codec(window: Float32, rng: Generator) -> Float32:
    container, codec, rate = CODECS[rng.integers(len(CODECS))]
    file = io.BytesIO()
    effort = {} if container == "WAV" else {"compression_level": 0.97}  # about 8 to 13 kbit/s
    soundfile.write(file, 0.9 * _unit_peak(change_speed(window, RATE / rate)), rate, codec, format=container, **effort)
    file.seek(0)
    decoded = change_speed(soundfile.read(file, WINDOW, dtype="float32")[0], rate / RATE)
    return np.resize(decoded, WINDOW)


def _unit_peak(window: Float32) -> Float32:
    return window / (np.abs(window).max() + 1e-12)
