"""A whole extractor in torch: what `export` turns into a bundle, and the reference that its graphs must match."""

import dataclasses
import hashlib
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from edge_ffcac.models.backbone import Backbone
from edge_ffcac.runtime.embedding.extractor import Extractor
from edge_ffcac.runtime.manifest import BlockSpec, Group, Manifest, Recipe
from edge_ffcac.runtime.types import Float32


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

    def __init__(self, name: str, backbone: Backbone, projections: list[nn.Linear], groups: list[Group]) -> None:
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
        specs = tuple(block.spec for block in self.blocks)
        sizes = (self.sample_rate, self.window_samples, self.hop_samples)
        digest = hashlib.sha256(repr((sizes, self.recipe, [spec.groups for spec in specs])).encode())
        for block in self.blocks:
            settings = [value for view in block.spec.views for value in dataclasses.astuple(view)]
            for value in [*settings, *(tensor.cpu().numpy() for tensor in block.state_dict().values())]:
                digest.update(np.asarray(value).tobytes() if value is not None else b"")
        return Manifest(digest.hexdigest(), *sizes, specs, self.recipe, self.notes)

    def extractor(self) -> Extractor:
        return Extractor(self.manifest, self)

    def run(self, block: int, spectra: Float32) -> Float32:
        module = self.blocks[block]
        with torch.inference_mode():
            return module(torch.from_numpy(spectra).to(next(module.parameters()).device)).float().cpu().numpy()

    def close(self) -> None:
        """Torch holds nothing that needs freeing."""
