"""CPU time of each backbone's exported graph against the same backbone in eager PyTorch, on one thread each.

    python scripts/measure_graphs.py BUNDLE... [--weights DIR]

The two take turns, so that both meet the same load. Torch is spared the final projection, and neither has a front end.
"""

import argparse
import statistics
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch

from edge_ffcac.models.backbone import load_backbone
from edge_ffcac.runtime.bundle import REFERENCE_WINDOWS, Bundle
from edge_ffcac.runtime.embedding.cpu import open_bundle_on_cpu
from edge_ffcac.runtime.frontend import spectrograms

TURNS, TURN_SECONDS = 8, 0.1


def race(*contestants: Callable[[], object]) -> list[float]:
    """The median milliseconds of each."""
    times: list[list[float]] = [[] for _ in contestants]
    for _ in range(TURNS):
        for work, own in zip(contestants, times, strict=True):
            end = time.thread_time() + TURN_SECONDS
            while (start := time.thread_time()) < end:
                work()
                own.append(1000 * (time.thread_time() - start))
    return list(map(statistics.median, times))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("bundles", type=Path, nargs="+", help="from `export --backbone NAME`")
    parser.add_argument("--weights", type=Path)
    options = parser.parse_args()
    torch.set_num_threads(1)
    torch.set_grad_enabled(False)
    for bundle in map(Bundle, options.bundles):
        backend, window = open_bundle_on_cpu(bundle, "cpu"), bundle.array(REFERENCE_WINDOWS)[:1]
        for index, block in enumerate(bundle.manifest.blocks):
            backbone = load_backbone(block.name, options.weights, bundle.manifest.window_samples)
            spectra = spectrograms(block.views, window)
            eager, graph = race(
                partial(backbone.summarise, torch.tensor(spectra)), partial(backend.run, index, spectra)
            )
            print(f"{block.name}: torch {eager:.2f} ms, INT8 graph {graph:.2f} ms, {eager / graph:.1f} x", flush=True)


if __name__ == "__main__":
    main()
