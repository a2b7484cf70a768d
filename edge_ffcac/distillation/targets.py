"""What a student should say of each excerpt: what its teacher says of the clean sound."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from edge_ffcac.models.network import Block
from edge_ffcac.runtime.frontend import spectrograms
from edge_ffcac.runtime.manifest import Group
from edge_ffcac.runtime.types import Float32

# Cosines are divided by these. The teacher's is sharper, which pushes a student to tell near things further apart.
STUDENT_TEMPERATURE, TEACHER_TEMPERATURE = 0.07, 0.05
CONTRAST_WEIGHT = 0.2  # brings that term to about the size of the cosine distance


@dataclass(frozen=True)
class Loss:
    distance: Tensor
    contrast: Tensor

    @property
    def total(self) -> Tensor:
        return self.distance + CONTRAST_WEIGHT * self.contrast


def embed(block: Block, windows: Sequence[Float32]) -> Tensor:
    spectra = torch.from_numpy(spectrograms(block.spec.views, np.stack(windows)))
    return normalise(block(spectra.to(next(block.parameters()).device)), block.spec.groups)


def normalise(values: Tensor, groups: Sequence[Group]) -> Tensor:
    """As the device does: each group to its weight, and the whole to length one."""
    parts = values.split([group.width for group in groups], dim=1)
    weighted = [functional.normalize(part) * group.weight for part, group in zip(parts, groups, strict=True)]
    return functional.normalize(torch.cat(weighted, dim=1))


def share_within_labels(targets: Tensor, labels: Sequence[str | None], share: float, groups: Sequence[Group]) -> Tensor:
    """Moves each labelled target that far towards its label's mean, which has no one voice or pitch."""
    members = defaultdict(list)
    for index, label in enumerate(labels):
        if label is not None:
            members[label].append(index)
    shared = targets.clone()
    for indices in members.values():
        shared[indices] = targets[indices].lerp(targets[indices].mean(dim=0), share)
    return normalise(shared, groups)


def distillation_loss(embeddings: Tensor, targets: Tensor, others: Tensor) -> Loss:
    """The student should be near its target, and rank `others` as its target does.

    Since the ranking is the teacher's, another excerpt of the same sound is never pushed away as a false negative.
    """
    candidates = torch.cat([targets, others]).T
    said = (embeddings @ candidates / STUDENT_TEMPERATURE).log_softmax(dim=1)
    wanted = (targets @ candidates / TEACHER_TEMPERATURE).softmax(dim=1)
    distance = 1 - (embeddings * targets).sum(dim=1).mean()
    return Loss(distance, functional.kl_div(said, wanted, reduction="batchmean"))
