"""Finding the sound in a clip. Nothing here depends on the clip's level."""

from collections.abc import Iterable, Iterator

import numpy as np

from edge_ffcac.runtime.types import Float32

STEPS_PER_SECOND = 100
MAX_SHOT_SECONDS = 10
MARGIN_SECONDS = 1  # kept on each side of a shot's sound


def activity(samples: Float32, sample_rate: int) -> Float32:
    """The power of each 10 ms step where the clip's sound is, and zero where there is only its backdrop.

    The line between them lies half way, in decibels, from the quiet tenth of the clip to its peak. A steady sound
    has no backdrop, and all of it counts.
    """
    step = sample_rate // STEPS_PER_SECOND
    power = np.pad(samples, (0, -len(samples) % step), "edge").reshape(-1, step).var(axis=1)
    smooth = np.convolve(power, np.full(9, 1 / 9, np.float32))[4:-4]
    peak, quiet = smooth.max(), np.partition(smooth, len(smooth) // 10)[len(smooth) // 10]
    line = min(max(np.sqrt(quiet) * np.sqrt(peak), peak / 1000), peak / 4)
    return np.where(smooth >= line, power, 0).astype(np.float32)


def trim(samples: Float32, sample_rate: int) -> Float32:
    """The sound and a margin, out of a clip that may be mostly something else. A short clip stays whole."""
    if len(samples) <= MAX_SHOT_SECONDS * sample_rate:
        return samples
    step, steps = sample_rate // STEPS_PER_SECOND, MAX_SHOT_SECONDS * STEPS_PER_SECOND
    power = activity(samples, sample_rate)
    first = int(np.convolve(power, np.ones(steps), "valid").argmax())
    active = first + np.flatnonzero(power[first : first + steps])
    margin = MARGIN_SECONDS * STEPS_PER_SECOND
    return samples[max(0, active[0] - margin) * step : (active[-1] + 1 + margin) * step] if len(active) else samples


def pieces(blocks: Iterable[Float32], length: int, overlap: int = 0) -> Iterator[Float32]:
    """A stream in stretches of `length` samples. The last is up to half as long again, so that it is never a stub."""
    rest = np.empty(0, np.float32)
    for block in blocks:
        rest = np.concatenate([rest, block]) if len(rest) else block
        while len(rest) > length + length // 2:
            yield rest[:length]
            rest = rest[length - overlap :]
    if len(rest):
        yield rest
