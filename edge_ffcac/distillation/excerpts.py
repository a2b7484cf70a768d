"""The clean sounds that a teacher hears. Each is drawn from its seed alone, so none has to be stored."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy import fft

from edge_ffcac.distillation.corpus import KINDS, RATE, Corpus, Recording
from edge_ffcac.runtime.audio.acoustics import log_uniform
from edge_ffcac.runtime.audio.activity import STEPS_PER_SECOND, activity
from edge_ffcac.runtime.errors import FfcacError
from edge_ffcac.runtime.types import Float32
from edge_ffcac.synthesis.sounds import synthesise

WINDOW = 15_600  # 96 frames, which YAMNet was trained on
MARGIN = 6_400  # on each side of the window: sound before it leaves an echo in it, and a change of speed needs slack
LENGTH = WINDOW + 2 * MARGIN
STEP = RATE // STEPS_PER_SECOND

SYLLABLES, SYNTHESISED = "syllables", "synthesised"  # the two kinds of excerpt that have no folder
EXCERPT_KINDS = (*(kind for kind in KINDS if kind != "echoes"), SYLLABLES, SYNTHESISED)
SYLLABLES_SECONDS = (0.25, 0.8)  # as long as a word
WORD_FLOOR = 10**-3.5  # of its peak power: a word's weak consonants lie above this
FADE = 160
TRANSPOSED_KINDS = ("effects", "homes", "ambience", "music")  # sped up or slowed down, these are new, plausible sounds
TRANSPOSED_SPEEDS, TRANSPOSED_SHARE = (0.65, 1.5), 0.6
FULL_WEIGHT_SECONDS = 10  # a longer recording is drawn no more often, since it is mostly more of the same


@dataclass(frozen=True)
class Excerpt:
    samples: Float32  # (LENGTH,), with the window in the middle
    label: str | None = None
    slack: int = 0  # how far the window can move either way, and still hold the whole sound

    @property
    def window(self) -> Float32:
        return self.samples[MARGIN:-MARGIN]


class Excerpts:
    """`shares` says how often each kind is drawn. Kinds of which the corpus has nothing are passed over."""

    def __init__(self, corpus: Corpus, shares: Mapping[str, float]) -> None:
        self._recordings = corpus.by_kind | {SYLLABLES: corpus.by_kind["speech"]}
        self._kinds = [kind for kind in shares if shares[kind] and (kind == SYNTHESISED or self._recordings[kind])]
        if not self._kinds:
            raise FfcacError(f"The audio has none of the kinds that the preset asks for: {', '.join(shares)}.")
        self._kind_odds = np.cumsum([shares[kind] for kind in self._kinds])
        self._odds = {kind: _odds(recordings) for kind, recordings in self._recordings.items()}

    def draw(self, rng: Generator) -> Excerpt:
        kind = self._kinds[_pick(self._kind_odds, rng)]
        if kind == SYNTHESISED:
            return Excerpt(np.pad(synthesise(int(rng.integers(2**32, 2**62)), WINDOW), MARGIN))
        recording = self._recordings[kind][_pick(self._odds[kind], rng)]
        if kind == "words":
            return whole_word(recording)
        samples = recording.samples
        if kind == SYLLABLES:
            return _centred(_cut_syllables(samples, rng), None)
        if kind in TRANSPOSED_KINDS and rng.random() < TRANSPOSED_SHARE:
            samples = change_speed(_stretch_near_sound(samples, 2 * LENGTH, rng), log_uniform(rng, *TRANSPOSED_SPEEDS))
        return Excerpt(_stretch_near_sound(samples, LENGTH, rng), recording.label)


def whole_word(recording: Recording) -> Excerpt:
    samples = recording.samples
    power = _power(samples)
    backdrop = np.quantile(power, 0.1)
    loud = np.flatnonzero(power >= min(max(WORD_FLOOR * power.max(), 10 * backdrop), power.max() / 30))
    return _centred(samples[max(0, loud[0] - 3) * STEP : (loud[-1] + 4) * STEP], recording.label)


def change_speed(samples: Float32, speed: float) -> Float32:
    """Pitch, formants and tempo move together. Lengths are rounded to ones that the FFT takes quickly."""
    size = 1 << (len(samples) - 1).bit_length()
    resized = fft.next_fast_len(round(size / speed), real=True)
    return fft.irfft(fft.rfft(samples, size), resized)[: len(samples) * resized // size]


def _odds(recordings: list[Recording]) -> np.ndarray:
    """Cumulative. A source counts by less than its size, so that a large one does not crowd out the rest."""
    weights = np.sqrt([min(len(recording.stored) / RATE, FULL_WEIGHT_SECONDS) for recording in recordings])
    totals: dict[str, float] = defaultdict(float)
    for recording, weight in zip(recordings, weights, strict=True):
        totals[recording.source] += weight
    return np.cumsum(weights / np.array([totals[recording.source] for recording in recordings]) ** 0.25)


def _pick(cumulative: np.ndarray, rng: Generator) -> int:
    return int(np.searchsorted(cumulative, rng.random() * cumulative[-1], "right"))


def _power(samples: Float32) -> Float32:
    return np.pad(samples, (0, -len(samples) % STEP)).reshape(-1, STEP).var(axis=1)


def _stretch_near_sound(samples: Float32, length: int, rng: Generator) -> Float32:
    """Its middle window holds a moment of the sound, and has no more silence added than it needs."""
    moment = _pick(np.cumsum(np.sqrt(activity(samples, RATE)) + 1e-12), rng) * STEP
    start = moment - int(rng.uniform(0.1, 0.9) * WINDOW)
    if len(samples) > 2 * WINDOW and rng.random() < 0.8:
        start = min(max(start, 0), len(samples) - WINDOW)
    first = start - (length - WINDOW) // 2
    stretch = samples[max(first, 0) : first + length]
    before = max(-first, 0)
    return np.pad(stretch, (before, length - before - len(stretch)))


def _cut_syllables(speech: Float32, rng: Generator) -> Float32:
    """A made-up word in a real voice: running speech, from one dip in its loudness to another."""
    power = np.convolve(_power(speech), np.ones(3), "same")
    moment = _pick(np.cumsum(np.sqrt(power) + 1e-12), rng)
    half = round(rng.uniform(*SYLLABLES_SECONDS) * STEPS_PER_SECOND / 2)

    def dip_near(step: int) -> int:
        nearby = np.arange(step - 8, step + 9).clip(0, len(power) - 1)
        return int(nearby[power[nearby].argmin()])

    word = speech[dip_near(moment - half) * STEP : (dip_near(moment + half) + 1) * STEP]
    ramp = np.minimum(np.arange(len(word), dtype=np.float32) / FADE, 1)
    return word * ramp * ramp[::-1]


def _centred(sound: Float32, label: str | None) -> Excerpt:
    surplus = max(0, len(sound) - LENGTH)
    sound = sound[surplus // 2 :][:LENGTH]
    spare = LENGTH - len(sound)
    slack = min(max(0, WINDOW - len(sound)) // 2, MARGIN)
    return Excerpt(np.pad(sound, (spare // 2, spare - spare // 2)), label, slack)
