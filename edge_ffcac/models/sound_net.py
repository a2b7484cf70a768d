"""The default extractor's half for sounds, voices and notes: all of YAMNet, with its scores for AudioSet's classes."""

import zipfile
from pathlib import Path

import torch
from torch import Tensor, nn

from edge_ffcac.models.weights import find_file
from edge_ffcac.models.yamnet import FILE, REPOSITORY, SEPARABLE, Yamnet, summarise_layers
from edge_ffcac.runtime.manifest import Group

AUDIOSET_CLASSES = 521
SMOOTHED_FRAMES = 8  # so that a band's lowest and highest levels are not those of chance

# YAMNet's own groups, narrower where that cost nothing, and one more at each end.
GROUPS = (
    Group(width=64, weight=0.7),  # the spectrum itself: a voice, and the microphone that it comes through
    Group(width=192, weight=0.9),
    Group(width=96, weight=0.7),
    Group(width=160, weight=1.0),
    Group(width=96, weight=0.7),
    Group(width=160, weight=1.0),
    Group(width=256, weight=1.3),
    Group(width=96, weight=0.9),  # the classes' logits
)


class SoundNet(Yamnet):
    def __init__(self) -> None:
        super().__init__()
        self.classes = nn.Linear(SEPARABLE[-1][0], AUDIOSET_CLASSES)

    def summarise(self, spectra: Tensor) -> list[Tensor]:
        activations = self.activations(spectra, len(self.layers))
        logits = self.classes(activations[-1].mean(dim=(2, 3)))
        return [_band_levels(spectra), *summarise_layers(activations), logits]

    def groups(self, count: int) -> list[Group]:
        return list(GROUPS)


def class_names(weights: Path | None) -> list[str]:
    """In the order of the logits. A TFLite file is also a zip of its metadata."""
    with zipfile.ZipFile(find_file(weights, FILE, REPOSITORY)[0]) as archive:
        return archive.read("yamnet_label_list.txt").decode().splitlines()


def _band_levels(spectra: Tensor) -> Tensor:
    """Each band's lowest, mean and highest level."""
    smooth = spectra[:, 0].unflatten(1, (-1, SMOOTHED_FRAMES)).mean(dim=2)
    return torch.cat([-(-smooth).amax(dim=1), smooth.mean(dim=1), smooth.amax(dim=1)], dim=1)
