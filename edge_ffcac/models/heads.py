"""What turns the outputs of backbones into an embedding: pooling and fusion."""

import torch
from torch import Tensor, nn

VARIANCE_FLOOR = 1e-6  # a square root has no gradient at zero
LEAST_SPREAD = 0.05  # of a window that runs from -1 to 1, so that a click's trend is not mostly noise
FUSION_HIDDEN_UNITS = 64


def standard_deviation(tap: Tensor) -> Tensor:
    """(batch, time, channels) to (batch, channels), as are the others here."""
    centred = tap - tap.mean(dim=1, keepdim=True)
    return ((centred * centred).mean(dim=1) + VARIANCE_FLOOR).sqrt()


def mean_deviation_max(tap: Tensor) -> Tensor:
    return torch.cat([tap.mean(dim=1), standard_deviation(tap), tap.amax(dim=1)], dim=1)


def trend(tap: Tensor) -> Tensor:
    """Whether each channel rises or falls, which tells a plucked note from a bowed one."""
    return (tap * torch.linspace(-1, 1, tap.shape[1], device=tap.device)[:, None]).sum(dim=1)


def weighted_mean(tap: Tensor, weights: Tensor) -> Tensor:
    """`weights` is (batch, time, 1), and sums to one."""
    return (tap * weights).sum(dim=1)


def weighted_trend(tap: Tensor, weights: Tensor) -> Tensor:
    """The trend across the weighted stretch, wherever it lies and however long it is: the order of a word's sounds."""
    time = torch.linspace(-1, 1, tap.shape[1], device=tap.device)[:, None]
    time = time - (time * weights).sum(dim=1, keepdim=True)
    spread = ((time * time * weights).sum(dim=1, keepdim=True) + VARIANCE_FLOOR).sqrt() + LEAST_SPREAD
    return weighted_mean(tap, weights * time / spread)


class Fusion(nn.Module):
    """Equations 3 and 4 of Si et al.: a sum of the last blocks' means, with weights that depend on the clip."""

    def __init__(self, blocks: int, width: int) -> None:
        super().__init__()
        self.blocks = blocks
        self.weigh = nn.Sequential(
            nn.Linear(blocks * width, FUSION_HIDDEN_UNITS),
            nn.ReLU(),
            nn.Linear(FUSION_HIDDEN_UNITS, blocks),
            nn.Softmax(dim=1),
        )

    def forward(self, taps: list[Tensor]) -> Tensor:
        features = torch.stack([tap.mean(dim=1) for tap in taps[-self.blocks :]], dim=1)  # (batch, blocks, width)
        return (self.weigh(features.flatten(1)).unsqueeze(2) * features).sum(dim=1)


class LastTap(nn.Module):
    """The mean of the deepest tap: the embedding of Fang et al., and that of Si et al. without fusion."""

    def forward(self, taps: list[Tensor]) -> Tensor:
        return taps[-1].mean(dim=1)
