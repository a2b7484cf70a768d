"""The seam for backbones: subclass `Backbone`, and name the class in `BACKBONES`."""

import importlib
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any

from torch import Tensor, nn

from edge_ffcac.models.heads import mean_deviation_max
from edge_ffcac.runtime.errors import FfcacError
from edge_ffcac.runtime.frontend import View
from edge_ffcac.runtime.manifest import Group

SAMPLE_RATE = 16_000
POOLED_WIDTH = 1024  # the device's G grows with the square of the width

BACKBONES = {
    "yamnet": "edge_ffcac.models.yamnet:Yamnet",
    "whisper-tiny": "edge_ffcac.models.whisper:WhisperTiny",
    "ast": "edge_ffcac.models.ast:Ast",
    "resnet18": "edge_ffcac.models.resnet:ResNet18",
}
# The two halves of the default extractor. They are of use only once distilled, so they are not offered by name.
DISTILLED = {
    "sound-net": "edge_ffcac.models.sound_net:SoundNet",
    "word-net": "edge_ffcac.models.word_net:WordNet",
}


class Backbone(nn.Module, ABC):
    """A pretrained network that shows its activations at several depths."""

    views: tuple[View, ...]  # the spectrograms that it takes
    origin: str  # where its weights came from, for the manifest
    shortest_window: int | None = None  # in samples, for one that `for_listening` can give another window

    def __init__(self) -> None:
        super().__init__()
        self.config: dict[str, Any] = {}  # the constructor's arguments as JSON, so that a checkpoint needs no hub

    @classmethod
    @abstractmethod
    def pretrained(cls, weights: Path | None, window_samples: int) -> "Backbone":
        """Load the weights from that folder if they are there, else from the hub."""

    @abstractmethod
    def forward(self, spectra: Tensor) -> list[Tensor]:
        """(batch, views, frames, bands) to one (batch, steps of time, channels) for each tap, shallowest first."""

    def for_listening(self, window_samples: int) -> "Backbone":
        """These weights behind a front end that levels each window."""
        return self

    def summarise(self, spectra: Tensor) -> list[Tensor]:
        """What an untrained extractor is made of: one (batch, values) for each group of its embedding."""
        return [mean_deviation_max(tap) for tap in self(spectra)]

    def groups(self, count: int) -> list[Group]:
        """The width that each of the `count` summaries is projected to, and its weight."""
        return [Group(POOLED_WIDTH // count, 1.0)] * count


def backbone_class(name: str) -> type[Backbone]:
    if not (place := (BACKBONES | DISTILLED).get(name)):
        raise FfcacError(f"There is no backbone '{name}'. Choose from: {', '.join(BACKBONES)}.")
    module, _, attribute = place.partition(":")
    return getattr(importlib.import_module(module), attribute)


def load_backbone(name: str, weights: Path | None, window_samples: int) -> Backbone:
    return backbone_class(name).pretrained(weights, window_samples).eval()
