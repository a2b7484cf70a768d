"""Finding the separate sounds in audio. Guided enrollment, one take, the last minutes and `discover` all do it here.

A sound is where some bands rise over the room's own level in those bands. Nothing depends on the gain.
"""

import functools
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from edge_ffcac.runtime.audio.activity import MAX_SHOT_SECONDS
from edge_ffcac.runtime.audio.resample import NO_SAMPLES, join
from edge_ffcac.runtime.audio.spans import Span
from edge_ffcac.runtime.types import Float32

STEP_SECONDS = 0.05
STEPS_AT_ONCE = 32  # more would take fresh pages of memory, and twice the time
BAND_EDGES_HZ = (100, 250, 400, 600, 850, 1150, 1500, 1900, 2400, 3000, 3700, 4500, 5400, 6400, 7600)
QUIETEST_DB = -105.0  # in a band: digital silence counts as a very quiet room
# Of the three bands that rise most: enough that noise evens out, while a thin beep in one still stands out.
BAND_WEIGHTS = np.array([0.15, 0.25, 0.6], np.float32)
ROOM_STEPS = 10  # the room's level is that of its quietest half second
ONSET_DB = 10.0  # a steady room seldom rises so far
SUSTAIN_DB = 5.0  # less, so that a sound keeps its fading end
# The same as shares of the highest rise nearby, in decibels. What is fainter is an echo, or the room's own clatter.
ONSET_SHARE, SUSTAIN_SHARE = 0.55, 0.3
BURST_GAP_STEPS = 2  # a dip of one step does not end a burst
NEARBY_STEPS = 40  # on each side
SWELL_SECONDS = 3.0
PAUSE_SECONDS = 1.0  # a shorter pause, as between two barks, does not end a sound
MARGIN_SECONDS = 0.3  # kept around a shot, for a soft attack and an echo, and to show what its backdrop is
MOST_QUIET_SECONDS = 30  # are kept as background beside shots from live sound


@dataclass(frozen=True)
class FoundSound(Span):
    rise_db: float  # over the room, at its peak
    bursts: int  # stretches of it with a pause between them


def step_samples(sample_rate: int) -> int:
    return round(STEP_SECONDS * sample_rate)


