"""The base session's clips as batches of spectrograms, from the runtime's own front end."""

import functools
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from edge_ffcac.data.seeds import Stream, seeded
from edge_ffcac.runtime.audio.decode import read_clip
from edge_ffcac.runtime.embedding.clips import main_window
from edge_ffcac.runtime.frontend import spectrograms
from edge_ffcac.runtime.host.parallel import on_every_core
from edge_ffcac.runtime.manifest import Manifest
from edge_ffcac.runtime.types import Float32

CACHE_BYTES = 4 << 30


class Batches:
    """Every epoch takes each clip once, in an order that follows from the seed and the epoch's number alone."""

    def __init__(self, manifest: Manifest, classes: list[list[Path]], size: int, seed: int) -> None:
        self.manifest, self.seed = manifest, seed
        self.paths = [path for paths in classes for path in paths]
        self.labels = torch.tensor([number for number, paths in enumerate(classes) for _ in paths])
        # Batches of nearly one size, since a last one of a clip or two would upset batch normalisation.
        self.per_epoch = -(-len(self.paths) // size)
        clip_bytes = 4 * sum(int(np.prod(block.input_shape(manifest.window_samples))) for block in manifest.blocks)
        self._spectra = functools.lru_cache(CACHE_BYTES // clip_bytes)(self._read)

    def members(self, step: int) -> list[int]:
        epoch, position = divmod(step, self.per_epoch)
        order = seeded(self.seed, Stream.BATCH_ORDER, epoch).permutation(len(self.paths))
        return np.array_split(order, self.per_epoch)[position].tolist()

    def load(self, members: list[int], device: torch.device) -> tuple[list[Tensor], Tensor]:
        """One (batch, views, frames, bands) for each block, and the classes' numbers."""
        blocks = zip(*on_every_core(self._spectra, members), strict=True)
        return [torch.from_numpy(np.concatenate(block)).to(device) for block in blocks], self.labels[members].to(device)

    def _read(self, member: int) -> list[Float32]:
        window = main_window(self.manifest, read_clip(self.paths[member], self.manifest.sample_rate))
        return [spectrograms(block.views, window[None]) for block in self.manifest.blocks]
