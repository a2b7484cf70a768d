"""An incremental session of Fang et al. The paper gives the learning rate; the other figures follow META-SC's code."""

from collections.abc import Sequence

import numpy as np
import torch
from torch.nn import functional

from edge_ffcac.runtime.types import Float32

EPOCHS = 100
LEARNING_RATE = 0.1
SCALE = 16.0
PROTOTYPE_SHARE = 0.6  # of the loss; the rest is on the new shots


def refine(weights: Float32, prototypes: Float32, classes: Sequence[Float32]) -> Float32:
    """`weights` has a row for each old prototype, and then one for each new class, whose shots `classes` holds."""
    old = len(prototypes)
    rows = functional.normalize(torch.from_numpy(np.vstack([prototypes, *classes])))
    labels = torch.arange(len(weights)).repeat_interleave(torch.tensor([1] * old + [len(shots) for shots in classes]))
    head = torch.tensor(weights, requires_grad=True)
    optimiser = torch.optim.SGD([head], LEARNING_RATE, momentum=0.9)
    for _ in range(EPOCHS):
        losses = functional.cross_entropy(SCALE * rows @ functional.normalize(head).T, labels, reduction="none")
        optimiser.zero_grad()
        (PROTOTYPE_SHARE * losses[:old].mean() + (1 - PROTOTYPE_SHARE) * losses[old:].mean()).backward()
        optimiser.step()
    return head.detach().numpy()
