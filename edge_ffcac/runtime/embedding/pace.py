"""Whether this board computes windows as fast as a microphone gives them."""

import statistics
import time
from dataclasses import dataclass

import numpy as np

from edge_ffcac.runtime.embedding.extractor import Extractor

RUNS = 5  # the median then leaves out the slow first run
LIGHTER = "edge-ffcac export --backbone yamnet --out FILE"


@dataclass(frozen=True)
class Pace:
    window_seconds: float
    hop_seconds: float

    @property
    def keeps_up(self) -> bool:
        return self.window_seconds < self.hop_seconds

    def __str__(self) -> str:
        return (
            f"{'keeps' if self.keeps_up else 'does NOT keep'} up in real time: a window takes "
            f"{self.window_seconds * 1000:.1f} ms, and one arrives every {self.hop_seconds * 1000:.0f} ms"
        )


def measure_pace(extractor: Extractor) -> Pace:
    """From the median wall time of one window, front end included."""
    manifest, times = extractor.manifest, []
    window = np.random.default_rng(0).normal(0, 0.1, (1, manifest.window_samples)).astype(np.float32)
    for _ in range(RUNS):
        start = time.perf_counter()
        extractor.embed(window)
        times.append(time.perf_counter() - start)
    return Pace(statistics.median(times), manifest.hop_samples / manifest.sample_rate)
