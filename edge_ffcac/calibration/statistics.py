"""Turning pretrained backbones into an extractor, from the statistics of calibration sound alone."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from edge_ffcac.models.backbone import Backbone
from edge_ffcac.models.network import Block
from edge_ffcac.models.pooling import Pooling, pool
from edge_ffcac.runtime.frontend import spectrograms
from edge_ffcac.runtime.types import Float32, Progress

BATCH = 16


def calibrate_block(name: str, backbone: Backbone, windows: Float32, progress: Progress) -> tuple[Block, Float32]:
    """The block, and its output for each of the windows."""
    pooled = []
    with torch.no_grad():
        for start in range(0, len(windows), BATCH):
            progress(f"Calibrating {name}", start, len(windows))
            spectra = torch.from_numpy(spectrograms(backbone.views, windows[start : start + BATCH]))
            pooled.append([pool(tap) for tap in backbone(spectra)])
        taps = [torch.cat(batches) for batches in zip(*pooled, strict=True)]
        projections = [_fit_projection(tap, width) for tap, width in zip(taps, _share(backbone.width, taps), strict=True)]
        outputs = torch.cat([project(tap) for project, tap in zip(projections, taps, strict=True)], dim=1)
    return Block(name, backbone, Pooling(projections), outputs.shape[1]).eval(), outputs.numpy()


def _share(width: int, taps: Sequence[Tensor]) -> list[int]:
    return [min(width // len(taps), *tap.shape) for tap in taps]


def _fit_projection(values: Tensor, width: int) -> nn.Linear:
    mean, deviation = values.mean(dim=0), values.std(dim=0)
    deviation = deviation + 0.1 * deviation.mean()
    axes = torch.linalg.svd((values - mean) / deviation, full_matrices=False).Vh[:width]
    projection = nn.Linear(values.shape[1], width)
    projection.weight.copy_(axes / deviation)
    projection.bias.copy_(-projection.weight @ mean)
    return projection
