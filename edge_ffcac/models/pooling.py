"""Statistics over time, which turn a tap of any length into one vector."""

import torch
from torch import Tensor


def deviation(tap: Tensor) -> Tensor:
    """(batch, time, channels) to (batch, channels), as are the others here."""
    centred = tap - tap.mean(dim=1, keepdim=True)
    return ((centred * centred).mean(dim=1) + 1e-6).sqrt()


def mean_deviation_max(tap: Tensor) -> Tensor:
    return torch.cat([tap.mean(dim=1), deviation(tap), tap.amax(dim=1)], dim=1)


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
    spread = ((time * time * weights).sum(dim=1, keepdim=True) + 1e-6).sqrt() + 0.05
    return weighted_mean(tap, weights * time / spread)
