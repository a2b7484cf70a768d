"""The seam for backbones: subclass `Backbone`, and name the class in `BACKBONES`."""

import importlib
from abc import ABC, abstractmethod
from pathlib import Path
from typing import ClassVar

from torch import Tensor, nn

from edge_ffcac.runtime.errors import FfcacError
from edge_ffcac.runtime.frontend import View

SAMPLE_RATE = 16_000

BACKBONES = {
    "yamnet": "edge_ffcac.models.yamnet:Yamnet",
    "whisper-tiny": "edge_ffcac.models.whisper:WhisperTiny",
}


class Backbone(nn.Module, ABC):
    """A pretrained network that shows its activations at several depths."""

    views: tuple[View, ...]  # the spectrograms that it takes
    origin: str  # where its weights came from, for the manifest
    width: ClassVar[int] = 1024  # of its block of the embedding, when it is pooled and not trained

    @classmethod
    @abstractmethod
    def pretrained(cls, weights: Path | None, window_samples: int) -> "Backbone":
        """Load the weights from that folder if they are there, else from the hub."""

    @abstractmethod
    def forward(self, spectra: Tensor) -> list[Tensor]:
        """(batch, views, frames, bands) to one (batch, steps of time, channels) for each tap, shallowest first."""


def load_backbone(name: str, weights: Path | None, window_samples: int) -> Backbone:
    if name not in BACKBONES:
        raise FfcacError(f"There is no backbone '{name}'. Choose from: {', '.join(BACKBONES)}.")
    module, _, attribute = BACKBONES[name].partition(":")
    kind: type[Backbone] = getattr(importlib.import_module(module), attribute)
    return kind.pretrained(weights, window_samples).eval()
