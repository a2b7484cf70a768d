"""The model that is trained: an extractor's blocks under a cosine classifier."""

import math
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from edge_ffcac.calibration.build import CALIBRATION_WINDOWS, DEFAULT_WINDOW_SECONDS
from edge_ffcac.calibration.projection import calibrate_block
from edge_ffcac.calibration.sound import calibration_windows
from edge_ffcac.models.ast import Ast
from edge_ffcac.models.backbone import Backbone, load_backbone
from edge_ffcac.models.filterbanks import Framing
from edge_ffcac.models.heads import Fusion, LastTap
from edge_ffcac.models.network import Block, Network, choose_hop
from edge_ffcac.models.resnet import ResNet18
from edge_ffcac.runtime.errors import FfcacError
from edge_ffcac.runtime.manifest import PAPER_RECIPE, Recipe
from edge_ffcac.runtime.types import Progress
from edge_ffcac.training.settings import TrainSettings


class CosineModel(nn.Module):
    """Its outputs are the eta x cosine terms of equation 1 of Si et al., which is their cross-entropy."""

    def __init__(self, network: Network, classes: int, scale: float) -> None:
        super().__init__()
        self.blocks = nn.ModuleList(network.blocks)
        self.groups = network.manifest.groups if network.recipe.unit_length else []
        self.scale = scale
        width = network.manifest.width
        self.class_weights = nn.Parameter(torch.randn(classes, width) / math.sqrt(width))

    def forward(self, spectra: list[Tensor]) -> Tensor:
        outputs = [block(values) for block, values in zip(self.blocks, spectra, strict=True)]
        embeddings = torch.cat(outputs, dim=1).float()
        if self.groups:  # as the runtime normalises them
            parts = zip(embeddings.split([group.width for group in self.groups], dim=1), self.groups, strict=True)
            embeddings = torch.cat([group.weight * functional.normalize(part) for part, group in parts], dim=1)
        with torch.autocast(embeddings.device.type, enabled=False):
            return self.scale * functional.normalize(embeddings) @ functional.normalize(self.class_weights).T


def start_network(settings: TrainSettings, clip_seconds: float, weights: Path | None, progress: Progress) -> Network:
    """Pretrained backbones under new heads. `clip_seconds` is the length of a typical clip."""
    rate = settings.sample_rate
    if settings.extras:
        window = round((settings.seconds or DEFAULT_WINDOW_SECONDS) * rate)
    else:
        # One frame more gives the papers' count of frames, which are centred on the clip's ends.
        window = round((settings.seconds or clip_seconds) * rate) + settings.frame_samples
    blocks = tuple(
        _with_head(name, _backbone(name, settings, weights, window), settings, window, progress)
        for name in settings.backbones
    )
    # A paper's window is a whole clip of several seconds, which is too costly to embed twice a second.
    hop = choose_hop(blocks, rate, window, least=window // 4)
    notes = {"weights": {block.spec.name: block.backbone.origin for block in blocks}}
    return Network(blocks, rate, window, hop, Recipe() if settings.extras else PAPER_RECIPE, notes)


def _backbone(name: str, settings: TrainSettings, weights: Path | None, window: int) -> Backbone:
    framing = Framing(settings.sample_rate, settings.frame_samples, settings.shift_samples, levelled=settings.extras)
    if name == "ast":
        return Ast.pretrained(weights, window, framing, settings.decibels).eval()
    if name == "resnet18":
        keep_bands = settings.head == "pooling"
        return ResNet18.pretrained(weights, window, framing, settings.gammatone, keep_bands).eval()
    return load_backbone(name, weights, window)


def _with_head(name: str, backbone: Backbone, settings: TrainSettings, window: int, progress: Progress) -> Block:
    if settings.head == "pooling":
        windows = calibration_windows(CALIBRATION_WINDOWS, window, settings.sample_rate, None, progress)
        return calibrate_block(name, backbone, windows, progress)[0]
    view = backbone.views[0]
    with torch.no_grad():
        taps = backbone(torch.zeros(1, len(backbone.views), view.frame_count(window), view.bands))
    widths = [tap.shape[2] for tap in taps]
    if settings.head == "last":
        return Block(name, backbone, LastTap(), widths[-1]).eval()
    if widths[-settings.fused_blocks :] != widths[-1:] * settings.fused_blocks:
        raise FfcacError(
            f"Fusion needs {settings.fused_blocks} taps of one width, and those of {name} have widths {widths}. "
            "Lower fused_blocks, or choose another head."
        )
    return Block(name, backbone, Fusion(settings.fused_blocks, widths[-1]), widths[-1]).eval()
