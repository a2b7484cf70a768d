"""The default extractor's half for sounds, voices and notes: all of YAMNet, with its scores for AudioSet's classes."""

from torch import Tensor, nn

from edge_ffcac.models.yamnet import SEPARABLE, Yamnet, summarise_layers
from edge_ffcac.runtime.manifest import Group

AUDIOSET_CLASSES = 521

# YAMNet's own groups, narrower where that cost nothing, and one more.
GROUPS = (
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
        return [*summarise_layers(activations), self.classes(activations[-1].mean(dim=(2, 3)))]

    def groups(self, count: int) -> list[Group]:
        return list(GROUPS)
