"""Windows of audio to embeddings, on any back end."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge_ffcac.runtime.embedding.backend import Backend
from edge_ffcac.runtime.frontend import spectrograms
from edge_ffcac.runtime.host.parallel import on_every_core
from edge_ffcac.runtime.manifest import Manifest
from edge_ffcac.runtime.types import Float32

WINDOWS_PER_TASK = 8  # enough to repay handing them to a thread, and few enough that one shot fills several cores


class _Layout(NamedTuple):
    """The groups of one block's output."""

    starts: NDArray[np.int64]
    widths: NDArray[np.int64]
    lengths: Float32  # that each is brought to


class Extractor:
    """The front end and the graphs of one manifest."""

    def __init__(self, manifest: Manifest, backend: Backend) -> None:
        self.manifest = manifest
        self.backend = backend
        total = math.hypot(*(group.weight for group in manifest.groups))
        self._layouts = []
        for block in manifest.blocks:
            widths, weights = map(np.array, zip(*block.groups, strict=True))
            self._layouts.append(_Layout(widths.cumsum() - widths, widths, (weights / total).astype(np.float32)))

    def embed(self, windows: Float32) -> Float32:
        """(windows, window samples) to (windows, width), on every core when there are many."""
        if len(windows) <= WINDOWS_PER_TASK:
            return self._embed(windows)
        tasks = [windows[start : start + WINDOWS_PER_TASK] for start in range(0, len(windows), WINDOWS_PER_TASK)]
        return np.concatenate(list(on_every_core(self._embed, tasks)))

    def embed_block(self, block: int, spectra: Float32) -> Float32:
        """One block's part of the embedding, from spectrograms that the caller already has."""
        return self.normalise(block, self.backend.run(block, spectra))

    def normalise(self, block: int, values: Float32) -> Float32:
        """Bring each group of a block's output to its share of a whole embedding of length one."""
        if not self.manifest.recipe.unit_length:
            return values
        starts, widths, lengths = self._layouts[block]
        norms = np.sqrt(np.add.reduceat(values * values, starts, axis=1) + 1e-20)
        return values * np.repeat(lengths / norms, widths, axis=1)

    def close(self) -> None:
        self.backend.close()

    def _embed(self, windows: Float32) -> Float32:
        if not len(windows):
            return np.empty((0, self.manifest.width), np.float32)
        blocks = enumerate(self.manifest.blocks)
        return np.hstack([self.embed_block(index, spectrograms(block.views, windows)) for index, block in blocks])
