"""Making a trained extractor fit to listen with.

A paper's extractor tells known classes apart, in whole clips at their own level. A listener must also reject all
other sound, at any level and a second at a time. So it gets what an untrained backbone gets: levelled windows, and
groups that are pooled at every depth and whitened. The trained head's embedding is one more group.
"""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from edge_ffcac.calibration.build import DEFAULT_WINDOW_SECONDS
from edge_ffcac.calibration.projection import calibrate_block
from edge_ffcac.models.backbone import Backbone
from edge_ffcac.models.heads import mean_deviation_max
from edge_ffcac.models.network import Block, Network, PooledBlock, choose_hop
from edge_ffcac.runtime.frontend import spectrograms
from edge_ffcac.runtime.manifest import Recipe
from edge_ffcac.runtime.types import Float32, Progress

BATCH = 16


class WithHead(Backbone):
    """A trained backbone whose last summary is its head's embedding."""

    def __init__(self, backbone: Backbone, head: nn.Module) -> None:
        super().__init__()
        self.backbone, self.head = backbone, head
        self.views, self.origin = backbone.views, backbone.origin

    @classmethod
    def pretrained(cls, weights: Path | None, window_samples: int) -> Backbone:
        raise TypeError("It is made from a trained block.")

    def forward(self, spectra: Tensor) -> list[Tensor]:
        return self.backbone(spectra)

    def summarise(self, spectra: Tensor) -> list[Tensor]:
        taps = self(spectra)
        return [*map(mean_deviation_max, taps), self.head(taps)]


def listening_window(network: Network) -> int:
    """In samples. A paper's is a whole clip, in which a short sound would be lost and reported late."""
    shortest = [block.backbone.shortest_window for block in network.blocks]
    if not network.recipe.whole_clips or None in shortest:
        return network.window_samples
    return max(round(DEFAULT_WINDOW_SECONDS * network.sample_rate), *filter(None, shortest))


def fit_to_listen(network: Network, windows: Float32, progress: Progress) -> tuple[Network, Float32]:
    """The network for a device, and its embeddings of the calibration `windows`, which are of `listening_window`."""
    blocks, outputs = zip(*(_fit_block(block, windows, progress) for block in network.blocks), strict=True)
    rate, window = network.sample_rate, windows.shape[1]
    hop = network.hop_samples if window == network.window_samples else choose_hop(blocks, rate, window)
    fitted = Network(blocks, rate, window, hop, Recipe(real_life=True), network.notes)
    return fitted, np.hstack([fitted.manifest.normalise(index, output) for index, output in enumerate(outputs)])


@torch.no_grad()
def _fit_block(block: Block, windows: Float32, progress: Progress) -> tuple[Block, Float32]:
    name, backbone = block.spec.name, block.backbone.for_listening(windows.shape[1])
    if not isinstance(block, PooledBlock):
        return calibrate_block(name, WithHead(backbone, block.head), windows, progress)
    # Its projections were calibrated before training, and trained with the rest.
    pooled = PooledBlock(name, backbone, list(block.head.children()), list(block.spec.groups)).eval()
    batches = []
    for start in range(0, len(windows), BATCH):
        progress("Embedding calibration sound", start, len(windows))
        batches.append(pooled(torch.from_numpy(spectrograms(backbone.views, windows[start : start + BATCH]))))
    return pooled, torch.cat(batches).numpy()
