"""Whether this board computes windows as fast as a microphone gives them."""

import statistics
import time

import numpy as np

from edge_ffcac.runtime.extractor import Extractor

RUNS = 5


def window_seconds(extractor: Extractor) -> float:
    """The median wall time of one window, front end included."""
    window = np.random.default_rng(0).normal(0, 0.1, (1, extractor.manifest.window_samples)).astype(np.float32)
    times = []
    for _ in range(RUNS):
        start = time.perf_counter()
        extractor.embed(window)
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def describe_pace(extractor: Extractor) -> str:
    seconds, hop = window_seconds(extractor), extractor.manifest.hop_samples / extractor.manifest.sample_rate
    measured = f"a window takes {seconds * 1000:.1f} ms, and one arrives every {hop * 1000:.0f} ms"
    if seconds < hop:
        return f"This machine keeps up in real time: {measured}."
    return (
        f"This machine does NOT keep up in real time: {measured}. "
        "Install a lighter extractor: edge-ffcac export --backbone yamnet --out yamnet.ffcac"
    )
