"""A whole extractor in torch: what `export` turns into a bundle, and the reference that its graphs must match."""

import dataclasses
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import torch
from torch import Tensor, nn

from edge_ffcac.models.backbone import Backbone
from edge_ffcac.models.identity import identify
from edge_ffcac.runtime.embedding.extractor import Extractor
from edge_ffcac.runtime.manifest import BlockSpec, Group, Manifest, Recipe
from edge_ffcac.runtime.types import Float32

LONGEST_HOP_SECONDS = 0.5  # since an event is reported no sooner than the next window
HOP_SHARE = 0.52  # of the window: about half, and enough over it that the default 0.975 s gets its full 0.5 s


class Block(nn.Module):
    """A backbone, and the head that makes `width` values of its taps. Each block becomes one ONNX graph."""

    def __init__(self, name: str, backbone: Backbone, head: nn.Module, width: int) -> None:
        super().__init__()
        self.spec = BlockSpec(name, backbone.views, width)
        self.backbone = backbone
        self.head = head

    def forward(self, spectra: Tensor) -> Tensor:
        """(batch, views, frames, bands) to (batch, width)."""
        return self.head(self.backbone(spectra))


class PooledBlock(Block):
    """An untrained backbone's summaries, each standardised and projected by a linear layer of its own."""

    def __init__(self, name: str, backbone: Backbone, projections: Sequence[nn.Module], groups: list[Group]) -> None:
        super().__init__(name, backbone, nn.ModuleList(projections), sum(group.width for group in groups))
        self.spec = dataclasses.replace(self.spec, groups=tuple(groups))

    def forward(self, spectra: Tensor) -> Tensor:
        pairs = zip(self.head.children(), self.backbone.summarise(spectra), strict=True)
        return torch.cat([project(summary) for project, summary in pairs], dim=1)


@dataclass(frozen=True, eq=False)
class Network:
    """Finished blocks, in evaluation mode. It is also a `Backend`, so the runtime's own code can run on torch."""

    blocks: tuple[Block, ...]
    sample_rate: int
    window_samples: int
    hop_samples: int
    recipe: Recipe = field(default_factory=Recipe)
    notes: dict[str, Any] = field(default_factory=dict)
    name: str = "torch FP32"

    @cached_property
    def manifest(self) -> Manifest:
        unnamed = Manifest(
            identity="",
            sample_rate=self.sample_rate,
            window_samples=self.window_samples,
            hop_samples=self.hop_samples,
            blocks=tuple(block.spec for block in self.blocks),
            recipe=self.recipe,
            notes=self.notes,
        )
        weights = [[tensor.cpu().numpy() for tensor in block.state_dict().values()] for block in self.blocks]
        return dataclasses.replace(unnamed, identity=identify(unnamed, weights))

    def extractor(self) -> Extractor:
        return Extractor(self.manifest, self)

    def run(self, block: int, spectra: Float32) -> Float32:
        module = self.blocks[block]
        with torch.inference_mode():
            return module(torch.from_numpy(spectra).to(next(module.parameters()).device)).float().cpu().numpy()

    def close(self) -> None:
        """Torch holds nothing that needs freeing."""


def choose_hop(blocks: Sequence[Block], sample_rate: int, window_samples: int, least: int = 0) -> int:
    """Samples from one window to the next: whole frames of every view, so that windows can share their frames."""
    frame_hop = math.lcm(*(view.hop_samples for block in blocks for view in block.spec.views))
    wanted = min(int(LONGEST_HOP_SECONDS * sample_rate), round(HOP_SHARE * window_samples))
    return max(wanted, least, frame_hop) // frame_hop * frame_hop
