"""Finding the sound in a clip, and the windows that stand for it. Nothing here depends on the clip's level."""

from collections.abc import Iterable, Iterator

import numpy as np

from edge_ffcac.runtime.extractor import Extractor
from edge_ffcac.runtime.manifest import Manifest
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


def clip_windows(manifest: Manifest, samples: Float32) -> tuple[Float32, Float32]:
    """The windows that hold the clip's sound, about a hop apart, and their weights, which sum to one."""
    size, step = manifest.window_samples, manifest.sample_rate // STEPS_PER_SECOND
    if len(samples) < size:
        before = (size - len(samples)) // 2
        samples = np.pad(samples - samples.mean(), (before, size - len(samples) - before))
    spare = len(samples) - size
    if manifest.recipe.whole_clips and spare < size:
        return samples[None, spare // 2 : spare // 2 + size], np.ones(1, np.float32)
    power = activity(samples, manifest.sample_rate)
    total = np.concatenate([[0], power.cumsum(dtype=np.float64)])
    first, last = np.searchsorted(total, total[-1] * np.array([0.001, 0.999])) * step
    # The windows just span the sound, so that its place in the clip does not matter.
    count = 1 + max(0, round((last - first - size) / manifest.hop_samples + 0.2))
    starts = np.linspace(first - step, last - size, count) if count > 1 else np.array([(first + last - size) / 2])
    starts = starts.clip(0, spare).astype(int)
    shares = total[(starts + size) // step] - total[starts // step] + 1e-30
    shares /= shares.max()
    kept = shares >= (1 if manifest.recipe.whole_clips else 1e-3)
    weights = shares[kept] ** 0.25
    return np.stack([samples[start : start + size] for start in starts[kept]]), (weights / weights.sum()).astype("f4")


def main_window(manifest: Manifest, samples: Float32) -> Float32:
    """The one window that best stands for a clip."""
    windows, weights = clip_windows(manifest, samples)
    return windows[weights.argmax()]


def embed_clip(extractor: Extractor, samples: Float32) -> Float32:
    """(width,): the weighted mean over the clip's windows. Scores are linear, so this pools their scores too."""
    windows, weights = clip_windows(extractor.manifest, samples)
    mean = weights @ extractor.embed(windows)
    # Windows that differ make a shorter mean, which would fall short of thresholds that were set for single windows.
    return mean / np.sqrt(np.linalg.norm(mean)) if extractor.manifest.recipe.unit_length else mean
