"""The head of an untrained backbone: statistics over time at every tap, standardised and projected."""

import torch
from torch import Tensor, nn


def pool(tap: Tensor) -> Tensor:
    """(batch, time, channels) to (batch, 3 x channels): the mean, deviation and maximum over time."""
    mean = tap.mean(dim=1, keepdim=True)
    deviation = ((tap - mean) * (tap - mean)).mean(dim=1).add(1e-6).sqrt()
    return torch.cat([mean[:, 0], deviation, tap.amax(dim=1)], dim=1)


class Pooling(nn.Module):
    """One small projection for each tap, with that tap's standardisation folded into it."""

    def __init__(self, projections: list[nn.Linear]) -> None:
        super().__init__()
        self.projections = nn.ModuleList(projections)

    def forward(self, taps: list[Tensor]) -> Tensor:
        return torch.cat([project(pool(tap)) for project, tap in zip(self.projections, taps, strict=True)], dim=1)
