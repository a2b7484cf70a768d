"""The windows that an extractor is calibrated on: synthesised sound, and the user's own if there is any."""

import random
from pathlib import Path

import numpy as np

from edge_ffcac.runtime.audio.decode import find_audio, stream_file
from edge_ffcac.runtime.errors import FfcacError
from edge_ffcac.runtime.host.parallel import on_every_core
from edge_ffcac.runtime.learning.reservoir import Reservoir
from edge_ffcac.runtime.types import Float32, Progress
from edge_ffcac.synthesis.sounds import synthesise


def calibration_windows(count: int, samples: int, rate: int, folder: Path | None, progress: Progress) -> Float32:
    """(count, samples) in a seeded order, so that any leading part is a fair sample. Up to half are from `folder`."""
    windows = _sample_recordings(folder, count // 2, samples, rate, progress) if folder else []
    for window in on_every_core(lambda seed: synthesise(seed, samples, rate), range(count - len(windows))):
        progress("Synthesising calibration sound", len(windows), count)
        windows.append(window)
    random.Random(0).shuffle(windows)
    return np.stack(windows)


def _sample_recordings(folder: Path, count: int, samples: int, rate: int, progress: Progress) -> list[Float32]:
    """A reservoir sample of the windows that are not silent, so that hours of audio need no more memory."""
    reservoir: Reservoir[Float32] = Reservoir(count, random.Random(0).randrange)

    def offer(window: Float32) -> None:
        if np.ptp(window) > 0:
            reservoir.offer(np.pad(window - window.mean(), (0, samples - len(window))))

    files = find_audio([folder])
    for done, path in enumerate(files):
        progress("Reading calibration audio", done, len(files))
        rest = np.empty(0, np.float32)
        for chunk in stream_file(path, rate):
            rest = np.concatenate([rest, chunk])
            while len(rest) > samples:
                offer(rest[:samples])
                rest = rest[samples:]
        offer(rest)
    if not reservoir.items:
        raise FfcacError(f"The audio in {folder} is silent, so it cannot calibrate anything.")
    return reservoir.items
