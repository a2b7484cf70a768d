"""How loud a clip is, and where in it the sound lies, which does not depend on its level."""

from collections.abc import Iterable, Iterator

import numpy as np

from edge_ffcac.runtime.types import Float32

STEPS_PER_SECOND = 100
MAX_SHOT_SECONDS = 10
MARGIN_SECONDS = 1  # kept on each side of a shot's sound, where there is room
SMOOTHING_STEPS = 9  # 90 ms: noise evens out, and a knock still stands out
DEEPEST_LINE = 1000  # 30 dB below the peak, or after digital silence every faint echo would count as the sound
SHALLOWEST_LINE = 4  # 6 dB below the peak, so that all of a steady sound counts
SILENCE = 1e-5  # less than one step of 16-bit audio


def is_silent(samples: Float32) -> bool:
    """Digital silence, with or without a DC offset."""
    return not len(samples) or bool(np.ptp(samples) < SILENCE)


def level_db(samples: Float32) -> float:
    """Loudness against full scale, without any DC offset, from -100 up."""
    return float(20 * np.log10(max(samples.std(), SILENCE))) if len(samples) else -100.0


def midway(quiet: float, peak: float) -> float:
    """The power that lies half way between two others, in decibels: the line between a sound and its backdrop."""
    return np.sqrt(quiet) * np.sqrt(peak)


def activity(samples: Float32, sample_rate: int) -> Float32:
    """The power of each 10 ms step where the clip's sound is, and zero where there is only its backdrop.

    The line between them lies half way, in decibels, from the quiet tenth of the clip to its peak. A steady sound
    has no backdrop, and all of it counts.
    """
    step = sample_rate // STEPS_PER_SECOND
    power = np.pad(samples, (0, -len(samples) % step), "edge").reshape(-1, step).var(axis=1)
    overhang = SMOOTHING_STEPS // 2
    smooth = np.convolve(power, np.full(SMOOTHING_STEPS, 1 / SMOOTHING_STEPS, np.float32))[overhang:-overhang]
    peak, quiet = smooth.max(), np.partition(smooth, len(smooth) // 10)[len(smooth) // 10]
    line = min(max(midway(quiet, peak), peak / DEEPEST_LINE), peak / SHALLOWEST_LINE)
    return np.where(smooth >= line, power, 0).astype(np.float32)


def trim(samples: Float32, sample_rate: int) -> Float32:
    """The sound and a margin, out of a clip that may be mostly something else. A short clip stays whole."""
    if len(samples) <= MAX_SHOT_SECONDS * sample_rate:
        return samples
    step, steps = sample_rate // STEPS_PER_SECOND, MAX_SHOT_SECONDS * STEPS_PER_SECOND
    power = activity(samples, sample_rate)
    first = int(np.convolve(power, np.ones(steps), "valid").argmax())
    active = first + np.flatnonzero(power[first : first + steps])
    first, last = (active[0], active[-1] + 1) if len(active) else (0, steps)
    margin = min(MARGIN_SECONDS * STEPS_PER_SECOND, (steps - (last - first)) // 2)
    return samples[max(0, first - margin) * step : (last + margin) * step]


def pieces(chunks: Iterable[Float32], length: int, overlap: int = 0) -> Iterator[Float32]:
    """A stream in stretches of `length` samples. The last is up to half as long again, so that it is never a stub."""
    rest = np.empty(0, np.float32)
    for chunk in chunks:
        rest = np.concatenate([rest, chunk]) if len(rest) else chunk
        while len(rest) > length + length // 2:
            yield rest[:length]
            rest = rest[length - overlap :]
    if len(rest):
        yield rest
