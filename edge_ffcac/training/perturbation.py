"""The loss weights of Fang et al.: how far a sample's predictions scatter when the parameters are perturbed."""

import torch
from torch import Tensor, nn
from torch.func import functional_call


@torch.no_grad()
def perturbed_predictions(model: nn.Module, spectra: list[Tensor], count: int, noise: float, seed: int) -> Tensor:
    """(count, batch, classes) of probabilities, each with Gaussian noise on every kernel and matrix.

    The model itself is not changed. Processes that share the seed draw the same noise.
    """
    generator = torch.Generator(spectra[0].device).manual_seed(seed)
    weights = {name: (value, noise * value.std()) for name, value in model.named_parameters() if value.ndim > 1}
    # Batch normalisation would otherwise fold these passes into its running statistics.
    buffers = {name: value.clone() for name, value in model.named_buffers()}
    passes = []
    for _ in range(count):
        noisy = {
            name: value.addcmul(torch.randn(value.shape, generator=generator, device=value.device), deviation)
            for name, (value, deviation) in weights.items()
        }
        passes.append(functional_call(model, noisy | buffers, (spectra,)).softmax(dim=1))
    return torch.stack(passes)


def nuclear_norm(predictions: Tensor) -> Tensor:
    """Of each sample's k x classes matrix of answers: sqrt(k) if every pass is sure of one class, and more otherwise.

    The singular values of such a matrix are the roots of each class's count of answers. A pass that is unsure shares
    its answer among the classes. Were the probabilities the rows, a sample that no pass can place would have the least.
    """
    return predictions.float().sum(dim=0).sqrt().sum(dim=1)


def uncertainty(predictions: Tensor) -> Tensor:
    """The norm's square over its floor, which is the number of classes that a sample's answers are spread over."""
    return nuclear_norm(predictions).square() / len(predictions)
