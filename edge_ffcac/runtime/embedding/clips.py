"""The windows that stand for a clip, and its embedding. Nothing here depends on the clip's level."""

import numpy as np

from edge_ffcac.runtime.audio.activity import STEPS_PER_SECOND, activity
from edge_ffcac.runtime.embedding.extractor import Extractor
from edge_ffcac.runtime.manifest import Manifest
from edge_ffcac.runtime.types import Float32

SOUND_SPAN = (0.001, 0.999)  # of a clip's energy: where its sound starts and ends, whatever faint tail it has
EXTRA_HOP = 0.2  # rounds the count of windows up early, since a spare window costs less than a missed end
LEAST_SHARE = 1e-3  # of the fullest window's energy; a window with less lies in a pause
WEIGHT_POWER = 0.25  # of a window's energy, so that the quiet parts of a sound still count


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
    first, last = np.searchsorted(total, total[-1] * np.array(SOUND_SPAN)) * step
    # The windows just span the sound, so that its place in the clip does not matter.
    count = 1 + max(0, round((last - first - size) / manifest.hop_samples + EXTRA_HOP))
    starts = np.linspace(first - step, last - size, count) if count > 1 else np.array([(first + last - size) / 2])
    starts = starts.clip(0, spare).astype(int)
    shares = total[(starts + size) // step] - total[starts // step] + 1e-30  # silence has equal shares
    shares /= shares.max()
    kept = shares >= (1 if manifest.recipe.whole_clips else LEAST_SHARE)
    weights = shares[kept] ** WEIGHT_POWER
    windows = np.stack([samples[start : start + size] for start in starts[kept]])
    return windows, (weights / weights.sum()).astype(np.float32)


def main_window(manifest: Manifest, samples: Float32) -> Float32:
    """The one window that best stands for a clip."""
    windows, weights = clip_windows(manifest, samples)
    return windows[weights.argmax()]


def embed_clip(extractor: Extractor, samples: Float32) -> Float32:
    """(width,): the weighted mean over the clip's windows. Scores are linear, so this pools their scores too."""
    windows, weights = clip_windows(extractor.manifest, samples)
    mean = weights @ extractor.embed(windows)
    # Windows that differ make a shorter mean, which would fall short of thresholds that were set for single windows.
    # The root makes up half of that, in decibels, so that a clip of mixed sounds still scores below a clear one.
    return mean / np.sqrt(np.linalg.norm(mean)) if extractor.manifest.recipe.unit_length else mean