def band_levels(samples: Float32, sample_rate: int) -> Float32:
    """(steps, bands) in decibels. A step depends on its own samples alone, and what is left over is not used."""
    step = step_samples(sample_rate)
    taper, bands = _analysis(sample_rate)
    steps = samples[: len(samples) // step * step].reshape(-1, step)
    # Three frames that overlap by half, so that a click counts wherever it falls.
    frames = sliding_window_view(steps - steps.mean(axis=1, keepdims=True), len(taper), axis=1)[:, :: len(taper) // 2]
    spectra = np.fft.rfft(frames * taper, norm="forward")[..., : bands[-1]]
    parts = spectra.view(spectra.real.dtype)  # each bin's real and imaginary part
    power = np.add.reduceat(np.einsum("sfp,sfp->sp", parts, parts), 2 * bands[:-1], axis=1)
    return 10 * np.log10(power + 10 ** (QUIETEST_DB / 10), dtype=np.float32)


def measure(blocks: Iterable[Float32], sample_rate: int) -> Float32:
    """The `band_levels` of a stream. They take 4 MB for each hour."""
    step, rest = step_samples(sample_rate), NO_SAMPLES
    levels = [band_levels(NO_SAMPLES, sample_rate)]
    for block in blocks:
        samples = join([rest, block])
        for start in range(0, len(samples) - step + 1, STEPS_AT_ONCE * step):
            levels.append(band_levels(samples[start : start + STEPS_AT_ONCE * step], sample_rate))
        rest = samples[len(samples) // step * step :]
    return np.concatenate(levels)


def rise_in(levels: Float32, longest_seconds: float) -> Float32:
    """Each step's rise over a room that nobody measured. What goes on for longer than `longest_seconds` is the room."""
    if len(levels) < ROOM_STEPS:
        return np.zeros(len(levels), np.float32)
    rise = rise_over(_lasting(levels, np.mean, longest_seconds), levels)
    # A lively room, such as a street, rises over its quietest level all the time.
    return rise - _lasting(rise[:, None], np.max, longest_seconds)[:, 0]


def rise_over(room: Float32, levels: Float32) -> Float32:
    """For each step, in decibels."""
    return np.sort(levels - room, axis=-1)[:, -len(BAND_WEIGHTS) :].clip(0) @ BAND_WEIGHTS


def sounds_in(rise: Float32, pause_seconds: float = PAUSE_SECONDS) -> list[FoundSound]:
    """From each step's rise over the room."""
    if not len(rise):
        return []
    nearby = sliding_window_view(np.pad(rise, NEARBY_STEPS), 2 * NEARBY_STEPS + 1).max(axis=1)
    is_onset = rise >= np.maximum(ONSET_DB, ONSET_SHARE * nearby)
    # A passing car must not join up the louder sounds that are heard over it.
    swell = _lasting(rise[:, None], np.mean, SWELL_SECONDS)[:, 0] if len(rise) >= ROOM_STEPS else 0
    loud = np.flatnonzero(is_onset | (rise >= np.maximum(np.maximum(swell, 0) + SUSTAIN_DB, SUSTAIN_SHARE * nearby)))
    sounds: list[FoundSound] = []
    for burst in np.split(loud, 1 + np.flatnonzero(np.diff(loud) > BURST_GAP_STEPS)):
        if not is_onset[burst].any():
            continue
        start, end = (round(int(step) * STEP_SECONDS, 2) for step in (burst[0], burst[-1] + 1))
        sound = FoundSound(start, end, float(rise[burst].max()), bursts=1)
        if sounds and start - sounds[-1].end < pause_seconds - STEP_SECONDS / 2:
            before = sounds.pop()
            sound = FoundSound(before.start, end, max(before.rise_db, sound.rise_db), before.bursts + 1)
        sounds.append(sound)
    return sounds


def with_margins(sounds: Sequence[Span], seconds: float) -> list[Span]:
    """As they are cut out of a recording of that length. A margin is narrower beside another of them."""
    starts, ends = sorted(sound.start for sound in sounds), sorted(sound.end for sound in sounds)
    wide = []
    for sound in sounds:
        before, after = bisect_right(ends, sound.start), bisect_left(starts, sound.end)
        earliest = (ends[before - 1] + sound.start) / 2 if before else 0
        latest = (starts[after] + sound.end) / 2 if after < len(starts) else seconds
        margin = max(0, min(MARGIN_SECONDS, (MAX_SHOT_SECONDS - sound.seconds) / 2))
        wide.append(Span(max(sound.start - margin, earliest), min(sound.end + margin, max(latest, sound.end))))
    return wide


def quiet_seconds(rise: Float32) -> list[Span]:
    """The whole seconds in which nothing stands out."""
    steps = round(1 / STEP_SECONDS)
    peaks = rise[: len(rise) // steps * steps].reshape(-1, steps).max(axis=1)
    return [Span(second, second + 1) for second in np.flatnonzero(peaks < SUSTAIN_DB).tolist()]


def _lasting(values: Float32, pool: Callable[..., Float32], seconds: float) -> Float32:
    """(steps, columns): the level that holds for that long around each step. It follows a lasting change at once."""
    whole = len(values) // ROOM_STEPS * ROOM_STEPS
    pooled = pool(values[:whole].reshape(-1, ROOM_STEPS, values.shape[1]), axis=1)
    width = min(len(pooled), round(seconds / STEP_SECONDS / ROOM_STEPS))
    # A morphological opening: the least in each stretch of that width, and the most of those that hold the step.
    least = np.pad(sliding_window_view(pooled, width, axis=0).min(axis=-1), ((width - 1, width - 1), (0, 0)), "edge")
    lasting = sliding_window_view(least, width, axis=0).max(axis=-1)
    return lasting[np.minimum(np.arange(len(values)) // ROOM_STEPS, len(lasting) - 1)]


@functools.cache
def _analysis(sample_rate: int) -> tuple[Float32, NDArray[np.int64]]:
    """A frame's taper, and the first bin of each band with the end of the last."""
    size = step_samples(sample_rate) // 4 * 2
    edges = [round(hertz * size / sample_rate) for hertz in BAND_EDGES_HZ if hertz < sample_rate / 2]
    return np.hanning(size).astype(np.float32), np.array(edges)
