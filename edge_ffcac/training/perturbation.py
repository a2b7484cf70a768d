"""The loss weights of Fang et al.: how far a sample's predictions scatter when the parameters are perturbed."""

import torch
from torch import Tensor, nn
from torch.func import functional_call
from torch.nn import functional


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


def uncertainty(predictions: Tensor) -> Tensor:
    """The nuclear norm of each sample's k x classes matrix: sqrt(k) if its rows agree, and up to k if they differ.

    Rows are brought to unit length first. Otherwise the norm would be least for a sample that the model cannot place.
    """
    rows = functional.normalize(predictions.float().transpose(0, 1), dim=2)
    return torch.linalg.matrix_norm(rows.nan_to_num(), ord="nuc")
