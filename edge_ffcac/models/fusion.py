"""The papers' heads, which make one embedding of a backbone's taps."""

import torch
from torch import Tensor, nn

HIDDEN_UNITS = 64


class Fusion(nn.Module):
    """Equations 3 and 4 of Si et al.: a sum of the last blocks' means, with weights that depend on the clip."""

    def __init__(self, blocks: int, width: int) -> None:
        super().__init__()
        self.blocks = blocks
        self.weigh = nn.Sequential(
            nn.Linear(blocks * width, HIDDEN_UNITS), nn.ReLU(), nn.Linear(HIDDEN_UNITS, blocks), nn.Softmax(dim=1)
        )

    def forward(self, taps: list[Tensor]) -> Tensor:
        features = torch.stack([tap.mean(dim=1) for tap in taps[-self.blocks :]], dim=1)  # (batch, blocks, width)
        return (self.weigh(features.flatten(1)).unsqueeze(2) * features).sum(dim=1)


class LastTap(nn.Module):
    """The mean of the deepest tap: the embedding of Fang et al., and that of Si et al. without fusion."""

    def forward(self, taps: list[Tensor]) -> Tensor:
        return taps[-1].mean(dim=1)
