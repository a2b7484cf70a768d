"""Turning a pretrained backbone into a block of the extractor, from the statistics of calibration sound alone."""

import torch
from torch import Tensor, nn

from edge_ffcac.models.backbone import Backbone
from edge_ffcac.models.network import Block, PooledBlock
from edge_ffcac.runtime.frontend import spectrograms
from edge_ffcac.runtime.manifest import VARIANCE_FLOOR, WHITENING, Group
from edge_ffcac.runtime.types import Float32, Progress

BATCH = 16
DEVIATION_FLOOR = 0.1  # of the mean, for the same reason as `VARIANCE_FLOOR`


@torch.no_grad()
def calibrate_block(name: str, backbone: Backbone, windows: Float32, progress: Progress) -> tuple[Block, Float32]:
    """The block, and its output for each of the windows."""
    batches = []
    for start in range(0, len(windows), BATCH):
        progress(f"Calibrating {name}", start, len(windows))
        spectra = spectrograms(backbone.views, windows[start : start + BATCH])
        batches.append(backbone.summarise(torch.from_numpy(spectra)))
    summaries = [torch.cat(parts) for parts in zip(*batches, strict=True)]
    projections, groups, outputs = [], [], []
    for values, (width, weight) in zip(summaries, backbone.groups(len(summaries)), strict=True):
        # With few windows, the last axes would describe those windows and no others.
        groups.append(Group(max(1, min(width, values.shape[1], len(values) // 2)), weight))
        projections.append(_fit_projection(values, groups[-1].width))
        outputs.append(projections[-1](values))
    return PooledBlock(name, backbone, projections, groups).eval(), torch.cat(outputs, dim=1).numpy()


def _fit_projection(values: Tensor, width: int) -> nn.Linear:
    """Standardise, then take the leading principal axes, partly whitened."""
    mean, deviation = values.mean(dim=0), values.std(dim=0)
    deviation = deviation + DEVIATION_FLOOR * deviation.mean() + 1e-12
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        rank = min(2 * width, *values.shape)  # a randomised SVD is accurate in its leading axes only
        _, singular, axes = torch.svd_lowrank((values - mean) / deviation, rank, niter=3)
    variances = singular[:width] ** 2 / len(values)
    scales = (variances + VARIANCE_FLOOR * variances.mean()) ** (-WHITENING / 2)
    projection = nn.Linear(values.shape[1], width)
    projection.weight.copy_((axes[:, :width] * scales).T / deviation)
    projection.bias.copy_(-projection.weight @ mean)
    return projection
